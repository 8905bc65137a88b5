// The tiled kernel's arithmetic on the matrix cores of AMD's CDNA 2 and 3. A team is a wavefront of
// 64, and a group has 16 * HEIGHT rows. Both precisions have an exact 16 x 16 x 4 instruction; they
// differ in which rows of the result a lane holds.

#define TEAM 64
#define DEPTH 4
#define VALUE_LANES 16
#define STRIP_PACKS 16
#define LANE_ROWS (4 * HEIGHT)

typedef real coefficient;
typedef real quad __attribute__((vector_size(4 * REAL_BYTES)));

DEVICE int lane_depth(int lane) { return lane / 16; }
DEVICE int lane_value(int lane) { return lane % 16; }
DEVICE int lane_pack(int lane) { return lane % 16; }

#if REAL_BYTES == 8
#define MFMA __builtin_amdgcn_mfma_f64_16x16x4f64
DEVICE int lane_row(int lane, int i) { return i / 4 * 16 + i % 4 * 4 + lane / 16; }
#else
#define MFMA __builtin_amdgcn_mfma_f32_16x16x4f32
DEVICE int lane_row(int lane, int i) { return i / 4 * 16 + lane / 16 * 4 + i % 4; }
#endif

DEVICE void multiply(coefficient sum[LANE_ROWS][WIDTH], const coefficient a[HEIGHT], pack b) {
    UNROLL
    for (int w = 0; w < WIDTH; ++w) {
        UNROLL
        for (int h = 0; h < HEIGHT; ++h) {
            quad d = {sum[4 * h][w], sum[4 * h + 1][w], sum[4 * h + 2][w], sum[4 * h + 3][w]};
            d = MFMA(a[h], b.x[w], d, 0, 0, 0);
            UNROLL
            for (int r = 0; r < 4; ++r) sum[4 * h + r][w] = d[r];
        }
    }
}
