// A chain's products on NVIDIA's FP64 tensor cores, from shared memory to shared memory. As in
// engine_mma.cuh, the instruction's wide side runs along the columns.

/// A lane's entries of two blocks of 8 x 4.
struct alignas(16) block_pair {
    double entries[2];
};

template <int Number>
constexpr int bits_in = Number % 2 + bits_in<Number / 2>;
template <>
constexpr int bits_in<0> = 0;

/// A warp's part of the result: Height blocks of 8 rows, and 16 of the Columns. It goes once
/// through so many Pairs, and has Ahead of them under way.
template <int Height, int Columns, int Pairs, int Ahead>
struct tile_job {
    const int lane = thread_id() % 32;
    const int column;
    const block_pair* const table;
    block_pair pairs[Pairs + 1];
    double sums[Height][4] = {};

    __device__ __forceinline__ tile_job(const char* tables, int group, int strip)
        : column(strip * 16 + lane / 4),
          table((const block_pair*)tables + group * Pairs * 32 + lane) {
        UNROLL
        for (int i = 0; i < Ahead && i < Pairs; ++i) pairs[i] = table[i * 32];
    }

    /// Adds the rows of `input` from Row to Depth. For each 4 of them, Filled has a bit for each
    /// block that the table holds, from its block Taken on.
    template <int Row, int Depth, int RowStride, int ColumnStride, int Taken, int Filled,
              int... Rest>
    __device__ __forceinline__ void add(const real* input) {
        // Past the edge a lane takes the last value again, with zeros of the matrix or for nothing.
        const int row = Row + 4 <= Depth || Row + lane % 4 < Depth ? lane % 4 : Depth - 1 - Row;
        const auto value_in = [&](int own) {
            const real* start = input + (own < Columns ? own : Columns - 1) * ColumnStride;
            return (start + row * RowStride)[Row * RowStride];
        };
        multiply<0, Taken, Filled>(value_in(column), value_in(column + 8));
        if constexpr (sizeof...(Rest) > 0)
            add<Row + 4, Depth, RowStride, ColumnStride, Taken + bits_in<Filled>, Rest...>(input);
    }

    template <int Block, int Taken, int Filled>
    __device__ __forceinline__ void multiply(double left, double right) {
        if constexpr (Filled % 2 == 1) {
            constexpr int later = Taken / 2 + Ahead;
            if constexpr (Taken % 2 == 0 && later < Pairs) pairs[later] = table[later * 32];
            mma_16x8x4(&sums[Block][0], &sums[Block][1], &sums[Block][2], &sums[Block][3], left,
                       right, pairs[Taken / 2].entries[Taken % 2]);
        }
        if constexpr (Filled > 1) multiply<Block + 1, Taken + Filled % 2, Filled / 2>(left, right);
    }

    /// A lane has rows q and q + 4 of a block, so it meets the same banks as when it reads.
    template <int Rows, int RowStride, int ColumnStride>
    __device__ __forceinline__ void store(real* output, int first_row) const {
        output += (first_row + lane % 4) * RowStride + column * ColumnStride;
        UNROLL
        for (int h = 0; h < Height; ++h) {
            UNROLL
            for (int i = 0; i < 4; ++i) {
                const int row = h * 8 + i % 2 * 4;
                if ((h + 1 < Height || first_row + row + lane % 4 < Rows) &&
                    (Columns % 16 == 0 || column + i / 2 * 8 < Columns))
                    output[row * RowStride + i / 2 * 8 * ColumnStride] = (real)sums[h][i];
            }
        }
    }
};
