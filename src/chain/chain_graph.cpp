#include <sumac/chain_graph.hpp>

#include "chain/chain_access.hpp"
#include "chain/chain_binding.hpp"
#include "chain/declarations.hpp"

namespace sumac {
namespace detail {

/// What a `chain_graph` is, whatever its precision.
class launch_sequence {
public:
    explicit launch_sequence(std::vector<std::shared_ptr<const chain_binding>> launches)
        : launches_(std::move(launches)) {
        require(!launches_.empty(), "a graph needs at least one launch");
        for (const auto& one : launches_) {
            const auto& own = one->plan().backend();
            require(&own == &backend() || (own.space().is_host() && backend().space().is_host()),
                    "the chains of a graph must have one executor, but have {} and another for {}",
                    backend().name(), own.name());
            scalars_ += one->plan().program().scalars.size();
        }
        for (std::size_t i = 0; i + 1 < launches_.size(); ++i) {
            const auto [place, is_new] = orders_.try_emplace(pair_at(i));
            if (is_new) place->second = launches_[i]->orders_before(*launches_[i + 1]);
        }
        orders_.try_emplace(pair_at(launches_.size() - 1));
        graph_ = backend().new_graph();
    }

    void launch(const void* scalars, std::size_t count, std::optional<void*> queue) const {
        require(count == scalars_, "the graph's chains have {} scalars, but the launch has {}",
                scalars_, count);
        // Before any is queued, so that all or none of them are.
        for (const auto& one : launches_) one->plan().raise_known_fault();
        std::exception_ptr fault;
        const auto in_turn = [&] {
            const auto* next = static_cast<const std::byte*>(scalars);
            for (std::size_t i = 0; i < launches_.size(); ++i) {
                const auto& one = *launches_[i];
                const auto& p = one.plan().program();
                one.queue_stages(next, ir::elements_set, 0, one.size_of(ir::elements_set), fault,
                                 orders_.at(pair_at(i)));
                next += p.scalars.size() * detail::size_of(p.real);
            }
        };
        const auto run = [&] {
            try {
                graph_ ? graph_->launch(std::cref(in_turn)) : in_turn();
            } catch (...) {
                for (const auto& one : launches_) one->leave_out_of_step();
                throw;
            }
        };
        queue ? backend().with_queue(*queue, std::cref(run)) : run();
        if (fault) std::rethrow_exception(fault);
    }

private:
    /// A launch and the one after it, if any.
    using launch_pair = std::pair<const chain_binding*, const chain_binding*>;

    launch_pair pair_at(std::size_t i) const {
        return {launches_[i].get(), i + 1 < launches_.size() ? launches_[i + 1].get() : nullptr};
    }
    const Backend& backend() const { return launches_.front()->plan().backend(); }

    std::vector<std::shared_ptr<const chain_binding>> launches_;
    std::map<launch_pair, exchange_schedule::tile_orders> orders_;
    std::size_t scalars_ = 0;
    std::unique_ptr<KernelGraph> graph_;
};

}  // namespace detail

template <typename T>
chain_graph<T>::chain_graph(const std::vector<bound_chain<T>>& launches) {
    std::vector<std::shared_ptr<const detail::chain_binding>> bindings;
    bindings.reserve(launches.size());
    for (const auto& one : launches) bindings.push_back(detail::chain_access::binding(one));
    sequence_ = std::make_shared<detail::launch_sequence>(std::move(bindings));
}

template <typename T>
void chain_graph<T>::launch(std::span<const T> scalars, std::optional<void*> queue) const {
    sequence_->launch(scalars.data(), scalars.size(), queue);
}

template class chain_graph<float>;
template class chain_graph<double>;

}  // namespace sumac
