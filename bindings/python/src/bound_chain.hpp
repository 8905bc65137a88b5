#pragma once

#include "chain_operands.hpp"

#include <sumac/chain_graph.hpp>

#include <mutex>
#include <set>

namespace sumac::python {

/// A `bound_chain` that keeps its arrays alive. Everything here needs the GIL, and releases it.
template <typename T>
class array_binding {
public:
    /// `op` was planned from `steps`, for the place of the operands.
    static std::unique_ptr<array_binding> create(const ChainOperator<T>& op, const chain<T>& steps,
                                                 chain_operands operands,
                                                 const std::vector<set_size>& sizes,
                                                 const std::vector<map_indices>& maps,
                                                 const communicator& ranks);

    std::unique_ptr<array_binding> replace(const nanobind::dict& arrays) const;
    /// With no `stream`, on the one that `current_stream` gives.
    void launch(const std::vector<T>& scalars, nanobind::handle current_stream,
                std::optional<std::uintptr_t> stream, std::string_view set, std::size_t first,
                std::optional<std::size_t> count) const;
    std::size_t allocated_bytes() const { return bound_.get_allocated_bytes(); }

    /// Python keeps the bindings alive for as long as this.
    class graph {
    public:
        explicit graph(const std::vector<const array_binding*>& launches);
        graph(const graph&) = delete;
        graph& operator=(const graph&) = delete;
        ~graph();

        void launch(const std::vector<T>& scalars, nanobind::handle current_stream) const;

    private:
        std::optional<chain_graph<T>> graph_;
        std::shared_ptr<const Executor> exec_;
        location where_;
        /// In one order for all graphs.
        std::set<std::shared_ptr<std::mutex>> turns_;
    };

private:
    /// What goes with the workspace, which a binding shares with its replacements.
    struct family {
        ~family();

        chain<T> steps;
        std::shared_ptr<const Executor> exec;
        location where;
        /// One thread's kernels must not come between two of another's.
        std::mutex launching;
    };

    array_binding(bound_chain<T> bound, chain_operands operands, std::shared_ptr<family> shared)
        : bound_(std::move(bound)), operands_(std::move(operands)), family_(std::move(shared)) {}

    bound_chain<T> bound_;
    chain_operands operands_;
    /// Last, since its end waits for the kernels that use the others.
    std::shared_ptr<family> family_;
};

}  // namespace sumac::python
