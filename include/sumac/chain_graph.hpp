#pragma once

#include <sumac/chain_operator.hpp>

namespace sumac {

namespace detail {
class launch_sequence;
}

/// Launches of bound chains in a row, such as the stages of a time step. On CUDA and HIP they go to
/// the device as one graph, halos and reductions included. It shares the chains' workspaces.
template <typename T>
class SUMAC_API chain_graph {
public:
    /// Throws std::invalid_argument if there is no launch, or they have different executors.
    explicit chain_graph(const std::vector<bound_chain<T>>& launches);

    /// Queues them all, with the scalars of one launch after those of the other. The first call
    /// builds the graph. Later ones only update the kernels whose scalars have changed.
    void launch(std::span<const T> scalars = {}, std::optional<void*> queue = {}) const;
    void launch(std::initializer_list<T> scalars, std::optional<void*> queue = {}) const {
        launch(std::span(scalars.begin(), scalars.size()), queue);
    }

private:
    std::shared_ptr<const detail::launch_sequence> sequence_;
};

}  // namespace sumac
