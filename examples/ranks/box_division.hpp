#pragma once

// A box of cells, cut along all three axes into a smaller box for each rank.

#include <array>
#include <cstddef>
#include <vector>

namespace ranks {

using cell = std::array<std::size_t, 3>;

class box_division {
public:
    /// Each prime factor of `count` cuts the longest side. Some ranks may get no cell.
    box_division(const cell& extent, std::size_t count) : extent_(extent) {
        std::vector<std::size_t> factors;
        for (std::size_t factor = 2; count > 1; ++factor) {
            for (; count % factor == 0; count /= factor) factors.insert(factors.begin(), factor);
        }
        for (const auto factor : factors) {
            int longest = 2;
            for (const int axis : {1, 0}) {
                if (extent[axis] * parts_[longest] > extent[longest] * parts_[axis]) longest = axis;
            }
            parts_[longest] *= factor;
        }
    }

    int owner(const cell& at) const {
        std::size_t rank = 0;
        for (const int axis : {2, 1, 0})
            rank = rank * parts_[axis] + at[axis] * parts_[axis] / extent_[axis];
        return static_cast<int>(rank);
    }

    /// A rank's cells are from `first` up to `end` along each axis.
    struct part {
        cell first, end;
    };

    part part_of(std::size_t rank) const {
        part box{};
        for (int axis = 0; axis < 3; rank /= parts_[axis++]) {
            const auto start = [&](std::size_t i) {
                return (i * extent_[axis] + parts_[axis] - 1) / parts_[axis];
            };
            box.first[axis] = start(rank % parts_[axis]);
            box.end[axis] = start(rank % parts_[axis] + 1);
        }
        return box;
    }

    /// The first axis runs fastest.
    std::vector<cell> cells_of(int rank) const {
        const auto [first, end] = part_of(rank);
        std::vector<cell> cells;
        for (auto z = first[2]; z < end[2]; ++z) {
            for (auto y = first[1]; y < end[1]; ++y) {
                for (auto x = first[0]; x < end[0]; ++x) cells.push_back({x, y, z});
            }
        }
        return cells;
    }

    /// Among the cells of its owner.
    std::size_t index_of(const cell& at) const {
        const auto [first, end] = part_of(owner(at));
        std::size_t index = 0;
        for (const int axis : {2, 1, 0})
            index = index * (end[axis] - first[axis]) + at[axis] - first[axis];
        return index;
    }

private:
    cell extent_;
    cell parts_{1, 1, 1};
};

}  // namespace ranks
