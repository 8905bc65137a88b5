! The Fortran module on the device that the argument names. With a second argument, a missing device
! stops the program.
program fortran_module_test
    use, intrinsic :: iso_fortran_env, only: real32, real64
    use, intrinsic :: ieee_arithmetic, only: ieee_value, ieee_quiet_nan
    use sumac
    implicit none

    integer, parameter :: n = 37, m = 2, k = 3
    ! Small whole numbers, so that every product is exact.
    real(real64), parameter :: a(m, k) = reshape([1, 0, 2, -1, 0, 3], [m, k])
    real(real64) :: b(n, k), old(n, m), expected(n, m)
    type(sumac_executor) :: exec
    character(200) :: device, message
    integer :: stat, i

    call get_command_argument(1, device)
    if (command_argument_count() > 1) call sumac_create(exec, device)
    call start_on_device()
    call expect(index(sumac_description(exec), trim(device)) == 1, 'the description')

    b = reshape([(mod(7*i, 23), i=1, n*k)], [n, k])
    old = reshape([(mod(5*i, 19), i=1, n*m)], [n, m])
    expected = -2*matmul(b, transpose(a)) + 10*old
    call sections_are_used_in_place()
    call arrays_that_the_compiler_copies_and_empty_ones_work()
    call every_form_of_a_works_in_single_precision()
    call arrays_live_on_the_executor()
    call mistakes_get_a_status_and_a_cause()
    call sumac_destroy(exec)
    call sumac_destroy(exec)

contains

    include 'expectations.inc'

    subroutine sections_are_used_in_place()
        real(real64) :: wide_b(n + 5, 2*k), wide_c(0:n + 1, m)
        type(sumac_operator) :: op

        call sumac_create(op, exec, a, alpha=-2.0_real64, beta=10.0_real64, host_operands=.true.)
        call expect(sumac_rows(op) == m .and. sumac_cols(op) == k, 'the shape')
        wide_b = huge(wide_b)
        wide_b(3:n + 2, ::2) = b
        wide_c = -7
        wide_c(1:n, :) = old
        call sumac_apply(op, wide_b(3:n + 2, ::2), wide_c(1:n, :))
        call expect(all(wide_c(1:n, :) == expected), 'the product of sections')
        call expect(all(wide_c([0, n + 1], :) == -7), 'the padding')

        wide_c(1:n, :) = old
        call sumac_apply(op, b(5:5, :), wide_c(5:5, :))
        call sumac_apply(op, b(1:0, :), wide_c(1:0, :))
        call expect(all(wide_c(5, :) == expected(5, :)), 'one column')
        call expect(all(wide_c(1:4, :) == old(:4, :)), 'the other columns')
        call sumac_destroy(op)
    end subroutine

    subroutine arrays_that_the_compiler_copies_and_empty_ones_work()
        real(real64) :: c(n, m), reversed(n, k)
        type(sumac_operator) :: op

        call sumac_create(op, exec, a(:, k:1:-1), -2.0_real64, 10.0_real64, host_operands=.true.)
        c = old
        call sumac_apply(op, b(:, [3, 2, 1]), c)
        call expect(all(c == expected), 'a vector subscript')
        reversed = b(:, k:1:-1)/2
        c = old
        call sumac_apply(op, 2*reversed, c)
        call expect(all(c == expected), 'an expression')
        call sumac_destroy(op)

        call sumac_create(op, exec, a(:, 1:0), beta=2.0_real64, host_operands=.true.)
        call sumac_apply(op, b(:, 1:0), c)
        call expect(all(c == 2*expected), 'an A with no columns')
        call sumac_destroy(op)
    end subroutine

    subroutine every_form_of_a_works_in_single_precision()
        real(real32) :: c(n, m)
        type(sumac_operator) :: ops(3)
        character(:), allocatable :: file
        integer :: unit

        file = 'fortran-'//trim(device)//'.txt'
        open (newunit=unit, file=file)
        write (unit, '(3f5.1)') transpose(a)
        flush (unit)
        call sumac_create(ops(1), exec, real(a, real32), -2.0, 10.0, host_operands=.true.)
        call sumac_create(ops(2), exec, m, k, [2, 1, 1, 2], [3, 1, 2, 2], [3.0, 1.0, 2.0, -1.0], &
                          -2.0, 10.0, host_operands=.true., columns=n, use_database=.false.)
        call sumac_create(ops(3), exec, file, -2.0, 10.0, host_operands=.true.)
        close (unit, status='delete')
        do i = 1, size(ops)
            c = real(old, real32)
            call sumac_apply(ops(i), real(b, real32), c)
            call expect(all(c == expected), 'the product in single precision')
            call sumac_destroy(ops(i))
        end do
    end subroutine

    subroutine arrays_live_on_the_executor()
        real(real64), pointer :: b_there(:, :), c_there(:, :), empty(:, :)
        real(real64) :: c(n, m)
        type(sumac_stream) :: stream
        type(sumac_executor) :: own
        type(sumac_operator) :: op

        call sumac_create(stream, device)
        call sumac_create(own, device, sumac_allocator_device, sumac_native(stream))
        call sumac_destroy(stream)
        call sumac_create(op, own, a, -2.0_real64, 10.0_real64)
        call sumac_allocate(own, b_there, n, k)
        call sumac_allocate(own, c_there, n, m)
        call sumac_allocate(own, empty, 0, m)
        call sumac_copy(b_there, b, to=own)
        call sumac_copy(c_there, old, to=own)
        call sumac_apply(op, b_there(:20, :), c_there(:20, :))
        call sumac_apply(op, b_there(21:, :), c_there(21:, :))
        call sumac_wait(exec, own)
        call sumac_synchronize(exec)
        call sumac_copy(c, c_there, from=own)
        call expect(all(c == expected), 'the product on the executor')
        call expect(all(shape(empty) == [0, m]), 'an empty array')

        call sumac_free(own, b_there)
        call sumac_free(own, c_there)
        call sumac_free(own, empty)
        call expect(.not. (associated(c_there) .or. associated(empty)), 'freed pointers')
        call sumac_allocate(own, b_there, huge(n), huge(n), stat)
        call expect(stat == sumac_error_out_of_memory .and. .not. associated(b_there), 'too much')
        call sumac_destroy(own)
        call sumac_destroy(op)
    end subroutine

    subroutine mistakes_get_a_status_and_a_cause()
        real(real64) :: c(n, m)
        real(real32) :: single(n, m)
        type(sumac_operator) :: op

        c = old
        call sumac_apply(op, b, c, stat, message)
        call expect_refusal('has not been created')
        call sumac_create(op, exec, m, k, [0], [1], [1.0], stat=stat, errmsg=message)
        call expect_refusal('count from 1')
        call sumac_create(op, exec, -1, k, [1], [1], [1.0], stat=stat, errmsg=message)
        call expect_refusal('must not be negative')
        single = 0
        single(3, 1) = ieee_value(1.0, ieee_quiet_nan)
        call sumac_create(op, exec, single, stat=stat, errmsg=message)
        call expect_refusal('A(3, 1) is not')
        call sumac_create(op, exec, m, k, [1, 2], [1, 3], single(2:3, 1), stat=stat, errmsg=message)
        call expect_refusal('A(2, 3) is not')
        call sumac_create(op, exec, 'absent.mtx', 1.0, stat=stat, errmsg=message)
        call expect(stat == sumac_error_runtime .and. index(message, 'absent.mtx') > 0, message)

        call sumac_create(op, exec, a, -2.0_real64, 10.0_real64, host_operands=.true.)
        call sumac_apply(op, transpose(b), c, stat, message)
        call expect_refusal('needs b(n, 3) and c(n, 2), but was given b(3, 37) and c(37, 2)')
        call sumac_apply(op, b(:20:2, :), c(:10, :), stat, message)
        call expect_refusal('b must have stride 1')
        call sumac_apply(op, b, c(:, m:1:-1), stat, message)
        call expect_refusal('c must have stride 1')
        call sumac_apply(op, real(b, real32), single, stat, message)
        call expect_refusal('operator is in f64')
        call sumac_copy(c, b, stat=stat, errmsg=message)
        call expect_refusal('differ in shape')
        call sumac_copy(c(:5, :), old(:5, :), stat=stat, errmsg=message)
        call expect_refusal('contiguous')
        call expect(all(c == old), 'c after the failures')
        call sumac_destroy(op)
    end subroutine

end program
