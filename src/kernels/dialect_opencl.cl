// The words that the kernel files are written in, for OpenCL C 1.2. dialect_cuda.cuh has the same
// ones. The generator defines REAL and WIDTH first.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define DEVICE static inline __attribute__((always_inline))
#define KERNEL(threads, blocks) __kernel __attribute__((reqd_work_group_size(threads, 1, 1)))
#define GLOBAL __global
#define SHARED __local
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define SHARED_PARAMETER(name) , __local pack* name
#define SHARED_BUFFER(name)
#define ASSUME_ALIGNED(pointer) (pointer)

typedef REAL real;
typedef ulong offset_t;

/// WIDTH neighbouring columns of one row.
typedef struct __attribute__((aligned(WIDTH * REAL_BYTES))) {
    real x[WIDTH];
} pack;

DEVICE unsigned thread_id(void) { return get_local_id(0); }
DEVICE unsigned block_id(void) { return get_group_id(0); }
DEVICE unsigned block_count(void) { return get_num_groups(0); }
/// Global memory too: a chain may store to an array that another thread has staged.
DEVICE void block_barrier(void) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }
