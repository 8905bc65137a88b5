! Chains in Fortran, on the device that the argument names, against Fortran's own arithmetic. All
! numbers are small and whole, so every result is exact.
program fortran_chain_test
    use, intrinsic :: iso_fortran_env, only: real32, real64, int64
    use sumac
    implicit none

    integer, parameter :: n = 11
    type(sumac_executor) :: exec
    character(300) :: device, message
    integer :: stat, i

    call get_command_argument(1, device)
    call start_on_device()
    call every_product_takes_fortrans_order()
    call maps_and_ranges_count_from_1()
    call gathered_indices_count_from_1_in_strided_arrays()
    if (device == 'reference') call ordinary_arrays_are_used_in_place_or_refused()
    call sumac_destroy(exec)

contains

    include 'expectations.inc'

    !> A GPU reports it later than the launch.
    subroutine expect_fault(words)
        character(*), intent(in) :: words

        if (stat == sumac_success) call sumac_synchronize(exec, stat, message)
        call expect_refusal(words)
    end subroutine

    function numbers(count, seed)
        integer, intent(in) :: count, seed
        real(real64) :: numbers(count)

        numbers = [(mod(seed*i + i*i, 13) - 6, i=1, count)]
    end function

    subroutine every_product_takes_fortrans_order()
        real(real64) :: a(2, 3), table(2, 3, 2), weights(4, 2), own(2, 3, n), x(3, 2, n)
        real(real64) :: y(2, 2, n), expected(2, 2, n), sparse(2, 3)
        integer :: picks(n), e
        type(sumac_chain) :: steps
        type(sumac_chain_operator) :: op
        type(sumac_chain_array) :: arrays(4)
        type(sumac_arguments) :: arguments
        character(*), parameter :: names(4) = [character(5) :: 'x', 'y', 'own', 'picks']

        a = reshape(numbers(6, 1), shape(a))
        sparse = reshape([0, 0, 0, 5, 7, 0], shape(sparse))
        table = reshape(numbers(12, 2), shape(table))
        weights = reshape(numbers(8, 3), shape(weights))
        own = reshape(numbers(6*n, 4), shape(own))
        x = reshape(numbers(6*n, 5), shape(x))
        picks = [(1 + mod(e/2, 2), e=1, n)]
        do e = 1, n
            expected(:, :, e) = 3*weights(::2, :)* &
                matmul(2*(a + sparse) + own(:, :, e) + table(:, :, picks(e)), x(:, :, e))
        end do

        call sumac_create(steps)
        call sumac_add_array(steps, 'x', 3, 2)
        call sumac_add_array(steps, 'y', 2, 2, layout=sumac_preferred)
        call sumac_add_array(steps, 'own', 2, 3)
        call sumac_add_array(steps, 'picks', 1, integers=.true.)
        call sumac_add_constant(steps, 'weights', weights(::2, :))
        call sumac_add_scalar(steps, 'scale')
        call sumac_add_product(steps, 'y', [sumac_term(2, 3, [0], [1], [1.0], 'x')], stat=stat, &
                               errmsg=message)
        call expect_refusal('count from 1')
        call sumac_add_product(steps, 'y', [sumac_term(2, 3, [1, 2], [1], [1.0], 'x')], stat=stat, &
                               errmsg=message)
        call expect_refusal('differ in size')
        call sumac_add_product(steps, 'y', [sumac_term(transpose(a), 'x')], stat=stat, &
                               errmsg=message)
        call expect_refusal("'x' has 3 rows, but its matrix has 2 columns")
        call sumac_add_product(steps, 'y', [sumac_term(a, 'x'), &
                                            sumac_term(2, 3, [2, 1], [2, 3], [5.0, 7.0], 'x')])
        call sumac_add_element_product(steps, 'y', 'own', 'x', beta=2.0_real64)
        call sumac_add_table_product(steps, 'y', table, 'picks', 'x', beta=1.0_real64)
        call sumac_add_library(steps, 'enum { variables = 2 };')
        call sumac_add_pointwise(steps, 'weigh', 'y, weights', 'y', &
                                 'for (int v = 0; v < variables; ++v) y[v] *= scale*weights[v];')
        call sumac_create(op, exec, steps, elements=n, exact=.true., use_database=.false., &
                          tuning_budget=1e-3)
        call expect(index(sumac_description(op), 'weigh') > 0, 'the description')
        call expect(index(sumac_ir(op), 'picks') > 0, 'the IR')
        call expect(sumac_bytes_per_element(op) >= 16*8, 'the bytes')

        do e = 1, 4
            call sumac_create(arrays(e), op, names(e), n)
            call sumac_pass_array(arguments, names(e), arrays(e))
        end do
        call sumac_copy(arrays(1), reshape(x, [2, 3, n]), stat, message)
        call expect_refusal("'x' has the extents (2, 3, 11), but needs (3, 2, 1, elements)")
        call sumac_copy(arrays(1), reshape(x, [3, n, 2]), stat, message)
        call expect_refusal("'x' has the extents (3, 11, 2)")
        call sumac_copy(arrays(1), reshape(x, [6, n]))
        call sumac_copy(arrays(3), own)
        call sumac_copy(arrays(4), picks)
        call sumac_pass_size(arguments, 'elements', n)
        call sumac_pass_scalar(arguments, 'scale', 3.0)
        call sumac_apply(op, arguments)
        call sumac_copy(y(:, :, n:1:-1), arrays(2))
        call expect(all(y(:, :, n:1:-1) == expected), 'the products')

        picks(4) = 0
        call sumac_copy(arrays(4), picks)
        call sumac_apply(op, arguments, stat, message)
        call expect_fault("'picks' picks matrix 0")
        do e = 1, 4
            call sumac_destroy(arrays(e))
        end do
        call sumac_destroy(arguments)
        call sumac_destroy(op)
        call sumac_destroy(steps)
    end subroutine

    subroutine maps_and_ranges_count_from_1()
        real(real32) :: x(2, n), y(2, n), sums(n + 1), expected(n + 1), least(1)
        integer :: node_of(2, n), e
        type(sumac_chain) :: steps
        type(sumac_chain_operator) :: op
        type(sumac_chain_array) :: x_there, y_there, other_y, sums_there, least_there
        type(sumac_arguments) :: arguments, replaced
        type(sumac_bound_chain) :: bound, other

        x = real(reshape(numbers(2*n, 6), shape(x)), real32)
        node_of = reshape([(e, e + 1, e=1, n)], shape(node_of))
        node_of(1, 1) = 0
        expected = [0.0, x(1, 2:), 0.0] + [0.0, x(2, :)]

        call sumac_create(steps, real32, sumac_preferred)
        call sumac_add_set(steps, 'nodes')
        call sumac_add_map(steps, 'node_of', partial=.true.)
        call sumac_add_map(steps, 'mirror', whole_elements=.true.)
        call sumac_add_array(steps, 'x', 2)
        call sumac_add_array(steps, 'y', 2)
        call sumac_add_array(steps, 'sums', 1, set='nodes')
        call sumac_add_array(steps, 'least', 1, set='global')
        call sumac_add_scatter(steps, 'y', 'x', 'mirror')
        call sumac_add_scatter_add(steps, 'sums', 'x', 'node_of', beta=0.0_real64)
        call sumac_add_reduction(steps, 'least', 'sums', sumac_min)
        call sumac_create(op, exec, steps, repeatable=.false.)
        call sumac_create(x_there, op, 'x', n)
        call sumac_create(y_there, op, 'y', n)
        call sumac_create(other_y, op, 'y', n)
        call sumac_create(sums_there, op, 'sums', n + 1)
        call sumac_create(least_there, op, 'least', 1)
        call sumac_copy(x_there, x)
        call sumac_pass_size(arguments, 'elements', n)
        call sumac_pass_size(arguments, 'nodes', n + 1)
        call sumac_pass_array(arguments, 'x', x_there)
        call sumac_pass_array(arguments, 'y', y_there)
        call sumac_pass_array(arguments, 'sums', sums_there)
        call sumac_pass_array(arguments, 'least', least_there)
        call sumac_pass_map(arguments, 'node_of', transpose(node_of))
        call sumac_pass_map(arguments, 'mirror', [(n - e, e=1, n)])
        call sumac_bind(bound, op, arguments, stat, message)
        call expect_refusal("'node_of' has the extents (11, 2)")
        call sumac_pass_map(arguments, 'node_of', int(node_of, int64))
        call sumac_bind(bound, op, arguments, stat, message)
        call expect_refusal("the index 0 for point 1 of element 11")
        call sumac_pass_map(arguments, 'mirror', [(n + 1 - e, e=1, n)])
        call sumac_bind(bound, op, arguments)
        call expect(sumac_allocated_bytes(bound) > 0, 'the bytes of the maps')

        call sumac_launch(bound)
        call sumac_copy(y, y_there)
        call sumac_copy(sums, sums_there)
        call sumac_copy(least, least_there)
        call expect(all(y == x(:, n:1:-1)), 'the scatter')
        call expect(all(sums == expected) .and. least(1) == minval(expected), 'the sums')

        call sumac_pass_array(replaced, 'y', other_y)
        call sumac_bind(other, bound, replaced)
        call sumac_launch(other, first=2, last=3)
        call sumac_launch(other, first=5, last=4)
        call sumac_copy(y, other_y)
        call expect(all(y(:, n - 2:n - 1) == x(:, 3:2:-1)), 'the range')
        call expect(all(y(:, :n - 3) == 0) .and. all(y(:, n) == 0), 'outside the range')
        call sumac_launch(other, first=0, stat=stat, errmsg=message)
        call expect_refusal('starts before 1')
        call sumac_launch(other, set='nodes', first=n, last=n + 2, stat=stat, errmsg=message)
        call expect_refusal('takes 3 from 11 on')
    end subroutine

    subroutine gathered_indices_count_from_1_in_strided_arrays()
        real(real64), pointer, contiguous :: source(:, :), y_there(:, :)
        integer(int64), pointer :: indices_there(:, :)
        real(real64) :: values(5, 1), y(n + 3, 2)
        integer(int64) :: indices(n, 2)
        type(sumac_chain) :: steps
        type(sumac_chain_operator) :: op
        type(sumac_arguments) :: arguments
        type(sumac_bound_chain) :: bound

        values(:, 1) = numbers(5, 7)
        indices = reshape([(1 + mod(3*i, 5), i=1, 2*n)], shape(indices))
        y = -7
        call sumac_create(steps, layout=sumac_strided)
        call sumac_add_gathered(steps, 'x', 2)
        call sumac_add_array(steps, 'y', 2)
        call sumac_add_scalar(steps, 'scale')
        call sumac_add_pointwise(steps, 'copy', 'x', 'y', 'y[0] = x[0];')
        call sumac_add_elementwise(steps, 'both', 'y', 'y', 'y[0][0] *= scale, y[1][0] *= scale;')
        call sumac_create(op, exec, steps)
        call sumac_allocate(exec, source, 5, 1)
        call sumac_allocate(exec, y_there, n + 3, 2)
        call sumac_allocate(exec, indices_there, n, 2)
        call sumac_copy(source, values, to=exec)
        call sumac_copy(y_there, y, to=exec)
        call sumac_copy(indices_there, indices, to=exec)
        call sumac_pass_size(arguments, 'elements', n)
        call sumac_pass_gathered(arguments, 'x', source, indices_there)
        call sumac_pass_matrix(arguments, 'y', y_there(2:n + 1, :))
        call sumac_bind(bound, op, arguments)
        call sumac_launch(bound, [2.0_real64])
        call sumac_copy(y, y_there, from=exec)
        call expect(all([y(2:n + 1, :)] == 2*values([indices], 1)), 'the gathered values')
        call expect(all(y([1, n + 2, n + 3], :) == -7), 'the padding')

        indices(3, 2) = 0
        call sumac_copy(indices_there, indices, to=exec)
        call sumac_launch(bound, [2.0], stat=stat, errmsg=message)
        call expect_fault("the index 0 of the gathered 'x'")
        call sumac_destroy(bound)
        call sumac_free(exec, source)
        call sumac_free(exec, y_there)
        call sumac_free(exec, indices_there)
    end subroutine

    subroutine ordinary_arrays_are_used_in_place_or_refused()
        type :: cell
            real(real64) :: u, v
        end type
        type(cell), target :: cells(n, 4)
        real(real64), target :: u(2, 2, 3, n), swapped(3, 4, n)
        real(real64), allocatable, target :: unallocated(:)
        type(sumac_chain) :: steps
        type(sumac_chain_operator) :: op
        type(sumac_arguments) :: arguments

        call sumac_add_array(steps, 'u', 4, 3, stat=stat, errmsg=message)
        call expect_refusal('the chain is NULL')
        call sumac_create(steps, kind=16, stat=stat, errmsg=message)
        call expect_refusal('real32 or real64')
        call sumac_create(steps)
        call sumac_add_array(steps, 'u', 4, 3)
        call sumac_add_pointwise(steps, 'number', '', 'u', 'u[0] = 1, u[1] = 2, u[2] = 3;')
        call sumac_create(op, exec, steps, fuse=.false.)
        call sumac_pass_size(arguments, 'elements', n)
        call sumac_pass_array(arguments, 'u', u)
        call sumac_apply(op, arguments)
        call expect(all([(u(:, :, i, :) == i, i=1, 3)]), 'an array whose points have two axes')

        call sumac_pass_array(arguments, 'u', swapped)
        call sumac_apply(op, arguments, stat, message)
        call expect_refusal("'u' has the extents (3, 4, 11)")
        call sumac_pass_array(arguments, 'u', unallocated, stat, message)
        call expect_refusal("'u' is not allocated")
        call sumac_pass_matrix(arguments, 'u', cells%v, stat, message)
        call expect_refusal("'u' must have stride 1")
    end subroutine

end program
