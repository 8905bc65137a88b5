#pragma once

// The unit cube as trilinear hexahedra, with its inner vertices moved. The solver sees only what
// an unstructured mesh would give it: each element's corners, and the unknown at each of its nodes.

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <vector>

namespace poisson {

struct mesh {
    /// Has `side` elements along each axis. Nodes on a fixed boundary are no unknowns.
    mesh(std::size_t side, std::size_t order, bool has_fixed_boundary)
        : elements(side * side * side) {
        const std::size_t line = order + 1, across = side * order + 1;
        std::vector<std::int32_t> numbers(across * across * across, -1);
        corners.reserve(elements * 3 * 8);
        unknown_of.reserve(elements * line * line * line);
        for (std::size_t e = 0; e < elements; ++e) {
            const std::array cell{e % side, e / side % side, e / side / side};
            add_corners(cell, static_cast<double>(side));
            const auto is_fixed = [&](std::size_t i) {
                return has_fixed_boundary && (i == 0 || i == across - 1);
            };
            for (auto z = cell[2] * order; z <= (cell[2] + 1) * order; ++z) {
                for (auto y = cell[1] * order; y <= (cell[1] + 1) * order; ++y) {
                    for (auto x = cell[0] * order; x <= (cell[0] + 1) * order; ++x) {
                        auto& number = numbers[(z * across + y) * across + x];
                        if (number < 0 && !is_fixed(x) && !is_fixed(y) && !is_fixed(z))
                            number = static_cast<std::int32_t>(unknowns++);
                        unknown_of.push_back(number);
                    }
                }
            }
        }
    }

    std::size_t elements;
    std::size_t unknowns = 0;
    /// As `[element][axis][corner]`.
    std::vector<double> corners;
    /// As `[element][node]`, or -1. Unknowns are numbered as the elements first meet them.
    std::vector<std::int32_t> unknown_of;

private:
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
};

}  // namespace poisson
