// What every chain kernel for CUDA, HIP and OpenCL starts with. Follows a dialect.

typedef unsigned u32;
typedef unsigned long u64;

/// Where an element starts, if `run` of them lie side by side every `block` values.
#define START(element, run, block) ((element) / (run) * (block) + (element) % (run))

#ifndef __OPENCL_VERSION__
/// Asks for this tile's share of the rows of the Group elements around it, into the last cache.
template <int Elements, int Group, int Threads, typename Value>
DEVICE void prefetch_rows(const Value* data, unsigned rows, long ld, u64 run, u64 block, long tile,
                          long last, unsigned thread) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    const u64 first = (u64)tile / Group * Group;
    if ((long)first + Group > last) return;
    constexpr unsigned tiles = Group / Elements;
    for (unsigned row = (u64)tile / Elements % tiles + thread * tiles; row < rows;
         row += Threads * tiles) {
        const Value* start = data + row * ld + first / run * block;
        const u64 begin = ((u64)start + 15) / 16 * 16,
                  end = (u64)(start + Group / run * block) / 16 * 16;
        if (begin < end)
            asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(begin),
                         "r"((u32)(end - begin)));
    }
#endif
}

/// From main memory to shared memory, by the time of `finish_copies`.
template <typename Value>
DEVICE void copy_later(Value* to, const Value* from) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared_address(to)), "l"(from),
                 "n"(sizeof(Value)));
#else
    *to = *from;
#endif
}

DEVICE void finish_copies() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}
#endif

#ifdef __OPENCL_VERSION__
#define IN_FLOAT(function) function
#else
#define IN_FLOAT(function) function##f
#endif
