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
            for (const auto& one : launches_) {
                const auto& p = one->plan().program();
                one->queue_stages(next, ir::elements_set, 0, one->size_of(ir::elements_set), fault);
                next += p.scalars.size() * detail::size_of(p.real);
            }
        };
        const auto run = [&] { graph_ ? graph_->launch(std::cref(in_turn)) : in_turn(); };
        queue ? backend().with_queue(*queue, std::cref(run)) : run();
        if (fault) std::rethrow_exception(fault);
    }

private:
    const Backend& backend() const { return launches_.front()->plan().backend(); }

    std::vector<std::shared_ptr<const chain_binding>> launches_;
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
