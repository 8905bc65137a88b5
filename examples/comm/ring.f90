! A line of cells round all ranks, as a chain: each cell takes a multiple of the next one's value.
! Then the same shift by a halo on its own.
program ring
    use mpi_f08
    use sumac
    use sumac_mpi
    implicit none
    integer, parameter :: cells = 100
    real, target :: x(cells), y(cells), total(1)
    integer :: next(cells), owners(cells), provided, rank, size, left, right, i, stat
    character(200) :: message
    type(sumac_executor) :: exec
    type(sumac_chain) :: steps
    type(sumac_chain_operator) :: op
    type(sumac_arguments) :: list
    type(sumac_communicator) :: ranks
    type(sumac_bound_chain) :: bound
    type(sumac_chain_graph) :: twice
    type(sumac_halo) :: halo

    call MPI_Init_thread(MPI_THREAD_MULTIPLE, provided)
    call sumac_create(ranks, MPI_COMM_WORLD)

    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, size)
    left = modulo(rank - 1, size)
    right = modulo(rank + 1, size)
    x = rank
    next = [(i, i=2, cells), 1]
    owners = [(rank, i=2, cells), right]

    call sumac_create(exec, 'omp')
    call sumac_create(steps, kind(x), layout=sumac_element_major)
    call sumac_add_array(steps, 'x', 1)
    call sumac_add_array(steps, 'y', 1)
    call sumac_add_array(steps, 'total', 1, set='global')
    call sumac_add_scalar(steps, 'scale')
    call sumac_add_map(steps, 'next', halo=.true.)
    call sumac_add_gather(steps, 'y', 'x', 'next')
    call sumac_add_pointwise(steps, 'scaling', 'y', 'x', 'x[0] = scale * y[0];')
    call sumac_add_all_reduction(steps, 'total', 'x', sumac_sum)
    call sumac_create(op, exec, steps)
    call sumac_pass_size(list, 'elements', cells)
    call sumac_pass_array(list, 'x', x)
    call sumac_pass_array(list, 'y', y)
    call sumac_pass_array(list, 'total', total)

    call sumac_pass_communicator(list, ranks)
    call sumac_pass_map(list, 'next', next)
    call sumac_pass_ranks(list, 'next', owners)
    call sumac_bind(bound, op, list)

    call sumac_create(twice, [bound, bound])
    call sumac_launch(twice, [2.0, 3.0])
    call sumac_synchronize(exec)
    if (any(nint(x(cells - 2:cells - 1)) /= 6*[rank, right])) error stop 'wrong cells'
    if (nint(total(1)) /= 3*cells*size*(size - 1)) error stop 'wrong total'

    ! The module `mpi` has integers for handles, which serve too.
    call sumac_destroy(ranks)
    call sumac_create(ranks, MPI_COMM_WORLD%MPI_VAL)
    call sumac_create(halo, exec, ranks, 0.0, [sumac_message(left, 0, [1])], &
                      [sumac_message(right, 0, [cells])])
    y = -1
    call sumac_start(halo, x)
    call sumac_finish(halo, y)
    if (nint(y(cells)) /= 6*right) error stop 'wrong ghost'
    call sumac_destroy(halo)

    ! A mistake of one rank fails on all.
    call sumac_create(halo, exec, ranks, 0.0, [sumac_message(left, 0, [rank])], &
                      [sumac_message(right, 0, [1])], stat, message)
    if (index(message, 'on rank 0') == 0 .or. stat == sumac_success) error stop 'no refusal'

    call sumac_destroy(twice)
    call sumac_destroy(bound)
    call sumac_destroy(ranks)
    call sumac_destroy(list)
    call sumac_destroy(op)
    call sumac_destroy(steps)
    call sumac_destroy(exec)
    call MPI_Finalize()
end program
