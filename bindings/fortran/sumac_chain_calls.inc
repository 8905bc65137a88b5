!> The chains of the C interface, and the types that hold its handles.
module sumac_chain_calls
    use, intrinsic :: iso_c_binding
    use sumac_handles, only: c_text, sumac_success
    implicit none

    integer(c_int), parameter :: c_f32 = 1, c_f64 = 2, c_i32 = 3, c_i64 = 4
    integer(c_long), parameter :: c_count_from_1 = 8, c_integers = 16, c_whole_elements = 32, &
        c_partial = 64, c_no_fusion = 128, c_no_database = 256, c_exact = 512, c_halo = 1024, &
        c_not_repeatable = 2048

    type :: sumac_chain
        type(c_ptr) :: handle = c_null_ptr
    end type

    type :: sumac_chain_operator
        type(c_ptr) :: handle = c_null_ptr
    end type

    type :: sumac_chain_array
        type(c_ptr) :: handle = c_null_ptr
    end type

    type :: sumac_arguments
        type(c_ptr) :: handle = c_null_ptr
    end type

    type :: sumac_bound_chain
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, bind(c) :: c_matrix
        integer(c_size_t) :: rows, cols
        type(c_ptr) :: values
        integer(c_size_t) :: row_stride = 0, column_stride = 0, count = 0
        type(c_ptr) :: row_of = c_null_ptr, column_of = c_null_ptr
    end type

    type, bind(c) :: c_term
        type(c_matrix) :: a
        type(c_ptr) :: input
    end type

    type, bind(c) :: chain_options
        integer(c_size_t) :: size = 0, elements = 0
        real(c_double) :: tuning_budget = 0
        integer(c_long) :: flags = 0
    end type

    interface
        integer(c_int) function c_chain_create(real, flags, stride, made) &
            bind(c, name='sumac_chain_create')
            import
            integer(c_int), value :: real
            integer(c_long), value :: flags
            integer(c_size_t), value :: stride
            type(c_ptr), intent(out) :: made
        end function

        integer(c_int) function c_chain_copy(chain, made) bind(c, name='sumac_chain_copy')
            import
            type(c_ptr), value :: chain
            type(c_ptr), intent(out) :: made
        end function

        subroutine c_chain_destroy(handle) bind(c, name='sumac_chain_destroy')
            import
            type(c_ptr), value :: handle
        end subroutine

        integer(c_int) function c_add_set(chain, name) bind(c, name='sumac_add_set')
            import
            type(c_ptr), value :: chain
            character(kind=c_char), intent(in) :: name(*)
        end function

        integer(c_int) function c_add_array(chain, name, points, variables, components, set, &
                                            flags) &
            bind(c, name='sumac_add_array')
            import
            type(c_ptr), value :: chain
            character(kind=c_char), intent(in) :: name(*), set(*)
            integer(c_size_t), value :: points, variables, components
            integer(c_long), value :: flags
        end function

        integer(c_int) function c_add_temporary(chain, name, points, variables, components, &
                                                set, flags) &
            bind(c, name='sumac_add_temporary')
            import
            type(c_ptr), value :: chain
            character(kind=c_char), intent(in) :: name(*), set(*)
            integer(c_size_t), value :: points, variables, components
            integer(c_long), value :: flags
        end function

        integer(c_int) function c_add_gathered(chain, name, points, variables, components) &
            bind(c, name='sumac_add_gathered')
            import
            type(c_ptr), value :: chain
            character(kind=c_char), intent(in) :: name(*)
            integer(c_size_t), value :: points, variables, components
        end function

        integer(c_int) function c_add_constant(chain, name, points, variables, components, values) &
            bind(c, name='sumac_add_constant')
            import
            type(c_ptr), value :: chain
            character(kind=c_char), intent(in) :: name(*)
            integer(c_size_t), value :: points, variables, components
            real(c_double), intent(in) :: values(*)
        end function

        integer(c_int) function c_add_scalar(chain, name) bind(c, name='sumac_add_scalar')
            import
            type(c_ptr), value :: chain
            character(kind=c_char), intent(in) :: name(*)
        end function

        integer(c_int) function c_add_map(chain, name, flags) bind(c, name='sumac_add_map')
            import
            type(c_ptr), value :: chain
            character(kind=c_char), intent(in) :: name(*)
            integer(c_long), value :: flags
        end function

        integer(c_int) function c_add_library(chain, source) bind(c, name='sumac_add_library')
            import
            type(c_ptr), value :: chain
            character(kind=c_char), intent(in) :: source(*)
        end function

        integer(c_int) function c_add_product(chain, output, count, terms, beta) &
            bind(c, name='sumac_add_product')
            import
            type(c_ptr), value :: chain
            character(kind=c_char), intent(in) :: output(*)
            integer(c_size_t), value :: count
            type(c_term), intent(in) :: terms(*)
            real(c_double), value :: beta
        end function

        integer(c_int) function c_add_element_product(chain, output, matrices, input, beta) &
            bind(c, name='sumac_add_element_product')
            import
            type(c_ptr), value :: chain
            character(kind=c_char), intent(in) :: output(*), matrices(*), input(*)
            real(c_double), value :: beta
        end function

        integer(c_int) function c_add_table_product(chain, output, count, table, selector, &
                                                    input, beta) &
            bind(c, name='sumac_add_table_product')
            import
            type(c_ptr), value :: chain
            character(kind=c_char), intent(in) :: output(*), selector(*), input(*)
            integer(c_size_t), value :: count
            type(c_matrix), intent(in) :: table(*)
            real(c_double), value :: beta
        end function

        integer(c_int) function c_add_pointwise(chain, name, reads, writes, source) &
            bind(c, name='sumac_add_pointwise')
            import
            type(c_ptr), value :: chain
            character(kind=c_char), intent(in) :: name(*), reads(*), writes(*), source(*)
        end function

        integer(c_int) function c_add_elementwise(chain, name, reads, writes, source) &
            bind(c, name='sumac_add_elementwise')
            import
            type(c_ptr), value :: chain
            character(kind=c_char), intent(in) :: name(*), reads(*), writes(*), source(*)
        end function

        integer(c_int) function c_add_gather(chain, output, input, map) &
            bind(c, name='sumac_add_gather')
            import
            type(c_ptr), value :: chain
            character(kind=c_char), intent(in) :: output(*), input(*), map(*)
        end function

        integer(c_int) function c_add_scatter(chain, output, input, map) &
            bind(c, name='sumac_add_scatter')
            import
            type(c_ptr), value :: chain
            character(kind=c_char), intent(in) :: output(*), input(*), map(*)
        end function

        integer(c_int) function c_add_scatter_add(chain, output, input, map, beta) &
            bind(c, name='sumac_add_scatter_add')
            import
            type(c_ptr), value :: chain
            character(kind=c_char), intent(in) :: output(*), input(*), map(*)
            real(c_double), value :: beta
        end function

        integer(c_int) function c_add_reduction(chain, output, input, how) &
            bind(c, name='sumac_add_reduction')
            import
            type(c_ptr), value :: chain
            character(kind=c_char), intent(in) :: output(*), input(*)
            integer(c_int), value :: how
        end function

        integer(c_int) function c_add_all_reduction(chain, output, input, how) &
            bind(c, name='sumac_add_all_reduction')
            import
            type(c_ptr), value :: chain
            character(kind=c_char), intent(in) :: output(*), input(*)
            integer(c_int), value :: how
        end function

        integer(c_int) function c_plan(exec, chain, options, made) &
            bind(c, name='sumac_chain_operator_create')
            import
            type(c_ptr), value :: exec, chain
            type(chain_options), intent(in) :: options
            type(c_ptr), intent(out) :: made
        end function

        subroutine c_plan_destroy(handle) bind(c, name='sumac_chain_operator_destroy')
            import
            type(c_ptr), value :: handle
        end subroutine

        integer(c_size_t) function c_kernels(op) bind(c, name='sumac_chain_operator_kernels')
            import
            type(c_ptr), value :: op
        end function

        integer(c_size_t) function c_bytes_per_element(op) &
            bind(c, name='sumac_chain_operator_bytes_per_element')
            import
            type(c_ptr), value :: op
        end function

        type(c_ptr) function c_plan_description(op) bind(c, name='sumac_chain_operator_description')
            import
            type(c_ptr), value :: op
        end function

        integer(c_int) function c_ir(op, text) bind(c, name='sumac_chain_operator_ir')
            import
            type(c_ptr), value :: op
            type(c_ptr), intent(out) :: text
        end function

        integer(c_int) function c_sources(op, text) bind(c, name='sumac_chain_operator_sources')
            import
            type(c_ptr), value :: op
            type(c_ptr), intent(out) :: text
        end function

        integer(c_int) function c_array_create(op, name, elements, made) &
            bind(c, name='sumac_chain_array_create')
            import
            type(c_ptr), value :: op
            character(kind=c_char), intent(in) :: name(*)
            integer(c_size_t), value :: elements
            type(c_ptr), intent(out) :: made
        end function

        subroutine c_array_destroy(handle) bind(c, name='sumac_chain_array_destroy')
            import
            type(c_ptr), value :: handle
        end subroutine

        integer(c_int) function c_write_array(array, tag, plain, count) &
            bind(c, name='sumac_chain_array_write')
            import
            type(c_ptr), value :: array, plain
            integer(c_int), value :: tag
            integer(c_size_t), value :: count
        end function

        integer(c_int) function c_read_array(array, tag, plain, count) &
            bind(c, name='sumac_chain_array_read')
            import
            type(c_ptr), value :: array, plain
            integer(c_int), value :: tag
            integer(c_size_t), value :: count
        end function

        integer(c_int) function c_check_shape(array, axes, extents) &
            bind(c, name='sumac_chain_array_check_shape')
            import
            type(c_ptr), value :: array
            integer(c_size_t), value :: axes
            integer(c_size_t), intent(in) :: extents(*)
        end function

        integer(c_int) function c_arguments_create(made) bind(c, name='sumac_arguments_create')
            import
            type(c_ptr), intent(out) :: made
        end function

        subroutine c_arguments_destroy(handle) bind(c, name='sumac_arguments_destroy')
            import
            type(c_ptr), value :: handle
        end subroutine

        integer(c_int) function c_pass_size(list, set, elements) bind(c, name='sumac_pass_size')
            import
            type(c_ptr), value :: list
            character(kind=c_char), intent(in) :: set(*)
            integer(c_size_t), value :: elements
        end function

        integer(c_int) function c_pass_scalar(list, name, number) bind(c, name='sumac_pass_scalar')
            import
            type(c_ptr), value :: list
            character(kind=c_char), intent(in) :: name(*)
            real(c_double), value :: number
        end function

        integer(c_int) function c_pass_array(list, name, tag, values, count) &
            bind(c, name='sumac_pass_array')
            import
            type(c_ptr), value :: list, values
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int), value :: tag
            integer(c_size_t), value :: count
        end function

        integer(c_int) function c_pass_matrix(list, name, tag, values, rows, cols, ld) &
            bind(c, name='sumac_pass_matrix')
            import
            type(c_ptr), value :: list, values
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int), value :: tag
            integer(c_size_t), value :: rows, cols, ld
        end function

        integer(c_int) function c_pass_chain_array(list, name, array) &
            bind(c, name='sumac_pass_chain_array')
            import
            type(c_ptr), value :: list, array
            character(kind=c_char), intent(in) :: name(*)
        end function

        integer(c_int) function c_pass_gathered(list, name, tag, source, count, indices, rows, &
                                                cols, ld) &
            bind(c, name='sumac_pass_gathered')
            import
            type(c_ptr), value :: list, source, indices
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int), value :: tag
            integer(c_size_t), value :: count, rows, cols, ld
        end function

        integer(c_int) function c_pass_map(list, name, tag, indices, count) &
            bind(c, name='sumac_pass_map')
            import
            type(c_ptr), value :: list, indices
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int), value :: tag
            integer(c_size_t), value :: count
        end function

        integer(c_int) function c_pass_shape(list, name, axes, extents) &
            bind(c, name='sumac_pass_shape')
            import
            type(c_ptr), value :: list
            character(kind=c_char), intent(in) :: name(*)
            integer(c_size_t), value :: axes
            integer(c_size_t), intent(in) :: extents(*)
        end function

        integer(c_int) function c_apply_chain(op, list) bind(c, name='sumac_apply')
            import
            type(c_ptr), value :: op, list
        end function

        integer(c_int) function c_bind(op, list, made) bind(c, name='sumac_bind')
            import
            type(c_ptr), value :: op, list
            type(c_ptr), intent(out) :: made
        end function

        integer(c_int) function c_rebind(bound, list, made) bind(c, name='sumac_rebind')
            import
            type(c_ptr), value :: bound, list
            type(c_ptr), intent(out) :: made
        end function

        subroutine c_bound_destroy(handle) bind(c, name='sumac_bound_chain_destroy')
            import
            type(c_ptr), value :: handle
        end subroutine

        integer(c_size_t) function c_bound_bytes(bound) bind(c, name='sumac_bound_chain_bytes')
            import
            type(c_ptr), value :: bound
        end function

        integer(c_int) function c_launch(bound, count, scalars, set, first, elements, queue) &
            bind(c, name='sumac_launch_with')
            import
            type(c_ptr), value :: bound, set, queue
            integer(c_size_t), value :: count, first, elements
            real(c_double), intent(in) :: scalars(*)
        end function
    end interface

contains

    !> A list is made when it is first used. If that fails, so does the call that gets no list.
    type(c_ptr) function list_of(arguments)
        type(sumac_arguments), intent(inout) :: arguments

        list_of = arguments%handle
        if (c_associated(list_of)) return
        if (c_arguments_create(list_of) == sumac_success) arguments%handle = list_of
    end function

    !> Adds the shape of what was just passed, if `status` is a success.
    integer(c_int) function with_shape(status, arguments, name, extents)
        integer(c_int), intent(in) :: status
        type(sumac_arguments), intent(in) :: arguments
        character(*), intent(in) :: name
        integer(c_size_t), intent(in) :: extents(:)

        with_shape = status
        if (status == sumac_success) with_shape = c_pass_shape(arguments%handle, c_text(name), &
                                                               size(extents, 1, c_size_t), extents)
    end function

    !> `flag` if `option` is given and equals `when`.
    pure integer(c_long) function flag_if(option, when, flag)
        logical, intent(in), optional :: option
        logical, intent(in) :: when
        integer(c_long), intent(in) :: flag

        flag_if = 0
        if (present(option)) flag_if = merge(flag, 0_c_long, option .eqv. when)
    end function

    pure integer(c_size_t) function count_or(count, default)
        integer, intent(in), optional :: count
        integer, intent(in) :: default

        count_or = default
        if (present(count)) count_or = count
    end function

end module
