// A as data, and B straight from memory to registers. A team of threads (see the engine file) owns
// STRIPS strips of columns. It makes one pass for each of its groups of rows, which are as tall as
// its registers allow, and loads the next ROUND blocks' rows of B while it multiplies these. The
// SLICES teams that share a strip each take other groups.
//
// Wins for dense operators, where a few passes cover all rows: teams never wait for each other, so
// some load and store while others keep the arithmetic units busy.
//
// Tables, each for one slice after the other, with every pass padded to `rounds` * ROUND blocks:
//   sources  [pass][block][depth]  the row of B, or -1
//   outputs  [pass][row]           the row of C, or -1
//   counts   [pass]                blocks without the padding
//   values   [block][row][depth]   for those blocks alone

#define TEAMS (THREADS / TEAM / SLICES)
#define TILE (STRIPS * STRIP)

/// As `direct_layout` on the host. Positions and sizes of tables count 4-byte words.
typedef struct {
    int passes, rounds;
    unsigned outputs_at, counts_at, values_at, slice_words;
} direct_layout;

/// Starts loading one round. `columns` counts from `b` to the end of the matrix or the tile.
DEVICE void load_round(pack to[ROUND][STRIPS], const int row[ROUND], const GLOBAL real* b,
                       offset_t ldb, int columns, bool whole) {
    if (whole) {
        UNROLL
        for (int at = 0; at < ROUND * STRIPS; ++at) {
            const int i = at / STRIPS, s = at % STRIPS;
            const GLOBAL real* from = whole_row(b, row[i], ldb) + s * STRIP;
            if (!RAGGED || row[i] >= 0) to[i][s] = load_input(from, SLICES > 1);
        }
    } else {
        UNROLL
        for (int at = 0; at < ROUND * STRIPS * WIDTH; ++at) {
            const int i = at / WIDTH / STRIPS, s = at / WIDTH % STRIPS, w = at % WIDTH;
            if (row[i] >= 0 && s * STRIP + w < columns)
                to[i][s].x[w] = b[row[i] * ldb + s * STRIP + w];
        }
    }
}

KERNEL(THREADS, MIN_BLOCKS)
void sumac_direct(const GLOBAL real* __restrict b, offset_t ldb, GLOBAL real* __restrict c,
                  offset_t ldc, offset_t n, int aligned, const GLOBAL int* __restrict all_tables,
                  direct_layout layout SHARED_PARAMETER(stages)) {
    SHARED_BUFFER(stages);
    const int lane = thread_id() % TEAM, team = thread_id() / TEAM;
    const unsigned slice_at = team / TEAMS * layout.slice_words;
    const int first = lane_pack(lane) * WIDTH;
    const offset_t stride = (offset_t)block_count() * TEAMS * TILE;
    offset_t column = ((offset_t)block_id() * TEAMS + team % TEAMS) * TILE;

    // The tile that loads come from: this one, but in its last round the next.
    int columns = columns_in_tile(column, n, TILE);
    b += column + first;
    pack next[ROUND][STRIPS] = {{{{0}}}};
    int row[ROUND];
    UNROLL
    for (int i = 0; i < ROUND; ++i) row[i] = all_tables[slice_at + i * DEPTH + lane_depth(lane)];
    load_round(next, row, b, ldb, columns - first, aligned && columns == TILE);

    const TABLE int* tables =
        open_tables(all_tables, SLICES * layout.slice_words, stages, THREADS) + slice_at;
    const TABLE int* first_sources = tables + lane_depth(lane);
    if (columns == 0) return;

    NO_UNROLL
    do {
        const output_tile out = {c + column + first, ldc, columns - first,
                                 aligned && columns == TILE, lane};
        // DRAM takes stores faster when those to one row arrive together.
        const bool in_step = TOGETHER > 1 && column + (TOGETHER - team % TOGETHER) * TILE <= n;
        const TABLE int* sources = first_sources;
        const TABLE coefficient* values = (const TABLE coefficient*)(tables + layout.values_at) +
                                          lane_value(lane) * DEPTH + lane_depth(lane);
        NO_UNROLL
        for (int pass = 0; pass < layout.passes; ++pass) {
            const TABLE int* rows = tables + layout.outputs_at + pass * GROUP_ROWS;
            int count = tables[layout.counts_at + pass];
            group_sums sums;
            start_group(sums, out, rows);
            if (PREFETCH) {
                const bool last = pass + 1 == layout.passes;
                output_tile following = out;
                if (last) following.first += stride, following.whole &= column + stride + TILE <= n;
                prefetch_group(following, last ? tables + layout.outputs_at : rows + GROUP_ROWS);
            }
            NO_UNROLL
            for (int round = 0; round < layout.rounds; ++round, count -= ROUND) {
                pack now[ROUND][STRIPS];
                UNROLL
                for (int i = 0; i < ROUND * STRIPS; ++i) {
                    now[i / STRIPS][i % STRIPS] = next[i / STRIPS][i % STRIPS];
                }
                sources += ROUND * DEPTH;
                if (round + 1 == layout.rounds && pass + 1 == layout.passes) {
                    sources = first_sources, b += stride, column += stride;
                    columns = columns_in_tile(column, n, TILE);
                }
                if (columns > 0) {
                    UNROLL
                    for (int i = 0; i < ROUND; ++i) row[i] = sources[i * DEPTH];
                    load_round(next, row, b, ldb, columns - first, aligned && columns == TILE);
                }
                UNROLL
                for (int i = 0; i < ROUND; ++i) {
                    if (RAGGED && i >= count) break;
                    coefficient a[HEIGHT];
                    read_block(a, values, DEPTH);
                    values += GROUP_ROWS * DEPTH;
                    UNROLL
                    for (int s = 0; s < STRIPS; ++s) multiply(sums[s], a, now[i][s]);
                }
            }
            if (in_step) keep_in_step(1 + team / TOGETHER, TOGETHER * TEAM);
            finish_group(sums, out, rows);
        }
    } while (columns > 0);
}
