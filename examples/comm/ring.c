/* A line of cells round all ranks, as a chain: each cell takes a multiple of the next one's value.
 * Then the same shift by a halo on its own. */

#include <sumac/sumac_mpi.h>

#include <stdio.h>

enum { cells = 100 };

static void check(sumac_status status) {
    if (status == SUMAC_SUCCESS) return;
    fprintf(stderr, "%s\n", sumac_last_error());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char** argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int left = (rank + size - 1) % size, right = (rank + 1) % size;
    float x[cells], y[cells], total;
    int next[cells], owners[cells];
    for (int i = 0; i < cells; ++i) {
        x[i] = (float)rank;
        next[i] = (i + 1) % cells;
        owners[i] = i + 1 < cells ? rank : right;
    }

    sumac_executor* exec;
    sumac_chain* steps;
    sumac_chain_operator* op;
    check(sumac_executor_create("omp", &exec));
    check(sumac_chain_create(SUMAC_F32, SUMAC_ELEMENT_MAJOR, 1, &steps));
    check(sumac_add_array(steps, "x", 1, 1, 1, NULL, 0));
    check(sumac_add_array(steps, "y", 1, 1, 1, NULL, 0));
    check(sumac_add_array(steps, "total", 1, 1, 1, "global", 0));
    check(sumac_add_scalar(steps, "scale"));
    check(sumac_add_map(steps, "next", SUMAC_HALO));
    check(sumac_add_gather(steps, "y", "x", "next"));
    check(sumac_add_pointwise(steps, "scaling", "y", "x", "x[0] = scale * y[0];"));
    check(sumac_add_all_reduction(steps, "total", "x", SUMAC_SUM));
    check(sumac_chain_operator_create(exec, steps, NULL, &op));

    sumac_arguments* list;
    check(sumac_arguments_create(&list));
    check(sumac_pass_size(list, "elements", cells));
    check(sumac_pass_array(list, "x", SUMAC_F32, x, cells));
    check(sumac_pass_array(list, "y", SUMAC_F32, y, cells));
    check(sumac_pass_array(list, "total", SUMAC_F32, &total, 1));

    sumac_communicator* ranks;
    sumac_bound_chain* bound;
    check(sumac_communicator_create(MPI_COMM_WORLD, &ranks));
    check(sumac_pass_communicator(list, ranks));
    check(sumac_pass_map(list, "next", SUMAC_I32, next, cells));
    check(sumac_pass_ranks(list, "next", owners, cells));
    check(sumac_bind(op, list, &bound));

    sumac_chain_graph* twice;
    check(sumac_chain_graph_create(2, (sumac_bound_chain*[]){bound, bound}, &twice));
    check(sumac_chain_graph_launch(twice, 2, (double[]){2, 3}, NULL));
    check(sumac_executor_synchronize(exec));
    int is_right = x[cells - 3] == (float)(6 * rank) && x[cells - 2] == (float)(6 * right) &&
                   total == (float)(3 * cells * size * (size - 1));

    sumac_halo* halo;
    const size_t first = 0, last = cells - 1;
    const sumac_message send = {left, 0, 1, &first}, receive = {right, 0, 1, &last};
    check(sumac_halo_create(exec, ranks, SUMAC_I32, 0, 1, &send, 1, &receive, &halo));
    check(sumac_halo_start(halo, SUMAC_I32, owners, cells));
    check(sumac_halo_finish(halo, SUMAC_I32, next, cells));
    is_right = is_right && next[last] == right;

    sumac_halo_destroy(halo);
    sumac_chain_graph_destroy(twice);
    sumac_bound_chain_destroy(bound);
    sumac_communicator_destroy(ranks);
    sumac_arguments_destroy(list);
    sumac_chain_operator_destroy(op);
    sumac_chain_destroy(steps);
    sumac_executor_destroy(exec);
    MPI_Finalize();
    return !is_right;
}
