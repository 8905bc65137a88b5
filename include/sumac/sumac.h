/* Sumac's C interface: single products as operators, and whole time steps as chains.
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

/* Stating a chain */

/** What an array holds. */
typedef int sumac_type;
enum { SUMAC_F32 = 1, SUMAC_F64 = 2, SUMAC_I32 = 3, SUMAC_I64 = 4 };

/** A sum of the flags below, or 0 for the defaults. A call refuses those that are not its own. */
typedef unsigned long sumac_flags;
enum {
    /** A layout: a matrix with a row for each point. It is a chain's default. */
    SUMAC_STRIDED = 1 << 0,
    /** A layout: `[element][component][variable][point]`, with no gaps. */
    SUMAC_ELEMENT_MAJOR = 1 << 1,
    /** A layout: the device's fastest, which only a `sumac_chain_array` has. */
    SUMAC_PREFERRED = 1 << 2,
    /** Of a chain: maps, selectors, gathered indices, sparse entries and ranges count from 1. */
    SUMAC_COUNT_FROM_1 = 1 << 3,
    /** Of an array: it holds 32-bit integers. */
    SUMAC_INTEGERS = 1 << 4,
    /** Of a map: an index names an element, and not `element * points + point`. */
    SUMAC_WHOLE_ELEMENTS = 1 << 5,
    /** Of a map: -1 names nothing, or 0 if the chain counts from 1. */
    SUMAC_PARTIAL = 1 << 6,
    /** Of a plan: every step has a kernel of its own. */
    SUMAC_NO_FUSION = 1 << 7,
    /** Of a plan: the tuning database is neither read nor written. */
    SUMAC_NO_DATABASE = 1 << 8,
    /** Of a plan: matrices are applied as given, even if within rounding of a faster form. */
    SUMAC_EXACT = 1 << 9,
    /** Of a map: each index comes with its rank, and a step through it is a halo exchange. */
    SUMAC_HALO = 1 << 10,
    /** Of a plan: a scatter-add may sum in any order, and CUDA then adds atomically. */
    SUMAC_NOT_REPEATABLE = 1 << 11
};

/** Steps on named arrays, which run in the order they are added. A call that fails changes nothing.
 * While one thread adds to a chain, no other may use it. */
typedef struct sumac_chain sumac_chain;

/** `real` is SUMAC_F32 or SUMAC_F64. `flags` may have the layout of arrays that name none, and
 * SUMAC_COUNT_FROM_1. With a `variable_stride` K, variable v of element e is in column
 * `(e/K * variables + v) * K + e%K` of a strided array. */
sumac_status sumac_chain_create(sumac_type real, sumac_flags flags, size_t variable_stride,
                                sumac_chain** chain);
/** A chain with the same declarations and steps, to which others can be added. */
sumac_status sumac_chain_copy(const sumac_chain* chain, sumac_chain** copy);
void sumac_chain_destroy(sumac_chain* chain);

/** A further kind of element, such as faces or nodes. Every chain has "elements" and "global". */
sumac_status sumac_add_set(sumac_chain* chain, const char* name);

/** An array that the caller passes. A NULL `set` is "elements". `flags` may have a layout, and
 * SUMAC_INTEGERS. */
sumac_status sumac_add_array(sumac_chain* chain, const char* name, size_t points, size_t variables,
                             size_t components, const char* set, sumac_flags flags);

/** An array that lives only between steps. `flags` may have SUMAC_INTEGERS. */
sumac_status sumac_add_temporary(sumac_chain* chain, const char* name, size_t points,
                                 size_t variables, size_t components, const char* set,
                                 sumac_flags flags);

/** An array that pointwise steps read through indices on the device. */
sumac_status sumac_add_gathered(sumac_chain* chain, const char* name, size_t points,
                                size_t variables, size_t components);

/** Values that pointwise steps read, the same in every element, as `[component][variable][point]`.
 * Like matrices and scalars, they are rounded to the chain's precision. */
sumac_status sumac_add_constant(sumac_chain* chain, const char* name, size_t points,
                                size_t variables, size_t components, const double* values);

/** A value that comes with each launch, and that every pointwise step sees. */
sumac_status sumac_add_scalar(sumac_chain* chain, const char* name);

/** Indices, one for each point of the elements of one set, of points in another. `flags` may have
 * SUMAC_WHOLE_ELEMENTS, SUMAC_PARTIAL and SUMAC_HALO. */
sumac_status sumac_add_map(sumac_chain* chain, const char* name, sumac_flags flags);

/** Functions, constants, types and macros for the pointwise steps after it. */
sumac_status sumac_add_library(sumac_chain* chain, const char* source);

/** A matrix on the host, which is copied. `{rows, cols, values}` is dense and row-major. */
typedef struct sumac_matrix {
    size_t rows, cols;
    const double* values;
    /** Unless both are 0, entry (i, j) is `values[i * row_stride + j * column_stride]`. */
    size_t row_stride, column_stride;
    /** Unless both pointers are NULL, it is sparse, with `count` entries in any order. */
    size_t count;
    const int *row_of, *column_of;
} sumac_matrix;

/** `a * input`. */
typedef struct sumac_term {
    sumac_matrix a;
    const char* input;
} sumac_term;

/** `output = the sum of the terms + beta * output`, on every variable. */
sumac_status sumac_add_product(sumac_chain* chain, const char* output, size_t count,
                               const sumac_term* terms, double beta);

/** The same with a matrix for each element: `matrices` has the points and components of `output`,
 * and a variable for each row of `input`. */
sumac_status sumac_add_element_product(sumac_chain* chain, const char* output, const char* matrices,
                                       const char* input, double beta);

/** The same with the matrix of `table` that `selector`, one integer for each element, picks. */
sumac_status sumac_add_table_product(sumac_chain* chain, const char* output, size_t count,
                                     const sumac_matrix* table, const char* selector,
                                     const char* input, double beta);

/** Runs `source`, the body of a C function, at each point of each element. `reads` and `writes`
 * name arrays, with commas or blanks between them. */
sumac_status sumac_add_pointwise(sumac_chain* chain, const char* name, const char* reads,
                                 const char* writes, const char* source);

/** The same once for each element. It sees each array as `name[point][variable]`, or
 * `name[component][point][variable]`. */
sumac_status sumac_add_elementwise(sumac_chain* chain, const char* name, const char* reads,
                                   const char* writes, const char* source);

/** `output[i] = input[map[i]]`. */
sumac_status sumac_add_gather(sumac_chain* chain, const char* output, const char* input,
                              const char* map);

/** `output[map[i]] = input[i]`. Scatters that follow each other name no point twice. */
sumac_status sumac_add_scatter(sumac_chain* chain, const char* output, const char* input,
                               const char* map);

/** `output = beta * output`, then `output[map[i]] += input[i]`. A temporary starts as zeros. */
sumac_status sumac_add_scatter_add(sumac_chain* chain, const char* output, const char* input,
                                   const char* map, double beta);

typedef int sumac_reduction;
enum { SUMAC_SUM = 0, SUMAC_MIN = 1, SUMAC_MAX = 2 };

/** Reduces each variable of `input` over an element's points, and over all elements too if `output`
 * is in "global". */
sumac_status sumac_add_reduction(sumac_chain* chain, const char* output, const char* input,
                                 sumac_reduction how);

/** The same into "global", over the elements of all ranks. Each rank gets the same result. */
sumac_status sumac_add_all_reduction(sumac_chain* chain, const char* output, const char* input,
                                     sumac_reduction how);

/* Planning a chain */

/** A chain, planned for one executor as few kernels. */
typedef struct sumac_chain_operator sumac_chain_operator;

/** Made as `sumac_plan_options` is. */
typedef struct sumac_chain_options {
    size_t size;
    /** The number of elements to plan for; 0 means enough to fill the device. Any number works. */
    size_t elements;
    /** Seconds for racing other schedules, if the tuning database has no winner. */
    double tuning_budget;
    /** Those of a plan. */
    sumac_flags flags;
} sumac_chain_options;

/** Blocks while it compiles. A mistake in a pointwise step is SUMAC_ERROR_VENDOR, with its line. */
sumac_status sumac_chain_operator_create(const sumac_executor* executor, const sumac_chain* chain,
                                         const sumac_chain_options* options,
                                         sumac_chain_operator** op);
void sumac_chain_operator_destroy(sumac_chain_operator* op);

/** How many kernels the steps were fused into. */
size_t sumac_chain_operator_kernels(const sumac_chain_operator* op);

/** What all kernels together read from main memory and write to it, for one element of each set. */
size_t sumac_chain_operator_bytes_per_element(const sumac_chain_operator* op);

/** A line for each kernel. This and the next two are valid while the handle is, and their form may
 * change between releases. */
const char* sumac_chain_operator_description(const sumac_chain_operator* op);

/** The steps as the compiler has them, and then each kernel's instructions. */
sumac_status sumac_chain_operator_ir(const sumac_chain_operator* op, const char** text);

/** The generated sources of the kernels, one after the other. */
sumac_status sumac_chain_operator_sources(const sumac_chain_operator* op, const char** text);

/* A chain's arrays */

/** An array on a device. It suits any array of its shape, layout and type on that device. */
typedef struct sumac_chain_array sumac_chain_array;

/** Zeros, for the array of this name, which is not strided. */
sumac_status sumac_chain_array_create(const sumac_chain_operator* op, const char* name,
                                      size_t elements, sumac_chain_array** array);
void sumac_chain_array_destroy(sumac_chain_array* array);

/** Both take all `count` values on the host, as `[element][component][variable][point]`, and block.
 * `type` is the array's. */
sumac_status sumac_chain_array_write(sumac_chain_array* array, sumac_type type, const void* plain,
                                     size_t count);
sumac_status sumac_chain_array_read(const sumac_chain_array* array, sumac_type type, void* plain,
                                    size_t count);

/** For languages whose arrays know their shape: fails unless these extents, the fastest first, are
 * those of the plain form, or come from merging or splitting its axes. */
sumac_status sumac_chain_array_check_shape(const sumac_chain_array* array, size_t rank,
                                           const size_t* extents);

/* Running a chain */

/** Values for a chain's names. One that is passed again replaces the earlier. While one thread
 * passes a value, no other may use the list. */
typedef struct sumac_arguments sumac_arguments;

sumac_status sumac_arguments_create(sumac_arguments** arguments);
void sumac_arguments_destroy(sumac_arguments* arguments);

/** How many elements a set has. */
sumac_status sumac_pass_size(sumac_arguments* arguments, const char* set, size_t elements);

/** For `sumac_apply`. A bound chain takes its scalars with each launch. */
sumac_status sumac_pass_scalar(sumac_arguments* arguments, const char* name, double value);

/** An element-major array, or one of the set "global", in the executor's memory. */
sumac_status sumac_pass_array(sumac_arguments* arguments, const char* name, sumac_type type,
                              void* values, size_t count);

/** A strided array in the executor's memory: entry (i, j) is `values[i * ld + j]`. */
sumac_status sumac_pass_matrix(sumac_arguments* arguments, const char* name, sumac_type type,
                               void* values, size_t rows, size_t cols, size_t ld);

/** The list, and a chain that is bound with it, keep the array alive. */
sumac_status sumac_pass_chain_array(sumac_arguments* arguments, const char* name,
                                    sumac_chain_array* array);

/** A gathered array: variable v of row i and element e is `source[indices[i * ld + e] + v * K]`.
 * Both are in the executor's memory. */
sumac_status sumac_pass_gathered(sumac_arguments* arguments, const char* name, sumac_type type,
                                 const void* source, size_t count, const size_t* indices,
                                 size_t rows, size_t cols, size_t ld);

/** A map, as `[element][point]` on the host, in SUMAC_I32 or SUMAC_I64. It is copied. */
sumac_status sumac_pass_map(sumac_arguments* arguments, const char* name, sumac_type type,
                            const void* indices, size_t count);

/** Has the shape of the map or element-major array just passed under this name checked, when the
 * list is used, as `sumac_chain_array_check_shape` does. */
sumac_status sumac_pass_shape(sumac_arguments* arguments, const char* name, size_t rank,
                              const size_t* extents);

/** Queues the steps for the size of "elements", if the chain has no other set, no map and no
 * reduction over elements. Does not compile, synchronize or allocate on the device. */
sumac_status sumac_apply(const sumac_chain_operator* op, const sumac_arguments* arguments);

/** A planned chain with its arrays, maps and workspace. It refers to the caller's memory. Its
 * launches, and those of its replacements, must not overlap in time. */
typedef struct sumac_bound_chain sumac_bound_chain;

/** Checks the arrays, checks and uploads the maps, and allocates a workspace. Blocks. */
sumac_status sumac_bind(const sumac_chain_operator* op, const sumac_arguments* arguments,
                        sumac_bound_chain** bound);

/** The same with some arrays replaced. It shares the maps and the workspace. */
sumac_status sumac_rebind(const sumac_bound_chain* bound, const sumac_arguments* arrays,
                          sumac_bound_chain** replacement);
void sumac_bound_chain_destroy(sumac_bound_chain* bound);

/** The device's memory that the maps and the workspace take. */
size_t sumac_bound_chain_bytes(const sumac_bound_chain* bound);

/** Queues the steps, with the `count` scalars in the order of their declarations. Does not
 * allocate, compile or synchronize. An index or a subscript that a kernel finds out of range fails
 * this call on a CPU, and else at the latest the executor's next synchronization. */
sumac_status sumac_launch(const sumac_bound_chain* bound, size_t count, const double* scalars);

/** The same, where the steps on `set` run only for `elements` from `first`, unless it is NULL.
 * `elements` may be SIZE_MAX, for the rest. Unless `queue` is NULL, it points at a stream or an
 * OpenCL queue to use. */
sumac_status sumac_launch_with(const sumac_bound_chain* bound, size_t count, const double* scalars,
                               const char* set, size_t first, size_t elements, void* const* queue);

/** Launches of bound chains in a row, which go to a GPU as one graph. It shares their workspaces.
 */
typedef struct sumac_chain_graph sumac_chain_graph;

/** They have one executor and one precision. */
sumac_status sumac_chain_graph_create(size_t count, sumac_bound_chain* const* launches,
                                      sumac_chain_graph** graph);
void sumac_chain_graph_destroy(sumac_chain_graph* graph);

/** Queues them all, with the scalars of one launch after those of the other. `queue` is as for
 * `sumac_launch_with`. */
sumac_status sumac_chain_graph_launch(sumac_chain_graph* graph, size_t count, const double* scalars,
                                      void* const* queue);

/* Ranks */

/** The ranks that a halo or a chain spans. <sumac/sumac_mpi.h> creates it. */
typedef struct sumac_communicator sumac_communicator;
void sumac_communicator_destroy(sumac_communicator* communicator);

/** Among the ranks of a map: the caller's own, but through a message. */
enum { SUMAC_LOOPBACK_RANK = 0x7fffffff };

/** The rank of each index of the halo that was just passed under this name. They are copied. */
sumac_status sumac_pass_ranks(sumac_arguments* arguments, const char* name, const int* ranks,
                              size_t count);

/** The ranks that the chain spans. `sumac_bind` and each launch are then collective. */
sumac_status sumac_pass_communicator(sumac_arguments* arguments,
                                     const sumac_communicator* communicator);

/** The values that go to one rank, or come from it. The rank may be one's own, or MPI_PROC_NULL.
 * Equal tags match in the order listed. */
typedef struct sumac_message {
    int rank, tag;
    size_t count;
    /** Where in the array each value is. They are copied. */
    const size_t* indices;
} sumac_message;

/** Gathers values, sends them, receives others and scatters those, any number of times. It is for
 * one thread at a time. */
typedef struct sumac_halo sumac_halo;

/** Collective. Fails on every rank if a send and its receive differ in length or tag. `flags` may
 * have SUMAC_COUNT_FROM_1. */
sumac_status sumac_halo_create(const sumac_executor* executor,
                               const sumac_communicator* communicator, sumac_type type,
                               sumac_flags flags, size_t send_count, const sumac_message* sends,
                               size_t receive_count, const sumac_message* receives,
                               sumac_halo** halo);
void sumac_halo_destroy(sumac_halo* halo);

/** Queues gathering from `count` values in the executor's memory, and starting all messages. Later
 * work may change the source. */
sumac_status sumac_halo_start(sumac_halo* halo, sumac_type type, const void* source, size_t count);

/** Queues waiting for all messages and scattering them. Fails if a message has; on a GPU it may be
 * a later call that does. */
sumac_status sumac_halo_finish(sumac_halo* halo, sumac_type type, void* target, size_t count);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
