TEST(past_a_buffer) {
    out[G + BUG(1, 0)] = 1; // out-of-bounds
}

TEST(past_a_shared_array) {
    __shared__ int tile[128], other[128];
    tile[L] = other[L] = L;
    __syncthreads();
    out[G] = other[L] + tile[L + BUG(1, 0)]; // out-of-bounds: read of `tile[128]`
}

TEST(before_a_shared_array) {
    __shared__ int tile[128];
    tile[BUG(L - 1, L)] = L; // out-of-bounds: write of `tile[-1]`
    __syncthreads();
    out[G] = tile[L / 2];
}

TEST(past_an_array_in_registers) {
    int small[8];
    for (int i = 0; i < 8; i++) small[i] = i + L;
    small[L % BUG(9, 8)] = 5; // out-of-bounds: write of `small[8]`
    out[G] = small[(L + 3) % 8];
}

TEST(past_dynamic_memory) {
    extern __shared__ int extra[];
    extra[L + BUG(1, 0)] = L; // out-of-bounds: offset 512 of `extra`, which has 512 bytes
    __syncthreads();
    out[G] = extra[64];
}

__constant__ int weights[4] = {1, 2, 3, 4}, biases[4] = {5, 6, 7, 8};
__device__ int totals[4], counts[4];

TEST(past_a_constant_table) {
    out[G] = biases[L % 4] + weights[L % BUG(5, 4)]; // out-of-bounds: `weights[4]`
}

TEST(past_a_device_array) {
    atomicAdd(&counts[L % 4], 1);
    atomicAdd(&totals[L % BUG(5, 4)], 1); // out-of-bounds: `totals[4]`
}

template <class T> struct View {
    T *data;
    __device__ T &operator[](int index) const { return data[index]; }
};

TEST(through_a_view) {
    __shared__ int viewed[128], beside[128];
    View<int> view{viewed};
    beside[L] = L;
    view[L + BUG(1, 0)] = L; // out-of-bounds: write of `viewed[128]`
    __syncthreads();
    out[G] = viewed[64] + beside[127 - L];
}

TEST(in_a_lambda) {
    int captured[4] = {L, 1, 2, 3};
    auto at = [&](int index) {
        return captured[index]; // out-of-bounds: `captured[4]`
    };
    out[G] = at(L % BUG(5, 4));
}

TEST(past_a_member_at_a_constant_index) {
    struct {
        int keys[4], count;
    } bucket = {{1, 2, 3, L}, 4};
    out[G] = bucket.keys[BUG(4, 3)]; // out-of-bounds: `keys[4]`
}

__device__ int sign_of(int value) {
    if (value > BUG(0, -1)) return 1;
}

TEST(a_missing_return) {
    out[G] = sign_of(in[G]); // uninitialised
}

TEST(a_failed_assertion) {
    assert(in[G] < BUG(255, 256)); // fault
}

TEST(a_misaligned_vector) {
    if (G < 32) reinterpret_cast<int4 *>(out + BUG(1, 4))[G] = make_int4(1, 2, 3, 4); // misaligned: multiple of 16
}

TEST(a_sum_that_is_never_zeroed) {
    BUG(float sum, float sum = 0);
    for (int i = 0; i < 4; i++) sum += in[i];
    out[G] = sum; // uninitialised
}

struct Accumulator {
    int count, total;
    __device__ Accumulator() : count(0) { BUG(, total = 0); }
    __device__ void add(int value) { count++, total += value; }
};

TEST(a_member_that_the_constructor_forgets) {
    Accumulator accumulator;
    accumulator.add(in[G]);
    out[G] = accumulator.total; // uninitialised
}

TEST(a_shuffle_of_nothing) {
    int leader;
    if (L % 32 == BUG(1, 0)) leader = L;
    out[G] = __shfl(leader, 0, 32); // uninitialised
}

TEST(a_histogram_that_is_never_zeroed) {
    __shared__ int bins[16];
    BUG(, if (L < 16) bins[L] = 0);
    __syncthreads();
    atomicAdd(&bins[L % 16], 1); // uninitialised
    __syncthreads();
    out[G] = bins[L % 16];
}

TEST(a_print_of_what_was_never_set) {
    int value BUG(, = 0); // uninitialised: a printed value
    if (in[0]) value = 1;
    if (G == 0) printf("%d is %s\n", value, "printed");
}

TEST(no_barrier_before_a_read) {
    __shared__ int tile[128];
    tile[L] = L + 1;
    BUG(, __syncthreads());
    out[G] = tile[L % 64]; // race
}

TEST(a_total_that_groups_share) {
    if (L == 0) BUG(out[0] += 1, atomicAdd(out, 1)); // race
}

__device__ int arrived;

TEST(a_last_group_without_a_fence) {
    if (L != 0) return;
    out[G] = G + 1;
    BUG(, __threadfence());
    if (atomicAdd(&arrived, 1) != 1) return;
    BUG(, __threadfence());
    out[1] = out[0] + out[128]; // race
}

TEST(a_barrier_for_half_a_group) {
    __shared__ int tile[128];
    tile[L] = L;
    if (L < BUG(64, in[128])) __syncthreads(); // divergent-barrier
    out[G] = tile[127 - L];
}

TEST(a_wait_for_what_nothing_writes) {
    volatile int *flag = out + G;
    BUG(, *flag = 1);
    while (*flag == 0) {} // fault
}

TEST(a_lock_that_the_lanes_of_a_wave_wait_for) {
    __shared__ int lock;
    if (L == 0) lock = 0;
    __syncthreads();
    if (L >= BUG(2, 1)) return;
    while (atomicExch(&lock, 1)) {} // fault
    out[G] = 1;
    atomicExch(&lock, 0);
}

TEST(a_wait_for_the_clock) {
    for (long start = __builtin_readcyclecounter(); G == 0 && (__builtin_readcyclecounter() - start & 0xfffff) < 100000;) {}
    out[G] = 1;
}

TEST(an_atomic_for_one_group_that_groups_share) {
    constexpr int scope = BUG(__HIP_MEMORY_SCOPE_WORKGROUP, __HIP_MEMORY_SCOPE_AGENT);
    __hip_atomic_fetch_add(out, 1, __ATOMIC_RELAXED, scope); // race: is atomic only within its group
}

TEST(an_atomic_for_one_group) {
    __hip_atomic_fetch_add(out + blockIdx.x, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
}

/* Right code that marks could break. */

__device__ int depth_of(int *parent, int levels) {
    int here[2] = {parent[0] + 1, levels};
    return levels == 0 ? here[0] : depth_of(here, levels - 1) + here[L % 2];
}

struct Shape {
    __device__ virtual int corners(const int *extra) const { return extra[0]; }
};

struct Square : Shape {
    __device__ int corners(const int *extra) const override { return 4 + extra[1]; }
};

TEST(recursion_and_virtual_calls) {
    int root[2] = {L, 7};
    Shape plain;
    Square square;
    const Shape *shape = L % 2 ? &plain : &square;
    out[G] = depth_of(root, in[3]) + shape->corners(root);
}

struct Large {
    double parts[40];
};

__device__ __noinline__ double last_of(const double *parts, int count) { return parts[count - 1]; }
__device__ __noinline__ double of_small(double2 pair) { return last_of(&pair.x, 1); }
__device__ __noinline__ double of_large(Large large) { return last_of(large.parts, 40 - L % 8); }

TEST(copies_that_a_call_makes) {
    Large large;
    for (int i = 0; i < 40; i++) large.parts[i] = i + L;
    out[G] = of_small(make_double2(L, 1));
    out[G] += of_large(large);
}

template <int N> __device__ int unrolled(const int (&values)[N]) {
    int total = 0;
    for (int value : values) total = total * 3 + value;
    return total;
}

TEST(templates_votes_and_assembly) {
    const int constants[3] = {1, 2, 3};
    int values[4] = {L, G, in[G], 1}, doubled;
    asm("v_lshlrev_b32 %0, %1, %2" : "=v"(doubled) : "n"(1), "v"(values[L % 4]));
    out[G] = unrolled(values) + unrolled(constants) + doubled + __shfl_xor(L, 1) + __any(L == 5) + __syncthreads_count(L < 9);
}

TEST(carved_dynamic_memory) {
    extern __shared__ char pool[];
    short *low = reinterpret_cast<short *>(pool);
    short *high = reinterpret_cast<short *>((reinterpret_cast<size_t>(low + 128) + 15) & ~size_t(15));
    low[L] = L, high[L] = G;
    __syncthreads();
    out[G] = low[127 - L] + high[127 - L];
}

TEST(floats_and_copies) {
    float4 quad = make_float4(in[G], 0.5f, L * 0.1f, 3), copy;
    memcpy(&copy, &quad, sizeof copy);
    copy *= quad;
    assert(in[G] == G);
    out[G] = __float_as_int(sinf(copy.x) * copy.z + expf(copy.y));
}
