#include "passes/slice_task.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace sumac::detail::passes {
namespace {

/// In instructions on reals. Shorter slices would spend their time on addresses.
constexpr std::size_t min_slice_length = 100;

class instruction_groups {
public:
    explicit instruction_groups(std::size_t count) : leaders_(count) {
        std::iota(leaders_.begin(), leaders_.end(), 0);
    }

    std::size_t leader_of(std::size_t v) {
        while (leaders_[v] != v) v = leaders_[v] = leaders_[leaders_[v]];
        return v;
    }
    void join(std::size_t a, std::size_t b) { leaders_[leader_of(a)] = leader_of(b); }

private:
    std::vector<std::size_t> leaders_;
};

bool is_straight(const ir::function& f) {
    return f.locals.empty() && std::none_of(f.code.begin(), f.code.end(), [](const auto& one) {
               return one.what >= ir::op::begin_guard;
           });
}

}  // namespace

std::vector<ir::task> slices_of(ir::task whole, const ir::kernel& k) {
    const auto& code = whole.body.code;
    if (code.size() < 2 * min_slice_length || !is_straight(whole.body)) return {std::move(whole)};

    // What comes from indices and constants alone is computed again in each slice that needs it.
    std::vector<bool> is_tied(code.size());
    instruction_groups groups(code.size());
    std::map<std::pair<std::pair<bool, std::size_t>, ir::value>, std::size_t> accesses;
    for (std::size_t v = 0; v < code.size(); ++v) {
        const auto& one = code[v];
        is_tied[v] = !has_result(one.what);
        if (one.what == ir::op::read || one.what == ir::op::write) {
            const auto& buffer = k.buffers[one.immediate];
            const bool in_scratch = buffer.what == ir::buffer::kind::scratch;
            is_tied[v] =
                is_real(buffer.element) || in_scratch || k.arguments[buffer.origin].is_written;
            const auto first = accesses.try_emplace({buffer.memory(), one.operands[0]}, v);
            if (is_tied[v]) groups.join(v, first.first->second);
        }
        for (const auto used : one.operands) {
            if (used == ir::none || !is_tied[used]) continue;
            is_tied[v] = true;
            groups.join(v, used);
        }
    }

    std::map<std::size_t, std::size_t> lengths, slice_of;
    for (std::size_t v = 0; v < code.size(); ++v) {
        if (is_tied[v]) ++lengths[groups.leader_of(v)];
    }
    std::size_t slices = 0, filled = 0;
    for (const auto& [leader, length] : lengths) {
        slice_of[leader] = slices;
        if ((filled += length) >= min_slice_length) filled = 0, ++slices;
    }
    if (slices < 2) return {std::move(whole)};

    std::vector<ir::task> all;
    for (std::size_t slice = 0; slice < slices; ++slice) {
        auto body = whole.body;
        for (std::size_t v = 0; v < code.size(); ++v) {
            if (!has_result(code[v].what) &&
                std::min(slice_of[groups.leader_of(v)], slices - 1) != slice)
                body.code[v] = {ir::op::constant};
        }
        all.push_back(
            {whole.name + ", slice " + std::to_string(slice + 1), whole.items, pruned(body)});
    }
    return all;
}

}  // namespace sumac::detail::passes
