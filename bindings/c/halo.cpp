#include "chain/halo_routes.hpp"
#include "chain_handles.hpp"
#include "core/c_communicator.hpp"
#include "core/transport.hpp"

struct sumac_halo {
    std::shared_ptr<const sumac::Executor> exec;
    sumac_type type;
    std::shared_ptr<sumac::detail::Exchange> exchange;
};

namespace {

using namespace sumac;
using namespace sumac::c_interface;

std::vector<detail::listed_message> listed_messages(std::span<const sumac_message> given,
                                                    std::size_t base) {
    std::vector<detail::listed_message> all;
    all.reserve(given.size());
    for (const auto& [rank, tag, count, indices] : given) {
        auto& list = all.emplace_back(detail::listed_message{rank, tag}).indices;
        for (const auto index : required(indices, count, "a message's list of indices")) {
            require(index >= base && index >> 63 == 0,
                    "the message for rank {} with tag {} has an index below {}", rank, tag, base);
            list.push_back(index - base);
        }
    }
    return all;
}

detail::halo_operand halo_values(const sumac_halo* halo, const char* role, sumac_type type,
                                 const void* values, std::size_t count) {
    require(type == required(halo, "the halo")->type, "the halo is in {}, but {} is in {}",
            name_of(halo->type), role, name_of(type));
    if (count > 0)
        detail::require_reachable(detail::backend_of(*halo->exec), role, required(values, role));
    return {nullptr, values, count};
}

}  // namespace

sumac_status sumac::detail::create_c_communicator(const std::function<communicator()>& make,
                                                  sumac_communicator** handle) noexcept {
    return create(handle, [&] { return sumac_communicator{make()}; });
}

void sumac_communicator_destroy(sumac_communicator* communicator) { delete communicator; }

sumac_status sumac_halo_create(const sumac_executor* executor,
                               const sumac_communicator* communicator, sumac_type type,
                               sumac_flags flags, size_t send_count, const sumac_message* sends,
                               size_t receive_count, const sumac_message* receives,
                               sumac_halo** halo) {
    return create(halo, [&] {
        const auto& ranks = *required(communicator, "the communicator")->ranks.get_transport();
        std::vector<detail::listed_message> sent, received;
        detail::check_together(&ranks, [&] {
            executor_of(executor);
            require(type >= SUMAC_F32 && type <= SUMAC_I64, "there is no type {}", type);
            require_only(flags, SUMAC_COUNT_FROM_1, "a halo");
            const std::size_t base = flags != 0 ? 1 : 0;
            sent = listed_messages(required(sends, send_count, "the list of sends"), base);
            received =
                listed_messages(required(receives, receive_count, "the list of receives"), base);
        });
        const std::size_t bytes = type == SUMAC_F32 || type == SUMAC_I32 ? 4 : 8;
        return sumac_halo{executor->exec, type,
                          ranks.new_halo(executor->exec, "the halo", bytes, sent, received)};
    });
}

void sumac_halo_destroy(sumac_halo* halo) { delete halo; }

sumac_status sumac_halo_start(sumac_halo* halo, sumac_type type, const void* source, size_t count) {
    return guarded([&] {
        const auto values = halo_values(halo, "the source", type, source, count);
        halo->exchange->start(values);
    });
}

sumac_status sumac_halo_finish(sumac_halo* halo, sumac_type type, void* target, size_t count) {
    return guarded([&] {
        const auto values = halo_values(halo, "the target", type, target, count);
        halo->exchange->finish(values);
    });
}
