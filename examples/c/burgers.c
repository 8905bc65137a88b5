/* The tutorial's solver: Burgers' equation by DG, with faces, boundaries and an adaptive step.
 *
 *     cc burgers.c $(pkg-config --cflags --libs sumac) && ./a.out */

#include <stdio.h>
#include <stdlib.h>
#include <sumac/sumac.h>

enum { n = 50 };
static const double h = 1.0 / n;

static void check(sumac_status status) {
    if (status == SUMAC_SUCCESS) return;
    fprintf(stderr, "%s\n", sumac_last_error());
    exit(1);
}

static sumac_chain_operator* plan(const sumac_executor* exec) {
    sumac_chain* steps;
    check(sumac_chain_create(SUMAC_F64, SUMAC_PREFERRED, 1, &steps));
    /* Each array has points, variables, components, a set and flags. */
    check(sumac_add_array(steps, "u", 3, 1, 1, "elements", 0));

    check(sumac_add_set(steps, "faces"));
    check(sumac_add_map(steps, "left_of", SUMAC_PARTIAL));
    check(sumac_add_map(steps, "right_of", SUMAC_PARTIAL));
    check(sumac_add_temporary(steps, "left", 1, 1, 1, "faces", 0));
    check(sumac_add_temporary(steps, "right", 1, 1, 1, "faces", 0));
    check(sumac_add_gather(steps, "left", "u", "left_of"));
    check(sumac_add_gather(steps, "right", "u", "right_of"));

    check(sumac_add_scalar(steps, "t"));
    check(sumac_add_array(steps, "kind", 1, 1, 1, "faces", SUMAC_INTEGERS));
    check(sumac_add_temporary(steps, "common", 1, 1, 1, "faces", 0));
    check(sumac_add_pointwise(
        steps, "rusanov", "left, right, kind", "common",
        "enum { interior, inflow, outflow };\n"
        "const real l = kind[0] == inflow ? 1 / (1 + t) : left[0];\n"
        "const real r = kind[0] == outflow ? l : right[0];\n"
        "common[0] = (l * l + r * r) / 4 - max(abs(l), abs(r)) * (r - l) / 2;"));

    const double volume[] = {-3 / h, -4 / h, 1 / h, 1 / h, 0, -1 / h, -1 / h, 4 / h, 3 / h};
    const double lift[] = {6 / h, 0, 0, 0, 0, -6 / h};
    const sumac_term terms[] = {{{.rows = 3, .cols = 3, .values = volume}, "flux"},
                                {{.rows = 3, .cols = 2, .values = lift}, "ends"}};
    check(sumac_add_map(steps, "face_of", 0));
    check(sumac_add_temporary(steps, "ends", 2, 1, 1, "elements", 0));
    check(sumac_add_temporary(steps, "rate", 3, 1, 1, "elements", 0));
    check(sumac_add_gather(steps, "ends", "common", "face_of"));
    check(sumac_add_temporary(steps, "flux", 3, 1, 1, "elements", 0));
    check(sumac_add_pointwise(steps, "burgers", "u", "flux", "flux[0] = u[0] * u[0] / 2;"));
    check(sumac_add_product(steps, "rate", 2, terms, 0));

    check(sumac_add_scalar(steps, "dt"));
    check(sumac_add_scalar(steps, "a"));
    check(sumac_add_scalar(steps, "b"));
    check(sumac_add_array(steps, "change", 3, 1, 1, "elements", 0));
    check(sumac_add_temporary(steps, "speed", 3, 1, 1, "elements", 0));
    check(sumac_add_array(steps, "fastest", 1, 1, 1, "global", 0));
    check(sumac_add_pointwise(steps, "update", "u, change, rate", "u, change, speed",
                              "change[0] = a * change[0] + dt * rate[0];\n"
                              "u[0] += b * change[0];\n"
                              "speed[0] = abs(u[0]);"));
    check(sumac_add_reduction(steps, "fastest", "speed", SUMAC_MAX));

    sumac_chain_operator* op;
    check(sumac_chain_operator_create(exec, steps, NULL, &op));
    sumac_chain_destroy(steps);
    return op;
}

int main(void) {
    sumac_executor* exec;
    check(sumac_executor_create("auto", &exec));
    sumac_chain_operator* op = plan(exec);

    double first[n][3], last[n][3];
    int left_of[n + 1] = {-1}, right_of[n + 1] = {[n] = -1}, face_of[n][2];
    const int kinds[n + 1] = {[0] = 1, [n] = 2};
    for (int e = 0; e < n; ++e) {
        for (int p = 0; p < 3; ++p) first[e][p] = 1 + h * (e + p / 2.0);
        right_of[e] = 3 * e, left_of[e + 1] = 3 * e + 2;
        face_of[e][0] = e, face_of[e][1] = e + 1;
    }

    sumac_chain_array *u, *change, *kind, *fastest;
    check(sumac_chain_array_create(op, "u", n, &u));
    check(sumac_chain_array_create(op, "change", n, &change));
    check(sumac_chain_array_create(op, "kind", n + 1, &kind));
    check(sumac_chain_array_create(op, "fastest", 1, &fastest));
    check(sumac_chain_array_write(u, SUMAC_F64, first, 3 * n));
    check(sumac_chain_array_write(kind, SUMAC_I32, kinds, n + 1));

    sumac_arguments* arguments;
    sumac_bound_chain* stage;
    check(sumac_arguments_create(&arguments));
    check(sumac_pass_size(arguments, "elements", n));
    check(sumac_pass_size(arguments, "faces", n + 1));
    check(sumac_pass_map(arguments, "left_of", SUMAC_I32, left_of, n + 1));
    check(sumac_pass_map(arguments, "right_of", SUMAC_I32, right_of, n + 1));
    check(sumac_pass_map(arguments, "face_of", SUMAC_I32, face_of, 2 * n));
    check(sumac_pass_chain_array(arguments, "u", u));
    check(sumac_pass_chain_array(arguments, "change", change));
    check(sumac_pass_chain_array(arguments, "kind", kind));
    check(sumac_pass_chain_array(arguments, "fastest", fastest));
    check(sumac_bind(op, arguments, &stage));

    const double a[] = {0, -5. / 9, -153. / 128}, b[] = {1. / 3, 15. / 16, 8. / 15};
    const double c[] = {0, 1. / 3, 3. / 4};
    for (double t = 0, speed = 2; t < 1;) {
        const double stable = 0.2 * h / speed, dt = stable < 1 - t ? stable : 1 - t;
        for (int k = 0; k < 3; ++k)
            check(sumac_launch(stage, 4, (double[]){t + c[k] * dt, dt, a[k], b[k]}));
        t += dt;
        check(sumac_chain_array_read(fastest, SUMAC_F64, &speed, 1));
    }

    check(sumac_chain_array_read(u, SUMAC_F64, last, 3 * n));
    int wrong = 0;
    for (int i = 0; i < 3 * n; ++i) {
        const double error = last[i / 3][i % 3] - first[i / 3][i % 3] / 2;
        wrong += !(error > -1e-6 && error < 1e-6);
    }
    printf("%d of %d points are off by 1e-6 on %s\n", wrong, 3 * n,
           sumac_executor_description(exec));

    sumac_bound_chain_destroy(stage);
    sumac_arguments_destroy(arguments);
    sumac_chain_array_destroy(u);
    sumac_chain_array_destroy(change);
    sumac_chain_array_destroy(kind);
    sumac_chain_array_destroy(fastest);
    sumac_chain_operator_destroy(op);
    sumac_executor_destroy(exec);
    return wrong > 0;
}
