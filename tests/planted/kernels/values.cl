TEST(a_sum_that_is_never_zeroed) {
    BUG(float sum, float sum = 0);
    for (int i = 0; i < 4; i++) sum += in[i];
    out[G] = sum; // uninitialised
}

TEST(a_value_from_one_branch) {
    int sign;
    if (in[G] > BUG(0, -1)) sign = 1;
    out[G] = sign; // uninitialised
}

TEST(a_branch_on_a_flag_that_is_never_cleared) {
    BUG(bool found, bool found = false); // uninitialised: a branch depends on `found`
    for (int i = 0; i < 8; i++)
        if (in[i] == G) found = true;
    if (found) out[G] = 1;
}

TEST(a_variable_from_the_last_round) {
    for (int round = 0; round < in[2]; round++) {
        int kept;
        if (round <= BUG(0, 1)) kept = L;
        out[G] += kept; // uninitialised
    }
}

TEST(an_array_from_the_last_round) {
    for (int round = 0; round < in[2]; round++) {
        int kept[4];
        if (round <= BUG(0, 1)) kept[L % 4] = L;
        out[G] += kept[in[L % 4]]; // uninitialised
    }
}

TEST(a_half_filled_private_array) {
    int taps[8];
    for (int i = 0; i < BUG(7, 8); i++) taps[i] = in[i];
    out[G] = taps[L % 8]; // uninitialised
}

TEST(a_missing_component) {
    int4 colour;
    colour.x = colour.y = colour.z = L;
    BUG(, colour.w = 1);
    out[G] = colour.x + colour.w; // uninitialised
}

typedef struct {
    int low, high;
} Range;

void widen(Range *range, int value) {
    range->low = value - 1;
    BUG(, range->high = value + 1);
}

TEST(a_member_that_a_helper_forgets) {
    Range range;
    widen(&range, L);
    out[G] = range.high - range.low; // uninitialised
}

TEST(an_index_with_no_value) {
    BUG(int index, int index = 0);
    if (L % 2) index = L;
    out[G] = in[index & 127]; // uninitialised
}

TEST(a_local_array_that_nothing_writes) {
    local int untouched[128];
    BUG(, untouched[L] = 3);
    SYNC;
    out[G] = untouched[127 - L]; // uninitialised
}

TEST(a_histogram_that_is_never_zeroed) {
    local int bins[16];
    BUG(, if (L < 16) bins[L] = 0);
    SYNC;
    atomic_inc(&bins[L % 16]); // uninitialised
    SYNC;
    out[G] = bins[L % 16];
}

TEST(a_halo_that_is_never_loaded) {
    local int padded[130];
    padded[L + 1] = in[G];
    if (L == 0) padded[0] = 0;
    BUG(, if (L == 1) padded[129] = 0);
    SYNC;
    out[G] = padded[L] + padded[L + 2]; // uninitialised
}

TEST(the_last_element_of_an_unrolled_copy) {
    int parts[4];
    for (int i = 0; i < BUG(3, 4); i++) parts[i] = in[i];
    if (G >= 64) return;
#pragma unroll
    for (int i = 0; i < 4; i++) out[4 * G + i] = parts[i]; // uninitialised
}

TEST(a_value_that_is_only_shifted) {
    local int counts[128];
    BUG(, counts[L] = L);
    SYNC;
    out[G] = 256 * counts[127 - L]; // uninitialised
}
