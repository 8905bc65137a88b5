#pragma once

// One rank's part of the unit cube as trilinear hexahedra, with its inner vertices moved. The
// solver sees only what an unstructured mesh would give it: each element's corners, and the unknown
// at each of its nodes.

#include "../ranks/box_division.hpp"
#include "../ranks/job.hpp"

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <vector>

namespace poisson {

struct mesh {
    /// Has `side` elements along each axis. Nodes on a fixed boundary are no unknowns.
    mesh(const ranks::job& all, std::size_t side, std::size_t order, bool has_fixed_boundary)
        : job(all),
          division_({side, side, side}, job.size),
          order_(order),
          fixed_(has_fixed_boundary ? 1 : 0),
          lines_(side * order + 1 - 2 * fixed_) {
        const auto [first, end] = division_.part_of(job.rank);
        for (int axis = 0; axis < 3; ++axis)
            unknowns *= lines_before(end[axis]) - lines_before(first[axis]);
        for (const auto& cell : division_.cells_of(job.rank)) {
            ++elements;
            add_corners(cell, static_cast<double>(side));
            for (auto z = cell[2] * order; z <= (cell[2] + 1) * order; ++z) {
                for (auto y = cell[1] * order; y <= (cell[1] + 1) * order; ++y) {
                    for (auto x = cell[0] * order; x <= (cell[0] + 1) * order; ++x)
                        add_node({x, y, z});
                }
            }
        }
    }

    const ranks::job& job;
    /// This rank's.
    std::size_t elements = 0, unknowns = 1;
    /// As `[element][axis][corner]`.
    std::vector<double> corners;
    /// As `[element][node]`: its unknown or -1, and with several ranks that unknown's rank.
    std::vector<std::int32_t> unknown_of, owners;

private:
    /// Along one axis, how many planes of unknowns the cells before this one have.
    std::size_t lines_before(std::size_t cell) const {
        return cell == 0 ? 0 : std::min(cell * order_ + 1 - fixed_, lines_);
    }

    /// An unknown belongs to the first cell that has its node, and a rank numbers its own cell by
    /// cell. So any rank can work out the number.
    void add_node(const ranks::cell& node) {
        ranks::cell cell{};
        for (int axis = 0; axis < 3; ++axis)
            cell[axis] = (std::max<std::size_t>(node[axis], 1) - 1) / order_;
        const int owner = division_.owner(cell);
        const auto [first, end] = division_.part_of(owner);
        std::size_t before = 0, within = 0, in_cell = 1, in_part = 1;
        bool is_fixed = false;
        for (int axis = 0; axis < 3; ++axis) {
            const auto line = node[axis] - fixed_, start = lines_before(cell[axis]);
            const auto own = lines_before(cell[axis] + 1) - start;
            is_fixed = is_fixed || node[axis] < fixed_ || line >= lines_;
            before = before * own + (start - lines_before(first[axis])) * in_part;
            within += (line - start) * in_cell;
            in_cell *= own;
            in_part *= lines_before(end[axis]) - lines_before(first[axis]);
        }
        unknown_of.push_back(is_fixed ? -1 : static_cast<std::int32_t>(before + within));
        if (job.size > 1) owners.push_back(owner);
    }

    void add_corners(const std::array<std::size_t, 3>& cell, double side) {
        const auto unwarped = [&](std::size_t corner, std::size_t axis) {
            return static_cast<double>(cell[axis] + (corner >> axis & 1)) / side;
        };
        std::array<double, 8> bulge{};
        for (std::size_t corner = 0; corner < 8; ++corner) {
            bulge[corner] = 1;
            for (std::size_t axis = 0; axis < 3; ++axis)
                bulge[corner] *= std::sin(std::numbers::pi * unwarped(corner, axis));
        }
        constexpr std::array warp{0.08, -0.06, 0.05};
        for (std::size_t axis = 0; axis < 3; ++axis) {
            for (std::size_t corner = 0; corner < 8; ++corner)
                corners.push_back(unwarped(corner, axis) + warp[axis] * bulge[corner]);
        }
    }

    ranks::box_division division_;
    std::size_t order_, fixed_, lines_;
};

}  // namespace poisson
