#include "backends/omp/x86/spare_registers.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>
#include <utility>

namespace sumac::detail {
namespace {

/// For what is not expected again. A constant may yet serve the code after that.
constexpr std::size_t never = std::numeric_limits<std::size_t>::max();
constexpr std::size_t unknown = never - 1;

}  // namespace

void spare_registers::expect(const std::vector<factors<operand>>& instructions) {
    std::unordered_map<operand, std::size_t> first_use;
    instructions_.resize(instructions.size());
    done_ = 0;
    for (auto i = instructions.size(); i-- > 0;) {
        const auto use_of = [&](operand what) {
            auto& first = first_use.try_emplace(what, what < 0 ? never : unknown).first->second;
            return use{what, std::exchange(first, i)};
        };
        const auto& [constant, b] = instructions[i];
        instructions_[i] = {use_of(constant), b ? std::optional(use_of(*b)) : std::nullopt};
    }
    for (auto& [content, is_pinned] : slots_) {
        if (content && content->what < 0) content.reset();
        if (content) content->again = first_use.try_emplace(content->what, unknown).first->second;
    }
}

spare_registers::factors<spare_registers::place> spare_registers::next(
    factors<bool> can_stay_in_memory) {
    const auto& [constant, b] = instructions_.at(done_++);
    if (!b) return {take(constant, false, {})};
    const auto constant_slot = find(constant.what), b_slot = find(b->what);
    const bool b_can_stay = !b_slot && can_stay_in_memory.b.value_or(false);
    const bool constant_can_stay = !constant_slot && can_stay_in_memory.constant;
    if (constant_can_stay && (!b_can_stay || constant.again > b->again)) {
        const auto first = take(*b, false, {});
        return {take(constant, true, first.slot), first};
    }
    const auto first = take(constant, false, b_slot);
    return {first, take(*b, b_can_stay, first.slot)};
}

spare_registers::place spare_registers::take(const use& wanted, bool can_stay_in_memory,
                                             std::optional<int> except) {
    const auto held = find(wanted.what);
    const int chosen = held ? *held : least_needed(except);
    auto& content = slots_[chosen].content;
    const bool saves_a_load = wanted.again < std::min(content ? content->again : never, unknown);
    if (!held && can_stay_in_memory && !saves_a_load) return {};
    content = wanted;
    return {chosen, !held};
}

std::vector<spare_registers::place> spare_registers::pin(const std::vector<operand>& constants) {
    for (auto& [content, is_pinned] : slots_) {
        is_pinned = content && std::ranges::count(constants, content->what) > 0;
        if (!is_pinned) content.reset();
    }
    std::vector<place> places;
    for (const operand constant : constants) {
        places.push_back(take({constant, unknown}, false, {}));
        slots_[*places.back().slot].is_pinned = true;
    }
    return places;
}

void spare_registers::unpin() {
    for (auto& one : slots_) one.is_pinned = false;
}

int spare_registers::vacate() {
    const int chosen = least_needed();
    slots_[chosen].content.reset();
    return chosen;
}

std::optional<int> spare_registers::find(operand what) const {
    for (int i = 0; i < count(); ++i) {
        if (slots_[i].content && slots_[i].content->what == what) return i;
    }
    return {};
}

int spare_registers::least_needed(std::optional<int> except) const {
    int best = -1;
    std::size_t latest = 0;
    for (int i = 0; i < count(); ++i) {
        const auto& [content, is_pinned] = slots_[i];
        const std::size_t again = content ? content->again : never;
        if (i != except && !is_pinned && again >= latest) best = i, latest = again;
    }
    return best;
}

}  // namespace sumac::detail
