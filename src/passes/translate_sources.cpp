#include "language/front_end.hpp"
#include "passes/passes.hpp"

#include <algorithm>

namespace sumac::detail::passes {

ir::program translate_sources(ir::program p) {
    language::front_end front(p.real_type());
    std::size_t libraries = 0;
    for (auto& step : p.steps) {
        if (!step.source) continue;
        const bool is_whole = step.what == ir::step::kind::elementwise;
        while (libraries < step.libraries) front.add_library(*p.libraries[libraries++]);
        std::set_union(step.reads.begin(), step.reads.end(), step.writes.begin(), step.writes.end(),
                       std::back_inserter(step.parameters));
        std::vector<language::parameter> parameters;
        for (const int index : step.parameters) {
            const auto& one = p.fields[index];
            std::vector<int> dimensions;
            if (one.components > 1) dimensions.push_back(one.components);
            if (is_whole) dimensions.push_back(one.points);
            dimensions.push_back(one.variables);
            parameters.push_back({one.name, one.element, dimensions,
                                  std::binary_search(step.reads.begin(), step.reads.end(), index),
                                  std::binary_search(step.writes.begin(), step.writes.end(), index),
                                  is_whole});
        }
        for (const auto& name : p.scalars) parameters.push_back({name, p.real_type(), {}});
        step.body =
            std::make_shared<ir::function>(front.translate(step.name, *step.source, parameters));
        if (is_whole) continue;

        std::vector<bool> is_used(parameters.size());
        for (const auto& one : step.body->code) {
            if (one.what == ir::op::input) is_used[one.parameter()] = true;
        }
        step.reads.clear();
        for (std::size_t i = 0; i < step.parameters.size(); ++i) {
            if (is_used[i]) step.reads.push_back(step.parameters[i]);
        }
    }
    while (libraries < p.libraries.size()) front.add_library(*p.libraries[libraries++]);
    return p;
}

}  // namespace sumac::detail::passes
