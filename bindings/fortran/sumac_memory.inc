! Arrays of one type in an executor's memory. The module that includes it defines VALUE_TYPE, and
! `tag`, which is the C interface's name for it.

public :: sumac_allocate, sumac_free, sumac_copy, sumac_pass_array, sumac_pass_matrix
public :: sumac_start, sumac_finish, address, leading_dimension

interface sumac_allocate
    module procedure allocate_array
end interface

interface sumac_free
    module procedure free_array
end interface

interface sumac_copy
    module procedure copy, write_chain_array, read_chain_array
end interface

interface sumac_pass_array
    module procedure pass_array
end interface

interface sumac_pass_matrix
    module procedure pass_matrix
end interface

interface sumac_start
    module procedure start_halo
end interface

interface sumac_finish
    module procedure finish_halo
end interface

interface address
    module procedure first_address
end interface

interface leading_dimension
    module procedure column_distance
end interface

VALUE_TYPE, parameter :: one = 1
integer(c_size_t), parameter :: bytes = storage_size(one)/8

contains

!> Points `array` at uninitialized memory of the executor, with the shape (n, rows).
subroutine allocate_array(exec, array, n, rows, stat, errmsg)
    type(sumac_executor), intent(in) :: exec
    VALUE_TYPE, pointer, intent(out) :: array(:, :)
    integer, intent(in) :: n, rows
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: memory
    integer(c_size_t) :: extents(2)

    nullify (array)
    extents = max([n, rows], 0)
    call finish(c_allocate(exec%handle, extents(1), extents(2)*bytes, memory), stat, errmsg)
    if (c_associated(memory)) then
        call c_f_pointer(memory, array, extents)
    else if (any(extents == 0)) then
        allocate (array(extents(1), extents(2)))
    end if
end subroutine

!> Releases memory from `sumac_allocate`, once the queued work is done with it.
subroutine free_array(exec, array)
    type(sumac_executor), intent(in) :: exec
    VALUE_TYPE, pointer, intent(inout) :: array(:, :)

    if (.not. associated(array)) return
    if (size(array, kind=c_size_t) == 0) then
        deallocate (array)
    else
        call c_free(exec%handle, address(array))
        nullify (array)
    end if
end subroutine

!> `to` and `from` own the memory of the two arrays; one that is left out is the host.
subroutine copy(destination, source, to, from, stat, errmsg)
    VALUE_TYPE, intent(inout), target :: destination(:, :)
    VALUE_TYPE, intent(in), target :: source(:, :)
    type(sumac_executor), intent(in), optional :: to, from
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(sumac_executor) :: receiver, sender

    if (present(to)) receiver = to
    if (present(from)) sender = from
    if (any(shape(destination, c_size_t) /= shape(source, c_size_t))) then
        call refuse('the destination and the source differ in shape', stat, errmsg)
    else if (any([leading_dimension(destination), leading_dimension(source)] /= &
                 size(source, 1, c_size_t))) then
        call refuse('the destination and the source must be contiguous', stat, errmsg)
    else if ((present(to) .neqv. c_associated(receiver%handle)) .or. &
             (present(from) .neqv. c_associated(sender%handle))) then
        call refuse('the executor has not been created', stat, errmsg)
    else
        call finish(c_copy(receiver%handle, address(destination), sender%handle, address(source), &
                           size(source, kind=c_size_t)*bytes), stat, errmsg)
    end if
end subroutine

!> Fills a chain's array from `source(points, variables, components, elements)` on the host.
subroutine write_chain_array(destination, source, stat, errmsg)
    type(sumac_chain_array), intent(in) :: destination
    VALUE_TYPE, intent(in), contiguous, target :: source(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = c_check_shape(destination%handle, int(rank(source), c_size_t), shape(source, c_size_t))
    if (status == sumac_success) status = c_write_array(destination%handle, tag, c_loc(source), &
                                                        size(source, kind=c_size_t))
    call finish(status, stat, errmsg)
end subroutine

!> Copies a chain's array to `destination(points, variables, components, elements)` on the host.
subroutine read_chain_array(destination, source, stat, errmsg)
    VALUE_TYPE, intent(inout), contiguous, target :: destination(..)
    type(sumac_chain_array), intent(in) :: source
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = c_check_shape(source%handle, int(rank(destination), c_size_t), &
                           shape(destination, c_size_t))
    if (status == sumac_success) status = c_read_array(source%handle, tag, c_loc(destination), &
                                                       size(destination, kind=c_size_t))
    call finish(status, stat, errmsg)
end subroutine

!> An element-major `values(points, variables, components, elements)` in the executor's memory. It
!> is used after this call, so the compiler insists on a contiguous `target` or pointer.
subroutine pass_array(arguments, name, values, stat, errmsg)
    type(sumac_arguments), intent(inout) :: arguments
    character(*), intent(in) :: name
    VALUE_TYPE, pointer, contiguous, intent(in) :: values(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    if (.not. associated(values)) then
        call refuse("'"//trim(name)//"' is not allocated", stat, errmsg)
        return
    end if
    status = c_pass_array(list_of(arguments), c_text(name), tag, c_loc(values), &
                          size(values, kind=c_size_t))
    call finish(with_shape(status, arguments, name, shape(values, c_size_t)), stat, errmsg)
end subroutine

!> A strided `values(columns, rows)` in the executor's memory: a `target`, a section of one, or a
!> pointer.
subroutine pass_matrix(arguments, name, values, stat, errmsg)
    type(sumac_arguments), intent(inout) :: arguments
    character(*), intent(in) :: name
    VALUE_TYPE, pointer, intent(in) :: values(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    if (.not. associated(values)) then
        call refuse("'"//trim(name)//"' is not allocated", stat, errmsg)
    else if (leading_dimension(values) < 0) then
        call refuse("'"//trim(name)//"' must have stride 1 in its first dimension, "// &
                    'and run forwards in its second', stat, errmsg)
    else
        status = c_pass_matrix(list_of(arguments), c_text(name), tag, address(values), &
                               size(values, 2, c_size_t), size(values, 1, c_size_t), &
                               leading_dimension(values))
        call finish(with_shape(status, arguments, name, shape(values, c_size_t)), stat, errmsg)
    end if
end subroutine

!> This and the next take pointers, of which no compiler makes a temporary copy.
type(c_ptr) function first_address(array) result(place)
    VALUE_TYPE, pointer, intent(in) :: array(:, :)

    place = c_null_ptr
    if (size(array, kind=c_size_t) > 0) place = c_loc(array(lbound(array, 1), lbound(array, 2)))
end function

!> Negative if the array has none. Reads no element, so the array may be on a GPU.
integer(c_size_t) function column_distance(array) result(ld)
    VALUE_TYPE, pointer, intent(in) :: array(:, :)

    ld = size(array, 1, c_size_t)
    if (size(array, kind=c_size_t) == 0) return
    if (size(array, 2) > 1) ld = elements_to(0, 1)
    if (size(array, 1, c_size_t) > 1) then
        if (elements_to(1, 0) /= 1) ld = -1
    end if
contains
    integer(c_size_t) function elements_to(i, j)
        integer, intent(in) :: i, j
        integer(c_intptr_t) :: distance

        distance = transfer(c_loc(array(lbound(array, 1) + i, lbound(array, 2) + j)), distance) - &
                   transfer(address(array), distance)
        elements_to = merge(distance/bytes, -1_c_size_t, mod(distance, bytes) == 0)
    end function
end function

!> Queues gathering from a contiguous `target` or pointer, and starting all messages.
subroutine start_halo(halo, values, stat, errmsg)
    type(sumac_halo), intent(in) :: halo
    VALUE_TYPE, pointer, contiguous, intent(in) :: values(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (associated(values)) then
        call finish(c_halo_start(halo%handle, tag, c_loc(values), size(values, kind=c_size_t)), &
                    stat, errmsg)
    else
        call refuse("the halo's source is not allocated", stat, errmsg)
    end if
end subroutine

!> Queues waiting for all messages, and scattering them into such an array.
subroutine finish_halo(halo, values, stat, errmsg)
    type(sumac_halo), intent(in) :: halo
    VALUE_TYPE, pointer, contiguous, intent(in) :: values(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (associated(values)) then
        call finish(c_halo_finish(halo%handle, tag, c_loc(values), size(values, kind=c_size_t)), &
                    stat, errmsg)
    else
        call refuse("the halo's target is not allocated", stat, errmsg)
    end if
end subroutine
