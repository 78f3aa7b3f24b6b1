// Kernels for the driver's tests. They use builtins only, so they need no device library.

kernel void store(global int *out, int value) { *out = value; }

kernel void trap(global int *out) { __builtin_trap(); }

kernel void illegal(global int *out) { __asm__ volatile(".long 0xffffffff"); }

// Sets flags[0], then runs until the host sets flags[1].
kernel void hold(volatile global int *flags) {
    flags[0] = 1;
    while (!flags[1]) __builtin_amdgcn_s_sleep(1);
}

// As `hold`, and reads the group's size from its packet afterwards.
kernel void hold_then_read_packet(volatile global int *flags) {
    hold(flags);
    flags[2] = ((constant ushort *)__builtin_amdgcn_dispatch_ptr())[2];
}

kernel void use_lds(global int *out, int index) {
    volatile local int cells[64];
    cells[index] = 7;
    *out = cells[index];
}

kernel void use_scratch(global int *out, int index) {
    volatile int cells[256];
    cells[index] = 7;
    *out = cells[index];
}

// Zeroes an amd_signal_t and wakes its waiters, as ROCm's device library does for a hostcall.
kernel void send_signal(volatile global ulong *signal) {
    uint event = signal[3];
    signal[1] = 0;
    *(volatile global ulong *)signal[2] = event;
    __builtin_amdgcn_s_sendmsg(1, __builtin_amdgcn_readfirstlane(event) & 0xff);
}
