#define KERNEL extern "C" __attribute__((global)) void

// Each build has its own SCALE, which shows whose kernel ran.
KERNEL add(unsigned *out, unsigned index, unsigned value) { out[index] += SCALE * value; }

KERNEL OWN_NAME(unsigned *out) { *out = SCALE; }

// Declares its pointer as rocBLAS 6.4 does.
KERNEL store(unsigned long address, float value) {
    if (address) *(float *)address = value;
}

KERNEL reverse(unsigned *out) {
    extern __attribute__((shared)) unsigned tile[];
    unsigned i = __builtin_amdgcn_workitem_id_x();
    tile[i] = i;
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
    __builtin_amdgcn_s_barrier();
    out[i] = tile[63 - i];
}

KERNEL spin(volatile unsigned *out, unsigned turns) {
    for (unsigned turn = 0; turn < turns; turn++) *out += 1;
}
