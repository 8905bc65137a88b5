/* Chains in C, on the device that the argument names. The Fortran module's tests have every kind of
 * step; these have what only C can say. */

#include "expectations.h"

#include <stdint.h>

static const double differences[] = {-1, 1, 0, 0, -1, 1};

/* y = scale * differences(x[picks]), for strided arrays. */
static sumac_chain* gathered_differences(sumac_type real) {
    sumac_chain* steps;
    const sumac_term term = {{.rows = 2, .cols = 3, .values = differences}, "scaled"};
    SUCCEEDS(sumac_chain_create(real, 0, 1, &steps));
    SUCCEEDS(sumac_add_gathered(steps, "x", 3, 1, 1));
    SUCCEEDS(sumac_add_temporary(steps, "scaled", 3, 1, 1, NULL, 0));
    SUCCEEDS(sumac_add_array(steps, "y", 2, 1, 1, NULL, 0));
    SUCCEEDS(sumac_add_scalar(steps, "scale"));
    SUCCEEDS(sumac_add_pointwise(steps, "scaling", " x,", "scaled", "scaled[0] = scale * x[0];"));
    SUCCEEDS(sumac_add_product(steps, "y", 1, &term, 0));
    return steps;
}

static void indices_count_from_0_and_a_value_replaces_the_earlier(void) {
    const float x[] = {1, 4, 9, 16};
    const size_t picks[] = {0, 3, 1, 2, 2, 0};
    float y[] = {0, 0, -7, 0, 0, -7};
    float *x_there = upload(exec, x, sizeof x), *y_there = upload(exec, y, sizeof y);
    size_t* picks_there = upload(exec, picks, sizeof picks);
    sumac_chain* steps = gathered_differences(SUMAC_F32);
    sumac_chain_operator* op;
    sumac_arguments* list;
    SUCCEEDS(sumac_chain_operator_create(exec, steps, NULL, &op));
    sumac_chain_destroy(steps);
    SUCCEEDS(sumac_arguments_create(&list));
    REFUSED(sumac_apply(op, list), "size of the set 'elements' is missing");
    SUCCEEDS(sumac_pass_size(list, "elements", 2));
    SUCCEEDS(sumac_pass_gathered(list, "x", SUMAC_F32, x_there, 4, picks_there, 3, 2, 2));
    SUCCEEDS(sumac_pass_matrix(list, "y", SUMAC_F64, y_there, 2, 2, 3));
    SUCCEEDS(sumac_pass_scalar(list, "scale", 5));
    REFUSED(sumac_apply(op, list), "the chain is in f32, but 'y' is in f64");
    SUCCEEDS(sumac_pass_matrix(list, "y", SUMAC_F32, y_there, 2, 2, 3));
    SUCCEEDS(sumac_pass_scalar(list, "scale", 2));
    SUCCEEDS(sumac_apply(op, list));
    SUCCEEDS(sumac_copy(NULL, y, exec, y_there, sizeof y));
    EXPECT(y[0] == 6 && y[1] == -14 && y[2] == -7 && y[3] == 10 && y[4] == -16 && y[5] == -7);

    const char *ir, *sources;
    SUCCEEDS(sumac_chain_operator_ir(op, &ir));
    SUCCEEDS(sumac_chain_operator_sources(op, &sources));
    EXPECT(strstr(ir, "scaled") && strstr(sources, "sumac_chain"));
    EXPECT(strstr(sumac_chain_operator_description(op), "scaling, the product for y"));
    EXPECT(sumac_chain_operator_kernels(op) == 1 && sumac_chain_operator_bytes_per_element(op) > 0);
    sumac_arguments_destroy(list);
    sumac_chain_operator_destroy(op);
    sumac_free(exec, x_there);
    sumac_free(exec, y_there);
    sumac_free(exec, picks_there);
}

static void a_bound_chain_outlives_every_other_handle(void) {
    sumac_executor* own;
    sumac_chain* steps;
    sumac_chain_operator* op;
    sumac_chain_array* x;
    sumac_arguments* list;
    sumac_bound_chain* bound;
    double y[] = {-7, -7, -7};
    double* y_there = upload(exec, y, sizeof y);
    SUCCEEDS(sumac_executor_create(device, &own));
    SUCCEEDS(sumac_chain_create(SUMAC_F64, SUMAC_ELEMENT_MAJOR, 1, &steps));
    SUCCEEDS(sumac_add_array(steps, "x", 1, 1, 1, NULL, SUMAC_PREFERRED));
    SUCCEEDS(sumac_add_array(steps, "y", 1, 1, 1, NULL, 0));
    SUCCEEDS(sumac_add_map(steps, "from", SUMAC_PARTIAL));
    SUCCEEDS(sumac_add_gather(steps, "y", "x", "from"));
    SUCCEEDS(sumac_chain_operator_create(own, steps, NULL, &op));
    SUCCEEDS(sumac_chain_array_create(op, "x", 3, &x));
    REFUSED(sumac_chain_array_write(x, SUMAC_F32, y, 3), "'x' holds f64, and not f32");
    REFUSED(sumac_chain_array_write(x, SUMAC_F64, NULL, 3), "is NULL");
    SUCCEEDS(sumac_chain_array_write(x, SUMAC_F64, (double[]){10, 20, 30}, 3));
    SUCCEEDS(sumac_arguments_create(&list));
    SUCCEEDS(sumac_pass_size(list, "elements", 3));
    SUCCEEDS(sumac_pass_chain_array(list, "x", x));
    SUCCEEDS(sumac_pass_array(list, "y", SUMAC_F64, y_there, 3));
    SUCCEEDS(sumac_pass_map(list, "from", SUMAC_I64, (int64_t[]){2, -1, 0}, 3));
    REFUSED(sumac_apply(op, list), "need bind");
    SUCCEEDS(sumac_bind(op, list, &bound));
    sumac_arguments_destroy(list);
    sumac_chain_array_destroy(x);
    sumac_chain_operator_destroy(op);
    sumac_chain_destroy(steps);
    sumac_executor_destroy(own);

    REFUSED(sumac_launch(bound, 1, y), "has 0 scalars");
    SUCCEEDS(sumac_launch_with(bound, 0, NULL, "elements", 1, SIZE_MAX, NULL));
    SUCCEEDS(sumac_copy(NULL, y, exec, y_there, sizeof y));
    EXPECT(y[0] == -7 && y[1] == 0 && y[2] == 10 && sumac_bound_chain_bytes(bound) > 0);
    sumac_bound_chain_destroy(bound);
    sumac_free(exec, y_there);
}

static void mistakes_get_a_status_and_a_cause(void) {
    sumac_chain *steps = gathered_differences(SUMAC_F64), *other = steps;
    sumac_chain_operator* op;
    REFUSED(sumac_chain_create(SUMAC_I32, 0, 1, &other), "f32 or f64, and not in i32");
    EXPECT(other == NULL);
    REFUSED(sumac_chain_create(SUMAC_F64, SUMAC_STRIDED | SUMAC_PREFERRED, 1, &other),
            "one layout");
    REFUSED(sumac_add_array(steps, "z", 1, 1, 1, NULL, SUMAC_PARTIAL), "does not take the flags");
    REFUSED(sumac_add_array(NULL, "z", 1, 1, 1, NULL, 0), "the chain is NULL");
    REFUSED(sumac_add_scalar(steps, NULL), "the name is NULL");
    REFUSED(sumac_add_constant(steps, "z", (size_t)-3, 1, 1, differences), "at most");
    REFUSED(sumac_add_product(steps, "y", (size_t)-1, NULL, 0), "negative or too large");
    REFUSED(sumac_add_reduction(steps, "y", "scaled", 3), "there is no reduction 3");
    REFUSED(sumac_chain_operator_create(exec, steps, &(sumac_chain_options){0}, &op),
            "sizeof(sumac_chain_options)");

    SUCCEEDS(sumac_chain_copy(steps, &other));
    SUCCEEDS(sumac_add_pointwise(other, "typo", NULL, "y", "\ny[0] = z;"));
    FAILS(sumac_chain_operator_create(exec, other, NULL, &op), SUMAC_ERROR_VENDOR, "typo:2");
    EXPECT(op == NULL && sumac_chain_operator_kernels(op) == 0);
    const sumac_chain_options options = {.size = sizeof options, .flags = SUMAC_NO_FUSION};
    SUCCEEDS(sumac_chain_operator_create(exec, steps, &options, &op));
    EXPECT(sumac_chain_operator_kernels(op) == 2);
    sumac_chain_operator_destroy(op);
    sumac_chain_destroy(other);
    sumac_chain_destroy(steps);
}

int main(int argc, char** argv) {
    const int missing = start_on_device(argc, argv);
    if (missing) return missing;
    indices_count_from_0_and_a_value_replaces_the_earlier();
    a_bound_chain_outlives_every_other_handle();
    mistakes_get_a_status_and_a_cause();
    sumac_executor_destroy(exec);
    return failures > 0;
}
