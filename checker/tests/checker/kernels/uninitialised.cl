// OpenCL C and HIP at once. Each kernel has one bug, unless FIXED is 1. It is launched with one group of
// 128 work-items, a buffer `o` for results, a buffer `fresh` that nothing has written, and `n` = 3.
// The comments `use` and `load` mark the lines that a finding must name.
#ifdef __HIP__
#define KERNEL(name) __global__ void name(int *o, int *fresh, int n)
#define LOCAL __shared__
#define LOCAL_POINTER
#define GLOBAL
#define FUNCTION __device__ __attribute__((noinline)) static
#define L ((int)threadIdx.x)
#define BARRIER __syncthreads()
#define ADD atomicAdd
typedef float float3 __attribute__((ext_vector_type(3)));
typedef double double3 __attribute__((ext_vector_type(3)));
typedef _Float16 half3 __attribute__((ext_vector_type(3)));
typedef char char3 __attribute__((ext_vector_type(3)));
#else
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define KERNEL(name) kernel void name(global int *o, global int *fresh, int n)
#define LOCAL local
#define LOCAL_POINTER local
#define GLOBAL global
#define FUNCTION __attribute__((noinline)) static
#define L ((int)get_local_id(0))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define ADD(p, value) __atomic_fetch_add(p, value, __ATOMIC_RELAXED)
#endif

// All of `t` is written but its last element.
#define NEARLY_FILLED                     \
    LOCAL int t[128];                     \
    if (L < 127 || FIXED) t[L] = L % 50;  \
    BARRIER

KERNEL(group_copied) {
    NEARLY_FILLED;
    int x = t[127 - L]; // load
    o[L] = x;           // use
}

KERNEL(group_doubled) {
    NEARLY_FILLED;
    int x = t[127 - L]; // load
    o[L] = 2 * x;       // use
}

KERNEL(group_decides) {
    NEARLY_FILLED;
    int x = t[127 - L];         // load
    if (x > n) ADD(&o[L], 1);   // use
}

KERNEL(group_indexes) {
    NEARLY_FILLED;
    int x = t[127 - L];     // load
    ADD(&o[x & 63], 1);     // use
}

KERNEL(group_added) {
    NEARLY_FILLED;
    int x = t[127 - L]; // load
    ADD(o, x);          // use
}

KERNEL(group_passed_on) {
    LOCAL int sums[128];
    NEARLY_FILLED;
    sums[L] = t[L] + n; // load
    BARRIER;
    if (L == 0) o[0] = sums[127] + sums[5]; // use
}

KERNEL(group_histogram) {
    LOCAL int bins[16];
    if (FIXED && L < 16) bins[L] = 0;
    BARRIER;
    ADD(&bins[L % 16], 1); // use
    BARRIER;
    o[L] = bins[L % 16];
}

KERNEL(group_bytes) {
    LOCAL unsigned char bytes[128];
    if (L != 77 || FIXED) bytes[L] = L;
    BARRIER;
    int x = bytes[127 - L]; // load
    o[L] = x;               // use
}

KERNEL(private_copied) {
    int p[400];
    for (int i = 0; i < 100 * n - 1 + FIXED; i++) p[i] = i + L;
    int x = p[100 * n - 1 - L]; // load
    o[L] = x;                   // use
}

FUNCTION int from_frame(int count, int index) {
    int p[400];
    for (int i = 0; i < count; i++) p[i] = i;
    return p[index];
}

KERNEL(private_frame_reused) {
    int x = from_frame(100 * n, L);
    x += from_frame(FIXED ? 100 * n : n, L);
    o[L] = x; // use
}

KERNEL(global_copied) {
    if (FIXED) fresh[L] = L;
    BARRIER;
    int x = fresh[127 - L]; // load
    o[L] = x;               // use
}

KERNEL(global_uniform) {
    if (FIXED && L == 0) fresh[n] = 1;
    if (FIXED) BARRIER;
    int x = fresh[n]; // load
    o[L] = x + L;     // use
}

KERNEL(global_accumulated) {
    if (FIXED) fresh[L] = 0;
    fresh[L] += n; // use
}

KERNEL(global_counter) {
    if (FIXED && L == 0) fresh[0] = 0;
    BARRIER;
    ADD(fresh, 1); // use
}

typedef struct { float x, y, z; } Point;

KERNEL(group_field_forgotten) {
    LOCAL Point points[128];
    points[L].x = L, points[L].y = n;
    if (FIXED || L > n) points[L].z = 1;
    BARRIER;
    ((GLOBAL Point *)o)[L] = points[127 - L]; // use
}

// Those below are correct, although they load or store bytes that nothing has written.

typedef struct { char tag; int number; short small; double real; char last; } Padded;

KERNEL(correct_padded_structs) {
    LOCAL Padded shared[128];
    GLOBAL Padded *first = (GLOBAL Padded *)fresh;
    Padded mine;
    mine.tag = L, mine.number = n, mine.small = L, mine.real = n, mine.last = 1;
    shared[L] = mine;
    first[L].tag = L, first[L].number = n, first[L].small = L, first[L].real = n, first[L].last = 1;
    BARRIER;
    ((GLOBAL Padded *)o)[L] = shared[127 - L];
    ((GLOBAL Padded *)o)[128 + L] = first[127 - L];
    ((GLOBAL Padded *)o)[256 + L] = mine;
    BARRIER;
    if (((GLOBAL Padded *)o)[127 - L].small > n) ADD(o + 4000, 1);
}

#define THREE(type, scalar)                                                    \
    KERNEL(correct_##type) {                                                   \
        LOCAL type shared[128];                                                \
        for (int i = 0; i < 3; i++) ((LOCAL_POINTER scalar *)&shared[L])[i] = L + i; \
        for (int i = 0; i < 3; i++) ((GLOBAL scalar *)fresh)[4 * L + i] = n;   \
        BARRIER;                                                               \
        type a = shared[127 - L], b = ((GLOBAL type *)fresh)[127 - L];         \
        ((GLOBAL type *)o)[L] = a;                                             \
        ((GLOBAL type *)o)[128 + L] = a * b + a;                               \
    }
THREE(float3, float)
THREE(double3, double)
THREE(half3, _Float16)
THREE(char3, char)

#ifdef __HIP__
typedef struct { unsigned low : 3, high : 6; } Fields;

KERNEL(correct_bit_fields) {
    GLOBAL Fields *fields = (GLOBAL Fields *)fresh;
    fields[L].high = L;
    BARRIER;
    fields[L].low = n;
    BARRIER;
    o[L] = fields[127 - L].low + fields[127 - L].high;
}
#endif

KERNEL(correct_guards) {
    LOCAL int t[128];
    if (L % 3 == 0) t[L] = L;
    BARRIER;
    int x = t[127 - L], is_written = (127 - L) % n == 0;
    o[L] = is_written ? x * 7 : 0;
    if (is_written & (x > 9)) ADD(o + 200, 1);
    o[256 + L] = x & -is_written;
    o[512 + L] = x * is_written;
}

KERNEL(correct_shorts) {
    LOCAL short t[256];
    t[2 * L] = L;
    BARRIER;
    int both = ((LOCAL_POINTER int *)t)[127 - L];
    o[L] = (short)both + (short)(both + n) + (both << 16);
}

KERNEL(correct_set_before_use) {
    float best;
    int has_best = 0;
    for (int i = 0; i < L % 5 * n; i++)
        if (o[1000 + i] + i > n && (!has_best || i > best)) best = i, has_best = 1;
    if (has_best) o[L] = best;
}
