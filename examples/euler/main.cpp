// Solves the 3D Euler equations for an isentropic vortex, on any executor and any number of ranks.

#include "results.hpp"
#include "solver.hpp"

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <iostream>

namespace euler {
namespace {

struct settings {
    std::string device = "auto";
    unsigned order = 3;
    int elements = 20;
    int depth = 2;
    double time = 2;
    bool no_fusion = false;
    bool json = false;
    std::string output;
};

/// Returns the seconds that the steps took.
double march(solver& flow, const ranks::job& job, long steps, double time) {
    flow.u.get_executor()->synchronize();
    job.sum(0);  // all ranks start together
    const sumac::timer clock(flow.u.get_executor());
    for (long step = 1; step <= steps; ++step) {
        flow.advance(time / static_cast<double>(steps));
        if (job.rank == 0 && 10 * step / steps != 10 * (step - 1) / steps) {
            std::cerr << "step " << step << " of " << steps << '\n';
        }
    }
    return job.mean(clock.seconds());
}

void run(const settings& given, const ranks::job& job) {
    const int rank = job.rank;
    if (!(given.time >= 0 && given.time < 1e9))
        throw std::invalid_argument("--time must be from 0 to 1e9");
    if (rank == 0 && !given.output.empty()) require_vtk_output(given.output);
    const auto exec = job.executor(given.device);
    const element shape(given.order);
    const mesh grid(job, shape, given.elements, given.depth);
    const auto start = exact_solution(shape, grid, 0);
    solver flow(exec, shape, grid, start, !given.no_fusion);
    if (rank == 0)
        std::cerr << "On " << exec->get_description() << ", each stage is:\n"
                  << flow.stage.get_description();

    const double stable_step = 0.4 * grid.size / ((given.order + 1) * (given.order + 2));
    const auto steps = static_cast<long>(std::ceil(given.time / stable_step));
    const double seconds = march(flow, job, steps, given.time);

    const auto u = flow.u.to_vector();
    const auto exact = exact_solution(shape, grid, given.time);
    const auto drift = [&](std::size_t v) {
        return std::abs(
            mean(shape, grid, [&](auto i) { return u[i + v * stride] - start[i + v * stride]; }) /
            mean(shape, grid, [&](auto i) { return start[i + v * stride]; }));
    };
    const double points =
        1.0 * given.elements * given.elements * given.depth * static_cast<double>(shape.points);
    const nlohmann::ordered_json report{
        {"device", exec->get_description()},
        {"ranks", job.size},
        {"kernels", flow.stage.num_kernels()},
        {"steps", steps},
        {"l2_error",
         std::sqrt(mean(shape, grid, [&](auto i) { return std::pow(u[i] - exact[i], 2); }))},
        {"mass_drift", drift(0)},
        {"energy_drift", drift(4)},
        {"points_per_second",
         steps > 0 ? points * static_cast<double>(steps * stages.size()) / seconds : 0}};
    if (rank == 0 && given.json) std::cout << report.dump() << '\n';
    for (const auto& [key, value] : report.items()) {
        if (rank == 0 && !given.json) std::cout << key << ": " << value << '\n';
    }
    if (!given.output.empty()) write_vtk(given.output, shape, grid, u);
}

int parse_and_run(int argc, char** argv, const ranks::job& job) {
    settings given;
    CLI::App app("Solve the 3D Euler equations for an isentropic vortex", "sumac-euler");
    app.option_defaults()->always_capture_default();
    app.add_option("--device", given.device,
                   "auto, reference, omp, cuda[:N], hip[:N] or opencl[:N]");
    app.add_option("--order", given.order, "Of the polynomials")->check(CLI::Range(1, 6));
    app.add_option("--elements", given.elements, "Across the vortex")
        ->check(CLI::Range(1, 1 << 14));
    app.add_option("--depth", given.depth, "Elements along its axis")
        ->check(CLI::Range(1, 1 << 14));
    app.add_option("--time", given.time, "When to stop; the vortex is back at 12");
    app.add_option("--output", given.output, "A .vtk file for the last solution");
    app.add_flag("--no-fusion", given.no_fusion, "A kernel for each product and function");
    app.add_flag("--json", given.json, "Print the results as JSON");
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return job.rank == 0 ? app.exit(error) : error.get_exit_code();
    }
    run(given, job);
    return 0;
}

}  // namespace
}  // namespace euler

int main(int argc, char** argv) {
    return ranks::job::run("sumac-euler", [&](const ranks::job& job) {
        return euler::parse_and_run(argc, argv, job);
    });
}
