!> Planning, binding and launching a chain.
module sumac_chain_runs
    use, intrinsic :: iso_c_binding
    use sumac_chain_calls
    use sumac_handles, only: sumac_executor, c_text, read_text, finish
    implicit none
    private

    public :: sumac_chain_operator, sumac_chain_array, sumac_arguments, sumac_bound_chain
    public :: sumac_create, sumac_destroy, sumac_apply, sumac_bind, sumac_launch, launch
    public :: sumac_pass_size, sumac_pass_array, sumac_pass_map, sumac_description, sumac_kernels
    public :: sumac_bytes_per_element, sumac_allocated_bytes, sumac_ir, sumac_sources

    interface sumac_create
        module procedure plan_chain, create_array
    end interface

    interface sumac_destroy
        module procedure destroy_plan, destroy_array, destroy_arguments, destroy_bound
    end interface

    interface sumac_description
        module procedure plan_description
    end interface

    interface sumac_pass_array
        module procedure pass_chain_array
    end interface

    interface sumac_pass_map
        module procedure pass_narrow_map, pass_wide_map
    end interface

    interface sumac_apply
        module procedure apply_chain
    end interface

    interface sumac_bind
        module procedure bind, rebind
    end interface

    interface sumac_launch
        module procedure launch_without_scalars
    end interface

contains

    !> Plans a chain as few kernels, and blocks while they compile.
    subroutine plan_chain(op, exec, steps, elements, fuse, tuning_budget, use_database, exact, &
                          repeatable, stat, errmsg)
        type(sumac_chain_operator), intent(out) :: op
        type(sumac_executor), intent(in) :: exec
        type(sumac_chain), intent(in) :: steps
        integer, intent(in), optional :: elements
        logical, intent(in), optional :: fuse, use_database, exact, repeatable
        real, intent(in), optional :: tuning_budget
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(chain_options) :: options

        options%size = c_sizeof(options)
        options%elements = max(count_or(elements, 0), 0_c_size_t)
        if (present(tuning_budget)) options%tuning_budget = tuning_budget
        options%flags = flag_if(fuse, .false., c_no_fusion) + flag_if(exact, .true., c_exact) + &
                        flag_if(use_database, .false., c_no_database) + &
                        flag_if(repeatable, .false., c_not_repeatable)
        call finish(c_plan(exec%handle, steps%handle, options, op%handle), stat, errmsg)
    end subroutine

    !> Zeros on the plan's device, for the array of this name, which is not strided.
    subroutine create_array(array, op, name, elements, stat, errmsg)
        type(sumac_chain_array), intent(out) :: array
        type(sumac_chain_operator), intent(in) :: op
        character(*), intent(in) :: name
        integer, intent(in) :: elements
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_array_create(op%handle, c_text(name), int(max(elements, 0), c_size_t), &
                                   array%handle), stat, errmsg)
    end subroutine

    subroutine destroy_plan(held)
        type(sumac_chain_operator), intent(inout) :: held

        call c_plan_destroy(held%handle)
        held%handle = c_null_ptr
    end subroutine

    subroutine destroy_array(held)
        type(sumac_chain_array), intent(inout) :: held

        call c_array_destroy(held%handle)
        held%handle = c_null_ptr
    end subroutine

    subroutine destroy_arguments(held)
        type(sumac_arguments), intent(inout) :: held

        call c_arguments_destroy(held%handle)
        held%handle = c_null_ptr
    end subroutine

    subroutine destroy_bound(held)
        type(sumac_bound_chain), intent(inout) :: held

        call c_bound_destroy(held%handle)
        held%handle = c_null_ptr
    end subroutine

    !> How many kernels the steps were fused into.
    integer function sumac_kernels(op)
        type(sumac_chain_operator), intent(in) :: op

        sumac_kernels = int(c_kernels(op%handle))
    end function

    !> What all kernels together move to and from main memory, for one element of each set.
    integer(c_int64_t) function sumac_bytes_per_element(op)
        type(sumac_chain_operator), intent(in) :: op

        sumac_bytes_per_element = c_bytes_per_element(op%handle)
    end function

    !> The device's memory that the maps and the workspace take.
    integer(c_int64_t) function sumac_allocated_bytes(bound)
        type(sumac_bound_chain), intent(in) :: bound

        sumac_allocated_bytes = c_bound_bytes(bound%handle)
    end function

    !> A line for each kernel.
    function plan_description(op) result(text)
        type(sumac_chain_operator), intent(in) :: op
        character(:), allocatable :: text

        call read_text(c_plan_description(op%handle), text)
    end function

    !> The steps as the compiler has them, and then each kernel's instructions.
    function sumac_ir(op) result(text)
        type(sumac_chain_operator), intent(in) :: op
        character(:), allocatable :: text
        type(c_ptr) :: printed

        call finish(c_ir(op%handle, printed))
        call read_text(printed, text)
    end function

    !> The generated sources of the kernels.
    function sumac_sources(op) result(text)
        type(sumac_chain_operator), intent(in) :: op
        character(:), allocatable :: text
        type(c_ptr) :: printed

        call finish(c_sources(op%handle, printed))
        call read_text(printed, text)
    end function

    !> How many elements a set has.
    subroutine sumac_pass_size(arguments, set, elements, stat, errmsg)
        type(sumac_arguments), intent(inout) :: arguments
        character(*), intent(in) :: set
        integer, intent(in) :: elements
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_pass_size(list_of(arguments), c_text(set), int(elements, c_size_t)), &
                    stat, errmsg)
    end subroutine

    !> An array that Sumac allocated.
    subroutine pass_chain_array(arguments, name, values, stat, errmsg)
        type(sumac_arguments), intent(inout) :: arguments
        character(*), intent(in) :: name
        type(sumac_chain_array), intent(in) :: values
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_pass_chain_array(list_of(arguments), c_text(name), values%handle), &
                    stat, errmsg)
    end subroutine

    !> A map, as `indices(points, elements)` on the host, in 32 or 64 bits. It is copied.
    subroutine pass_narrow_map(arguments, name, indices, stat, errmsg)
        type(sumac_arguments), intent(inout) :: arguments
        character(*), intent(in) :: name
        integer(c_int32_t), intent(in), contiguous, target :: indices(..)
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(c_int) :: status

        status = c_pass_map(list_of(arguments), c_text(name), c_i32, c_loc(indices), &
                            size(indices, kind=c_size_t))
        call finish(with_shape(status, arguments, name, shape(indices, c_size_t)), stat, errmsg)
    end subroutine

    subroutine pass_wide_map(arguments, name, indices, stat, errmsg)
        type(sumac_arguments), intent(inout) :: arguments
        character(*), intent(in) :: name
        integer(c_int64_t), intent(in), contiguous, target :: indices(..)
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(c_int) :: status

        status = c_pass_map(list_of(arguments), c_text(name), c_i64, c_loc(indices), &
                            size(indices, kind=c_size_t))
        call finish(with_shape(status, arguments, name, shape(indices, c_size_t)), stat, errmsg)
    end subroutine

    !> Queues a chain that has no set but 'elements', no map and no reduction over elements.
    subroutine apply_chain(op, arguments, stat, errmsg)
        type(sumac_chain_operator), intent(in) :: op
        type(sumac_arguments), intent(in) :: arguments
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_apply_chain(op%handle, arguments%handle), stat, errmsg)
    end subroutine

    !> Checks the arrays, checks and uploads the maps, and allocates a workspace. Blocks.
    subroutine bind(bound, op, arguments, stat, errmsg)
        type(sumac_bound_chain), intent(out) :: bound
        type(sumac_chain_operator), intent(in) :: op
        type(sumac_arguments), intent(in) :: arguments
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_bind(op%handle, arguments%handle, bound%handle), stat, errmsg)
    end subroutine

    !> As `earlier`, with some arrays replaced. They share the maps and the workspace.
    subroutine rebind(bound, earlier, arguments, stat, errmsg)
        type(sumac_bound_chain), intent(out) :: bound
        type(sumac_bound_chain), intent(in) :: earlier
        type(sumac_arguments), intent(in) :: arguments
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_rebind(earlier%handle, arguments%handle, bound%handle), stat, errmsg)
    end subroutine

    subroutine launch_without_scalars(bound, set, first, last, queue, stat, errmsg)
        type(sumac_bound_chain), intent(in) :: bound
        character(*), intent(in), optional :: set
        integer, intent(in), optional :: first, last
        type(c_ptr), intent(in), optional :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call launch(bound, [real(c_double) ::], set, first, last, queue, stat, errmsg)
    end subroutine

    subroutine launch(bound, scalars, set, first, last, queue, stat, errmsg)
        type(sumac_bound_chain), intent(in) :: bound
        real(c_double), intent(in) :: scalars(:)
        character(*), intent(in), optional :: set
        integer, intent(in), optional :: first, last
        type(c_ptr), intent(in), optional, target :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(:, c_char), allocatable, target :: ranged
        integer(c_size_t) :: elements
        type(c_ptr) :: given_queue

        ranged = c_text('elements')
        if (present(set)) ranged = c_text(set)
        elements = -1  ! SIZE_MAX, for the rest
        if (present(last)) elements = max(last - count_or(first, 1) + 1, 0_c_size_t)
        given_queue = c_null_ptr
        if (present(queue)) given_queue = c_loc(queue)
        call finish(c_launch(bound%handle, size(scalars, 1, c_size_t), scalars, c_loc(ranged), &
                             count_or(first, 1), elements, given_queue), stat, errmsg)
    end subroutine

end module
