#include "ir/program.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sumac::detail::ir {

int program::set_of(const step& one) const {
    const bool follows_input = one.what == step::kind::scatter || one.what == step::kind::reduce;
    return fields[follows_input ? one.reads.front() : one.output()].set;
}

bool program::is_remote(const step& one, int field) const {
    switch (one.what) {
        case step::kind::gather:
        case step::kind::scatter_add:
            return field == one.reads.front();
        case step::kind::scatter:
            return field == one.output();
        default:
            return fields[field].set != set_of(one);
    }
}

std::string to_text(const program& p) {
    constexpr std::array field_kinds{"array", "temporary", "gathered", "constant"};
    constexpr std::array layouts{"strided", "element_major", "preferred"};
    constexpr std::array step_kinds{"pointwise", "product",    "element_product", "table_product",
                                    "gather",    "scatter",    "scatter_add",     "reduce",
                                    "clear",     "elementwise"};
    constexpr std::array reductions{"sum", "min", "max"};
    std::string text;
    for (const auto& one : p.fields) {
        text += fmt::format("{} {}: {}[{}][{}][{}] on {}, {}\n", field_kinds.at(int(one.what)),
                            one.name, name_of(one.element), one.components, one.variables,
                            one.points, p.sets[one.set], layouts.at(int(one.layout)));
    }
    const auto names = [&](const std::vector<int>& fields) {
        std::vector<std::string_view> list;
        list.reserve(fields.size());
        for (const int index : fields) list.emplace_back(p.fields[index].name);
        return fmt::format("{}", fmt::join(list, ", "));
    };
    for (const auto& one : p.steps) {
        text += fmt::format("{} = {}({})", names(one.writes), step_kinds.at(int(one.what)),
                            names(one.reads));
        for (const auto& a : one.matrices)
            text += fmt::format(" {}x{}:{}", a->rows, a->cols, a->nnz());
        if (one.map >= 0)
            text += (one.halo >= 0 ? " through the halo " : " through ") + p.maps[one.map].name;
        if (one.beta != 0) text += fmt::format(" beta={}", one.beta);
        if (one.what == step::kind::reduce) text += fmt::format(" {}", reductions.at(int(one.how)));
        if (one.spans_ranks) text += " over all ranks";
        text += one.body ? fmt::format(" {}\n{}", one.name, to_text(*one.body)) : "\n";
    }
    return text;
}

}  // namespace sumac::detail::ir
