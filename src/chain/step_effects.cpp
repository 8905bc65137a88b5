#include "chain/declarations.hpp"
#include "core/float_mode.hpp"
#include "passes/passes.hpp"

#include <algorithm>
#include <set>

namespace sumac {
namespace detail {
namespace {

/// The parameter whose values these are, in their order.
std::optional<std::size_t> copied_parameter(const ir::function& body,
                                            const std::vector<ir::value>& results) {
    std::optional<std::size_t> parameter;
    for (std::size_t i = 0; i < results.size(); ++i) {
        if (results[i] == ir::none) return std::nullopt;
        const auto& one = body.code[results[i]];
        if (one.what != ir::op::input || std::cmp_not_equal(one.index(), i)) return std::nullopt;
        if (parameter && std::cmp_not_equal(*parameter, one.parameter())) return std::nullopt;
        parameter = one.parameter();
    }
    return parameter;
}

std::set<std::size_t> parameters_behind(ir::function body, std::size_t written) {
    for (std::size_t other = 0; other < body.results.size(); ++other) {
        if (other != written) body.results[other].clear();
    }
    std::set<std::size_t> parameters;
    for (const auto& one : pruned(body).code) {
        if (one.what == ir::op::input) parameters.insert(one.parameter());
    }
    return parameters;
}

std::vector<step_effect> effects_of_step(ir::program p, const std::string& name) {
    const auto found = std::find_if(p.steps.rbegin(), p.steps.rend(), [&](const ir::step& one) {
        return one.what == ir::step::kind::pointwise && one.name == name;
    });
    require(found != p.steps.rend(), "the chain has no pointwise step '{}'", name);
    p.steps = {*found};
    const standard_floats standard;
    p = passes::translate_sources(std::move(p));

    const auto& step = p.steps.front();
    const auto& arrays = step.parameters;
    std::vector<step_effect> effects;
    for (std::size_t i = 0; i < arrays.size(); ++i) {
        if (!std::binary_search(step.writes.begin(), step.writes.end(), arrays[i])) continue;
        const auto& written = p.fields[arrays[i]];
        auto& effect = effects.emplace_back(step_effect{.array = written.name});
        for (const auto input : parameters_behind(*step.body, i)) {
            effect.inputs.push_back(input < arrays.size() ? p.fields[arrays[input]].name
                                                          : p.scalars[input - arrays.size()]);
        }
        const auto source = copied_parameter(*step.body, step.body->results[i]);
        if (source && *source < arrays.size() &&
            p.fields[arrays[*source]].planes() == written.planes())
            effect.copy_of = p.fields[arrays[*source]].name;
    }
    return effects;
}

}  // namespace
}  // namespace detail

template <typename T>
std::vector<step_effect> chain<T>::effects_of(const std::string& step) const {
    return detail::effects_of_step(*program_, step);
}

template std::vector<step_effect> chain<float>::effects_of(const std::string&) const;
template std::vector<step_effect> chain<double>::effects_of(const std::string&) const;

}  // namespace sumac
