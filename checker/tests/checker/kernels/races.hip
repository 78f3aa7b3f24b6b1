// Each kernel gets 4 groups of 128 and a zeroed buffer of 4096 ints. One whose name starts with
// `fine_` is correct. Each other has a race between the lines that are marked with its name.
#define ID (blockIdx.x * blockDim.x + threadIdx.x)
#define L threadIdx.x

__global__ void reads_back(int *o) {
    __shared__ int t[128];
    t[L] = L + 1;                            // reads_back
    __builtin_amdgcn_wave_barrier();
    o[ID] = t[L % 32];                       // reads_back
}
__global__ void overwrites_tile(int *o) {
    __shared__ int t[128];
    int sum = 0;
#pragma nounroll
    for (int i = 0; i < 2; i++) {
        t[L] = o[1024 * i + 1024 + ID];      // overwrites_tile
        __syncthreads();
        sum += t[127 - L];                   // overwrites_tile
    }
    o[ID] = sum;
}
__global__ void lost_update(int *o) {
    if (L == 0) o[0] += 1;                   // lost_update
}
__global__ void lost_volatile_update(int *o) {
    if (L == 0) *(volatile int *)o += 1;     // lost_volatile_update
}
__global__ void neighbour_group(int *o) {
    o[ID] = o[ID + 1] + 1;                   // neighbour_group
}
__global__ void last_writer_wins(int *o) {
    if (L == 0) o[0] = blockIdx.x;           // last_writer_wins
}
__global__ void clears_counter(int *o) {
    __shared__ int count;
    if (L == 0) count = 0;                   // clears_counter
    o[blockIdx.x * 128 + __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED) % 128] = 1; // clears_counter
}
__global__ void clears_total(int *o) {
    if (ID == 0) o[0] = 0;                   // clears_total
    __syncthreads();
    __atomic_fetch_add(o, L, __ATOMIC_RELAXED); // clears_total
}
__global__ void reads_total_early(int *o) {
    __atomic_fetch_add(o + L % 2, 1, __ATOMIC_RELAXED); // reads_total_early
    __syncthreads();
    if (ID < 2) o[2 + L] = o[L];             // reads_total_early
}
__global__ void lanes_collide(int *o) {
    if (ID < 2) o[L / 2] = L;                // lanes_collide
}
__global__ void lanes_count(int *o) {
    if (ID < 32) o[o[1024 + L]]++;           // lanes_count
}
__global__ void shares_one_byte(int *o) {
    if (ID == 0) o[0] = 1;                   // shares_one_byte
    __builtin_amdgcn_wave_barrier();
    if (ID == 128) ((char *)o)[3] = 2;       // shares_one_byte
}

__global__ void fine_bytes(int *o) {
    __shared__ char t[128];
    int mixed = L % 4 * 32 + L / 4;
    t[mixed] = L;
    __builtin_amdgcn_wave_barrier();
    ((char *)o)[L * 4 + blockIdx.x] = t[mixed];
}
__global__ void fine_same_value(int *o) {
    __shared__ int t;
    t = o[1024] + 5;
    __builtin_amdgcn_wave_barrier();
    o[0] = *(volatile int *)&t;
}
__global__ void fine_counters(int *o) {
    __shared__ int bins[16];
    if (L < 16) bins[L] = 0;
    __syncthreads();
    atomicAdd(bins + ID % 13, 1);
    o[64 + atomicAdd(o + 32, 1)] = ID;
    __syncthreads();
    if (L < 16) atomicAdd(o + L, bins[L]);
}
__global__ void fine_float_sum(int *o) { atomicAdd((float *)o + L % 2, 1.0f); }
__global__ void fine_own_compare_swap(int *o) {
    int old = *o, assumed;
    do old = atomicCAS(o, assumed = old, old > (int)ID ? old : (int)ID);
    while (old != assumed);
}
__global__ void fine_widened_load(int *o) {
    typedef int Three __attribute__((ext_vector_type(3)));
    if (L == 0) o[blockIdx.x * 4 + 3] = 1;
    __builtin_amdgcn_wave_barrier();
    if (L == 64) {
        Three three = ((Three *)o)[(blockIdx.x + 1) % 4];
        o[64 + blockIdx.x] = three.x + three.y * three.z;
    }
}
__global__ void fine_early_return(int *o) {
    __shared__ int t[128];
    t[L] = L;
    if (L >= 40) return;
    __syncthreads();
    o[ID] = t[127 - L];
}
