// Correct ways to share memory. Each kernel gets 8 groups of 128 and two zeroed buffers of 4096 ints.
// With ORDERED=0 each loses its fences or its orderings, and has a race.
#if ORDERED
#define ACQUIRE __ATOMIC_ACQUIRE
#define RELEASE __ATOMIC_RELEASE
#define FENCE() __threadfence()
#else
#define ACQUIRE __ATOMIC_RELAXED
#define RELEASE __ATOMIC_RELAXED
#define FENCE() __builtin_amdgcn_wave_barrier()
#endif
#define LOAD(p, order, scope) __hip_atomic_load(p, order, scope)
#define STORE(p, value, order, scope) __hip_atomic_store(p, value, order, scope)
#define ID (blockIdx.x * blockDim.x + threadIdx.x)
#define LEADS (threadIdx.x % 64 == 0)

template <int Scope> __device__ void spin_lock(int *lock, int *count) {
    if (!LEADS) return;
    for (int round = 0; round < 3; round++) {
        while (__hip_atomic_exchange(lock, 1, ACQUIRE, Scope)) {}
        *count += 1;
        STORE(lock, 0, RELEASE, Scope);
    }
}
__global__ void device_spin_lock(int *o, int *sync) { spin_lock<AGENT>(sync, o); }
__global__ void group_spin_lock(int *o, int *sync) {
    spin_lock<WORKGROUP>(sync + blockIdx.x, o + blockIdx.x);
}

template <int Scope> __device__ void ticket_lock(int *next, int *serving, int *count) {
    if (!LEADS) return;
    int ticket = __hip_atomic_fetch_add(next, 1, __ATOMIC_RELAXED, Scope);
    while (LOAD(serving, ACQUIRE, Scope) != ticket) __builtin_amdgcn_s_sleep(1);
    *count += 1;
    STORE(serving, ticket + 1, RELEASE, Scope);
}
__global__ void device_ticket_lock(int *o, int *sync) { ticket_lock<AGENT>(sync, sync + 1, o); }
__global__ void group_ticket_lock(int *o, int *) {
    __shared__ int next, serving;
    if (threadIdx.x == 0) next = serving = 0;
    __syncthreads();
    ticket_lock<WORKGROUP>(&next, &serving, o + blockIdx.x);
}

__global__ void fenced_lock(int *o, int *sync) {
    if (!LEADS) return;
    while (atomicCAS(sync, 0, 1) != 0) {}
    FENCE();
    *o += 1;
    FENCE();
    atomicExch(sync, 0);
}

// Each group waits for the one before it or after it, so that the flag is set both early and late.
__device__ void pass_flag(int *o, int *sync, int from) {
    o[ID] = ID;
    __syncthreads();
    if (threadIdx.x == 0) {
        o[2048 + blockIdx.x] = 1;
        STORE(sync + blockIdx.x, 1, RELEASE, AGENT);
        while (!LOAD(sync + from, ACQUIRE, AGENT)) {}
    }
    __syncthreads();
    o[1024 + ID] = o[from * blockDim.x + threadIdx.x];
}
__global__ void device_flag(int *o, int *sync) { pass_flag(o, sync, blockIdx.x ^ 1); }

template <int From> __device__ void pass_group_flag(int *o, int *flag) {
    if (threadIdx.x == From) {
        o[blockIdx.x] = 7;
        STORE(flag, 1, RELEASE, WORKGROUP);
    } else if (threadIdx.x == 64 - From) {
        while (!LOAD(flag, ACQUIRE, WORKGROUP)) {}
        o[64 + blockIdx.x] = o[blockIdx.x];
    }
}
__global__ void group_flag_early(int *o, int *sync) { pass_group_flag<0>(o, sync + blockIdx.x); }
__global__ void group_flag_late(int *o, int *) {
    __shared__ int flag;
    if (threadIdx.x == 0) flag = 0;
    __syncthreads();
    pass_group_flag<64>(o, &flag);
}

template <bool FencesAgain> __device__ void last_block(int *o, int *sync) {
    __shared__ bool is_last;
    o[ID] = 1;
    FENCE();
    __syncthreads();
    if (threadIdx.x == 0) is_last = atomicAdd(sync, 1) == gridDim.x - 1;
    __syncthreads();
    if (!is_last) return;
    if (FencesAgain) FENCE();
    int sum = 0;
    for (int i = threadIdx.x; i < gridDim.x * blockDim.x; i += blockDim.x) sum += o[i];
    o[2048 + threadIdx.x] = sum;
    if (threadIdx.x == 0) *sync = 0;
}
__global__ void last_block_one_fence(int *o, int *sync) { last_block<false>(o, sync); }
__global__ void last_block_two_fences(int *o, int *sync) { last_block<true>(o, sync); }

__global__ void look_back(int *o, int *sync) {
    enum { PARTIAL = 1, COMPLETE = 2 };
    int *partial = o + 64, *complete = o + 128, *status = sync + 1, before = 0;
    if (threadIdx.x != 0) return;
    int tile = atomicAdd(sync, 1);
    partial[tile] = tile + 1;
    STORE(status + tile, PARTIAL, RELEASE, AGENT);
    for (int earlier = tile - 1; earlier >= 0; earlier--) {
        int state;
        while (!(state = LOAD(status + earlier, ACQUIRE, AGENT))) {}
        bool is_enough = state == COMPLETE && earlier % 3 == 0;
        before += is_enough ? complete[earlier] : partial[earlier];
        if (is_enough) break;
    }
    complete[tile] = before + tile + 1;
    STORE(status + tile, COMPLETE, RELEASE, AGENT);
}

__global__ void grid_barrier(int *o, int *sync) {
    for (int round = 1; round <= 3; round++) {
        o[round % 2 * 1024 + ID] = o[(1 - round % 2) * 1024 + (ID + 300) % 1024] + 1;
        __syncthreads();
        if (threadIdx.x == 0) {
            __hip_atomic_fetch_add(sync, 1, RELEASE, AGENT);
            while (LOAD(sync, ACQUIRE, AGENT) < round * gridDim.x) {}
        }
        __syncthreads();
    }
}
