#include <sumac/chain_graph.hpp>

#include "chain_handles.hpp"

struct sumac_chain_graph {
    /// They keep the arrays that Sumac allocated alive.
    std::vector<sumac_bound_chain> launches;
    sumac::c_interface::in_either_precision<sumac::chain_graph> graph;
    std::vector<float> rounded_scalars;
};

using namespace sumac;
using namespace sumac::c_interface;

sumac_status sumac_chain_graph_create(size_t count, sumac_bound_chain* const* launches,
                                      sumac_chain_graph** graph) {
    return create(graph, [&] {
        std::vector<sumac_bound_chain> kept;
        std::size_t scalars = 0;
        for (const auto* one : required(launches, count, "the list of launches")) {
            kept.push_back(*required(one, "a bound chain"));
            scalars += one->declared.program().scalars.size();
        }
        require(count > 0, "a graph needs at least one launch");
        const auto join = [&]<typename T>(const bound_chain<T>& /*first*/) {
            std::vector<bound_chain<T>> all;
            for (const auto& one : kept) {
                const auto* bound = std::get_if<bound_chain<T>>(&one.bound);
                require(bound != nullptr, "the chains of a graph must have one precision");
                all.push_back(*bound);
            }
            return sumac_chain_graph{kept, chain_graph<T>(all), std::vector<float>(scalars)};
        };
        return std::visit(join, kept.front().bound);
    });
}

void sumac_chain_graph_destroy(sumac_chain_graph* graph) { delete graph; }

sumac_status sumac_chain_graph_launch(sumac_chain_graph* graph, size_t count, const double* scalars,
                                      void* const* queue) {
    return guarded([&] {
        const auto given = required(scalars, count, "the list of scalars");
        const auto stream = queue ? std::optional(*queue) : std::nullopt;
        if (const auto* wide = std::get_if<1>(&required(graph, "the graph")->graph))
            return wide->launch(given, stream);
        graph->rounded_scalars.assign(given.begin(), given.end());
        std::get<0>(graph->graph).launch(graph->rounded_scalars, stream);
    });
}
