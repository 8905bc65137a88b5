// The tiled kernel's arithmetic on NVIDIA's FP64 tensor cores. A team is a warp, and a group has
// 8 * HEIGHT rows. It computes the transposed product, so that the instruction's wide side (16)
// runs along n and A needs only 8 x 4 blocks.
//
// f32 goes through here too, widened: these cores are as fast as the f32 FMA units, need fewer
// operands from shared memory, and round once.

#define TEAM 32
#define DEPTH 4
#define VALUE_LANES 8
#define STRIP_PACKS 8
#define LANE_ROWS (2 * HEIGHT)

typedef double coefficient;

DEVICE int lane_depth(int lane) { return lane % 4; }
DEVICE int lane_value(int lane) { return lane / 4; }
DEVICE int lane_pack(int lane) { return lane / 4; }
DEVICE int lane_row(int lane, int i) { return i / 2 * 8 + lane % 4 * 2 + i % 2; }

DEVICE void multiply(coefficient sum[LANE_ROWS][WIDTH], const coefficient a[HEIGHT], pack b) {
    UNROLL
    for (int w = 0; w < WIDTH; w += 2) {
        const double left = b.x[w], right = b.x[w + 1];
        UNROLL
        for (int h = 0; h < HEIGHT; ++h) {
            mma_16x8x4(&sum[2 * h][w], &sum[2 * h + 1][w], &sum[2 * h][w + 1],
                       &sum[2 * h + 1][w + 1], left, right, a[h]);
        }
    }
}
