TEST(no_barrier_before_a_read) {
    local int tile[128];
    tile[L] = L + 1;
    BUG(, SYNC);
    out[G] = tile[L % 64]; // race
}

TEST(no_barrier_before_the_next_write) {
    local int tile[128];
    int total = 0;
    for (int round = 0; round < 2; round++) {
        tile[L] = in[G] + round; // race
        SYNC;
        total += tile[127 - L];
        BUG(, SYNC);
    }
    out[G] = total;
}

TEST(no_barrier_in_a_reduction) {
    local int partial[128];
    partial[L] = in[G];
    SYNC;
    for (int stride = 64; stride > 0; stride /= 2) {
        if (L < stride) partial[L] += partial[L + stride]; // race
        BUG(, SYNC);
    }
    if (L == 0) out[G] = partial[0];
}

TEST(no_barrier_between_neighbours) {
    local int tile[128];
    tile[L] = L;
    BUG(, SYNC);
    out[G] = tile[L ^ 1]; // race
}

TEST(a_shift_in_place) {
    local int tile[129];
    tile[L] = tile[L + 1 - (L < 127)] = L;
    SYNC;
    int next = tile[L + 1];
    BUG(, SYNC);
    tile[L] = next; // race
    SYNC;
    out[G] = tile[127 - L];
}

TEST(a_counter_without_an_atomic) {
    local int count;
    if (L == 0) count = 0;
    SYNC;
    BUG(count++, atomic_inc(&count)); // race
    SYNC;
    out[G] = count;
}

TEST(a_total_that_groups_share) {
    if (L == 0) BUG(out[0] += 1, atomic_add(out, 1)); // race
}

TEST(the_local_id_for_the_global_one) {
    out[BUG(L, G)] = G; // race
}

TEST(a_barrier_for_a_neighbour_in_another_group) {
    out[G] = G;
    barrier(CLK_GLOBAL_MEM_FENCE);
    int other = out[G ^ BUG(128, 64)]; // race
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[G] = other;
}

TEST(a_barrier_for_half_a_group) {
    local int tile[128];
    tile[L] = L;
    if (L < BUG(64, in[128])) SYNC; // divergent-barrier
    out[G] = tile[127 - L];
}

TEST(a_barrier_for_a_few_lanes) {
    if (L % 16 < BUG(15, in[16])) SYNC; // divergent-barrier
    out[G] = 1;
}

TEST(a_return_before_a_barrier) {
    local int tile[128];
    tile[L] = L;
    if (G >= BUG(200, 256)) return;
    SYNC; // divergent-barrier
    out[G] = tile[L / 2];
}

TEST(a_barrier_in_each_branch) {
    if (BUG(L, G / 128 * 64) < 64) {
        SYNC; // divergent-barrier
    } else {
        SYNC;
    }
    out[G] = 1;
}

void wait_for_all(void) {
    SYNC; // divergent-barrier
}

TEST(a_helper_with_a_barrier_in_each_branch) {
    if (BUG(L, G / 128 * 64) < 64) {
        out[G] = 1;
        wait_for_all();
    } else {
        wait_for_all();
    }
}

TEST(a_barrier_in_a_loop_of_uneven_length) {
    for (int i = L; i < BUG(200, 256); i += 128) {
        SYNC; // divergent-barrier
        out[G] += in[i];
    }
}

TEST(a_loop_that_never_ends) {
    for (int i = 0, count = in[G] % 4; i < count; BUG(, i++)) atomic_inc(&out[G]); // fault
}
