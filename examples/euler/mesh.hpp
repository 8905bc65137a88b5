#pragma once

// One rank's part of a periodic box of cubes.

#include "../ranks/box_division.hpp"
#include "../ranks/job.hpp"
#include "element.hpp"
#include "physics.hpp"

namespace euler {

/// Where a variable of an element is, in an array with `count` variables.
inline std::size_t column(std::size_t index, std::size_t variable, std::size_t count = variables) {
    return (index / stride * count + variable) * stride + index % stride;
}

struct mesh {
    mesh(const ranks::job& all, const element& shape, std::size_t across, std::size_t depth)
        : job(all), extent{across, across, depth}, size(box_size / static_cast<double>(across)) {
        const ranks::box_division division(extent, job.size);
        cells = division.cells_of(job.rank);
        slots = std::max((cells.size() + stride - 1) / stride * stride, stride);
        const std::size_t per_face = shape.face_points / 6;
        for (const auto& at : cells) {
            for (std::size_t face = 0; face < 6; ++face) {
                auto other = at;
                const auto length = extent[face / 2];
                other[face / 2] = (at[face / 2] + (face % 2 ? 1 : length - 1)) % length;
                const auto first = (6 * division.index_of(other) + (face ^ 1)) * per_face;
                for (auto point = first; point < first + per_face; ++point)
                    neighbours.push_back(static_cast<std::int64_t>(point));
                owners.insert(owners.end(), per_face, division.owner(other));
            }
        }
    }

    const ranks::job& job;
    ranks::cell extent;
    double size;  // of a cube
    std::vector<ranks::cell> cells;
    /// Arrays have room for so many elements.
    std::size_t slots = 0;
    /// For each face point of each element: the one on the other side, and its rank.
    std::vector<std::int64_t> neighbours;
    std::vector<std::int32_t> owners;
};

}  // namespace euler
