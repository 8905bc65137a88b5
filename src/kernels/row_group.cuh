// What the tiled and the direct kernel share: their tables, and the sums of one group of rows, from
// reading C to writing it. Follows an engine file. A row of -1 is padding.

#define STRIP (STRIP_PACKS * WIDTH)
#define GROUP_ROWS (VALUE_LANES * HEIGHT)

#if RESIDENT
#define TABLE SHARED
#else
#define TABLE GLOBAL
#endif

/// The tables where they are or, if RESIDENT, a copy in `room`. All threads of a block call this.
DEVICE const TABLE int* open_tables(const GLOBAL int* tables, unsigned words, SHARED pack* room,
                                    unsigned threads) {
#if RESIDENT
    for (unsigned i = thread_id(); i < words / 4; i += threads) {
        stage_pack(room + i, (const GLOBAL real*)(tables + 4 * i));
    }
    stage_commit();
    STAGE_WAIT(0);
    block_barrier();
    return (const SHARED int*)room;
#else
    return tables;
#endif
}

/// One lane's values of a block whose rows lie `pitch` apart.
DEVICE void read_block(coefficient* a, const TABLE coefficient* from, int pitch) {
    if (VALUE_LANES == 1 && HEIGHT * REAL_BYTES % 16 == 0) {
        from = (const TABLE coefficient*)ASSUME_ALIGNED(from);
    }
    UNROLL
    for (int h = 0; h < HEIGHT; ++h) a[h] = from[h * VALUE_LANES * pitch];
}

DEVICE int columns_in_tile(offset_t first, offset_t n, int tile) {
    return first >= n ? 0 : n - first < tile ? (int)(n - first) : tile;
}

/// One lane's view of a tile of C.
typedef struct {
    GLOBAL real* first;
    offset_t ld;
    int columns;  // from `first` to the end of the matrix or the tile
    bool whole;   // aligned, and not cut by the end of the matrix
    int lane;
} output_tile;

typedef coefficient group_sums[STRIPS][LANE_ROWS][WIDTH];

/// `first + row * ld` in one instruction, for operands that are `aligned`.
DEVICE GLOBAL real* whole_row(const GLOBAL real* first, int row, offset_t ld) {
    return (GLOBAL real*)((GLOBAL char*)first + (offset_t)(16u * row) * (unsigned)(ld / WIDTH));
}

/// All at once, so that the accesses that follow do not each wait for their own.
DEVICE void read_rows(int mine[LANE_ROWS], const TABLE int* rows, int lane) {
    UNROLL
    for (int i = 0; i < LANE_ROWS; ++i) mine[i] = rows[lane_row(lane, i)];
}

DEVICE void prefetch_group(output_tile c, const TABLE int* rows) {
    if (!c.whole) return;
    int row[LANE_ROWS];
    read_rows(row, rows, c.lane);
    UNROLL
    for (int at = 0; at < LANE_ROWS * STRIPS; ++at) {
        const int i = at / STRIPS;
        if (row[i] >= 0) prefetch_output(whole_row(c.first, row[i], c.ld) + at % STRIPS * STRIP);
    }
}

DEVICE void start_group(group_sums sum, output_tile c, const TABLE int* rows) {
    pack old[LANE_ROWS][STRIPS] = {{{{0}}}};
    int row[LANE_ROWS];
    if (READS_C) read_rows(row, rows, c.lane);
    if (READS_C && c.whole) {
        UNROLL
        for (int at = 0; at < LANE_ROWS * STRIPS; ++at) {
            const int i = at / STRIPS, s = at % STRIPS;
            const GLOBAL real* from = whole_row(c.first, row[i], c.ld) + s * STRIP;
            if (row[i] >= 0) old[i][s] = load_output(from);
        }
    } else if (READS_C) {
        UNROLL
        for (int at = 0; at < LANE_ROWS * STRIPS * WIDTH; ++at) {
            const int i = at / WIDTH / STRIPS, s = at / WIDTH % STRIPS, w = at % WIDTH;
            if (row[i] >= 0 && s * STRIP + w < c.columns) {
                old[i][s].x[w] = c.first[row[i] * c.ld + s * STRIP + w];
            }
        }
    }
    UNROLL
    for (int at = 0; at < LANE_ROWS * STRIPS * WIDTH; ++at) {
        const int i = at / WIDTH / STRIPS, s = at / WIDTH % STRIPS, w = at % WIDTH;
        sum[s][i][w] = READS_C ? BETA * (coefficient)old[i][s].x[w] : 0;
    }
}

DEVICE void finish_group(group_sums sum, output_tile c, const TABLE int* rows) {
    int row[LANE_ROWS];
    read_rows(row, rows, c.lane);
    if (c.whole) {
        UNROLL
        for (int at = 0; at < LANE_ROWS * STRIPS; ++at) {
            const int i = at / STRIPS, s = at % STRIPS;
            GLOBAL real* to = whole_row(c.first, row[i], c.ld) + s * STRIP;
            pack value;
            UNROLL
            for (int w = 0; w < WIDTH; ++w) value.x[w] = (real)sum[s][i][w];
            store_output_if(row[i] >= 0, to, value);
        }
    } else {
        UNROLL
        for (int at = 0; at < LANE_ROWS * STRIPS * WIDTH; ++at) {
            const int i = at / WIDTH / STRIPS, s = at / WIDTH % STRIPS, w = at % WIDTH;
            if (row[i] >= 0 && s * STRIP + w < c.columns) {
                c.first[row[i] * c.ld + s * STRIP + w] = (real)sum[s][i][w];
            }
        }
    }
}
