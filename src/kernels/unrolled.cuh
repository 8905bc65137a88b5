// A as straight-line code. A thread owns WIDTH columns and one slice of C's rows; it loads the
// rows of B that the slice needs into registers, and every entry of A is a constant in an FMA.
// The slices of a block cover the same columns, so they share B through the L1 cache.
//
// Wins for small operators, where it needs no table, no shared memory and no barrier. Large ones
// overflow the registers and the instruction cache, and compile slowly.
//
// The generator defines THREADS, SLICES, BETA, READS_C, FIXED_N (0: any n), and PROGRAM as a list
// of the steps below (see unrolled_program.hpp). WIDTH divides n.

DEVICE pack start_row(pack old) {
    UNROLL
    for (int w = 0; w < WIDTH; ++w) old.x[w] *= BETA;
    return old;
}

#if WIDTH == 1
#define EACH_COLUMN(step, i, j, a) step(i, j, a, 0)
#elif WIDTH == 2
#define EACH_COLUMN(step, i, j, a) step(i, j, a, 0) step(i, j, a, 1)
#else
#define EACH_COLUMN(step, i, j, a) \
    step(i, j, a, 0) step(i, j, a, 1) step(i, j, a, 2) step(i, j, a, 3)
#endif

// Macros, not functions: inlining thousands of calls takes the compiler twice as long.
#define SLICE(s) if (SLICES == 1 || slice == s)
#if READS_C
#define FETCH(i) pack c##i = load_output(c + i * ldc);
#define START(i) c##i = start_row(c##i);
#else
#define START(i) pack c##i = {{0}};
#endif
#define LOAD(j) const pack b##j = load_input(b + j * ldb, SLICES > 1);
#define ADD_ONE(i, j, a, w) c##i.x[w] += a * b##j.x[w];
#define ADD(i, j, a) EACH_COLUMN(ADD_ONE, i, j, a)
#define STORE(i) store_output_if(true, c + i * ldc, c##i);

KERNEL(THREADS, MIN_BLOCKS)
void sumac_unrolled(const GLOBAL real* __restrict b, offset_t ldb, GLOBAL real* __restrict c,
                    offset_t ldc, offset_t n) {
    if (FIXED_N) n = ldb = ldc = FIXED_N;
    const unsigned lanes = THREADS / SLICES;
    const unsigned slice = thread_id() / lanes;
    const offset_t column = ((offset_t)block_id() * lanes + thread_id() % lanes) * WIDTH;
    if (column >= n) return;
    b += column;
    c += column;
    PROGRAM
}
