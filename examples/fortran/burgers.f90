! The tutorial's solver: Burgers' equation by DG, with faces, boundaries and an adaptive step.
!
!     gfortran burgers.f90 $(pkg-config --cflags --libs sumac-fortran) && ./a.out
program burgers
    use, intrinsic :: iso_fortran_env, only: wp => real64
    use sumac
    implicit none

    integer, parameter :: n = 50
    real(wp), parameter :: h = 1.0_wp/n
    real(wp), parameter :: volume(3, 3) = &
        2/h*reshape([-1.5, -2.0, 0.5, 0.5, 0.0, -0.5, -0.5, 2.0, 1.5], [3, 3], order=[2, 1])
    real(wp), parameter :: lift(3, 2) = 2/h*reshape([3, 0, 0, 0, 0, -3], [3, 2])
    real(wp), parameter :: a(3) = [0.0_wp, -5/9.0_wp, -153/128.0_wp]
    real(wp), parameter :: b(3) = [1/3.0_wp, 15/16.0_wp, 8/15.0_wp]
    real(wp), parameter :: c(3) = [0.0_wp, 1/3.0_wp, 3/4.0_wp]
    real(wp) :: x(3, n), values(3, n), speed(1), t, dt, error
    integer :: e, f, k
    type(sumac_executor) :: exec
    type(sumac_chain) :: steps
    type(sumac_chain_operator) :: op
    type(sumac_chain_array) :: u, change, kinds, fastest
    type(sumac_arguments) :: arguments
    type(sumac_bound_chain) :: stage

    call sumac_create(steps, layout=sumac_preferred)
    call sumac_add_array(steps, 'u', 3)

    call sumac_add_set(steps, 'faces')
    call sumac_add_map(steps, 'left_of', partial=.true.)
    call sumac_add_map(steps, 'right_of', partial=.true.)
    call sumac_add_temporary(steps, 'left', 1, set='faces')
    call sumac_add_temporary(steps, 'right', 1, set='faces')
    call sumac_add_gather(steps, 'left', 'u', 'left_of')
    call sumac_add_gather(steps, 'right', 'u', 'right_of')

    call sumac_add_scalar(steps, 't')
    call sumac_add_array(steps, 'kind', 1, set='faces', integers=.true.)
    call sumac_add_temporary(steps, 'common', 1, set='faces')
    call sumac_add_pointwise(steps, 'rusanov', 'left, right, kind', 'common', '&
        &enum { interior, inflow, outflow }; &
        &const real l = kind[0] == inflow ? 1 / (1 + t) : left[0]; &
        &const real r = kind[0] == outflow ? l : right[0]; &
        &common[0] = (l * l + r * r) / 4 - max(abs(l), abs(r)) * (r - l) / 2;')

    call sumac_add_map(steps, 'face_of')
    call sumac_add_temporary(steps, 'ends', 2)
    call sumac_add_temporary(steps, 'rate', 3)
    call sumac_add_gather(steps, 'ends', 'common', 'face_of')
    call sumac_add_temporary(steps, 'flux', 3)
    call sumac_add_pointwise(steps, 'burgers', 'u', 'flux', 'flux[0] = u[0] * u[0] / 2;')
    call sumac_add_product(steps, 'rate', [sumac_term(volume, 'flux'), sumac_term(lift, 'ends')])

    call sumac_add_scalar(steps, 'dt')
    call sumac_add_scalar(steps, 'a')
    call sumac_add_scalar(steps, 'b')
    call sumac_add_array(steps, 'change', 3)
    call sumac_add_temporary(steps, 'speed', 3)
    call sumac_add_array(steps, 'fastest', 1, set='global')
    call sumac_add_pointwise(steps, 'update', 'u, change, rate', 'u, change, speed', '&
        &change[0] = a * change[0] + dt * rate[0]; &
        &u[0] += b * change[0]; &
        &speed[0] = abs(u[0]);')
    call sumac_add_reduction(steps, 'fastest', 'speed', sumac_max)

    call sumac_create(exec, 'auto')
    call sumac_create(op, exec, steps)

    x = reshape([(h*(e - [1.0_wp, 0.5_wp, 0.0_wp]), e=1, n)], [3, n])
    call sumac_create(u, op, 'u', n)
    call sumac_create(change, op, 'change', n)
    call sumac_create(kinds, op, 'kind', n + 1)
    call sumac_create(fastest, op, 'fastest', 1)
    call sumac_copy(u, 1 + x)
    call sumac_copy(kinds, [1, (0, f=2, n), 2])

    ! Indices count from 1, and 0 names nothing.
    call sumac_pass_size(arguments, 'elements', n)
    call sumac_pass_size(arguments, 'faces', n + 1)
    call sumac_pass_map(arguments, 'left_of', [0, (3*e, e=1, n)])
    call sumac_pass_map(arguments, 'right_of', [(3*e - 2, e=1, n), 0])
    call sumac_pass_map(arguments, 'face_of', [(e, e + 1, e=1, n)])
    call sumac_pass_array(arguments, 'u', u)
    call sumac_pass_array(arguments, 'change', change)
    call sumac_pass_array(arguments, 'kind', kinds)
    call sumac_pass_array(arguments, 'fastest', fastest)
    call sumac_bind(stage, op, arguments)

    t = 0
    speed = 2
    do while (t < 1)
        dt = min(0.2_wp*h/speed(1), 1 - t)
        do k = 1, 3
            call sumac_launch(stage, [t + c(k)*dt, dt, a(k), b(k)])
        end do
        t = t + dt
        call sumac_copy(speed, fastest)
    end do

    call sumac_copy(values, u)
    error = maxval(abs(values - (1 + x)/2))
    print '(a, es8.1, 2a)', 'The largest error is', error, ' on ', sumac_description(exec)
    if (.not. error < 1e-6_wp) error stop 1
end program
