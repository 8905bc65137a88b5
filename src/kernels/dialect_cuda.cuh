// The words that the kernel files are written in, for NVRTC and hipRTC. dialect_opencl.cl has the
// same ones. The generator defines REAL and WIDTH first. No includes: the compilers have none.

#define DEVICE static __device__ __forceinline__
#define KERNEL(threads, blocks) extern "C" __global__ __launch_bounds__(threads, blocks)
#define GLOBAL
#define SHARED
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define SHARED_PARAMETER(name)
#define SHARED_BUFFER(name) extern __shared__ __attribute__((aligned(128))) pack name[]
#define ASSUME_ALIGNED(pointer) __builtin_assume_aligned(pointer, 16)

typedef REAL real;
typedef unsigned long long offset_t;

/// WIDTH neighbouring columns of one row.
typedef struct __attribute__((aligned(WIDTH * sizeof(real)))) {
    real x[WIDTH];
} pack;

DEVICE unsigned thread_id() { return threadIdx.x; }
DEVICE unsigned block_id() { return blockIdx.x; }
DEVICE unsigned block_count() { return gridDim.x; }
DEVICE void block_barrier() { __syncthreads(); }

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define HAS_CACHE_HINTS 1

#if LOAD_HINT == 1
#define SUMAC_LD "ld.global.nc.L1::no_allocate"
#elif LOAD_HINT == 2
#define SUMAC_LD "ld.global.nc.L1::no_allocate.L2::256B"
#elif LOAD_HINT == 3
#define SUMAC_LD "ld.global.cs"
#else
#define SUMAC_LD "ld.global.nc"
#endif
#if STORE_HINT == 1
#define SUMAC_ST "st.global.cs"
#elif STORE_HINT == 2
#define SUMAC_ST "st.global.cg"
#else
#define SUMAC_ST "st.global.L1::no_allocate"
#endif

#if REAL_BYTES == 8 && WIDTH == 1
#define SUMAC_LOAD(op, v, p) asm(op ".f64 %0, [%1];" : "=d"(v.x[0]) : "l"(p))
#define SUMAC_STORE(v, p) asm volatile(SUMAC_ST ".f64 [%0], %1;" ::"l"(p), "d"(v.x[0]))
#elif REAL_BYTES == 8
#define SUMAC_LOAD(op, v, p) asm(op ".v2.f64 {%0, %1}, [%2];" : "=d"(v.x[0]), "=d"(v.x[1]) : "l"(p))
#define SUMAC_STORE(v, p) \
    asm volatile(SUMAC_ST ".v2.f64 [%0], {%1, %2};" ::"l"(p), "d"(v.x[0]), "d"(v.x[1]))
#elif WIDTH == 1
#define SUMAC_LOAD(op, v, p) asm(op ".f32 %0, [%1];" : "=f"(v.x[0]) : "l"(p))
#define SUMAC_STORE(v, p) asm volatile(SUMAC_ST ".f32 [%0], %1;" ::"l"(p), "f"(v.x[0]))
#elif WIDTH == 2
#define SUMAC_LOAD(op, v, p) asm(op ".v2.f32 {%0, %1}, [%2];" : "=f"(v.x[0]), "=f"(v.x[1]) : "l"(p))
#define SUMAC_STORE(v, p) \
    asm volatile(SUMAC_ST ".v2.f32 [%0], {%1, %2};" ::"l"(p), "f"(v.x[0]), "f"(v.x[1]))
#else
#define SUMAC_LOAD(op, v, p)                                     \
    asm(op ".v4.f32 {%0, %1, %2, %3}, [%4];"                     \
        : "=f"(v.x[0]), "=f"(v.x[1]), "=f"(v.x[2]), "=f"(v.x[3]) \
        : "l"(p))
#define SUMAC_STORE(v, p)                                                                     \
    asm volatile(SUMAC_ST ".v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(p), "f"(v.x[0]), "f"(v.x[1]), \
                 "f"(v.x[2]), "f"(v.x[3]))
#endif

// The loads are not volatile, so that the compiler may start them early: B does not change, and an
// entry of C is read once, before the store that depends on it.
DEVICE pack load_input(const real* from) {
    pack value;
    SUMAC_LOAD(SUMAC_LD, value, from);
    return value;
}

DEVICE pack load_output(const real* from) {
    pack value;
    SUMAC_LOAD("ld.global.L1::no_allocate", value, from);
    return value;
}

DEVICE void store_output(real* to, pack value) { SUMAC_STORE(value, to); }

DEVICE void prefetch_output(const real* from) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(from));
}

DEVICE unsigned shared_address(const void* pointer) {
    return (unsigned)__cvta_generic_to_shared(pointer);
}

DEVICE void stage_pack(pack* to, const real* from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from));
}

DEVICE void stage_real(real* to, const real* from) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared_address(to)), "l"(from),
                 "n"(sizeof(real)));
}

DEVICE void stage_commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }
#define STAGE_WAIT(pending) asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")

/// D (16 x 8) += A (16 x 4) * B (4 x 8) across a warp, on the FP64 tensor cores.
DEVICE void mma_16x8x4(double* d0, double* d1, double* d2, double* d3, double a0, double a1,
                       double b) {
#if __CUDA_ARCH__ >= 900 && !NARROW_MMA
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};"
        : "+d"(*d0), "+d"(*d1), "+d"(*d2), "+d"(*d3)
        : "d"(a0), "d"(a1), "d"(b));
#else
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(*d0), "+d"(*d1)
        : "d"(a0), "d"(b));
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(*d2), "+d"(*d3)
        : "d"(a1), "d"(b));
#endif
}
#endif

#if BULK
DEVICE void bulk_init(void* barrier, int threads) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;\n fence.proxy.async.shared::cta;" ::"r"(
                     shared_address(barrier)), "r"(threads) : "memory");
}
DEVICE void bulk_copy(pack* to, const real* from, int bytes, void* barrier) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(shared_address(to)),
        "l"(from), "r"(bytes), "r"(shared_address(barrier)));
}
DEVICE void bulk_expect(void* barrier, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(barrier)), "r"(bytes) : "memory");
}
DEVICE void bulk_wait(void* barrier, int parity) {
    asm volatile("{ .reg .pred p;\n again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1;\n @!p bra again; }" ::"r"(shared_address(barrier)), "r"(parity) : "memory");
}
#endif
