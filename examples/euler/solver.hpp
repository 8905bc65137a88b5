#pragma once

// Time steps. A whole Runge-Kutta stage is one chain: the halo, both fluxes, their divergence, the
// update, and the face values for the next stage. A step's five stages are one graph.

#include "mesh.hpp"

#include <sumac/sumac.hpp>

#include <functional>

namespace euler {

/// Carpenter and Kennedy's scheme of order 4, in five stages that keep two arrays.
inline constexpr std::array<std::array<double, 2>, 5> stages{{
    {0, 1432997174477.0 / 9575080441755},
    {-567301805773.0 / 1357537059087, 5161836677717.0 / 13612068292357},
    {-2404267990393.0 / 2016746695238, 1720146321549.0 / 2090206949498},
    {-3550918686646.0 / 2091501179385, 3134564353537.0 / 4481467310338},
    {-1275806237668.0 / 842570457699, 2277821191437.0 / 14882151754819},
}};

inline sumac::chain<double> stage_chain(const element& shape, bool has_halo) {
    const sumac::array_shape volume{shape.points, variables};
    const sumac::array_shape surface{shape.face_points, variables};
    sumac::chain<double> steps(stride);
    steps.scalar("gamma").scalar("keep").scalar("weight").scalar("dt");
    steps.array("u", volume).array("change", volume);
    steps.array("metric", {1, 3, 3}).array("inverse_jacobian", {1});
    steps.array("inside", surface).temporary("outside", surface).array("next_inside", surface);
    steps.array("normal", {shape.face_points, 3}).temporary("common", surface);
    steps.map("neighbour", {.halo = has_halo}).gather("outside", "inside", "neighbour");
    steps.pointwise("roe_flux", {"inside", "outside", "normal"}, {"common"}, roe_source);
    add_divergence(steps, shape.divergence, shape.correction);
    steps.pointwise("update", {"divergence", "inverse_jacobian", "change", "u"}, {"change", "u"},
                    R"(
        for (int i = 0; i < 5; ++i) {
            change[i] = keep * change[i] - dt * inverse_jacobian[0] * divergence[i];
            u[i] += weight * change[i];
        })");
    return steps.product("next_inside", {{shape.to_faces, "u"}});
}

class solver {
public:
    /// `start` is in the layout of `u`. Metric terms are stored for each element, which serves any
    /// mesh of parallelepipeds; a curved mesh would give their arrays all points.
    solver(const std::shared_ptr<const sumac::Executor>& exec, const element& shape,
           const mesh& grid, const std::vector<double>& start, bool fuse)
        : stage(exec, stage_chain(shape, grid.job.size > 1),
                {.elements = grid.cells.size(), .fuse = fuse}),
          u(exec, start),
          grid_(grid) {
        const double area = grid.size * grid.size / 4;
        const std::size_t per_face = shape.face_points / 6;
        metric_ = by_rows(3, 3, [&](auto row, auto axis) { return row == axis ? area : 0; });
        normal_ = by_rows(shape.face_points, 3, [&](auto row, auto axis) {
            return row / per_face / 2 != axis ? 0 : row / per_face % 2 ? area : -area;
        });
        inverse_jacobian_ = by_rows(1, 1, [&](auto, auto) { return 2 / grid.size / area; });
        change_ = by_rows(shape.points, variables, [](auto, auto) { return 0; });
        inside_ = next_inside_ =
            by_rows(shape.face_points, variables, [](auto, auto) { return 0; });
        sumac::Operator<double>(exec, shape.to_faces)
            .apply(view(u, variables), view(inside_, variables));
        bind_steps();
    }

    /// Queues one time step.
    void advance(double dt) {
        std::vector<double> scalars;
        for (const auto& [keep, weight] : stages)
            scalars.insert(scalars.end(), {heat_ratio, keep, weight, dt});
        steps_[0].launch(scalars);
        std::swap(steps_[0], steps_[1]);
    }

    const sumac::ChainOperator<double> stage;
    sumac::array<double> u;

private:
    /// An array whose entries are `value(row, variable)` for all elements.
    sumac::array<double> by_rows(
        std::size_t rows, std::size_t count,
        const std::function<double(std::size_t, std::size_t)>& value) const {
        std::vector<double> values;
        values.reserve(rows * grid_.slots * count);
        for (std::size_t row = 0; row < rows; ++row) {
            for (std::size_t run = 0; run < grid_.slots / stride * count; ++run) {
                values.insert(values.end(), stride, value(row, run % count));
            }
        }
        return {u.get_executor(), values};
    }

    /// Of an array with `count` variables.
    sumac::matrix_view<double> view(sumac::array<double>& all, std::size_t count) const {
        return {all.get_data(), all.get_size() / (grid_.slots * count), grid_.slots * count};
    }

    /// The two arrays of face values take turns. A step has an odd number of stages, so there are
    /// two kinds of step.
    void bind_steps() {
        const auto inside = view(inside_, variables), next = view(next_inside_, variables);
        const auto owners =
            grid_.job.size > 1 ? std::span(grid_.owners) : std::span<const std::int32_t>();
        const auto even =
            stage.bind({{"elements", grid_.cells.size()}},
                       {{"u", view(u, variables)},
                        {"change", view(change_, variables)},
                        {"metric", view(metric_, 3)},
                        {"inverse_jacobian", view(inverse_jacobian_, 1)},
                        {"normal", view(normal_, 3)},
                        {"inside", inside},
                        {"next_inside", next}},
                       {{"neighbour", grid_.neighbours, owners}}, grid_.job.communicator);
        const auto odd = even.with({{"inside", next}, {"next_inside", inside}});
        steps_.emplace_back(std::vector{even, odd, even, odd, even});
        steps_.emplace_back(std::vector{odd, even, odd, even, odd});
    }

    const mesh& grid_;
    sumac::array<double> change_, metric_, inverse_jacobian_, normal_, inside_, next_inside_;
    std::vector<sumac::chain_graph<double>> steps_;
};

}  // namespace euler
