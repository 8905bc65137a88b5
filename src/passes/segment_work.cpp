#include "passes/segment_work.hpp"

#include <algorithm>

namespace sumac::detail::passes {

own_traffic::own_traffic(const ir::program& p, std::span<const ir::step> steps,
                         const std::function<bool(std::size_t, std::size_t)>& is_wanted) {
    std::set<int> written;
    for (std::size_t i = 0; i < steps.size(); ++i) {
        const auto& step = steps[i];
        const auto add = [&](std::set<int>& list, int f) {
            if (!p.is_remote(step, f) && !p.fields[f].constants && list.insert(f).second)
                bytes += p.fields[f].bytes();
        };
        for (const int f : step.reads) {
            if (!written.contains(f)) add(loaded, f);
        }
        for (std::size_t place = 0; place < step.writes.size(); ++place) {
            written.insert(step.writes[place]);
            if (is_wanted(i, place)) add(stored, step.writes[place]);
        }
    }
}

own_traffic::own_traffic(const segment& steps)
    : own_traffic(steps.program(), steps.steps(), [&](std::size_t step, std::size_t place) {
          return steps.facts.is_wanted(steps.first + step, place, steps.last);
      }) {}

double segment_work::floor(const device_profile& device) const {
    return std::max(static_cast<double>(bytes) / device.memory_rate,
                    multiply_adds / std::max(device.fma_rate, device.tile_rate));
}

segment_work work_of(const segment& steps) {
    using kind = ir::step::kind;
    const auto& p = steps.program();
    const own_traffic own(steps);
    segment_work work{own.bytes};
    for (const int f : own.loaded) {
        if (p.fields[f].what == ir::field::kind::gathered)
            work.bytes += p.fields[f].rows() * sizeof(std::size_t);
    }
    for (auto i = steps.first; i < steps.last; ++i) {
        const auto& step = p.steps[i];
        const auto& output = p.fields[step.output()];
        if (step.map >= 0) {
            const auto& near = step.what == kind::scatter ? p.fields[step.reads[0]] : output;
            const auto& map = p.maps[step.map];
            work.bytes += near.bytes() + (step.what == kind::scatter_add ? 4 * (map.to.points + 1)
                                                                         : 4 * map.from.points);
        }
        work.multiply_adds += steps.facts.cost(i) * output.points;
        if (step.what == kind::element_product)
            work.multiply_adds += double(output.values()) * p.fields[step.reads[0]].rows();
        if (step.what == kind::table_product)
            work.multiply_adds += double(step.matrices[0]->nnz()) * output.variables;
        for (std::size_t term = 0; step.what == kind::product && term < step.matrices.size();
             ++term)
            work.multiply_adds += steps.facts.forms(i, term).multiplications;
    }
    return work;
}

bool is_mostly_across(const segment& steps) {
    const auto [loaded, stored, bytes] = own_traffic(steps);
    double share = 0;
    for (const auto* list : {&loaded, &stored}) {
        for (const int f : *list) {
            const auto& one = steps.program().fields[f];
            share += (one.layout == array_layout::strided ? 1.0 : -1.0) *
                     static_cast<double>(one.bytes());
        }
    }
    return share > 0;
}

bool has_narrow_runs(const segment& steps) {
    const auto& p = steps.program();
    const auto [loaded, stored, bytes] = own_traffic(steps);
    const auto interleaves = [&](int f) {
        return p.fields[f].layout == array_layout::strided && p.fields[f].variables > 1;
    };
    return p.stride * size_of(p.real) < 32 &&
           (std::any_of(loaded.begin(), loaded.end(), interleaves) ||
            std::any_of(stored.begin(), stored.end(), interleaves));
}

}  // namespace sumac::detail::passes
