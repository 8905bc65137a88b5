/* The C interface on the device that the argument names. */

#include "expectations.h"

#include <math.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const double a[] = {1, 2, 0, 0, -1, 3};
static const double b[] = {1, 2, NAN, 3, 4, NAN, 5, 6, NAN};
static const double old_c[] = {1, 2, -7, -7, 3, 4, -7, -7};
/* With alpha = -2 and beta = 10. */
static const double new_c[] = {-4, 0, -7, -7, 6, 12, -7, -7};

static int is_new_c(const double* c) {
    int same = 1;
    for (int i = 0; i < 8; ++i) same &= c[i] == new_c[i];
    return same;
}

/* Applies and destroys the operator. */
static int gives_new_c(const sumac_executor* on, sumac_operator* op) {
    double* b_there = upload(on, b, sizeof b);
    double* c_there = upload(on, old_c, sizeof old_c);
    double c[8] = {0};
    EXPECT(sumac_operator_rows(op) == 2 && sumac_operator_cols(op) == 3);
    SUCCEEDS(sumac_operator_apply_f64(op, 2, b_there, 3, c_there, 4));
    SUCCEEDS(sumac_copy(NULL, c, on, c_there, sizeof c));
    sumac_free(on, b_there);
    sumac_free(on, c_there);
    sumac_operator_destroy(op);
    return is_new_c(c);
}

static void every_form_of_a_gives_the_same_product(void) {
    sumac_operator* op;
    SUCCEEDS(sumac_operator_create_f64(exec, 2, 3, a, 3, 1, -2, 10, NULL, &op));
    EXPECT(gives_new_c(exec, op));

    const double by_columns[] = {1, 0, 2, -1, 0, 3};
    SUCCEEDS(sumac_operator_create_f64(exec, 2, 3, by_columns, 1, 2, -2, 10, NULL, &op));
    EXPECT(gives_new_c(exec, op));

    const int rows[] = {1, 0, 0, 1, 1}, columns[] = {2, 0, 1, 1, 2};
    const double values[] = {1, 1, 2, -1, 2};
    SUCCEEDS(
        sumac_operator_create_sparse_f64(exec, 2, 3, 5, rows, columns, values, -2, 10, NULL, &op));
    EXPECT(gives_new_c(exec, op));

    char file[] = "/tmp/sumac-test-XXXXXX";
    const int descriptor = mkstemp(file);
    EXPECT(write(descriptor, "1 2 0\n0 -1 3\n", 13) == 13 && close(descriptor) == 0);
    SUCCEEDS(sumac_operator_read_f64(exec, file, -2, 10, NULL, &op));
    EXPECT(gives_new_c(exec, op));
    unlink(file);
    FAILS(sumac_operator_read_f32(exec, file, 1, 0, NULL, &op), SUMAC_ERROR_RUNTIME, "No such");
    EXPECT(op == NULL);
}

static void host_operands_in_f32_need_no_copies(void) {
    const sumac_plan_options options = {.size = sizeof options, .host_operands = 1};
    const float row[] = {2, 3}, column[] = {10, 100};
    float c = NAN;
    sumac_operator* op;
    SUCCEEDS(sumac_operator_create_f32(exec, 1, 2, row, 2, 1, 1, 0, &options, &op));
    SUCCEEDS(sumac_operator_apply_f32(op, 1, column, 1, &c, 1));
    EXPECT(c == 320);
    REFUSED(sumac_operator_apply_f64(op, 0, NULL, 0, NULL, 0), "operator is in f32");
    sumac_operator_destroy(op);
}

static void streams_and_allocators_work_and_die_in_any_order(void) {
    const int has_streams = strcmp(device, "cuda") == 0 || strcmp(device, "hip") == 0;
    for (int allocator = SUMAC_ALLOCATOR_DEVICE; allocator <= SUMAC_ALLOCATOR_HOST; ++allocator) {
        sumac_stream* stream;
        SUCCEEDS(sumac_stream_create(device, &stream));
        EXPECT((sumac_stream_native(stream) != NULL) == has_streams);
        sumac_executor* own;
        const sumac_status status =
            sumac_executor_create_with(device, allocator, sumac_stream_native(stream), &own);
        sumac_stream_destroy(stream);
        if (allocator != SUMAC_ALLOCATOR_DEVICE && strcmp(device, "opencl") == 0) {
            REFUSED(status, "has only SUMAC_ALLOCATOR_DEVICE");
            continue;
        }
        sumac_operator *op, *survivor;
        SUCCEEDS(sumac_operator_create_f64(own, 2, 3, a, 3, 1, -2, 10, NULL, &op));
        SUCCEEDS(sumac_operator_create_f64(own, 2, 3, a, 3, 1, -2, 10, NULL, &survivor));
        EXPECT(gives_new_c(own, op));

        double* b_there = upload(exec, b, sizeof b);
        double* c_there = upload(exec, old_c, sizeof old_c);
        double c[8] = {0};
        SUCCEEDS(sumac_executor_wait(own, exec));
        SUCCEEDS(sumac_operator_apply_f64(survivor, 2, b_there, 3, c_there, 4));
        SUCCEEDS(sumac_executor_wait(exec, own));
        sumac_executor_destroy(own);
        SUCCEEDS(sumac_copy(NULL, c, exec, c_there, sizeof c));
        EXPECT(is_new_c(c));
        sumac_operator_destroy(survivor);
        sumac_free(exec, b_there);
        sumac_free(exec, c_there);
    }
}

static void mistakes_get_a_status_and_a_cause(void) {
    sumac_executor* other = exec;
    REFUSED(sumac_executor_create("abacus", &other), "no device 'abacus'");
    EXPECT(other == NULL);
    REFUSED(sumac_executor_create(NULL, &other), "name is NULL");
    REFUSED(sumac_executor_create("omp", NULL), "is NULL");
    REFUSED(sumac_executor_create_with("omp", 4, NULL, &other), "no allocator 4");
    REFUSED(sumac_executor_create_with("omp", 0, &other, &other), "takes no stream");
    REFUSED(sumac_executor_synchronize(NULL), "executor is NULL");

    void* memory = &memory;
    FAILS(sumac_allocate(exec, SIZE_MAX / 2, 8, &memory), SUMAC_ERROR_OUT_OF_MEMORY, "address");
    EXPECT(memory == NULL);
    SUCCEEDS(sumac_allocate(exec, 5, 0, &memory));
    REFUSED(sumac_copy(exec, memory, NULL, b, 8), "null");

    sumac_operator* op;
    const int minus = -1, zero = 0, far = 3;
    REFUSED(sumac_operator_create_f64(exec, 2, 3, NULL, 3, 1, 1, 0, NULL, &op), "A is NULL");
    REFUSED(sumac_operator_create_f64(exec, 2, 3, b, 3, 1, 1, 0, NULL, &op), "must be finite");
    REFUSED(sumac_operator_create_f64(exec, minus, 3, a, 3, 1, 1, 0, NULL, &op), "limits");
    REFUSED(sumac_operator_create_f64(exec, 2, minus, a, 0, 0, 1, 0, NULL, &op), "limits");
    const double one = 1;
    REFUSED(sumac_operator_create_f64(exec, 65536, 65536, &one, 0, 0, 1, 0, NULL, &op), "limits");
    REFUSED(sumac_operator_create_sparse_f64(exec, 2, 3, minus, &zero, &zero, a, 1, 0, NULL, &op),
            "limits");
    REFUSED(sumac_operator_create_sparse_f64(exec, 2, 3, 1, &minus, &zero, a, 1, 0, NULL, &op),
            "negative index");
    REFUSED(sumac_operator_create_sparse_f64(exec, 2, 3, 1, &zero, &far, a, 1, 0, NULL, &op),
            "entry at (0, 3)");
    REFUSED(sumac_operator_apply_f32(op, 0, NULL, 0, NULL, 0), "operator is NULL");

    double both[12];
    SUCCEEDS(sumac_operator_create_f64(exec, 2, 3, a, 3, 1, -2, 10, NULL, &op));
    REFUSED(sumac_operator_apply_f64(op, 2, b, 1, both, 2), "leading dimension");
    REFUSED(sumac_operator_apply_f64(op, 2, both, 2, both + 1, 2), "overlap");
    EXPECT(gives_new_c(exec, op));

    sumac_operator_destroy(NULL);
    sumac_executor_destroy(NULL);
    sumac_stream_destroy(NULL);
    sumac_free(NULL, NULL);
    EXPECT(sumac_operator_rows(NULL) == 0 && sumac_operator_cols(NULL) == 0);
    EXPECT(!sumac_stream_native(NULL) && strlen(sumac_executor_description(NULL)) == 0);
}

static void options_of_a_later_release_pass_only_at_their_defaults(void) {
    struct {
        sumac_plan_options known;
        size_t later;
    } options = {{.size = sizeof options}, 0};
    sumac_operator* op;
    SUCCEEDS(sumac_operator_create_f64(exec, 2, 3, a, 3, 1, -2, 10, &options.known, &op));
    sumac_operator_destroy(op);
    options.later = 1;
    REFUSED(sumac_operator_create_f64(exec, 2, 3, a, 3, 1, 1, 0, &options.known, &op),
            sumac_version());
    options.known.size = 0;
    REFUSED(sumac_operator_create_f64(exec, 2, 3, a, 3, 1, 1, 0, &options.known, &op), "size");
}

/* As programs were compiled against the first release. Never change this struct or these numbers.
 */
static void the_first_release_keeps_its_layout(void) {
    const struct {
        size_t size, columns;
        double tuning_budget;
        int ignore_database, host_operands;
    } first = {sizeof first, 2, 0, 1, 1};
    sumac_operator* op;
    double c[8];
    memcpy(c, old_c, sizeof c);
    SUCCEEDS(sumac_operator_create_f64(exec, 2, 3, a, 3, 1, -2, 10, (const void*)&first, &op));
    SUCCEEDS(sumac_operator_apply_f64(op, 2, b, 3, c, 4));
    EXPECT(is_new_c(c));
    sumac_operator_destroy(op);
    EXPECT(SUMAC_SUCCESS == 0 && SUMAC_ERROR_INVALID_ARGUMENT == 1 &&
           SUMAC_ERROR_OUT_OF_MEMORY == 2 && SUMAC_ERROR_VENDOR == 3 && SUMAC_ERROR_RUNTIME == 4);
    EXPECT(SUMAC_ALLOCATOR_DEVICE == 0 && SUMAC_ALLOCATOR_ASYNC == 1 &&
           SUMAC_ALLOCATOR_UNIFIED == 2 && SUMAC_ALLOCATOR_HOST == 3);
}

static void* fail_in_another_way(void* unused) {
    EXPECT(strlen(sumac_last_error()) == 0);
    REFUSED(sumac_stream_create("abacus", NULL), "handle");
    return unused;
}

static void each_thread_has_its_own_last_error(void) {
    const sumac_status status = sumac_executor_wait(exec, NULL);
    pthread_t thread;
    EXPECT(!pthread_create(&thread, NULL, fail_in_another_way, NULL) &&
           !pthread_join(thread, NULL));
    REFUSED(status, "executor is NULL");
}

static void a_forked_child_computes_on_the_cpu_and_refuses_other_devices(void) {
    enum { n = 1 << 16 };
    static double ones[3 * n], c[2 * n];
    const sumac_plan_options options = {.size = sizeof options, .host_operands = 1};
    sumac_operator* op = NULL;
    for (int i = 0; i < 3 * n; ++i) ones[i] = 1;
    SUCCEEDS(sumac_operator_create_f64(exec, 2, 3, a, 3, 1, 1, 1, &options, &op));
    SUCCEEDS(sumac_operator_apply_f64(op, n, ones, n, c, n));
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        const sumac_status applied = sumac_operator_apply_f64(op, n, ones, n, c, n);
        if (strcmp(device, "omp") == 0 || strcmp(device, "reference") == 0) {
            EXPECT(applied == SUMAC_SUCCESS && c[0] == 6 && c[2 * n - 1] == 4);
        } else {
            FAILS(applied, SUMAC_ERROR_RUNTIME, "forked");
            sumac_executor* automatic = NULL;
            SUCCEEDS(sumac_executor_create("auto", &automatic));
            EXPECT(strncmp(sumac_executor_description(automatic), "omp", 3) == 0);
        }
        fflush(stdout);
        _exit(failures > 0);
    }
    int status = -1;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    sumac_operator_destroy(op);
}

int main(int argc, char** argv) {
    const int missing = start_on_device(argc, argv);
    if (missing) return missing;
    EXPECT(strncmp(sumac_executor_description(exec), device, strlen(device)) == 0);
    every_form_of_a_gives_the_same_product();
    host_operands_in_f32_need_no_copies();
    streams_and_allocators_work_and_die_in_any_order();
    mistakes_get_a_status_and_a_cause();
    options_of_a_later_release_pass_only_at_their_defaults();
    the_first_release_keeps_its_layout();
    each_thread_has_its_own_last_error();
    a_forked_child_computes_on_the_cpu_and_refuses_other_devices();
    SUCCEEDS(sumac_executor_synchronize(exec));
    sumac_executor_destroy(exec);
    return failures > 0;
}
