/* Sumac's C interface: C = alpha*A*B + beta*C for a small constant A and many columns.
 *
 * A call that can fail returns a status, and sets a handle or pointer that it would have made to
 * NULL. Handles may be used from any thread, and destroyed in any order; destroying NULL does
 * nothing, and a query of it gives 0, NULL or "". */
#ifndef SUMAC_SUMAC_H
#define SUMAC_SUMAC_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** Later releases may add failures, so test for SUMAC_SUCCESS. */
typedef int sumac_status;
enum {
    SUMAC_SUCCESS = 0,
    /** A caller's mistake, or no such device. */
    SUMAC_ERROR_INVALID_ARGUMENT = 1,
    /** Every handle stays usable. */
    SUMAC_ERROR_OUT_OF_MEMORY = 2,
    /** A driver or a compiler failed. */
    SUMAC_ERROR_VENDOR = 3,
    /** Anything else, such as a bad file or a missing library. */
    SUMAC_ERROR_RUNTIME = 4
};

/** The cause of this thread's last failure, or "". Valid until its next failure. */
const char* sumac_last_error(void);

/** The library's version, such as "0.1.0". */
const char* sumac_version(void);

/* Streams */

/** Owns a CUDA or HIP stream. Executors that were given it keep it alive. */
typedef struct sumac_stream sumac_stream;

/** A stream that does not synchronize with the legacy default stream. On a device that has no
 * streams, such as a CPU, its native handle is NULL. */
sumac_status sumac_stream_create(const char* device, sumac_stream** stream);
void sumac_stream_destroy(sumac_stream* stream);

/** The cudaStream_t or hipStream_t. */
void* sumac_stream_native(const sumac_stream* stream);

/* Executors */

/** A device, its memory, and one ordered queue of work. */
typedef struct sumac_executor sumac_executor;

/** Where `sumac_allocate` takes a GPU's memory from. On a CPU all are plain memory; OpenCL has only
 * the first. */
typedef int sumac_allocator;
enum {
    SUMAC_ALLOCATOR_DEVICE = 0,
    /** The driver's pool, in the order of the stream. */
    SUMAC_ALLOCATOR_ASYNC = 1,
    /** Managed memory, which the host can use too. */
    SUMAC_ALLOCATOR_UNIFIED = 2,
    /** Pinned host memory. */
    SUMAC_ALLOCATOR_HOST = 3
};

/** `device` is "auto", "reference", "omp", "cuda[:N]", "hip[:N]" or "opencl[:N]". A GPU works on
 * the legacy default stream, and has plain device memory. */
sumac_status sumac_executor_create(const char* device, sumac_executor** executor);

/** `native_stream` is a cudaStream_t or a hipStream_t, or NULL for the legacy default stream. One
 * that Sumac did not create must outlive the executor's work and memory. */
sumac_status sumac_executor_create_with(const char* device, sumac_allocator allocator,
                                        void* native_stream, sumac_executor** executor);
void sumac_executor_destroy(sumac_executor* executor);

/** Such as "cuda:0 (NVIDIA H100)". Valid while the handle is. */
const char* sumac_executor_description(const sumac_executor* executor);

/** Blocks until all queued work has finished. */
sumac_status sumac_executor_synchronize(const sumac_executor* executor);

/** Orders the executor's later work after what `other` has queued. Blocks unless both are GPUs of
 * one vendor. */
sumac_status sumac_executor_wait(const sumac_executor* executor, const sumac_executor* other);

/* Memory */

/** Uninitialized memory for `count` values of `size` bytes; NULL for none. */
sumac_status sumac_allocate(const sumac_executor* executor, size_t count, size_t size,
                            void** pointer);

/** Releases the memory once the executor's queued work is done with it. Free all of an executor's
 * memory before its handle is destroyed. */
void sumac_free(const sumac_executor* executor, void* pointer);

/** Copies between the memory of two executors; NULL is the host. Runs after the work queued on
 * both, and before the next work of either. Blocks unless both are GPUs of one vendor. */
sumac_status sumac_copy(const sumac_executor* to, void* destination, const sumac_executor* from,
                        const void* source, size_t bytes);

/* Operators */

/** The product for one m x k matrix A, in one precision, planned for one executor. */
typedef struct sumac_operator sumac_operator;

/** Start from `{.size = sizeof(sumac_plan_options)}`: 0 is the default of every other field, and
 * later releases add fields at the end. NULL in place of the options gives the defaults too. */
typedef struct sumac_plan_options {
    size_t size;
    /** The n to plan for; 0 means enough to fill the device. The operator still takes any n. */
    size_t columns;
    /** Seconds to spend racing kernels, if the tuning database has no winner yet. */
    double tuning_budget;
    /** Not 0 to neither read nor write the tuning database. */
    int ignore_database;
    /** Not 0 if B and C are in the host's memory, whatever the device. Applying then blocks. */
    int host_operands;
} sumac_plan_options;

/** Plans a kernel, and blocks while it compiles. A is on the host, and is copied; its entry (i, j)
 * is `a[i * row_stride + j * column_stride]`. */
sumac_status sumac_operator_create_f32(const sumac_executor* executor, size_t m, size_t k,
                                       const float* a, size_t row_stride, size_t column_stride,
                                       float alpha, float beta, const sumac_plan_options* options,
                                       sumac_operator** op);
sumac_status sumac_operator_create_f64(const sumac_executor* executor, size_t m, size_t k,
                                       const double* a, size_t row_stride, size_t column_stride,
                                       double alpha, double beta, const sumac_plan_options* options,
                                       sumac_operator** op);

/** The same for `count` entries in any order, with indices from 0. Repeated entries are summed. */
sumac_status sumac_operator_create_sparse_f32(const sumac_executor* executor, size_t m, size_t k,
                                              size_t count, const int* rows, const int* columns,
                                              const float* values, float alpha, float beta,
                                              const sumac_plan_options* options,
                                              sumac_operator** op);
sumac_status sumac_operator_create_sparse_f64(const sumac_executor* executor, size_t m, size_t k,
                                              size_t count, const int* rows, const int* columns,
                                              const double* values, double alpha, double beta,
                                              const sumac_plan_options* options,
                                              sumac_operator** op);

/** The same for a Matrix Market file, a `.npy` file or a plain text table. */
sumac_status sumac_operator_read_f32(const sumac_executor* executor, const char* file, float alpha,
                                     float beta, const sumac_plan_options* options,
                                     sumac_operator** op);
sumac_status sumac_operator_read_f64(const sumac_executor* executor, const char* file, double alpha,
                                     double beta, const sumac_plan_options* options,
                                     sumac_operator** op);

void sumac_operator_destroy(sumac_operator* op);

/** m and k. */
size_t sumac_operator_rows(const sumac_operator* op);
size_t sumac_operator_cols(const sumac_operator* op);

/** Queues the product on the executor, whose memory B (k x n) and C (m x n) are in: entry (i, j) of
 * B is `b[i * ldb + j]`. Does not allocate, compile or synchronize. With beta = 0, C is not read.
 * Fails if the operator has the other precision, B and C overlap, or the device cannot reach them.
 */
sumac_status sumac_operator_apply_f32(const sumac_operator* op, size_t n, const float* b,
                                      size_t ldb, float* c, size_t ldc);
sumac_status sumac_operator_apply_f64(const sumac_operator* op, size_t n, const double* b,
                                      size_t ldb, double* c, size_t ldc);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
