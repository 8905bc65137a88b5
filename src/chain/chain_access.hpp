#pragma once

#include "chain/chain_plan.hpp"

namespace sumac::detail {

/// The way from the public classes to their insides.
struct chain_access {
    template <typename T>
    static const ir::program& program(const chain<T>& steps) {
        return *steps.program_;
    }

    template <typename T>
    static const chain_plan& plan_of(const ChainOperator<T>& op) {
        return *op.plan_;
    }

    /// Zeros in the layout that every chain of the precision T prefers on this executor.
    template <typename T>
    static chain_array<T> preferred_array(const std::shared_ptr<const Executor>& exec,
                                          const array_shape& shape, std::size_t elements) {
        chain<T>().array("array", shape);  // refuses a shape that no chain has
        const auto* compiler = backend_of(*exec).chain_compiler();
        constexpr auto real = precision_of<T>;
        return {exec, shape, elements,
                compiler ? compiler->profile(real).preferred_run : host_run(real)};
    }

    /// For a chain whose user counts from 1.
    template <typename T>
    static void set_index_base(chain<T>& steps, int base) {
        steps.own().index_base = base;
    }

    template <typename T>
    static const chain_operand& operand(const chain_argument<T>& argument) {
        return argument.operand_;
    }

    /// For an operand of the precision T.
    template <typename T>
    static chain_argument<T> argument(const chain_operand& operand) {
        chain_argument<T> made(operand.name, T{});
        made.operand_ = operand;
        return made;
    }

    template <typename T>
    static const std::shared_ptr<const chain_binding>& binding(const bound_chain<T>& bound) {
        return bound.binding_;
    }

    /// With the planner's settings changed, for tests and benchmarks.
    template <typename T>
    static ChainOperator<T> scheduled(std::shared_ptr<const Executor> exec, const chain<T>& steps,
                                      const schedule_override& change,
                                      const chain_options& options = {}) {
        return ChainOperator<T>(
            std::make_shared<chain_plan>(std::move(exec), *steps.program_, options, change));
    }
};

}  // namespace sumac::detail
