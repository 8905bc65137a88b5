#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace sumac::detail {

/// Decides what the registers that hold no sums keep, in straight-line code. It knows the
/// instructions to come, and gives up the operand that is needed last. Giving up the one that was
/// used longest ago would miss every time, since an operator goes round its few constants in turn.
class spare_registers {
public:
    /// Constants are numbered from 0 up, and vectors of B from -1 down.
    using operand = int;

    template <typename T>
    struct factors {
        T constant;
        std::optional<T> b;  // none where the constant scales C
    };

    struct place {
        std::optional<int> slot;  // none for an operand that stays in memory
        bool needs_load = false;
    };

    /// At least 2.
    explicit spare_registers(int count) : slots_(count) {}

    int count() const { return static_cast<int>(slots_.size()); }

    /// The instructions that `next` will be asked for. Forgets B, which may have moved on.
    void expect(const std::vector<factors<operand>>& instructions);
    /// Leaves one factor in memory at most, and only one that the instruction can read from there.
    factors<place> next(factors<bool> can_stay_in_memory);

    /// For a loop: keeps these constants until `unpin`, and nothing else. Returns their places.
    std::vector<place> pin(const std::vector<operand>& constants);
    void unpin();

    /// Empties a register for other work.
    int vacate();
    void clear() { slots_.assign(slots_.size(), {}); }

private:
    /// An operand, and the instruction that needs it next.
    struct use {
        operand what;
        std::size_t again;
    };
    struct slot {
        std::optional<use> content;
        bool is_pinned = false;
    };

    std::optional<int> find(operand what) const;
    int least_needed(std::optional<int> except = {}) const;
    place take(const use& wanted, bool can_stay_in_memory, std::optional<int> except);

    std::vector<slot> slots_;
    std::vector<factors<use>> instructions_;
    std::size_t done_ = 0;
};

}  // namespace sumac::detail
