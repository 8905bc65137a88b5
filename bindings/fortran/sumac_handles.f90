!> The part of module sumac that is the same in both precisions.
module sumac_handles
    use, intrinsic :: iso_c_binding
    implicit none
    private

    public :: sumac_stream, sumac_executor, sumac_operator, plan_options
    public :: sumac_create, sumac_destroy, sumac_native, sumac_description, sumac_rows, sumac_cols
    public :: sumac_synchronize, sumac_wait
    public :: c_text, read_text, options_of, finish, refuse, c_allocate, c_free, c_copy

    integer, parameter, public :: sumac_success = 0, sumac_error_invalid_argument = 1, &
        sumac_error_out_of_memory = 2, sumac_error_vendor = 3, sumac_error_runtime = 4
    integer, parameter, public :: sumac_allocator_device = 0, sumac_allocator_async = 1, &
        sumac_allocator_unified = 2, sumac_allocator_host = 3

    ! Each holds the handle of the C interface.
    type :: sumac_stream
        type(c_ptr) :: handle = c_null_ptr
    end type

    type :: sumac_executor
        type(c_ptr) :: handle = c_null_ptr
    end type

    type :: sumac_operator
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, bind(c) :: plan_options
        integer(c_size_t) :: size = 0, columns = 0
        real(c_double) :: tuning_budget = 0
        integer(c_int) :: ignore_database = 0, host_operands = 0
    end type

    interface sumac_create
        module procedure create_stream, create_executor
    end interface

    interface sumac_description
        module procedure executor_description
    end interface

    interface sumac_destroy
        module procedure destroy_stream, destroy_executor, destroy_operator
    end interface

    interface
        type(c_ptr) function c_last_error() bind(c, name='sumac_last_error')
            import
        end function

        integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
            import
            type(c_ptr), value :: text
        end function

        integer(c_int) function c_stream_create(device, stream) bind(c, name='sumac_stream_create')
            import
            character(kind=c_char), intent(in) :: device(*)
            type(c_ptr), intent(out) :: stream
        end function

        subroutine c_stream_destroy(stream) bind(c, name='sumac_stream_destroy')
            import
            type(c_ptr), value :: stream
        end subroutine

        type(c_ptr) function c_stream_native(stream) bind(c, name='sumac_stream_native')
            import
            type(c_ptr), value :: stream
        end function

        integer(c_int) function c_executor_create(device, allocator, stream, exec) &
            bind(c, name='sumac_executor_create_with')
            import
            character(kind=c_char), intent(in) :: device(*)
            integer(c_int), value :: allocator
            type(c_ptr), value :: stream
            type(c_ptr), intent(out) :: exec
        end function

        subroutine c_executor_destroy(exec) bind(c, name='sumac_executor_destroy')
            import
            type(c_ptr), value :: exec
        end subroutine

        type(c_ptr) function c_description(exec) bind(c, name='sumac_executor_description')
            import
            type(c_ptr), value :: exec
        end function

        integer(c_int) function c_synchronize(exec) bind(c, name='sumac_executor_synchronize')
            import
            type(c_ptr), value :: exec
        end function

        integer(c_int) function c_wait(exec, other) bind(c, name='sumac_executor_wait')
            import
            type(c_ptr), value :: exec, other
        end function

        integer(c_int) function c_allocate(exec, count, size, memory) bind(c, name='sumac_allocate')
            import
            type(c_ptr), value :: exec
            integer(c_size_t), value :: count, size
            type(c_ptr), intent(out) :: memory
        end function

        subroutine c_free(exec, memory) bind(c, name='sumac_free')
            import
            type(c_ptr), value :: exec, memory
        end subroutine

        integer(c_int) function c_copy(to, destination, from, source, bytes) &
            bind(c, name='sumac_copy')
            import
            type(c_ptr), value :: to, destination, from, source
            integer(c_size_t), value :: bytes
        end function

        subroutine c_operator_destroy(op) bind(c, name='sumac_operator_destroy')
            import
            type(c_ptr), value :: op
        end subroutine

        pure integer(c_size_t) function c_rows(op) bind(c, name='sumac_operator_rows')
            import
            type(c_ptr), value :: op
        end function

        pure integer(c_size_t) function c_cols(op) bind(c, name='sumac_operator_cols')
            import
            type(c_ptr), value :: op
        end function
    end interface

contains

    !> A stream that does not synchronize with the legacy default stream.
    subroutine create_stream(stream, device, stat, errmsg)
        type(sumac_stream), intent(out) :: stream
        character(*), intent(in) :: device
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_stream_create(c_text(device), stream%handle), stat, errmsg)
    end subroutine

    !> `device` is 'auto', 'reference', 'omp', 'cuda[:N]', 'hip[:N]' or 'opencl[:N]'.
    !> `stream` is a native one: from `sumac_native`, or the application's own.
    subroutine create_executor(exec, device, allocator, stream, stat, errmsg)
        type(sumac_executor), intent(out) :: exec
        character(*), intent(in) :: device
        integer, intent(in), optional :: allocator
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(c_int) :: chosen
        type(c_ptr) :: native

        chosen = sumac_allocator_device
        if (present(allocator)) chosen = int(allocator, c_int)
        native = c_null_ptr
        if (present(stream)) native = stream
        call finish(c_executor_create(c_text(device), chosen, native, exec%handle), stat, errmsg)
    end subroutine

    subroutine destroy_stream(stream)
        type(sumac_stream), intent(inout) :: stream

        call c_stream_destroy(stream%handle)
        stream%handle = c_null_ptr
    end subroutine

    !> Releases any handle. Nothing does so by itself, and a copy of a handle is the same object.
    subroutine destroy_executor(exec)
        type(sumac_executor), intent(inout) :: exec

        call c_executor_destroy(exec%handle)
        exec%handle = c_null_ptr
    end subroutine

    subroutine destroy_operator(op)
        type(sumac_operator), intent(inout) :: op

        call c_operator_destroy(op%handle)
        op%handle = c_null_ptr
    end subroutine

    !> The cudaStream_t or hipStream_t; null on a device that has no streams.
    type(c_ptr) function sumac_native(stream)
        type(sumac_stream), intent(in) :: stream

        sumac_native = c_stream_native(stream%handle)
    end function

    !> Such as 'cuda:0 (NVIDIA H100)'.
    function executor_description(exec) result(text)
        type(sumac_executor), intent(in) :: exec
        character(:), allocatable :: text

        call read_text(c_description(exec%handle), text)
    end function

    !> The rows of an operator's matrix.
    pure integer function sumac_rows(op)
        type(sumac_operator), intent(in) :: op

        sumac_rows = int(c_rows(op%handle))
    end function

    !> The columns of an operator's matrix.
    pure integer function sumac_cols(op)
        type(sumac_operator), intent(in) :: op

        sumac_cols = int(c_cols(op%handle))
    end function

    !> Blocks until all queued work has finished.
    subroutine sumac_synchronize(exec, stat, errmsg)
        type(sumac_executor), intent(in) :: exec
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_synchronize(exec%handle), stat, errmsg)
    end subroutine

    !> Orders the later work of `exec` after what `other` has queued.
    subroutine sumac_wait(exec, other, stat, errmsg)
        type(sumac_executor), intent(in) :: exec, other
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_wait(exec%handle, other%handle), stat, errmsg)
    end subroutine

    pure function c_text(text)
        character(*), intent(in) :: text
        character(len_trim(text) + 1, c_char) :: c_text

        c_text = trim(text)//c_null_char
    end function

    subroutine read_text(from, text)
        type(c_ptr), intent(in) :: from
        character(:), allocatable, intent(out) :: text
        character(kind=c_char), pointer :: letters(:)

        call c_f_pointer(from, letters, [c_strlen(from)])
        allocate (character(size(letters)) :: text)
        text = transfer(letters, text)
    end subroutine

    type(plan_options) function options_of(host_operands, columns, tuning_budget, use_database) &
        result(options)
        logical, intent(in), optional :: host_operands, use_database
        integer, intent(in), optional :: columns
        real, intent(in), optional :: tuning_budget

        options%size = c_sizeof(options)
        if (present(host_operands)) options%host_operands = merge(1_c_int, 0_c_int, host_operands)
        if (present(columns)) options%columns = max(columns, 0)
        if (present(tuning_budget)) options%tuning_budget = tuning_budget
        if (present(use_database)) options%ignore_database = merge(0_c_int, 1_c_int, use_database)
    end function

    !> Ends a call with the status of the C interface.
    subroutine finish(status, stat, errmsg)
        integer(c_int), intent(in) :: status
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(:), allocatable :: cause

        if (status /= sumac_success) then
            call read_text(c_last_error(), cause)
            call refuse(cause, stat, errmsg)
        end if
        if (present(stat)) stat = status
    end subroutine

    !> Ends a call with a failure as `allocate` does: with no `stat`, it stops the program.
    subroutine refuse(cause, stat, errmsg)
        character(*), intent(in) :: cause
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        if (.not. present(stat)) error stop 'sumac: '//cause
        stat = sumac_error_invalid_argument
        if (present(errmsg)) errmsg = cause
    end subroutine

end module
