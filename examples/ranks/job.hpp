#pragma once

// The ranks of a solver's run: those that a launcher such as mpiexec has started, or else one.

#include <sumac/sumac.hpp>

#ifdef SUMAC_HAS_MPI
#include <sumac/halo.hpp>
#endif

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <thread>

namespace ranks {

class job {
public:
    /// Returns the status of `solve(job)`. An exception is printed, and ends all ranks.
    template <typename Solve>
    static int run(const char* program, const Solve& solve) {
        job all;
        int status = 1;
        try {
            all.start();
            status = solve(std::as_const(all));
        } catch (const std::exception& error) {
            std::cerr << std::string(program) + ": " + error.what() + '\n';
            if (all.size > 1) abort_all();
        }
        all.finish();
        return status;
    }

    /// The ranks on one machine share out its GPUs, or its cores.
    std::shared_ptr<const sumac::Executor> executor(const std::string& device) const {
        if (size_here_ == 1) return sumac::make_executor(device);
        for (const auto& [name, count] : {std::pair("cuda", &sumac::CudaExecutor::get_num_devices),
                                          std::pair("hip", &sumac::HipExecutor::get_num_devices)}) {
            if ((device == name || device == "auto") && count() > 0)
                return sumac::make_executor(name + (":" + std::to_string(rank_here_ % count())));
        }
        if (device != "omp" && device != "auto") return sumac::make_executor(device);
        const int cores = static_cast<int>(std::thread::hardware_concurrency()) / size_here_;
        return sumac::OmpExecutor::create(
            std::clamp(cores, 1, sumac::OmpExecutor::create()->get_properties().compute_units));
    }

    /// Collective. Each value becomes the sum of all ranks'.
    void add_up([[maybe_unused]] std::span<double> values) const {
#ifdef SUMAC_HAS_MPI
        if (size == 1) return;
        MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE,
                      MPI_SUM, MPI_COMM_WORLD);
#endif
    }

    double sum(double value) const {
        add_up({&value, 1});
        return value;
    }

    double mean(double value) const { return sum(value) / size; }

    int rank = 0, size = 1;
    sumac::communicator communicator;

private:
    /// MPI takes long to start on its own, and may be unable to.
    static bool has_launcher() {
        const auto names = {"PMIX_RANK",   "PMI_RANK",    "PMI_ID",
                            "PALS_RANKID", "ALPS_APP_PE", "SLURM_STEP_ID"};
        return std::any_of(names.begin(), names.end(), [](auto name) { return std::getenv(name); });
    }

#ifdef SUMAC_HAS_MPI
    void start() {
        if (!has_launcher()) return;
        MPI_Init(nullptr, nullptr);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
        MPI_Comm machine = MPI_COMM_NULL;
        MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
        MPI_Comm_rank(machine, &rank_here_);
        MPI_Comm_size(machine, &size_here_);
        MPI_Comm_free(&machine);
        communicator = sumac::mpi_communicator(MPI_COMM_WORLD);
    }

    void finish() {
        communicator = {};
        if (has_launcher()) MPI_Finalize();
    }

    static void abort_all() { MPI_Abort(MPI_COMM_WORLD, 1); }
#else
    static void start() {
        if (has_launcher()) std::cerr << "This build has no MPI, so each rank runs on its own.\n";
    }
    static void finish() {}
    static void abort_all() {}
#endif

    int rank_here_ = 0, size_here_ = 1;
};

}  // namespace ranks
