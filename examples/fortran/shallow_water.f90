! The shallow-water equations in a square basin with walls, by nodal DG on triangles. The device
! chooses each time step. The program checks the mass, and a small standing wave against theory.
!
!     gfortran shallow_water.f90 $(pkg-config --cflags --libs sumac-fortran) && ./a.out [DEVICE]
program shallow_water
    use, intrinsic :: iso_fortran_env, only: wp => real64
    use sumac
    implicit none

    integer, parameter :: order = 3, np = (order + 1)*(order + 2)/2, nfp = order + 1
    integer, parameter :: n = 8, elements = 2*n*n
    real(wp), parameter :: pi = acos(-1.0_wp), amplitude = 1e-4_wp, end_time = 1
    ! Williamson's Runge-Kutta scheme of third order.
    real(wp), parameter :: a(3) = [0.0_wp, -5/9.0_wp, -153/128.0_wp]
    real(wp), parameter :: b(3) = [1/3.0_wp, 15/16.0_wp, 8/15.0_wp]

    real(wp) :: r(np), s(np), dr(np, np), ds(np, np), mass(np, np)
    real(wp) :: lift(np, 3*nfp), trace(3*nfp, np)
    real(wp) :: x(np, elements), y(np, elements), metric(4, elements), normal(3*nfp, 3, elements)
    real(wp) :: q(np, 3, elements), now(2), first_mass, drift, error
    integer :: across(nfp, 3, elements), steps_taken, k
    character(40) :: device = 'auto'
    type(sumac_executor) :: exec
    type(sumac_chain_operator) :: stage_plan, timing_plan
    type(sumac_chain_array) :: u, change, metrics, normals, clock
    type(sumac_arguments) :: arguments
    type(sumac_bound_chain) :: stage, timing

    if (command_argument_count() > 0) call get_command_argument(1, device)
    call make_element()
    call make_mesh()
    call sumac_create(exec, device)
    call plan()

    call sumac_create(u, stage_plan, 'u', elements)
    call sumac_create(change, stage_plan, 'change', elements)
    call sumac_create(metrics, stage_plan, 'metric', elements)
    call sumac_create(normals, stage_plan, 'normal', elements)
    call sumac_create(clock, stage_plan, 'clock', 1)
    q = 0
    q(:, 1, :) = depth(x, y, 0.0_wp)
    first_mass = sum(matmul(mass, q(:, 1, :)))
    call sumac_copy(u, q)
    call sumac_copy(metrics, metric)
    call sumac_copy(normals, normal)

    call sumac_pass_size(arguments, 'elements', elements)
    call sumac_pass_array(arguments, 'u', u)
    call sumac_pass_array(arguments, 'normal', normals)
    call sumac_pass_array(arguments, 'clock', clock)
    call sumac_bind(timing, timing_plan, arguments)
    call sumac_pass_array(arguments, 'change', change)
    call sumac_pass_array(arguments, 'metric', metrics)
    call sumac_pass_map(arguments, 'across', across)
    call sumac_bind(stage, stage_plan, arguments)

    now = 0
    steps_taken = 0
    do while (now(1) < end_time)
        call sumac_launch(timing, [0.2_wp/(order + 1), end_time])
        do k = 1, 3
            call sumac_launch(stage, [a(k), b(k)])
        end do
        call sumac_copy(now, clock)
        steps_taken = steps_taken + 1
    end do

    call sumac_copy(q, u)
    drift = abs(sum(matmul(mass, q(:, 1, :)))/first_mass - 1)
    error = maxval(abs(q(:, 1, :) - depth(x, y, end_time)))/amplitude
    print '(i0, a, i0, 2a)', steps_taken, ' steps, with ', sumac_kernels(stage_plan), &
        ' kernels a stage, on ', sumac_description(exec)
    print '(2(a, es8.1))', 'The mass drifts by', drift, ', and the wave is off by', error
    if (.not. (drift < 1e-12_wp .and. error < 1e-3_wp)) error stop 1

contains

    subroutine plan()
        type(sumac_chain) :: fields, steps

        ! u is the depth and two discharges, and gravity is 1. The clock is the time and the step.
        call sumac_create(fields, layout=sumac_preferred)
        call sumac_add_array(fields, 'u', np, 3)
        call sumac_add_array(fields, 'normal', 3*nfp, 3)
        call sumac_add_array(fields, 'clock', 1, 2, set='global')
        call sumac_add_temporary(fields, 'inner', 3*nfp, 3)
        call sumac_add_product(fields, 'inner', [sumac_term(trace, 'u')])
        call sumac_add_library(fields, '&
            &real speed(const real* u) { return sqrt(u[1]*u[1] + u[2]*u[2])/u[0] + sqrt(u[0]); } &
            &void flux(const real* u, real nx, real ny, real* f) { &
            &    const real discharge = u[1]*nx + u[2]*ny, pressure = u[0]*u[0]/2; &
            &    f[0] = discharge; &
            &    f[1] = discharge*u[1]/u[0] + pressure*nx; &
            &    f[2] = discharge*u[2]/u[0] + pressure*ny; &
            &}')

        call sumac_create(steps, fields)
        call sumac_add_scalar(steps, 'cfl')
        call sumac_add_scalar(steps, 'end')
        call sumac_add_temporary(steps, 'crossings', 3*nfp)
        call sumac_add_temporary(steps, 'most', 1, set='global')
        call sumac_add_pointwise(steps, 'waves', 'inner, normal', 'crossings', &
                                 'crossings[0] = speed(inner)*normal[2];')
        call sumac_add_reduction(steps, 'most', 'crossings', sumac_max)
        call sumac_add_pointwise(steps, 'tick', 'clock, most', 'clock', '&
            &clock[1] = min(cfl/most[0], end - clock[0]); &
            &clock[0] += clock[1];')
        call sumac_create(timing_plan, exec, steps)
        call sumac_destroy(steps)

        call sumac_create(steps, fields)
        call sumac_add_scalar(steps, 'a')
        call sumac_add_scalar(steps, 'b')
        call sumac_add_array(steps, 'change', np, 3)
        call sumac_add_array(steps, 'metric', 1, 4)
        call sumac_add_map(steps, 'across', partial=.true.)
        call sumac_add_temporary(steps, 'outer', 3*nfp, 3)
        call sumac_add_temporary(steps, 'jump', 3*nfp, 3)
        call sumac_add_temporary(steps, 'fr', np, 3)
        call sumac_add_temporary(steps, 'fs', np, 3)
        call sumac_add_temporary(steps, 'rate', np, 3)
        call sumac_add_gather(steps, 'outer', 'inner', 'across')
        ! At a wall the map names nothing, so the outer depth is 0: a mirror image takes its place.
        call sumac_add_pointwise(steps, 'rusanov', 'inner, outer, normal', 'jump', '&
            &const real nx = normal[0], ny = normal[1], across = inner[1]*nx + inner[2]*ny; &
            &real other[3] = {inner[0], inner[1] - 2*across*nx, inner[2] - 2*across*ny}; &
            &real f[3], g[3]; &
            &if (outer[0] != 0) for (int v = 0; v < 3; ++v) other[v] = outer[v]; &
            &flux(inner, nx, ny, f); &
            &flux(other, nx, ny, g); &
            &const real c = max(speed(inner), speed(other)); &
            &for (int v = 0; v < 3; ++v) &
            &    jump[v] = normal[2]*(f[v] - g[v] + c*(other[v] - inner[v]))/2;')
        call sumac_add_pointwise(steps, 'fluxes', 'u, metric', 'fr, fs', '&
            &flux(u, metric[0], metric[1], fr); &
            &flux(u, metric[2], metric[3], fs);')
        call sumac_add_product(steps, 'rate', [sumac_term(-dr, 'fr'), sumac_term(-ds, 'fs'), &
                                               sumac_term(lift, 'jump')])
        call sumac_add_pointwise(steps, 'update', 'u, change, rate, clock', 'u, change', '&
            &for (int v = 0; v < 3; ++v) { &
            &    change[v] = a*change[v] + clock[1]*rate[v]; &
            &    u[v] += b*change[v]; &
            &}')
        call sumac_create(stage_plan, exec, steps)
        call sumac_destroy(steps)
        call sumac_destroy(fields)
    end subroutine

    elemental real(wp) function depth(x, y, time)
        real(wp), intent(in) :: x, y, time

        depth = 1 + amplitude*cos(pi*x)*cos(pi*y)*cos(sqrt(2.0_wp)*pi*time)
    end function

    !> The triangle (0, 0), (1, 0), (0, 1), with evenly spaced points and monomials r^i s^j.
    subroutine make_element()
        integer :: i(np), j(np), l, m, p
        real(wp) :: to_modes(np, np), edge_modes(nfp, nfp), edge_mass(nfp, nfp)

        i = [((l, l=0, order - m), m=0, order)]
        j = [((m, l=0, order - m), m=0, order)]
        r = i/real(order, wp)
        s = j/real(order, wp)
        to_modes = inverse(reshape([(r**i(m)*s**j(m), m=1, np)], [np, np]))
        dr = matmul(reshape([(i(m)*r**max(i(m) - 1, 0)*s**j(m), m=1, np)], [np, np]), to_modes)
        ds = matmul(reshape([(j(m)*r**i(m)*s**max(j(m) - 1, 0), m=1, np)], [np, np]), to_modes)
        mass = reshape([(gamma(i + i(m) + 1.0_wp)*gamma(j + j(m) + 1.0_wp)/ &
                         gamma(i + i(m) + j + j(m) + 3.0_wp), m=1, np)], [np, np])
        mass = matmul(transpose(to_modes), matmul(mass, to_modes))

        edge_modes = inverse(reshape([(r(:nfp)**m, m=0, order)], [nfp, nfp]))
        edge_mass = reshape([(1/(i(:nfp) + m + 1.0_wp), m=0, order)], [nfp, nfp])
        edge_mass = matmul(transpose(edge_modes), matmul(edge_mass, edge_modes))
        do p = 0, order  ! anticlockwise
            trace(p + 1, :) = merge(1, 0, i == p .and. j == 0)
            trace(nfp + p + 1, :) = merge(1, 0, i == order - p .and. j == p)
            trace(2*nfp + p + 1, :) = merge(1, 0, i == 0 .and. j == order - p)
        end do
        do p = 0, 2*nfp, nfp
            lift(:, p + 1:p + nfp) = matmul(transpose(trace(p + 1:p + nfp, :)), edge_mass)
        end do
        lift = matmul(inverse(mass), lift)
    end subroutine

    !> Each square has a lower triangle, and the same turned by half a circle.
    subroutine make_mesh()
        integer :: e, i, j, f, p, turn, neighbour(2, 3)
        real(wp), parameter :: edge(2, 3) = reshape([0, -1, 1, 1, -1, 0], [2, 3])

        do e = 1, elements
            turn = merge(1, -1, mod(e, 2) == 1)
            i = mod((e - 1)/2, n)
            j = (e - 1)/2/n
            x(:, e) = (i + 0.5_wp + turn*(r - 0.5_wp))/n
            y(:, e) = (j + 0.5_wp + turn*(s - 0.5_wp))/n
            metric(:, e) = turn*n*[1, 0, 0, 1]  ! dr/dx, dr/dy, ds/dx, ds/dy
            neighbour = reshape([i, j - turn, i, j, i - turn, j], [2, 3])
            do f = 1, 3
                do p = 1, nfp
                    ! The unit normal, and the edge's length over twice the area.
                    normal(p + nfp*(f - 1), :, e) = [turn*edge(:, f)/norm2(edge(:, f)), &
                                                     n*norm2(edge(:, f))]
                    across(p, f, e) = nfp*f + 1 - p + &
                                      3*nfp*(2*(neighbour(1, f) + n*neighbour(2, f)) + mod(e, 2))
                end do
                if (any(neighbour(:, f) < 0 .or. neighbour(:, f) >= n)) across(:, f, e) = 0
            end do
        end do
    end subroutine

    !> By Gauss-Jordan elimination.
    function inverse(matrix)
        real(wp), intent(in) :: matrix(:, :)
        real(wp) :: inverse(size(matrix, 1), size(matrix, 1))
        real(wp) :: both(size(matrix, 1), 2*size(matrix, 1))
        integer :: m, i, j, pivot

        m = size(matrix, 1)
        both = reshape([matrix, [((merge(1.0_wp, 0.0_wp, i == j), i=1, m), j=1, m)]], [m, 2*m])
        do j = 1, m
            pivot = j - 1 + maxloc(abs(both(j:, j)), 1)
            if (pivot /= j) both([j, pivot], :) = both([pivot, j], :)
            both(j, :) = both(j, :)/both(j, j)
            do i = 1, m
                if (i /= j) both(i, :) = both(i, :) - both(i, j)*both(j, :)
            end do
        end do
        inverse = both(:, m + 1:)
    end function

end program
