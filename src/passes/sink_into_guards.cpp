#include "passes/sink_into_guards.hpp"

#include <algorithm>
#include <map>

namespace sumac::detail::passes {
namespace {

/// For each instruction, where the outermost guard or loop around it begins, or `none`.
std::vector<ir::value> outermost_regions(const ir::function& f) {
    std::vector<ir::value> regions(f.code.size(), ir::none);
    ir::value open = ir::none;
    int depth = 0;
    for (ir::value v = 0; std::cmp_less(v, f.code.size()); ++v) {
        const auto what = f.code[v].what;
        if (depth > 0) regions[v] = open;
        if ((what == ir::op::begin_guard || what == ir::op::begin_loop) && depth++ == 0) open = v;
        if (what == ir::op::end_guard || what == ir::op::end_loop) --depth;
    }
    return regions;
}

}  // namespace

ir::function sink_into_guards(ir::function f, const ir::kernel& k) {
    using ir::none;
    using ir::op;
    using ir::value;
    constexpr value unused = -2;
    const auto size = static_cast<value>(f.code.size());
    const auto regions = outermost_regions(f);
    // The one region that has all users of a value, or `none`.
    std::vector<value> wanted_in(size, unused);
    std::map<std::pair<bool, std::size_t>, value> next_writes;
    std::map<value, std::vector<value>> sunk;
    std::vector<bool> is_sunk(size);
    for (value v = size; v-- > 0;) {
        const auto& one = f.code[v];
        const value guard = wanted_in[v];
        bool may_move = is_pure(one.what) && one.what > op::input;
        if (one.what == op::read || one.what == op::write) {
            const auto& buffer = k.buffers[one.immediate];
            const auto memory = buffer.memory();
            value& next_write = next_writes.try_emplace(memory, size).first->second;
            if (one.what == op::write) next_write = v;
            may_move = one.what == op::read && next_write > guard;
        }
        is_sunk[v] =
            may_move && regions[v] == none && guard >= 0 && f.code[guard].what == op::begin_guard;
        if (is_sunk[v]) sunk[guard].push_back(v);
        const value region = is_sunk[v] ? guard : regions[v];
        for (const value used : one.operands) {
            if (used == none) continue;
            wanted_in[used] =
                wanted_in[used] == unused || wanted_in[used] == region ? region : none;
        }
    }

    std::vector<ir::instruction> code;
    std::vector<value> places(size);
    const auto append = [&](value v) {
        places[v] = static_cast<value>(code.size());
        code.push_back(f.code[v]);
        for (auto& used : code.back().operands) used = used == none ? none : places[used];
    };
    for (value v = 0; v < size; ++v) {
        if (!is_sunk[v]) append(v);
        if (const auto found = sunk.find(v); found != sunk.end())
            std::for_each(found->second.rbegin(), found->second.rend(), append);
    }
    f.code = std::move(code);
    return f;
}

}  // namespace sumac::detail::passes
