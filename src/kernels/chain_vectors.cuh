// What every chain kernel for a CPU starts with: C with the vectors of GCC and Clang. A vector has
// one value for each of LANES elements. The generator defines LANES, REAL and REAL_BYTES first.

typedef _Bool bool;
typedef unsigned u32;
typedef unsigned long u64;
typedef REAL real;

#define INLINE static inline __attribute__((always_inline))
#define EACH_LANE for (int lane = 0; lane < LANES; ++lane)
#define START(element, run, block) \
    ((run) == (block) ? (element) : (element) / (run) * (block) + (element) % (run))
#define CONVERT(x, type) __builtin_convertvector(x, type)

#define VECTOR(type)                                                          \
    typedef type v_##type __attribute__((vector_size(LANES * sizeof(type)))); \
    typedef type m_##type __attribute__((vector_size(LANES * sizeof(type)), aligned(4), may_alias));
VECTOR(int)
VECTOR(u32)
VECTOR(long)
VECTOR(u64)
VECTOR(float)
VECTOR(double)

/// All bits or none.
#if REAL_BYTES == 8
typedef v_long v_bool;
#else
typedef v_int v_bool;
#endif
INLINE v_bool all_bool(bool x) { return (v_bool){0} - (int)x; }

/// The lanes of a vector whose elements are in the launch's range.
typedef struct {
    v_bool mask;
    unsigned bits;
    bool are_all;
    /// Each lane's element, or the nearest one in the range.
    v_u64 elements;
} live_lanes;

INLINE live_lanes lanes_from(long start, long first, long last) {
    if (start >= last || start + LANES <= first) return (live_lanes){0};
    const long low = first > start ? first - start : 0;
    const long high = last - start < LANES ? last - start : LANES;
    live_lanes live = {.bits = (1u << high) - (1u << low), .are_all = high - low == LANES};
    v_bool numbers;
    EACH_LANE numbers[lane] = lane;
    live.mask = (numbers >= (int)low) & (numbers < (int)high);
    live.elements = (v_u64)CONVERT((numbers & live.mask) | ((int)low & ~live.mask), v_long) + start;
    return live;
}

INLINE bool anywhere(v_bool mask) {
#if defined(__AVX512F__)
    typedef long long all_bits __attribute__((vector_size(64)));
#ifdef __clang__
    return __builtin_ia32_cmpq512_mask((all_bits)mask, (all_bits){0}, 4, 0xff) != 0;
#else
    return __builtin_ia32_ptestmq512((all_bits)mask, (all_bits)mask, 0xff) != 0;
#endif
#elif defined(__AVX2__)
    typedef float all_bits __attribute__((vector_size(32)));
    return __builtin_ia32_movmskps256((all_bits)mask) != 0;
#else
    long found = 0;
    EACH_LANE found |= mask[lane];
    return found != 0;
#endif
}

#define OPERATIONS(type, mask_type)                                                         \
    INLINE v_##type all_##type(type x) { return x - (v_##type){0}; }                        \
    INLINE v_##type select_##type(v_bool mask, v_##type a, v_##type b) {                    \
        const mask_type wide = CONVERT(mask, mask_type);                                    \
        return (v_##type)((wide & (mask_type)a) | (~wide & (mask_type)b));                  \
    }                                                                                       \
    INLINE v_##type gather_##type(const type* from, v_u64 at) {                             \
        v_##type x;                                                                         \
        _Pragma("GCC unroll 16") EACH_LANE x[lane] = from[(long)at[lane]];                  \
        return x;                                                                           \
    }                                                                                       \
    INLINE void scatter_##type(type* to, v_u64 at, v_##type x, v_bool mask) {               \
        if (anywhere(~mask)) {                                                              \
            _Pragma("GCC unroll 1") EACH_LANE if (mask[lane]) to[(long)at[lane]] = x[lane]; \
        } else {                                                                            \
            _Pragma("GCC unroll 16") EACH_LANE to[(long)at[lane]] = x[lane];                \
        }                                                                                   \
    }                                                                                       \
    INLINE v_##type load_lanes_##type(const type* from, const live_lanes* live) {           \
        if (__builtin_expect(live->are_all, 1)) return *(const m_##type*)from;              \
        type some[LANES] = {0};                                                             \
        for (unsigned rest = live->bits; rest; rest &= rest - 1)                            \
            some[__builtin_ctz(rest)] = from[__builtin_ctz(rest)];                          \
        return *(const m_##type*)some;                                                      \
    }                                                                                       \
    INLINE void store_lanes_##type(type* to, v_##type x, const live_lanes* live) {          \
        if (__builtin_expect(live->are_all, 1)) {                                           \
            *(m_##type*)to = x;                                                             \
            return;                                                                         \
        }                                                                                   \
        for (unsigned rest = live->bits; rest; rest &= rest - 1)                            \
            to[__builtin_ctz(rest)] = x[__builtin_ctz(rest)];                               \
    }
OPERATIONS(int, v_int)
OPERATIONS(u32, v_int)
OPERATIONS(float, v_int)
OPERATIONS(long, v_long)
OPERATIONS(u64, v_long)
OPERATIONS(double, v_long)

// Reals side by side, and their roots. <immintrin.h> would take longer to compile than a kernel.
#if REAL_BYTES == 8
typedef v_double v_real;
#define FOR_REAL(before, after) before##pd##after
#define OF_REAL(name) name##_double
#else
typedef v_float v_real;
#define FOR_REAL(before, after) before##ps##after
#define OF_REAL(name) name##_float
#endif

#if defined(__AVX512F__)
INLINE v_real load_real(const real* from, const live_lanes* live) {
    return FOR_REAL(__builtin_ia32_loadu, 512_mask)(from, (v_real){0}, live->bits);
}
INLINE void store_real(real* to, v_real x, const live_lanes* live) {
    FOR_REAL(__builtin_ia32_storeu, 512_mask)(to, x, live->bits);
}
#ifdef __clang__
INLINE v_real root_real(v_real x) { return FOR_REAL(__builtin_ia32_sqrt, 512)(x, 4); }
#else
INLINE v_real root_real(v_real x) { return FOR_REAL(__builtin_ia32_sqrt, 512_mask)(x, x, -1, 4); }
#endif
#elif defined(__AVX2__)
#if REAL_BYTES == 8
typedef long long lane_signs __attribute__((vector_size(32)));
#else
typedef v_int lane_signs;
#endif
INLINE v_real load_real(const real* from, const live_lanes* live) {
    return FOR_REAL(__builtin_ia32_maskload, 256)((const v_real*)from, (lane_signs)live->mask);
}
INLINE void store_real(real* to, v_real x, const live_lanes* live) {
    // AMD's masked stores are slow.
    if (__builtin_expect(live->are_all, 1)) {
        *(OF_REAL(m)*)to = x;
    } else {
        FOR_REAL(__builtin_ia32_maskstore, 256)((v_real*)to, (lane_signs)live->mask, x);
    }
}
INLINE v_real root_real(v_real x) { return FOR_REAL(__builtin_ia32_sqrt, 256)(x); }
#else
#define load_real OF_REAL(load_lanes)
#define store_real OF_REAL(store_lanes)
INLINE v_real root_real(v_real x) {
    EACH_LANE x[lane] = REAL_BYTES == 8 ? __builtin_sqrt(x[lane]) : __builtin_sqrtf(x[lane]);
    return x;
}
#endif

/// Asks for `count` cache lines, from the one `line` behind an address on.
INLINE void prefetch_lines(u64 address, u64 line, int count) {
    for (int i = 0; i < count; ++i)
        __builtin_prefetch((const char*)(address + 64 * (line + i)), 0, 2);
}

/// A vector of what an expression gives for each `lane`.
#define BY_LANE(type, expression)          \
    ({                                     \
        type each;                         \
        EACH_LANE each[lane] = expression; \
        each;                              \
    })

INLINE double neutral(int how) { return how == 0 ? 0 : how == 1 ? 1.0 / 0.0 : -1.0 / 0.0; }

/// `how` is a `sumac::reduction`. A NaN stays.
INLINE v_double combined(int how, v_double so_far, v_double x, v_bool mask) {
    if (how == 0) return select_double(mask, so_far + x, so_far);
    const v_bool wins = CONVERT((how == 1 ? x < so_far : x > so_far) | (x != x), v_bool);
    return select_double(mask & wins, x, so_far);
}

INLINE double over_lanes(int how, v_double x) {
    v_double so_far = all_double(neutral(how));
    EACH_LANE so_far = combined(how, so_far, all_double(x[lane]), all_bool(1));
    return so_far[0];
}

typedef struct {
    void (*function)(const void* context, const void* b, void* c);
    const void* context;
} block_kernel;

/// As `vector_launch` on the host.
typedef struct {
    const u64* slots;
    const real* scalars;
    u64* faults;
    const char* tables;
    const block_kernel* blocks;
    char* scratch;
    long first, last;
    const unsigned* listed;
} launch;
