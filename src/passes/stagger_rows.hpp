#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace sumac::detail::passes {

/// One entry of each row, which the rows' threads take at the same time.
struct row_slot {
    std::vector<int> columns;
    std::vector<double> values;
};

/// Threads take the rows of one element after another.
struct banked_tile {
    int elements;
    /// From one element's values to the next one's.
    std::size_t pitch;
    /// So many neighbouring threads are served at once, if each has its own bank.
    int banks;
};

/// Reorders the entries within each row, so that neighbouring threads meet in fewer banks of shared
/// memory. It leaves them as they are unless that saves a fifth of the accesses.
void stagger_rows(std::vector<row_slot>& slots, const std::function<int(int column)>& offset_of,
                  const banked_tile& tile);

}  // namespace sumac::detail::passes
