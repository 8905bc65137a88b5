// Lets the host's compiler build a kernel file unchanged. Each thread of a block is a fiber, which
// gives way at barriers; the matrix instructions follow the vendors' lane layouts in software.

#include <math.h>
#include <ucontext.h>

#include <cstring>
#include <memory>
#include <utility>

#define __device__
#define __global__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(threads)

static double rsqrt(double x) { return 1 / sqrt(x); }
static float rsqrtf(float x) { return 1 / sqrtf(x); }

static struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;

extern "C" {
alignas(128) char shared_memory[256 << 10] asm("stages");
}

namespace emulated {

constexpr unsigned max_threads = 1024;
static ucontext_t scheduler, fibers[max_threads];
static bool finished[max_threads];

struct barrier {
    unsigned arrived, round;

    void wait(unsigned count) {
        const unsigned mine = round;
        if (++arrived == count) arrived = 0, ++round;
        while (round == mine) swapcontext(&fibers[threadIdx.x], &scheduler);
    }
};

static barrier block, waves[max_threads / 32];
static double operands[max_threads][3];

/// Shows this lane's operands to its wave while `compute` runs.
template <typename Compute>
void across_wave(unsigned lanes, double x, double y, double z, Compute compute) {
    const unsigned lane = threadIdx.x % lanes, wave = threadIdx.x / lanes;
    operands[threadIdx.x][0] = x, operands[threadIdx.x][1] = y, operands[threadIdx.x][2] = z;
    waves[wave].wait(lanes);
    compute(lane, operands + wave * lanes);
    waves[wave].wait(lanes);
}

/// Lane l holds A[l % 16][l / 16] and B[l / 16][l % 16].
template <typename Real, typename Quad, typename Row>
Quad mfma_16x16x4(Real a, Real b, Quad d, Row row) {
    across_wave(64, a, b, 0, [&](unsigned lane, double(*wave)[3]) {
        for (int r = 0; r < 4; ++r) {
            for (int k = 0; k < 4; ++k) {
                d[r] += Real(wave[16 * k + row(lane, r)][0]) * Real(wave[16 * k + lane % 16][1]);
            }
        }
    });
    return d;
}

template <typename... Arguments, std::size_t... Index>
void call(void (*kernel)(Arguments...), void** values, std::index_sequence<Index...>) {
    kernel(*static_cast<Arguments*>(values[Index])...);
}

template <typename... Arguments>
void run(void (*kernel)(Arguments...), unsigned blocks, unsigned threads, void** values) {
    static struct {
        void (*kernel)(Arguments...);
        void** values;
    } launch;
    launch = {kernel, values};
    const auto body = +[] {
        call(launch.kernel, launch.values, std::index_sequence_for<Arguments...>());
        finished[threadIdx.x] = true;
    };
    constexpr std::size_t stack_bytes = 512 << 10;
    const std::unique_ptr<char[]> stacks(new char[threads * stack_bytes]);
    gridDim.x = blocks, blockDim.x = threads;
    for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
        std::memset(shared_memory, 0xff, sizeof shared_memory);  // NaN, in both precisions
        for (unsigned i = 0; i < threads; ++i) {
            getcontext(&fibers[i]);
            fibers[i].uc_stack = {&stacks[i * stack_bytes], 0, stack_bytes};
            fibers[i].uc_link = &scheduler;
            makecontext(&fibers[i], body, 0);
            finished[i] = false;
        }
        for (bool busy = true; std::exchange(busy, false);) {
            for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x) {
                if (finished[threadIdx.x]) continue;
                swapcontext(&scheduler, &fibers[threadIdx.x]);
                busy = true;
            }
        }
    }
}

}  // namespace emulated

template <typename Real>
void atomicAdd(Real* to, Real x) {
    *to += x;
}

static void __syncthreads() { emulated::block.wait(blockDim.x); }

template <typename Quad>
Quad __builtin_amdgcn_mfma_f64_16x16x4f64(double a, double b, Quad d, int, int, int) {
    return emulated::mfma_16x16x4(a, b, d, [](int lane, int r) { return 4 * r + lane / 16; });
}

template <typename Quad>
Quad __builtin_amdgcn_mfma_f32_16x16x4f32(float a, float b, Quad d, int, int, int) {
    return emulated::mfma_16x16x4(a, b, d, [](int lane, int r) { return lane / 16 * 4 + r; });
}

/// Lane l holds A[l / 4][l % 4], A[l / 4 + 8][l % 4] and B[l % 4][l / 4].
static void mma_16x8x4(double* d0, double* d1, double* d2, double* d3, double a0, double a1,
                       double b) {
    emulated::across_wave(32, a0, a1, b, [&](unsigned lane, double(*wave)[3]) {
        for (int k = 0; k < 4; ++k) {
            const double* a = wave[lane / 4 * 4 + k];
            const double left = wave[lane % 4 * 8 + k][2], right = wave[lane % 4 * 8 + 4 + k][2];
            *d0 += a[0] * left, *d1 += a[0] * right, *d2 += a[1] * left, *d3 += a[1] * right;
        }
    });
}
