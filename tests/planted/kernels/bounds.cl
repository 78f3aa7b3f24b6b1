TEST(past_a_buffer) {
    out[G + BUG(1, 0)] = 1; // out-of-bounds
}

TEST(before_a_buffer) {
    out[G] = in[BUG(G - 1, max(G - 1, 0))]; // out-of-bounds
}

TEST(past_a_local_array) {
    local int tile[128];
    tile[L] = L;
    SYNC;
    out[G] = tile[BUG(L + 1, (L + 1) % 128)]; // out-of-bounds: read of `tile[128]`, which is outside an array of 128 elements in group memory
}

TEST(before_a_local_array) {
    local int tile[128];
    tile[BUG(L - 1, L)] = L; // out-of-bounds: write of `tile[-1]`
    SYNC;
    out[G] = tile[L / 2];
}

TEST(into_the_neighbouring_array) {
    local int first[128], second[128], third[128];
    first[L] = second[L] = third[L] = L;
    SYNC;
    out[G] = first[L] + third[L] + second[L / 2 + BUG(150, 50)]; // out-of-bounds: `second[150]`
}

TEST(past_the_last_row) {
    local int rows[8][16];
    rows[L / 16][L % 16] = L;
    SYNC;
    out[G] = rows[BUG(L % 16, L % 8)][L / 16]; // out-of-bounds: `rows[8][0]`, which is outside an array of 8 by 16
}

TEST(past_an_array_in_registers) {
    int small[8];
    for (int i = 0; i < 8; i++) small[i] = i + L;
    small[L % BUG(9, 8)] = 5; // out-of-bounds: write of `small[8]`, which is outside an array of 8 elements in private memory
    out[G] = small[(L + 3) % 8];
}

TEST(past_an_array_in_an_unrolled_loop) {
    int sums[4] = {0, 0, 0, 0};
    for (int i = 0; BUG(i <= 4, i < 4); i++)
        sums[i] += in[i]; // out-of-bounds: `sums[4]`
    out[G] = sums[0] + sums[3];
}

TEST(at_a_constant_index) {
    int pair[2] = {L, G};
    out[G] = pair[BUG(2, 1)]; // out-of-bounds: `pair[2]`
}

constant int weights[4] = {1, 2, 3, 4};
constant int biases[4] = {5, 6, 7, 8};

TEST(past_a_constant_table) {
    out[G] = biases[L % 4] + weights[L % BUG(5, 4)]; // out-of-bounds: `weights[4]`
}

int right_neighbour(local const int *values, int index) {
    return values[index + BUG(1, 0)]; // out-of-bounds: `near[128]`
}

TEST(in_a_helper) {
    local int near[128], far[128];
    near[L] = far[L] = L;
    SYNC;
    out[G] = right_neighbour(near, L) + far[L];
}

TEST(through_a_pointer_that_has_left) {
    local int upper[128], lower[128];
    upper[L] = lower[L] = L;
    SYNC;
    local int *row = upper + L / 64 * BUG(130, 64);
    out[G] = lower[L] + row[L % 32]; // out-of-bounds: `upper[130]`
}

TEST(through_a_walking_pointer) {
    int digits[5] = {L, 1, 2, 3, 4}, total = 0;
    for (int *next = digits, *end = digits + 5; BUG(next <= end, next < end); next++)
        total += *next; // out-of-bounds: `digits[5]`
    out[G] = total;
}

TEST(through_swapped_pointers) {
    local int ping[128], pong[128];
    local int *from = ping, *to = pong;
    from[L] = L;
    for (int step = 1; step < 4; step *= 2) {
        SYNC;
        to[L] = from[L] + (L >= BUG(1, step) ? from[L - step] : 0); // out-of-bounds: `pong[-1]`
        local int *old = from;
        from = to;
        to = old;
    }
    out[G] = from[L];
}

typedef struct {
    int keys[4];
    int count;
} Bucket;

TEST(into_the_next_member) {
    Bucket bucket = {{1, 2, 3, 4}, 4};
    bucket.keys[L % BUG(5, 4)] = 9; // out-of-bounds: `keys[4]`, which is outside an array of 4 elements in a struct
    out[G] = bucket.keys[in[1]] + bucket.count;
}

TEST(in_an_atomic) {
    local int bins[16], after[16];
    if (L < 16) bins[L] = after[L] = 0;
    SYNC;
    atomic_inc(&bins[in[G] % BUG(17, 16)]); // out-of-bounds: `bins[16]`
    SYNC;
    out[G] = bins[L % 16] + after[L % 16];
}

TEST(in_a_vector_load) {
    local int quads[128], spare[128];
    quads[L] = spare[L] = L;
    SYNC;
    int4 quad = vload4(0, quads + min(L, BUG(125, 124))); // out-of-bounds: quads[
    out[G] = quad.x + quad.w + spare[L];
}

kernel void past_a_local_argument(global int *out, global const int *in, local int *left, local int *right) {
    left[L] = right[L] = L;
    SYNC;
    out[G] = right[L] + left[L + BUG(1, 0)]; // out-of-bounds: offset 512
}

TEST(a_misaligned_global_vector) {
    int4 quad = *(global const int4 *)(in + G % 32 * 4 + BUG(1, 4)); // misaligned: multiple of 16
    out[G] = quad.x + quad.w;
}

TEST(a_misaligned_local_integer) {
    local uchar bytes[256];
    bytes[L] = bytes[L + 128] = 1;
    SYNC;
    local int *word = (local int *)(bytes + L % 8 * BUG(2, 4));
    out[G] = *word; // misaligned: multiple of 4
}
