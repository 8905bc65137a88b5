!> Communicators from the handles of `mpi` and `mpi_f08`. A program that uses it links Sumac::mpi,
!> and asks `MPI_Init_thread` for `MPI_THREAD_MULTIPLE`.
module sumac_mpi
    use, intrinsic :: iso_c_binding
    use sumac_handles, only: finish
    use sumac_ranks, only: sumac_communicator
    implicit none
    private

    public :: sumac_create

    ! The standard makes this the same type as that of mpi_f08, whose module file suits one MPI.
    type, bind(c) :: MPI_Comm
        integer(c_int) :: MPI_VAL
    end type

    interface sumac_create
        module procedure from_integer, from_f08
    end interface

    interface
        integer(c_int) function c_create(comm, made) &
            bind(c, name='sumac_communicator_create_fortran')
            import
            integer(c_int), value :: comm
            type(c_ptr), intent(out) :: made
        end function
    end interface

contains

    !> Collective over `comm`, of which it keeps a duplicate.
    subroutine from_integer(ranks, comm, stat, errmsg)
        type(sumac_communicator), intent(out) :: ranks
        integer, intent(in) :: comm
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_create(int(comm, c_int), ranks%handle), stat, errmsg)
    end subroutine

    !> The same for a handle of `mpi_f08`.
    subroutine from_f08(ranks, comm, stat, errmsg)
        type(sumac_communicator), intent(out) :: ranks
        type(MPI_Comm), intent(in) :: comm
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        call finish(c_create(comm%MPI_VAL, ranks%handle), stat, errmsg)
    end subroutine

end module
