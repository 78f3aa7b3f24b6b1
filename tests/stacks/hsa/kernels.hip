// Built without ROCm's headers and libraries, so that one compiler serves every stack.
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define SHARED __attribute__((shared))

using u32 = unsigned;

struct Empty {};
struct alignas(64) Wide { char bytes[64]; };
struct Large { u32 words[8192]; };

KERNEL nothing() {}

KERNEL add(u32 *total, u32 amount) { *total += amount; }

// state[0] counts the launches, and state[1] those that came out of turn.
KERNEL in_turn(u32 *state, u32 turn) {
    state[1] += state[0] != turn;
    state[0] += 1;
}

KERNEL wait_for_flag(volatile u32 *flag) {
    while (!*flag) __builtin_amdgcn_s_sleep(100);
}

KERNEL add_last(u32 *total, Large large) { *total += large.words[8191]; }

// Its arguments include the queue's address.
KERNEL add_on_queue(u32 *total, u32 amount) {
    if (__builtin_amdgcn_queue_ptr()) *total += amount;
}

KERNEL sizes(u32 *out) {
    u32 group[] = {__builtin_amdgcn_workgroup_size_x(), __builtin_amdgcn_workgroup_size_y(), __builtin_amdgcn_workgroup_size_z()};
#if VERSION >= 5
    auto hidden = (const u32 *)__builtin_amdgcn_implicitarg_ptr();
    u32 count[] = {hidden[0], hidden[1], hidden[2]};
#else
    u32 count[] = {__builtin_amdgcn_grid_size_x() / group[0], __builtin_amdgcn_grid_size_y() / group[1], __builtin_amdgcn_grid_size_z() / group[2]};
#endif
    for (int axis = 0; axis < 3; ++axis) out[axis] = group[axis], out[3 + axis] = count[axis];
}

KERNEL structs(char c, Empty, Wide wide, bool b, double d, double *out) { *out = c + wide.bytes[63] + b + d; }

KERNEL group_memory(u32 *out, u32 index) {
    SHARED volatile u32 fixed[25];
    extern SHARED volatile u32 dynamic[];
    fixed[index % 25] = 1, dynamic[index] = 2;
    *out = fixed[index % 25] + dynamic[index];
}

static DEVICE __attribute__((noinline)) u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
KERNEL recursive(u32 *out, u32 n) { *out = fibonacci(n); }

template <u32 WORDS> static DEVICE u32 through_scratch(u32 value) {
    volatile u32 words[WORDS];
    words[value % WORDS] = value;
    return words[value % WORDS];
}
KERNEL small_scratch(u32 *total, u32 amount) { *total += through_scratch<100>(amount); }
KERNEL large_scratch(u32 *total, u32 amount) { *total += through_scratch<30000>(amount); }

KERNEL store_at(unsigned long address) { *(volatile u32 *)address = 1; }
KERNEL trap() { __builtin_trap(); }
KERNEL amdgcn_device_init() { __builtin_trap(); }
