!> Halos, chains across ranks, and graphs. None of it links MPI.
module sumac_ranks
    use, intrinsic :: iso_c_binding
    use sumac_chain_calls
    use sumac_handles, only: sumac_executor, c_text, finish
    implicit none
    private

    public :: sumac_create, sumac_destroy, sumac_launch, sumac_message
    public :: sumac_pass_ranks, sumac_pass_communicator, c_halo_start, c_halo_finish, launch_graph

    !> Among the ranks of a map: the caller's own, but through a message.
    integer, parameter, public :: sumac_loopback_rank = huge(1_c_int)

    !> The ranks that a halo or a chain spans. The module `sumac_mpi` creates it.
    type, public :: sumac_communicator
        type(c_ptr) :: handle = c_null_ptr
    end type

    !> Gathers values, sends them, receives others and scatters those, any number of times.
    type, public :: sumac_halo
        type(c_ptr) :: handle = c_null_ptr
    end type

    !> Launches of bound chains in a row, which go to a GPU as one graph.
    type, public :: sumac_chain_graph
        type(c_ptr) :: handle = c_null_ptr
    end type

    !> The values that go to one rank, or come from it, by their places in an array's order.
    type :: sumac_message
        integer :: rank, tag
        integer, allocatable :: indices(:)
    end type

    type, bind(c) :: c_message
        integer(c_int) :: rank, tag
        integer(c_size_t) :: count
        type(c_ptr) :: indices
    end type

    interface sumac_create
        module procedure create_halo, create_graph
    end interface

    interface sumac_destroy
        module procedure destroy_communicator, destroy_halo, destroy_graph
    end interface

    interface sumac_launch
        module procedure launch_graph_without_scalars
    end interface

    interface
        subroutine c_communicator_destroy(handle) bind(c, name='sumac_communicator_destroy')
            import
            type(c_ptr), value :: handle
        end subroutine

        integer(c_int) function c_pass_ranks(arguments, name, ranks, count) &
            bind(c, name='sumac_pass_ranks')
            import
            type(c_ptr), value :: arguments, ranks
            character(kind=c_char), intent(in) :: name(*)
            integer(c_size_t), value :: count
        end function

        integer(c_int) function c_pass_communicator(arguments, ranks) &
            bind(c, name='sumac_pass_communicator')
            import
            type(c_ptr), value :: arguments, ranks
        end function

        integer(c_int) function c_halo_create(exec, ranks, tag, flags, send_count, sends, &
                                              receive_count, receives, made) &
            bind(c, name='sumac_halo_create')
            import
            type(c_ptr), value :: exec, ranks
            integer(c_int), value :: tag
            integer(c_long), value :: flags
            integer(c_size_t), value :: send_count, receive_count
            type(c_message), intent(in) :: sends(*), receives(*)
            type(c_ptr), intent(out) :: made
        end function

        subroutine c_halo_destroy(handle) bind(c, name='sumac_halo_destroy')
            import
            type(c_ptr), value :: handle
        end subroutine

        integer(c_int) function c_halo_start(halo, tag, values, count) &
            bind(c, name='sumac_halo_start')
            import
            type(c_ptr), value :: halo, values
            integer(c_int), value :: tag
            integer(c_size_t), value :: count
        end function

        integer(c_int) function c_halo_finish(halo, tag, values, count) &
            bind(c, name='sumac_halo_finish')
            import
            type(c_ptr), value :: halo, values
            integer(c_int), value :: tag
            integer(c_size_t), value :: count
        end function

        integer(c_int) function c_graph_create(count, launches, made) &
            bind(c, name='sumac_chain_graph_create')
            import
            integer(c_size_t), value :: count
            type(c_ptr), intent(in) :: launches(*)
            type(c_ptr), intent(out) :: made
        end function

        subroutine c_graph_destroy(handle) bind(c, name='sumac_chain_graph_destroy')
            import
            type(c_ptr), value :: handle
        end subroutine

        integer(c_int) function c_graph_launch(graph, count, scalars, queue) &
            bind(c, name='sumac_chain_graph_launch')
            import
            type(c_ptr), value :: graph
            integer(c_size_t), value :: count
            real(c_double), intent(in) :: scalars(*)
            type(c_ptr), intent(in), optional :: queue
        end function
    end interface

contains

    !> The rank of each index of the halo that was just passed under this name. They are copied.
    subroutine sumac_pass_ranks(arguments, name, ranks, stat, errmsg)
        type(sumac_arguments), intent(inout) :: arguments
        character(*), intent(in) :: name
        integer(c_int), intent(in), contiguous, target :: ranks(..)
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_pass_ranks(list_of(arguments), c_text(name), c_loc(ranks), &
                                 size(ranks, kind=c_size_t)), stat, errmsg)
    end subroutine

    !> The ranks that the chain spans. `sumac_bind` and each launch are then collective.
    subroutine sumac_pass_communicator(arguments, ranks, stat, errmsg)
        type(sumac_arguments), intent(inout) :: arguments
        type(sumac_communicator), intent(in) :: ranks
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_pass_communicator(list_of(arguments), ranks%handle), stat, errmsg)
    end subroutine

    !> Collective. A halo for values of the type of `mold`: reals or integers, in 32 or 64 bits. It
    !> fails on every rank if a send and its receive differ in length or tag.
    subroutine create_halo(halo, exec, ranks, mold, sends, receives, stat, errmsg)
        type(sumac_halo), intent(out) :: halo
        type(sumac_executor), intent(in) :: exec
        type(sumac_communicator), intent(in) :: ranks
        class(*), intent(in) :: mold
        type(sumac_message), intent(in) :: sends(:), receives(:)
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(c_size_t), allocatable, target :: sent(:), received(:)
        type(c_message), allocatable :: outgoing(:), incoming(:)
        integer(c_int) :: tag

        tag = 0
        select type (mold)
        type is (real(c_float))
            tag = c_f32
        type is (real(c_double))
            tag = c_f64
        type is (integer(c_int32_t))
            tag = c_i32
        type is (integer(c_int64_t))
            tag = c_i64
        end select
        call convert(sends, sent, outgoing)
        call convert(receives, received, incoming)
        call finish(c_halo_create(exec%handle, ranks%handle, tag, c_count_from_1, &
                                  size(sends, 1, c_size_t), outgoing, size(receives, 1, c_size_t), &
                                  incoming, halo%handle), stat, errmsg)
    end subroutine

    subroutine convert(messages, indices, converted)
        type(sumac_message), intent(in) :: messages(:)
        integer(c_size_t), allocatable, target, intent(out) :: indices(:)
        type(c_message), allocatable, intent(out) :: converted(:)
        integer(c_size_t) :: used
        integer :: i

        allocate (converted(size(messages)))
        do i = 1, size(messages)
            converted(i) = c_message(messages(i)%rank, messages(i)%tag, 0, c_null_ptr)
            if (allocated(messages(i)%indices)) converted(i)%count = size(messages(i)%indices)
        end do
        allocate (indices(sum(converted%count)))
        used = 0
        do i = 1, size(messages)
            if (converted(i)%count == 0) cycle
            indices(used + 1:used + converted(i)%count) = messages(i)%indices
            converted(i)%indices = c_loc(indices(used + 1))
            used = used + converted(i)%count
        end do
    end subroutine

    !> One graph for these launches, which have one executor and one precision.
    subroutine create_graph(graph, launches, stat, errmsg)
        type(sumac_chain_graph), intent(out) :: graph
        type(sumac_bound_chain), intent(in) :: launches(:)
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: handles(size(launches))

        handles = launches%handle
        call finish(c_graph_create(size(launches, 1, c_size_t), handles, graph%handle), &
                    stat, errmsg)
    end subroutine

    subroutine launch_graph_without_scalars(graph, queue, stat, errmsg)
        type(sumac_chain_graph), intent(in) :: graph
        type(c_ptr), intent(in), optional :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call launch_graph(graph, [real(c_double) ::], queue, stat, errmsg)
    end subroutine

    subroutine launch_graph(graph, scalars, queue, stat, errmsg)
        type(sumac_chain_graph), intent(in) :: graph
        real(c_double), intent(in) :: scalars(:)
        type(c_ptr), intent(in), optional :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_graph_launch(graph%handle, size(scalars, 1, c_size_t), scalars, queue), &
                    stat, errmsg)
    end subroutine

    subroutine destroy_communicator(held)
        type(sumac_communicator), intent(inout) :: held

        call c_communicator_destroy(held%handle)
        held%handle = c_null_ptr
    end subroutine

    subroutine destroy_halo(held)
        type(sumac_halo), intent(inout) :: held

        call c_halo_destroy(held%handle)
        held%handle = c_null_ptr
    end subroutine

    subroutine destroy_graph(held)
        type(sumac_chain_graph), intent(inout) :: held

        call c_graph_destroy(held%handle)
        held%handle = c_null_ptr
    end subroutine

end module
