! The part of module sumac for one precision. The module that includes it defines `wp` and SUFFIX.

public :: sumac_create, sumac_apply

interface sumac_create
    module procedure create_dense, create_sparse, create_from_file
end interface

interface sumac_apply
    module procedure apply
end interface

interface
    integer(c_int) function c_create(exec, m, k, a, row_stride, column_stride, alpha, beta, &
                                     options, op) bind(c, name='sumac_operator_create_'//SUFFIX)
        import
        type(c_ptr), value :: exec
        integer(c_size_t), value :: m, k, row_stride, column_stride
        real(wp), intent(in) :: a(*)
        real(wp), value :: alpha, beta
        type(plan_options), intent(in) :: options
        type(c_ptr), intent(out) :: op
    end function

    integer(c_int) function c_create_sparse(exec, m, k, count, rows, columns, values, alpha, beta, &
                                            options, op) &
        bind(c, name='sumac_operator_create_sparse_'//SUFFIX)
        import
        type(c_ptr), value :: exec
        integer(c_size_t), value :: m, k, count
        integer(c_int), intent(in) :: rows(*), columns(*)
        real(wp), intent(in) :: values(*)
        real(wp), value :: alpha, beta
        type(plan_options), intent(in) :: options
        type(c_ptr), intent(out) :: op
    end function

    integer(c_int) function c_read(exec, file, alpha, beta, options, op) &
        bind(c, name='sumac_operator_read_'//SUFFIX)
        import
        type(c_ptr), value :: exec
        character(kind=c_char), intent(in) :: file(*)
        real(wp), value :: alpha, beta
        type(plan_options), intent(in) :: options
        type(c_ptr), intent(out) :: op
    end function

    integer(c_int) function c_apply(op, n, b, ldb, c, ldc) &
        bind(c, name='sumac_operator_apply_'//SUFFIX)
        import
        type(c_ptr), value :: op, b, c
        integer(c_size_t), value :: n, ldb, ldc
    end function
end interface

contains

!> Plans an operator for `a(m, k)`. `host_operands` lets a GPU take ordinary arrays.
subroutine create_dense(op, exec, a, alpha, beta, host_operands, columns, tuning_budget, &
                        use_database, stat, errmsg)
    type(sumac_operator), intent(out) :: op
    type(sumac_executor), intent(in) :: exec
    real(wp), intent(in) :: a(:, :)
    real(wp), intent(in), optional :: alpha, beta
    logical, intent(in), optional :: host_operands, use_database
    integer, intent(in), optional :: columns
    real, intent(in), optional :: tuning_budget
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (.not. all(is_finite(a))) then
        call refuse(not_finite(findloc(is_finite(a), .false.)), stat, errmsg)
    else
        call finish(c_create(exec%handle, size(a, 1, c_size_t), size(a, 2, c_size_t), a, &
                             1_c_size_t, size(a, 1, c_size_t), given(alpha, 1), given(beta, 0), &
                             options_of(host_operands, columns, tuning_budget, use_database), &
                             op%handle), stat, errmsg)
    end if
end subroutine

!> Plans an operator for an m x k matrix with `values(e)` at `(i(e), j(e))`.
subroutine create_sparse(op, exec, m, k, i, j, values, alpha, beta, host_operands, columns, &
                         tuning_budget, use_database, stat, errmsg)
    type(sumac_operator), intent(out) :: op
    type(sumac_executor), intent(in) :: exec
    integer, intent(in) :: m, k, i(:), j(:)
    real(wp), intent(in) :: values(:)
    real(wp), intent(in), optional :: alpha, beta
    logical, intent(in), optional :: host_operands, use_database
    integer, intent(in), optional :: columns
    real, intent(in), optional :: tuning_budget
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer :: bad

    bad = findloc(is_finite(values), .false., 1)
    if (size(i) /= size(values) .or. size(j) /= size(values)) then
        call refuse('i, j and values differ in size', stat, errmsg)
    else if (min(m, k) < 0) then
        call refuse('m and k must not be negative', stat, errmsg)
    else if (any(i < 1 .or. i > m .or. j < 1 .or. j > k)) then
        call refuse('an entry is outside A, whose indices count from 1', stat, errmsg)
    else if (bad > 0) then
        call refuse(not_finite([i(bad), j(bad)]), stat, errmsg)
    else
        call finish(c_create_sparse(exec%handle, int(m, c_size_t), int(k, c_size_t), &
                                    size(values, 1, c_size_t), int(i - 1, c_int), &
                                    int(j - 1, c_int), values, given(alpha, 1), given(beta, 0), &
                                    options_of(host_operands, columns, tuning_budget, &
                                               use_database), op%handle), stat, errmsg)
    end if
end subroutine

!> Plans an operator from a file. The kind of `alpha` and `beta` chooses the precision.
subroutine create_from_file(op, exec, file, alpha, beta, host_operands, columns, tuning_budget, &
                            use_database, stat, errmsg)
    type(sumac_operator), intent(out) :: op
    type(sumac_executor), intent(in) :: exec
    character(*), intent(in) :: file
    real(wp), intent(in) :: alpha
    real(wp), intent(in), optional :: beta
    logical, intent(in), optional :: host_operands, use_database
    integer, intent(in), optional :: columns
    real, intent(in), optional :: tuning_budget
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_read(exec%handle, c_text(file), alpha, given(beta, 0), &
                       options_of(host_operands, columns, tuning_budget, use_database), &
                       op%handle), stat, errmsg)
end subroutine

!> Queues `c = alpha*matmul(b, transpose(a)) + beta*c`, for `b(n, k)` and `c(n, m)`.
subroutine apply(op, b, c, stat, errmsg)
    type(sumac_operator), intent(in) :: op
    real(wp), intent(in), target :: b(:, :)
    real(wp), intent(inout), target :: c(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_size_t) :: ldb, ldc
    character(200) :: cause

    ldb = leading_dimension(b)
    ldc = leading_dimension(c)
    if (.not. c_associated(op%handle)) then
        call refuse('the operator has not been created', stat, errmsg)
    else if (size(b, 1, c_size_t) /= size(c, 1, c_size_t) .or. size(b, 2) /= sumac_cols(op) .or. &
             size(c, 2) /= sumac_rows(op)) then
        write (cause, '(6(a, i0), a)') 'the operator needs b(n, ', sumac_cols(op), ') and c(n, ', &
            sumac_rows(op), '), but was given b(', size(b, 1, c_size_t), ', ', size(b, 2), &
            ') and c(', size(c, 1, c_size_t), ', ', size(c, 2), ')'
        call refuse(trim(cause), stat, errmsg)
    else if (min(ldb, ldc) < 0) then
        call refuse(merge('b', 'c', ldb < 0)//' must have stride 1 in its first dimension, '// &
                    'and run forwards in its second', stat, errmsg)
    else
        call finish(c_apply(op%handle, size(b, 1, c_size_t), address(b), ldb, address(c), ldc), &
                    stat, errmsg)
    end if
end subroutine

elemental logical function is_finite(number)
    real(wp), intent(in) :: number

    is_finite = abs(number) <= huge(number)
end function

!> The library's own message would count from 0.
function not_finite(place) result(cause)
    integer, intent(in) :: place(2)
    character(:), allocatable :: cause
    character(100) :: line

    write (line, '(a, i0, a, i0, a)') 'A must be finite, but A(', place(1), ', ', place(2), &
        ') is not'
    cause = trim(line)
end function

pure real(wp) function given(number, default)
    real(wp), intent(in), optional :: number
    integer, intent(in) :: default

    given = real(default, wp)
    if (present(number)) given = number
end function
