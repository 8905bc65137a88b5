#include "bindings.hpp"
#include "core/transport.hpp"
#include "gil.hpp"
#include "operand.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <mutex>

namespace sumac::python {
namespace {

namespace nb = nanobind;

using message_indices = nb::ndarray<const std::size_t, nb::c_contig, nb::device::cpu>;
using message_list = std::vector<std::tuple<int, int, message_indices>>;

std::vector<detail::listed_message> listed(const message_list& messages) {
    std::vector<detail::listed_message> all;
    all.reserve(messages.size());
    for (const auto& [rank, tag, indices] : messages)
        all.push_back({rank, tag, {indices.data(), indices.data() + indices.size()}});
    return all;
}

/// A halo for a caller's arrays, on the caller's stream.
class array_halo {
public:
    array_halo(const communicator& ranks, const std::string& device, detail::precision type,
               const message_list& sends, const message_list& receives)
        : type_(type) {
        const without_gil released;
        const placement place(device);
        home_ = place.home();
        exec_ = place.executor_for(home_);
        if (home_.is_host()) exec_ = exec_->get_master();
        exchange_ = ranks.get_transport()->new_halo(exec_, "the halo", size_of(type), listed(sends),
                                                    listed(receives));
    }

    array_halo(const array_halo&) = delete;
    array_halo& operator=(const array_halo&) = delete;

    ~array_halo() {
        const without_gil released;
        wait_for_all_streams(detail::backend_of(*exec_));
        exchange_.reset();
    }

    void queue(bool finishes, nb::handle array, nb::handle to_capsule, nb::handle current_stream) {
        const char* name = finishes ? "target" : "source";
        const operand given(name, array, to_capsule, dtype_of(type_),
                            finishes ? operand::access::write : operand::access::read,
                            operand::form::contiguous);
        if (given.where != home_)
            detail::refuse("{} is on {}, but the halo is for {}", name, given.where.name(),
                           home_.name());
        const auto stream = stream_for(home_, current_stream);
        const auto call = [&] {
            const detail::halo_operand values{nullptr, given.view.data, given.view.cols};
            finishes ? exchange_->finish(values) : exchange_->start(values);
        };
        const without_gil released;
        const std::lock_guard lock(mutex_);
        home_.is_host() ? call() : launch_on(detail::backend_of(*exec_), stream, false, call);
    }

private:
    detail::precision type_;
    location home_;
    std::shared_ptr<const Executor> exec_;
    std::shared_ptr<detail::Exchange> exchange_;
    std::mutex mutex_;
};

}  // namespace
}  // namespace sumac::python

void bind_halo(nanobind::module_& module) {
    using namespace sumac::python;
    module.attr("LOOPBACK_RANK") = sumac::loopback_rank;
    unpicklable_class<sumac::communicator>(module, "Communicator").def(nb::init<>());
    unpicklable_class<array_halo>(module, "Halo")
        .def(nb::init<const sumac::communicator&, const std::string&, sumac::detail::precision,
                      const message_list&, const message_list&>())
        .def("queue", &array_halo::queue);
}
