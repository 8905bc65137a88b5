!> Stating a chain.
module sumac_chain_steps
    use, intrinsic :: iso_c_binding
    use sumac_chain_calls
    use sumac_handles, only: c_text, finish, refuse
    implicit none
    private

    public :: sumac_chain, sumac_create, sumac_destroy, beta_or
    public :: sumac_add_set, sumac_add_array, sumac_add_temporary, sumac_add_gathered
    public :: sumac_add_scalar, sumac_add_map, sumac_add_library, sumac_add_pointwise
    public :: sumac_add_elementwise
    public :: sumac_add_product, sumac_add_element_product, sumac_add_gather, sumac_add_scatter
    public :: sumac_add_scatter_add, sumac_add_reduction, sumac_add_all_reduction

    integer, parameter, public :: sumac_strided = 1, sumac_element_major = 2, sumac_preferred = 4
    integer, parameter, public :: sumac_sum = 0, sumac_min = 1, sumac_max = 2

    !> A matrix times an array. `i` and `j` are allocated only if the matrix is sparse.
    type, public :: term
        character(:, c_char), allocatable :: input
        integer :: rows = 0, cols = 0
        real(c_double), allocatable :: values(:)
        integer(c_int), allocatable :: i(:), j(:)
    end type

    interface sumac_create
        module procedure create_chain, copy_chain
    end interface

    interface sumac_destroy
        module procedure destroy_chain
    end interface

contains

    !> `kind` is that of its reals, `real64` by default. Arrays that name no layout have `layout`,
    !> by default `sumac_element_major`.
    subroutine create_chain(steps, kind, layout, variable_stride, stat, errmsg)
        type(sumac_chain), intent(out) :: steps
        integer, intent(in), optional :: kind, layout, variable_stride
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        if (all(count_or(kind, c_double) /= [c_float, c_double])) then
            call refuse('the kind of a chain is real32 or real64', stat, errmsg)
            return
        end if
        call finish(c_chain_create(merge(c_f32, c_f64, count_or(kind, c_double) == c_float), &
                                   ior(c_count_from_1, count_or(layout, sumac_element_major)), &
                                   count_or(variable_stride, 1), steps%handle), stat, errmsg)
    end subroutine

    !> A chain with the same declarations and steps, to which others can be added.
    subroutine copy_chain(steps, source, stat, errmsg)
        type(sumac_chain), intent(out) :: steps
        type(sumac_chain), intent(in) :: source
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_chain_copy(source%handle, steps%handle), stat, errmsg)
    end subroutine

    subroutine destroy_chain(held)
        type(sumac_chain), intent(inout) :: held

        call c_chain_destroy(held%handle)
        held%handle = c_null_ptr
    end subroutine

    !> A further kind of element, such as faces or nodes. Every chain has 'elements' and 'global'.
    subroutine sumac_add_set(steps, name, stat, errmsg)
        type(sumac_chain), intent(in) :: steps
        character(*), intent(in) :: name
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_add_set(steps%handle, c_text(name)), stat, errmsg)
    end subroutine

    !> An array that the caller passes. It has one variable and one component, is in 'elements' and
    !> holds reals, unless those are given.
    subroutine sumac_add_array(steps, name, points, variables, components, set, layout, &
                               integers, stat, errmsg)
        type(sumac_chain), intent(in) :: steps
        character(*), intent(in) :: name
        integer, intent(in) :: points
        integer, intent(in), optional :: variables, components, layout
        character(*), intent(in), optional :: set
        logical, intent(in), optional :: integers
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_add_array(steps%handle, c_text(name), int(points, c_size_t), &
                                count_or(variables, 1), count_or(components, 1), &
                                set_or_elements(set), &
                                ior(count_or(layout, 0), flag_if(integers, .true., c_integers))), &
                    stat, errmsg)
    end subroutine

    !> An array that lives only between steps.
    subroutine sumac_add_temporary(steps, name, points, variables, components, set, integers, &
                                   stat, errmsg)
        type(sumac_chain), intent(in) :: steps
        character(*), intent(in) :: name
        integer, intent(in) :: points
        integer, intent(in), optional :: variables, components
        character(*), intent(in), optional :: set
        logical, intent(in), optional :: integers
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_add_temporary(steps%handle, c_text(name), int(points, c_size_t), &
                                    count_or(variables, 1), count_or(components, 1), &
                                    set_or_elements(set), flag_if(integers, .true., c_integers)), &
                    stat, errmsg)
    end subroutine

    !> An array that pointwise steps read through indices on the device.
    subroutine sumac_add_gathered(steps, name, points, variables, components, stat, errmsg)
        type(sumac_chain), intent(in) :: steps
        character(*), intent(in) :: name
        integer, intent(in) :: points
        integer, intent(in), optional :: variables, components
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_add_gathered(steps%handle, c_text(name), int(points, c_size_t), &
                                   count_or(variables, 1), count_or(components, 1)), stat, errmsg)
    end subroutine

    !> A value that comes with each launch, and that every pointwise step sees.
    subroutine sumac_add_scalar(steps, name, stat, errmsg)
        type(sumac_chain), intent(in) :: steps
        character(*), intent(in) :: name
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_add_scalar(steps%handle, c_text(name)), stat, errmsg)
    end subroutine

    !> Indices, one for each point of one set's elements, that name point p of element e as
    !> `p + points*(e - 1)`. With `whole_elements` they name elements, and with `partial` 0 is none.
    !> With `halo` each comes with its rank, and a step through the map is a halo exchange.
    subroutine sumac_add_map(steps, name, whole_elements, partial, halo, stat, errmsg)
        type(sumac_chain), intent(in) :: steps
        character(*), intent(in) :: name
        logical, intent(in), optional :: whole_elements, partial, halo
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_add_map(steps%handle, c_text(name), &
                              flag_if(whole_elements, .true., c_whole_elements) + &
                              flag_if(partial, .true., c_partial) + &
                              flag_if(halo, .true., c_halo)), stat, errmsg)
    end subroutine

    !> Functions, constants, types and macros for the pointwise steps after it.
    subroutine sumac_add_library(steps, source, stat, errmsg)
        type(sumac_chain), intent(in) :: steps
        character(*), intent(in) :: source
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_add_library(steps%handle, c_text(source)), stat, errmsg)
    end subroutine

    !> `output = the sum of the terms + beta*output`, on every variable. `beta` is 0 by default.
    subroutine sumac_add_product(steps, output, terms, beta, stat, errmsg)
        type(sumac_chain), intent(in) :: steps
        character(*), intent(in) :: output
        type(term), intent(in), target :: terms(:)
        real(c_double), intent(in), optional :: beta
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_term) :: given(size(terms))
        integer :: n

        do n = 1, size(terms)
            if (.not. allocated(terms(n)%values)) then
                call refuse('a term is empty, or its i, j and values differ in size', stat, errmsg)
                return
            end if
            given(n) = c_term(c_matrix(terms(n)%rows, terms(n)%cols, c_loc(terms(n)%values), 1, &
                                       terms(n)%rows), c_loc(terms(n)%input))
            if (.not. allocated(terms(n)%i)) cycle
            given(n)%a%count = size(terms(n)%values)
            given(n)%a%row_of = c_loc(terms(n)%i)
            given(n)%a%column_of = c_loc(terms(n)%j)
        end do
        call finish(c_add_product(steps%handle, c_text(output), size(given, 1, c_size_t), given, &
                                  beta_or(beta, 0)), stat, errmsg)
    end subroutine

    !> A product with each element's own `matrices(rows of output, rows of input, elements)`.
    subroutine sumac_add_element_product(steps, output, matrices, input, beta, stat, errmsg)
        type(sumac_chain), intent(in) :: steps
        character(*), intent(in) :: output, matrices, input
        real(c_double), intent(in), optional :: beta
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_add_element_product(steps%handle, c_text(output), c_text(matrices), &
                                          c_text(input), beta_or(beta, 0)), stat, errmsg)
    end subroutine

    !> Runs `source`, the body of a C function, at each point. `reads` and `writes` name arrays,
    !> with commas between them. Subscripts in `source` are C's, and count from 0.
    subroutine sumac_add_pointwise(steps, name, reads, writes, source, stat, errmsg)
        type(sumac_chain), intent(in) :: steps
        character(*), intent(in) :: name, reads, writes, source
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_add_pointwise(steps%handle, c_text(name), c_text(reads), c_text(writes), &
                                    c_text(source)), stat, errmsg)
    end subroutine

    !> The same once for each element. `source` sees each array as `name[point][variable]`.
    subroutine sumac_add_elementwise(steps, name, reads, writes, source, stat, errmsg)
        type(sumac_chain), intent(in) :: steps
        character(*), intent(in) :: name, reads, writes, source
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_add_elementwise(steps%handle, c_text(name), c_text(reads), c_text(writes), &
                                      c_text(source)), stat, errmsg)
    end subroutine

    !> `output(i) = input(map(i))`.
    subroutine sumac_add_gather(steps, output, input, map, stat, errmsg)
        type(sumac_chain), intent(in) :: steps
        character(*), intent(in) :: output, input, map
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_add_gather(steps%handle, c_text(output), c_text(input), &
                                 c_text(map)), stat, errmsg)
    end subroutine

    !> `output(map(i)) = input(i)`. Scatters that follow each other name no point twice.
    subroutine sumac_add_scatter(steps, output, input, map, stat, errmsg)
        type(sumac_chain), intent(in) :: steps
        character(*), intent(in) :: output, input, map
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_add_scatter(steps%handle, c_text(output), c_text(input), &
                                  c_text(map)), stat, errmsg)
    end subroutine

    !> `output = beta*output`, and then adds `input(i)` to `output(map(i))`. `beta` is 1 by default.
    subroutine sumac_add_scatter_add(steps, output, input, map, beta, stat, errmsg)
        type(sumac_chain), intent(in) :: steps
        character(*), intent(in) :: output, input, map
        real(c_double), intent(in), optional :: beta
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_add_scatter_add(steps%handle, c_text(output), c_text(input), c_text(map), &
                                      beta_or(beta, 1)), stat, errmsg)
    end subroutine

    !> Reduces over an element's points, and over all elements too if `output` is in 'global'. `how`
    !> is `sumac_sum`, `sumac_min` or `sumac_max`.
    subroutine sumac_add_reduction(steps, output, input, how, stat, errmsg)
        type(sumac_chain), intent(in) :: steps
        character(*), intent(in) :: output, input
        integer, intent(in) :: how
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_add_reduction(steps%handle, c_text(output), c_text(input), int(how, &
                                    c_int)), stat, errmsg)
    end subroutine

    !> Reduces into 'global' over the elements of all ranks, which all get the same result.
    subroutine sumac_add_all_reduction(steps, output, input, how, stat, errmsg)
        type(sumac_chain), intent(in) :: steps
        character(*), intent(in) :: output, input
        integer, intent(in) :: how
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_add_all_reduction(steps%handle, c_text(output), c_text(input), &
                                        int(how, c_int)), stat, errmsg)
    end subroutine

    pure function set_or_elements(set) result(text)
        character(*), intent(in), optional :: set
        character(:, c_char), allocatable :: text

        text = c_text('elements')
        if (present(set)) text = c_text(set)
    end function

    pure real(c_double) function beta_or(beta, default)
        real(c_double), intent(in), optional :: beta
        integer, intent(in) :: default

        beta_or = default
        if (present(beta)) beta_or = beta
    end function

end module
