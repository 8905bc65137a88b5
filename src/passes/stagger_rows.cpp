#include "passes/stagger_rows.hpp"

#include <algorithm>
#include <random>
#include <set>

namespace sumac::detail::passes {
namespace {

/// Both bound the time to plan.
constexpr int max_staggered_elements = 8;
constexpr int max_stagger_rounds = 30;

class row_stagger {
public:
    row_stagger(std::vector<row_slot> slots, const std::function<int(int)>& offset_of,
                const banked_tile& tile)
        : slots_(std::move(slots)),
          rows_(static_cast<int>(slots_.front().columns.size())),
          threads_(rows_ * std::min(tile.elements, max_staggered_elements)),
          banks_(tile.banks),
          pitch_(static_cast<int>(tile.pitch)) {
        for (const auto& slot : slots_) {
            auto& own = offsets_.emplace_back();
            for (const int column : slot.columns) own.push_back(offset_of(column));
        }
    }

    /// How often shared memory is accessed for all slots.
    int accesses() const {
        int total = 0;
        for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
            for (int first = 0; first < threads_; first += banks_) {
                std::set<int> distinct;
                std::vector<int> in_bank(banks_);
                for (int thread = first; thread < std::min(first + banks_, threads_); ++thread) {
                    const int place = place_of(thread, slot);
                    in_bank[place % banks_] += distinct.insert(place).second ? 1 : 0;
                }
                total += *std::ranges::max_element(in_bank);
            }
        }
        return total;
    }

    /// Swaps each entry that clashes with another of its row, unless that makes things worse. A
    /// swap that gains nothing may let a neighbour gain. Tells whether any entry clashed.
    bool shuffle() {
        bool has_clashed = false;
        for (int row = 0; row < rows_; ++row) {
            for (std::size_t a = 0; a < slots_.size(); ++a) {
                const int own = clashes(row, a, a);
                const std::size_t b = (a + 1 + random_() % (slots_.size() - 1)) % slots_.size();
                has_clashed |= own > 0;
                if (own == 0 || clashes(row, a, b) + clashes(row, b, a) > own + clashes(row, b, b))
                    continue;
                std::swap(offsets_[a][row], offsets_[b][row]);
                std::swap(slots_[a].columns[row], slots_[b].columns[row]);
                std::swap(slots_[a].values[row], slots_[b].values[row]);
            }
        }
        return has_clashed;
    }

    const std::vector<row_slot>& slots() const { return slots_; }

private:
    int place_of(int thread, std::size_t slot) const {
        return thread / rows_ * pitch_ + offsets_[slot][thread % rows_];
    }

    /// How many threads would want another value from the same bank, if the row took its `entry`
    /// when they take `slot`.
    int clashes(int row, std::size_t entry, std::size_t slot) const {
        int count = 0;
        for (int thread = row; thread < threads_; thread += rows_) {
            const int place = place_of(thread, entry), first = thread / banks_ * banks_;
            for (int other = first; other < std::min(first + banks_, threads_); ++other) {
                const int distance = place_of(other, slot) - place;
                count += other % rows_ != row && distance != 0 && distance % banks_ == 0 ? 1 : 0;
            }
        }
        return count;
    }

    std::vector<row_slot> slots_;
    /// For each slot and row.
    std::vector<std::vector<int>> offsets_;
    int rows_, threads_, banks_, pitch_;
    /// The standard fixes its numbers, so a plan is the same everywhere.
    std::minstd_rand random_;  // NOLINT(cert-msc32-c, cert-msc51-cpp)
};

}  // namespace

void stagger_rows(std::vector<row_slot>& slots, const std::function<int(int)>& offset_of,
                  const banked_tile& tile) {
    if (slots.size() < 2) return;
    row_stagger trial(slots, offset_of, tile);
    const int before = trial.accesses();
    int least = before * 4 / 5 + 1;
    for (int round = 1; round <= max_stagger_rounds; ++round) {
        const bool is_done = !trial.shuffle();
        if (const int now = is_done || round % 5 == 0 ? trial.accesses() : least; now < least) {
            least = now;
            slots = trial.slots();
        }
        if (is_done) break;
    }
}

}  // namespace sumac::detail::passes
