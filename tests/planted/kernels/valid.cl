/* Right code that looks like a bug, or that marks could break. */

int sum_between(local const int *begin, local const int *end) {
    return end[-1] + begin[0] + (int)(end - begin);
}

int counted_from_one(local const int *values, int index) {
    return values[index];
}

TEST(pointers_at_and_beyond_the_ends) {
    local int one[128], two[128], three[128];
    one[L] = L, two[L] = 2 * L, three[L] = 3 * L;
    SYNC;
    out[G] = sum_between(one, one + 128) + sum_between(two, two + 128) + sum_between(three, three + 128) +
             counted_from_one(one - 1, L + 1) + counted_from_one(two - 128, L + 128) + counted_from_one(three + 128, L - 128);
}

TEST(rows_read_as_one_array) {
    local int grid[8][16];
    (&grid[0][0])[L] = L;
    SYNC;
    out[G] = grid[0][127 - L] + (L % 2 ? grid[1] : grid[L % 8])[3];
}

TEST(arrays_read_as_vectors) {
    local int shared_quads[128];
    char bytes[16];
    for (int i = 0; i < 16; i++) bytes[i] = i + L;
    shared_quads[L] = L;
    SYNC;
    out[G] = ((local int4 *)shared_quads)[L % 32].z + ((int *)bytes)[L % 4];
}

typedef struct {
    char tag;
    int value;
} Padded;

TEST(padding_and_unused_values) {
    local Padded shared_items[128];
    Padded item, items[3];
    int late, ignored;
    float3 point;
    item.tag = 1, item.value = L;
    point.x = L, point.y = 1, point.z = 2;
    items[L % 3] = item;
    shared_items[L] = items[in[L % 3]];
    if (in[G] > 9) late = 5;
    SYNC;
    out[G] = shared_items[127 - L].value + (in[G] > 9 ? late : 0) + (L > 500 ? ignored : 0) + (int)dot(point, point);
}

TEST(scopes_that_share_the_stack) {
    int total = 0;
    {
        int few[2] = {L, 1}, *cursor = few;
        total += cursor[L % 2];
    }
    {
        int many[40], *cursor = many;
        for (int i = 0; i < 40; i++) *cursor++ = i;
        total += cursor[-1 - L % 40];
    }
    switch (L % 3) {
        int skipped;
    case 0:
        skipped = 4;
        total += skipped;
    }
    out[G] = total;
}

TEST(the_library_with_pointers) {
    int exponent;
    float whole, cosine, x = in[G] * 0.37f + 0.1f;
    float parts = frexp(x, &exponent) + modf(x, &whole) + sincos(x, &cosine);
    out[G] = as_int(parts + whole + cosine * x + pow(x, 1.5f)) + exponent;
}

TEST(vectors_of_each_size) {
    double x = in[G];
    out[G] = dot((double2)(x, 1), (double2)(1, 2)) + dot((double4)(x, 2, 3, 1), (double4)(1, 2, 4, 8));
}

TEST(functions_of_groups) {
    out[G] = work_group_reduce_add(in[G]) + sub_group_reduce_max(L % 7) + sub_group_broadcast(in[G] / 64, 3);
}

kernel void MAX_GROUP_SIZE(128) two_local_arguments(global int *out, global const int *in, local int *left, local int *right) {
    left[L] = L, right[L] = G;
    SYNC;
    out[G] = sum_between(left, left + 128) + sum_between(right, right + 128);
}
