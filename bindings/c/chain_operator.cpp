#include "chain_handles.hpp"

#include <fmt/ranges.h>

namespace {

using namespace sumac;
using namespace sumac::c_interface;

template <typename Print>
sumac_status print_once(const sumac_chain_operator* op, const char* what, const char** text,
                        const Print& print) noexcept {
    return guarded([&] {
        *required(text, "the place for the text") = nullptr;
        const std::lock_guard lock(required(op, "the chain operator")->printing);
        if (!op->texts.contains(what)) op->texts.emplace(what, std::visit(print, op->planned));
        *text = op->texts.at(what).c_str();
    });
}

}  // namespace

sumac_status sumac_chain_operator_create(const sumac_executor* executor, const sumac_chain* chain,
                                         const sumac_chain_options* options,
                                         sumac_chain_operator** op) {
    return create(op, [&] {
        const auto given =
            known_options(options, "sumac_chain_options",
                          offsetof(sumac_chain_options, flags) + sizeof(sumac_flags));
        require_only(given.flags,
                     SUMAC_NO_FUSION | SUMAC_NO_DATABASE | SUMAC_EXACT | SUMAC_NOT_REPEATABLE,
                     "a plan");
        const chain_options chosen{.elements = given.elements,
                                   .fuse = !(given.flags & SUMAC_NO_FUSION),
                                   .tuning_budget = given.tuning_budget,
                                   .use_database = !(given.flags & SUMAC_NO_DATABASE),
                                   .exact = (given.flags & SUMAC_EXACT) != 0,
                                   .repeatable = !(given.flags & SUMAC_NOT_REPEATABLE)};
        const auto plan = [&](const auto& steps) -> in_either_precision<ChainOperator> {
            return ChainOperator(executor_of(executor), steps, chosen);
        };
        return sumac_chain_operator{*required(chain, "the chain"), std::visit(plan, chain->steps)};
    });
}

void sumac_chain_operator_destroy(sumac_chain_operator* op) { delete op; }

size_t sumac_chain_operator_kernels(const sumac_chain_operator* op) {
    return op ? std::visit([](auto& one) { return one.num_kernels(); }, op->planned) : 0;
}

size_t sumac_chain_operator_bytes_per_element(const sumac_chain_operator* op) {
    return op ? std::visit([](auto& one) { return one.bytes_per_element(); }, op->planned) : 0;
}

const char* sumac_chain_operator_description(const sumac_chain_operator* op) {
    return op ? std::visit([](auto& one) { return one.get_description().c_str(); }, op->planned)
              : "";
}

sumac_status sumac_chain_operator_ir(const sumac_chain_operator* op, const char** text) {
    return print_once(op, "ir", text, [](auto& one) { return one.get_ir(); });
}

sumac_status sumac_chain_operator_sources(const sumac_chain_operator* op, const char** text) {
    return print_once(op, "sources", text,
                      [](auto& one) { return fmt::to_string(fmt::join(one.get_sources(), "\n")); });
}
