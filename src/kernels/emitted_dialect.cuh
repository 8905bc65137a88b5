// Follows a dialect in emitted source, and makes a kernel file a function that the entry point
// calls. Callers expect a block to cover BLOCK_X * WIDTH columns, so any further threads lie in y.

#undef KERNEL
#define KERNEL(threads, blocks) DEVICE

// An offline compiler has no device, and defines only the language's version.
#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)
#define thread_id() ((unsigned)(get_local_id(1) * BLOCK_X + get_local_id(0)))
// A GPU may have as little as 64 KiB of constant memory.
#if __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_program_scope_global_variables)
#define CONSTANT static __global const
#else
#define CONSTANT static __constant
#endif
#else
#define thread_id() (threadIdx.y * BLOCK_X + threadIdx.x)
#define CONSTANT static __device__ __attribute__((aligned(128))) const
#endif

/// Whether every row of B and C starts on a pack.
#define ROWS_ALIGNED \
    (ALIGNED || ((offset_t)b | (offset_t)c | (ldb | ldc) * REAL_BYTES) % (WIDTH * REAL_BYTES) == 0)

// The library's kernels for tables get static shared memory, and a block takes every part in turn.
#ifdef PARTS
#undef SHARED_PARAMETER
#undef SHARED_BUFFER
#define SHARED_PARAMETER(name) , pack *name, unsigned part
#define SHARED_BUFFER(name)
#define block_id() (blockIdx.x * PARTS + part)
#define block_count() (gridDim.x * PARTS)
#endif

#if defined(__CUDACC__) && !defined(__CUDA_ARCH__)  // nvcc's pass for the host
DEVICE void mma_16x8x4(double*, double*, double*, double*, double, double, double) {}
#endif
