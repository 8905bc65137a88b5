// Solves CEED's bake-off problems BP1, BP3 and BP5 by conjugate gradients, on any executor and any
// number of ranks.

#include "solver.hpp"
#include "speed.hpp"

#include <sumac/sumac.hpp>

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <iostream>
#include <limits>

namespace poisson {
namespace {

constexpr double tolerance = 1e-13;

struct settings {
    int problem = 5;
    std::string device = "auto";
    int order = 3;
    int elements = 8;
    std::string geometry = "stored";
    long iterations = 100'000;
    int threads = 0;
    double tune = 0;
    bool atomics = false;
    bool explain = false;
    bool json = false;
};

std::shared_ptr<const sumac::Executor> executor_for(const settings& given, const ranks::job& job) {
    if (given.threads == 0) return job.executor(given.device);
    if (given.device != "omp" && given.device != "auto")
        throw std::invalid_argument("--threads is for --device omp, not " + given.device);
    return sumac::OmpExecutor::create(given.threads);
}

/// Before anything is allocated.
void require_sound_size(const settings& given, const problem& bp, const sumac::Executor& exec,
                        int rank_count) {
    const auto size =
        "--elements " + std::to_string(given.elements) + " at --order " + std::to_string(bp.order);
    const double unknowns = std::pow(given.elements * given.order + (bp.is_mass() ? 1 : -1), 3);
    const double elements = std::pow(given.elements, 3);
    const double nodes = elements * std::pow(given.order + 1, 3);
    if (unknowns == 0) throw std::invalid_argument(size + " has no node inside the boundary");
    if (nodes / rank_count > std::numeric_limits<std::int32_t>::max())
        throw std::invalid_argument(size + " has too many nodes for 32-bit indices");
    // The maps and the workspace take about 24 bytes for each node of an element.
    const double bytes = (least_bytes(bp, elements, unknowns).iteration + 24 * nodes) / rank_count;
    const auto memory = static_cast<double>(exec.get_properties().memory_bytes);
    if (memory > 0 && bytes > memory) {
        throw std::invalid_argument(size + " needs about " + std::to_string(long(bytes / 1e6)) +
                                    " MB, but " + exec.get_description() + " has " +
                                    std::to_string(long(memory / 1e6)));
    }
}

void run(const settings& given, const ranks::job& job) {
    if (!(given.tune >= 0 && given.tune <= 1e6))
        throw std::invalid_argument("--tune must be from 0 to 1e6 seconds");
    const auto exec = executor_for(given, job);
    const problem bp{given.problem, static_cast<unsigned>(given.order), given.geometry == "stored",
                     job.size > 1};
    require_sound_size(given, bp, *exec, job.size);
    const mesh grid(job, given.elements, bp.order, !bp.is_mass());
    solver system(exec, bp, grid, {.tuning_budget = given.tune, .repeatable = !given.atomics});
    if (given.explain && job.rank == 0) {
        std::cerr << "On " << exec->get_description() << ", the operator is:\n"
                  << system.apply.get_description() << "An iteration is:\n"
                  << system.iteration.get_description();
    }

    const auto solved = system.solve(tolerance, given.iterations);
    const double apply_seconds =
        seconds_for(job, exec, [apply = system.bind_operator()] { apply.launch(); });
    const auto errors = system.measure_errors();
    if (!(std::abs(errors.residual - solved.residual) < 1e-6 * std::max(solved.residual, 1.0)))
        throw std::runtime_error("the operator and the iteration give different residuals");

    const auto dofs = job.sum(static_cast<double>(grid.unknowns));
    const least_bytes least(bp, std::pow(given.elements, 3), dofs);
    const double bandwidth = copy_bandwidth(job, exec, least.iteration);
    if (job.rank > 0) return;
    const nlohmann::ordered_json report{
        {"device", exec->get_description()},
        {"ranks", job.size},
        {"dofs", static_cast<std::size_t>(dofs)},
        {"iterations", solved.iterations},
        {"converged", solved.residual <= tolerance},
        {"residual", errors.residual},
        {"l2_error", errors.l2},
        {"apply_dofs_per_second", dofs / apply_seconds},
        {"cg_dofs_per_second", dofs / solved.seconds_per_iteration},
        {"copy_bytes_per_second", bandwidth},
        {"apply_floor_dofs_per_second", dofs * bandwidth / least.apply},
        {"cg_floor_dofs_per_second", dofs * bandwidth / least.iteration},
        {"apply_kernels", system.apply.num_kernels()},
        {"cg_kernels", system.iteration.num_kernels()}};
    if (given.json) {
        std::cout << report.dump() << '\n';
    } else {
        for (const auto& [key, value] : report.items()) std::cout << key << ": " << value << '\n';
    }
    if (!std::cout.flush()) throw std::runtime_error("cannot write the results");
}

int parse_and_run(int argc, char** argv, const ranks::job& job) {
    settings given;
    CLI::App app("Solve CEED's bake-off problems with spectral elements", "sumac-poisson");
    app.option_defaults()->always_capture_default();
    app.add_option("--problem", given.problem,
                   "1 is mass, 3 is stiffness, and 5 is stiffness on the nodes")
        ->check(CLI::IsMember({1, 3, 5}));
    app.add_option("--device", given.device,
                   "auto, reference, omp, cuda[:N], hip[:N] or opencl[:N]");
    app.add_option("--order", given.order, "Of the polynomials")->check(CLI::Range(1, 8));
    app.add_option("--elements", given.elements, "Along each side of the box")
        ->check(CLI::Range(1, 1 << 14));
    app.add_option("--geometry", given.geometry, "Kept for each point, or found from the vertices")
        ->check(CLI::IsMember({"stored", "recomputed"}));
    app.add_option("--iterations", given.iterations, "Stop after so many")
        ->check(CLI::Range(1L, 1'000'000'000L));
    app.add_option("--threads", given.threads, "Run on so many threads of the CPU")
        ->check(CLI::Range(1, 1 << 12))
        ->default_str("");
    app.add_option("--tune", given.tune, "Seconds to tune the operator, and again the iteration");
    app.add_flag("--atomics", given.atomics, "Assemble in any order, where that is faster");
    app.add_flag("--explain", given.explain, "Describe their kernels");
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
}  // namespace poisson

int main(int argc, char** argv) {
    return ranks::job::run("sumac-poisson", [&](const ranks::job& job) {
        return poisson::parse_and_run(argc, argv, job);
    });
}
