// The tiled kernel's arithmetic on ordinary FMA units. A team is LANES threads side by side along
// n, and each holds all HEIGHT rows of its group. Runs on any device.

#define TEAM LANES
#define DEPTH 1
#define VALUE_LANES 1
#define STRIP_PACKS LANES
#define LANE_ROWS HEIGHT

typedef real coefficient;

DEVICE int lane_depth(int lane) { return 0; }
DEVICE int lane_value(int lane) { return 0; }
DEVICE int lane_pack(int lane) { return lane; }
DEVICE int lane_row(int lane, int i) { return i; }

DEVICE void multiply(coefficient sum[LANE_ROWS][WIDTH], const coefficient a[HEIGHT], pack b) {
    UNROLL
    for (int h = 0; h < HEIGHT; ++h) {
        UNROLL
        for (int w = 0; w < WIDTH; ++w) sum[h][w] += a[h] * b.x[w];
    }
}
