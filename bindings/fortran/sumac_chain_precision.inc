! What a chain takes as reals of one precision. The module that includes it defines `wp` and `tag`.

public :: sumac_term, sumac_add_constant, sumac_add_table_product, sumac_pass_scalar
public :: sumac_pass_gathered, sumac_launch

interface sumac_term
    module procedure dense_term, sparse_term
end interface

interface sumac_add_constant
    module procedure add_constant
end interface

interface sumac_add_table_product
    module procedure add_table_product
end interface

interface sumac_pass_scalar
    module procedure pass_scalar
end interface

interface sumac_pass_gathered
    module procedure pass_gathered
end interface

interface sumac_launch
    module procedure launch_with_scalars, launch_graph_with_scalars
end interface

contains

!> `matmul(a, input)` in each element, for `sumac_add_product`.
type(term) function dense_term(a, input) result(made)
    real(wp), intent(in) :: a(:, :)
    character(*), intent(in) :: input

    made%input = c_text(input)
    made%rows = size(a, 1)
    made%cols = size(a, 2)
    allocate (made%values, source=real(reshape(a, [size(a)]), c_double))
end function

!> The same for an m x k matrix with `values(n)` at `(i(n), j(n))`. Repeated entries are summed.
type(term) function sparse_term(m, k, i, j, values, input) result(made)
    integer, intent(in) :: m, k, i(:), j(:)
    real(wp), intent(in) :: values(:)
    character(*), intent(in) :: input

    if (size(i) /= size(values) .or. size(j) /= size(values)) return
    made%input = c_text(input)
    made%rows = m
    made%cols = k
    allocate (made%values, source=real(values, c_double))
    allocate (made%i, source=int(i, c_int))
    allocate (made%j, source=int(j, c_int))
end function

!> `values(points [, variables [, components]])`, the same in every element, for pointwise steps.
subroutine add_constant(steps, name, values, stat, errmsg)
    type(sumac_chain), intent(in) :: steps
    character(*), intent(in) :: name
    real(wp), intent(in), contiguous, target :: values(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    real(wp), pointer :: flat(:)
    integer(c_size_t) :: extents(3)

    if (rank(values) > 3) then
        call refuse("the constant '"//trim(name)//"' has more than 3 dimensions", stat, errmsg)
        return
    end if
    extents = 1
    extents(:rank(values)) = shape(values, c_size_t)
    call c_f_pointer(c_loc(values), flat, [product(extents)])
    call finish(c_add_constant(steps%handle, c_text(name), extents(1), extents(2), extents(3), &
                               real(flat, c_double)), stat, errmsg)
end subroutine

!> A product with `table(:, :, s)`, where `selector` has the integer s for each element.
subroutine add_table_product(steps, output, table, selector, input, beta, stat, errmsg)
    type(sumac_chain), intent(in) :: steps
    character(*), intent(in) :: output, selector, input
    real(wp), intent(in) :: table(:, :, :)
    real(c_double), intent(in), optional :: beta
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    real(c_double), allocatable, target :: values(:, :, :)
    type(c_matrix) :: given(size(table, 3))
    integer :: s

    allocate (values, source=real(table, c_double))
    do s = 1, size(given)
        given(s) = c_matrix(size(table, 1), size(table, 2), c_null_ptr, 1, size(table, 1))
        if (size(values) > 0) given(s)%values = c_loc(values(1, 1, s))
    end do
    call finish(c_add_table_product(steps%handle, c_text(output), size(given, 1, c_size_t), given, &
                                    c_text(selector), c_text(input), beta_or(beta, 0)), &
                stat, errmsg)
end subroutine

!> For `sumac_apply`. A bound chain takes its scalars with each launch.
subroutine pass_scalar(arguments, name, number, stat, errmsg)
    type(sumac_arguments), intent(inout) :: arguments
    character(*), intent(in) :: name
    real(wp), intent(in) :: number
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_pass_scalar(list_of(arguments), c_text(name), real(number, c_double)), &
                stat, errmsg)
end subroutine

!> A gathered array: variable v of row i and element e is `source(indices(e, i) + (v - 1)*K)`.
!> Both are in the executor's memory, as for `sumac_pass_array` and `sumac_pass_matrix`.
subroutine pass_gathered(arguments, name, source, indices, stat, errmsg)
    type(sumac_arguments), intent(inout) :: arguments
    character(*), intent(in) :: name
    real(wp), pointer, contiguous, intent(in) :: source(..)
    integer(c_int64_t), pointer, intent(in) :: indices(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (.not. (associated(source) .and. associated(indices))) then
        call refuse("the source or the indices of '"//trim(name)//"' are not allocated", &
                    stat, errmsg)
    else if (leading_dimension(indices) < 0) then
        call refuse("the indices of '"//trim(name)//"' must have stride 1 in their first "// &
                    'dimension, and run forwards in their second', stat, errmsg)
    else
        call finish(c_pass_gathered(list_of(arguments), c_text(name), tag, c_loc(source), &
                                    size(source, kind=c_size_t), address(indices), &
                                    size(indices, 2, c_size_t), size(indices, 1, c_size_t), &
                                    leading_dimension(indices)), stat, errmsg)
    end if
end subroutine

!> Queues the steps, with the scalars, if any, in the order of their declarations. Steps on
!> `set`, by default 'elements', run from `first` to `last`. `queue` is a stream to use.
subroutine launch_with_scalars(bound, scalars, set, first, last, queue, stat, errmsg)
    type(sumac_bound_chain), intent(in) :: bound
    real(wp), intent(in) :: scalars(:)
    character(*), intent(in), optional :: set
    integer, intent(in), optional :: first, last
    type(c_ptr), intent(in), optional :: queue
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call launch(bound, real(scalars, c_double), set, first, last, queue, stat, errmsg)
end subroutine

!> Queues all launches of a graph, with the scalars, if any, of one after those of the other.
subroutine launch_graph_with_scalars(graph, scalars, queue, stat, errmsg)
    type(sumac_chain_graph), intent(in) :: graph
    real(wp), intent(in) :: scalars(:)
    type(c_ptr), intent(in), optional :: queue
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call launch_graph(graph, real(scalars, c_double), queue, stat, errmsg)
end subroutine
