#pragma once

// The solution on the host: its start, its integrals, and a file for ParaView.

#include "core/atomic_file.hpp"
#include "mesh.hpp"

#include <filesystem>
#include <fstream>
#include <limits>
#include <optional>
#include <sstream>

namespace euler {

/// Calls `visit(at, place, weight)` for each point of this rank: its index along each axis of the
/// whole box, where its variable 0 is in a solution, and its share of the box's volume.
template <typename Visit>
void for_each_point(const element& shape, const mesh& grid, const Visit& visit) {
    for (std::size_t point = 0; point < shape.points; ++point) {
        const auto nodes = shape.position(point);
        double weight = 1;
        for (int axis = 0; axis < 3; ++axis)
            weight *= shape.weights[nodes[axis]] / 2 / static_cast<double>(grid.extent[axis]);
        for (std::size_t index = 0; index < grid.cells.size(); ++index) {
            auto at = nodes;
            for (int axis = 0; axis < 3; ++axis) at[axis] += grid.cells[index][axis] * shape.line;
            visit(at, point * grid.slots * variables + column(index, 0), weight);
        }
    }
}

inline double coordinate(const element& shape, const mesh& grid, std::size_t at) {
    const std::size_t cell = at / shape.line;
    return (static_cast<double>(cell) + (1 + shape.nodes[at % shape.line]) / 2) * grid.size;
}

inline std::vector<double> exact_solution(const element& shape, const mesh& grid, double time) {
    std::vector<double> u(shape.points * grid.slots * variables);
    for_each_point(shape, grid, [&](const auto& at, std::size_t place, double) {
        const auto state =
            vortex(coordinate(shape, grid, at[0]), coordinate(shape, grid, at[1]), time);
        for (std::size_t v = 0; v < variables; ++v) u[place + v * stride] = state[v];
    });
    return u;
}

/// The mean of `value(place)` over the whole box.
template <typename Value>
double mean(const element& shape, const mesh& grid, const Value& value) {
    long double sum = 0;
    for_each_point(shape, grid, [&](const auto&, std::size_t place, double weight) {
        sum += weight * value(place);
    });
    return grid.job.sum(static_cast<double>(sum));
}

/// Throws if `path` cannot be written, or holds anything but an earlier solution.
inline void require_vtk_output(const std::string& path) {
    sumac::detail::require_writable(path);
    if (!std::filesystem::is_regular_file(path) || std::filesystem::is_empty(path)) return;
    std::string start(5, '\0');
    std::ifstream(path).read(start.data(), std::ssize(start));
    if (start != "# vtk") {
        throw std::runtime_error("the output " + path +
                                 " exists and is not a VTK file; name another output");
    }
}

/// Collective. The first rank writes all points as one rectilinear grid, in VTK's legacy format.
inline void write_vtk(const std::string& path, const element& shape, const mesh& grid,
                      const std::vector<double>& u) {
    std::array<std::size_t, 3> counts{};
    for (int axis = 0; axis < 3; ++axis) counts[axis] = grid.extent[axis] * shape.line;
    const std::size_t total = counts[0] * counts[1] * counts[2];
    if (total > std::numeric_limits<int>::max())
        throw std::length_error("too many points for one VTK file");
    const std::array names{"density", "momentum_x", "momentum_y", "momentum_z", "energy"};

    std::optional<sumac::detail::atomic_file> output;
    if (grid.job.rank == 0) output.emplace(path);
    std::ostringstream text;
    text.precision(17);
    text << "# vtk DataFile Version 3.0\nIsentropic vortex\nASCII\nDATASET RECTILINEAR_GRID\n"
         << "DIMENSIONS " << counts[0] << ' ' << counts[1] << ' ' << counts[2] << '\n';
    for (int axis = 0; axis < 3; ++axis) {
        text << "XYZ"[axis] << "_COORDINATES " << counts[axis] << " double\n";
        for (std::size_t at = 0; at < counts[axis]; ++at)
            text << coordinate(shape, grid, at) << '\n';
    }
    text << "POINT_DATA " << total << "\nFIELD conserved " << variables << '\n';
    for (std::size_t v = 0; v < variables; ++v) {
        std::vector<double> all(total);
        for_each_point(shape, grid, [&](const auto& at, std::size_t place, double) {
            all[(at[2] * counts[1] + at[1]) * counts[0] + at[0]] = u[place + v * stride];
        });
        grid.job.add_up(all);
        if (!output) continue;
        text << names[v] << " 1 " << total << " double\n";
        for (const double value : all) text << value << '\n';
        output->write(text.view());
        text.str({});
    }
    if (output) output->commit();
}

}  // namespace euler
