// A periodic grid in strips of rows, one strip a rank. Each step fills the ghost rows, and applies
// an operator that moves every row down by one. On a GPU the host only queues the steps.
//   mpiexec -n 4 halo_exchange [DEVICE]

#include <mpi.h>
#include <sumac/halo.hpp>
#include <sumac/sumac.hpp>

#include <iostream>
#include <numeric>

constexpr int rows = 4;  // of a strip, between ghost rows 0 and rows + 1
constexpr std::size_t columns = 1000;

std::vector<std::size_t> row(int i) {
    std::vector<std::size_t> indices(columns);
    std::iota(indices.begin(), indices.end(), i * columns);
    return indices;
}

bool solve(const char* device, int rank, int ranks) {
    const auto exec = sumac::make_executor(device);
    const int above = (rank + ranks - 1) % ranks, below = (rank + 1) % ranks;
    enum direction { up, down };
    sumac::halo_exchange<double> halo(exec, MPI_COMM_WORLD,
                                      {{above, up, row(1)}, {below, down, row(rows)}},
                                      {{below, up, row(rows + 1)}, {above, down, row(0)}});

    const sumac::Operator<double> inner(exec, {3, 3, {{0, 0, 1}, {1, 1, 1}, {2, 2, 1}}});
    const sumac::Operator<double> edge(exec, {1, 1, {{0, 0, 1}}});
    std::vector<double> start((rows + 2) * columns);
    std::iota(start.begin(), start.end(), 1e6 * rank);
    sumac::array<double> now(exec, start), next(exec, start);

    for (int step = 0; step < rows; ++step) {
        const double* from = now.get_const_data();
        double* to = next.get_data();
        halo.start(now);
        // The inner rows need no ghost.
        inner.apply({from + columns, 3, columns}, {to + 2 * columns, 3, columns});
        halo.finish(now);
        edge.apply({from, 1, columns}, {to + columns, 1, columns});
        now.swap(next);
    }

    // The strip of the rank above has arrived.
    const auto result = now.to_vector();
    for (std::size_t i = columns; i < (rows + 1) * columns; ++i) {
        if (result[i] != 1e6 * above + static_cast<double>(i)) return false;
    }
    if (rank == 0) std::cout << "Right on " << exec->get_description() << '\n';
    return true;
}

int main(int argc, char** argv) try {
    MPI_Init(&argc, &argv);
    int rank = 0, ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const bool right = solve(argc > 1 ? argv[1] : "auto", rank, ranks);
    MPI_Finalize();
    return right ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return MPI_Abort(MPI_COMM_WORLD, 1);
}
