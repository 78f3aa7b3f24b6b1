/* Textbook uses of barriers. Each kernel runs as 2 groups of 128 on 256 numbers. */
#include "anyroc.h"

#define BEGIN                                           \
    SHARED uint t[128];                                 \
    uint l = get_local_id(0), g = get_global_id(0);     \
    t[l] = data[g];

KERNEL void reduce(GLOBAL uint *data) {
    BEGIN
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint step = 64; step > 0; step /= 2) {
        if (l < step) t[l] += t[l + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (l == 0) data[g] = t[0];
}

KERNEL void scan(GLOBAL uint *data) {
    BEGIN
    for (uint step = 1; step < 128; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint before = l >= step ? t[l - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        t[l] += before;
    }
    data[g] = t[l];
}

KERNEL void sort(GLOBAL uint *data) {
    BEGIN
    for (uint size = 2; size <= 128; size *= 2)
        for (uint step = size / 2; step > 0; step /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint other = l ^ step;
            if (other > l && (t[l] > t[other]) == ((l & size) == 0)) {
                uint kept = t[l];
                t[l] = t[other], t[other] = kept;
            }
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    data[g] = t[l];
}

KERNEL void histogram(GLOBAL uint *data) {
    SHARED uint bins[16];
    uint l = get_local_id(0), g = get_global_id(0);
    if (l < 16) bins[l] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&bins[data[g] % 16]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < 16) data[g] = bins[l];
}

KERNEL void through_global_memory(GLOBAL uint *data) {
    uint g = get_global_id(0), other = data[g ^ 127];
    barrier(CLK_GLOBAL_MEM_FENCE);
    data[g] = other;
}
