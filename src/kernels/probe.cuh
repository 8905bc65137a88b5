// What benchmarks and the tuner run besides products: filling and checking matrices whose columns
// repeat, and the two ceilings. A thread owns one column, or one pack.

DEVICE offset_t global_id(void) { return (offset_t)block_id() * THREADS + thread_id(); }

KERNEL(THREADS, 1)
void sumac_repeat(GLOBAL real* target, offset_t rows, offset_t n, offset_t period,
                  const GLOBAL real* block) {
    const offset_t column = global_id(), phase = column % period;
    if (column >= n) return;
    for (offset_t i = 0; i < rows; ++i) target[i * n + column] = block[i * period + phase];
}

KERNEL(THREADS, 1)
void sumac_compare(const GLOBAL real* actual, offset_t rows, offset_t n, offset_t period,
                   const GLOBAL real* expected, const GLOBAL real* tolerance, GLOBAL int* wrong) {
    const offset_t column = global_id(), phase = column % period;
    if (column >= n) return;
    bool right = true;
    for (offset_t i = 0; i < rows; ++i) {
        const real error = actual[i * n + column] - expected[i * period + phase];
        const real allowed = tolerance[i * period + phase];
        right &= error <= allowed && -error <= allowed;  // false for a NaN
    }
    if (!right) *wrong = 1;
}

KERNEL(THREADS, 1)
void sumac_copy(GLOBAL pack* destination, const GLOBAL pack* source) {
    destination[global_id()] = source[global_id()];
}

KERNEL(THREADS, 1)
void sumac_fma_loop(GLOBAL real* sink, int rounds) {
    real sum[CHAINS], total = 0;
    const real factor = (real)1 / (2 + thread_id());
    UNROLL
    for (int i = 0; i < CHAINS; ++i) sum[i] = i;
    for (int round = 0; round < rounds; ++round) {
        UNROLL
        for (int i = 0; i < CHAINS; ++i) sum[i] = sum[i] * factor + factor;
    }
    UNROLL
    for (int i = 0; i < CHAINS; ++i) total += sum[i];
    if (total < 0) *sink = total;  // never, but the compiler cannot know
}
