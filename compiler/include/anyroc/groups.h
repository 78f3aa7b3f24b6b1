/* Functions of a whole sub-group or group, written once for all compilers.
 *
 * A sub-group is a wave on AMD, a warp on NVIDIA, and one work-item elsewhere. Each kind of hardware
 * gives the few operations below. `members` is the mask of the lanes that take part, which NVIDIA needs.
 */
#if defined(__AMDGCN__)

#define ANYROC_SCRATCH_SLOTS 32
#if defined(ANYROC_OPENCL) && __clang_major__ < 22
/* comgr and AMD's driver take their macros from a header that was precompiled for no processor. */
extern __constant bool __oclc_wavefrontsize64;
extern __constant int __oclc_ISA_version;
#define ANYROC_WAVE_SIZE (__oclc_wavefrontsize64 ? 64 : 32)
#define ANYROC_PERMUTES_HALF_WAVES (__oclc_ISA_version >= 10000 && __oclc_ISA_version / 1000 != 12)
#else
#if __clang_major__ < 20
#define ANYROC_WAVE_SIZE __AMDGCN_WAVEFRONT_SIZE
#else
#define ANYROC_WAVE_SIZE __builtin_amdgcn_wavefrontsize()
#endif
#if defined(__GFX10__) || defined(__GFX11__) || defined(__GFX13__)
#define ANYROC_PERMUTES_HALF_WAVES true
#else
#define ANYROC_PERMUTES_HALF_WAVES false
#endif
#endif
ANYROC_FUNCTION uint get_max_sub_group_size(void) { return ANYROC_WAVE_SIZE; }
ANYROC_FUNCTION uint get_sub_group_local_id(void) {
    uint low = __builtin_amdgcn_mbcnt_lo(~0U, 0);
    return get_max_sub_group_size() == 32 ? low : __builtin_amdgcn_mbcnt_hi(~0U, low);
}
ANYROC_FUNCTION uint anyroc_active(void) { return 0; }
ANYROC_FUNCTION ulong anyroc_ballot(int vote, uint members) {
    const int not_equal = 33;
    (void)members;
    ulong votes = __builtin_amdgcn_uicmp(vote, 0, not_equal);
    return get_max_sub_group_size() == 32 ? (uint)votes : votes;
}
ANYROC_FUNCTION uint anyroc_read_lane(uint x, uint lane, uint members) {
    uint result = (uint)__builtin_amdgcn_ds_bpermute((int)(lane << 2), (int)x);
    /* That may reach only its own half of a 64-lane wave. Each lane that is wanted from the other is then read in turn. */
    if (get_max_sub_group_size() == 64 && ANYROC_PERMUTES_HALF_WAVES) {
        for (ulong left = anyroc_ballot((int)((lane ^ get_sub_group_local_id()) & 32), members); left;) {
            uint next = (uint)__builtin_amdgcn_readlane((int)lane, (int)ctz(left));
            uint found = (uint)__builtin_amdgcn_readlane((int)x, (int)(next & 63));
            result = lane == next ? found : result;
            left &= anyroc_ballot(lane != next, members);
        }
    }
    return result;
}
ANYROC_FUNCTION void anyroc_meet(uint members) {
    (void)members;
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

#elif defined(ANYROC_PTX)

#define ANYROC_SCRATCH_SLOTS 32
ANYROC_FUNCTION uint get_max_sub_group_size(void) { return 32; }
ANYROC_FUNCTION uint get_sub_group_local_id(void) {
    uint lane;
    ANYROC_ASM("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}
ANYROC_FUNCTION uint anyroc_active(void) {
    uint members;
    ANYROC_ASM volatile("activemask.b32 %0;" : "=r"(members));
    return members;
}
ANYROC_FUNCTION ulong anyroc_ballot(int vote, uint members) {
    uint votes;
    ANYROC_ASM volatile("{ .reg .pred p; setp.ne.s32 p, %1, 0; vote.sync.ballot.b32 %0, p, %2; }" : "=r"(votes) : "r"(vote), "r"(members));
    return votes;
}
ANYROC_FUNCTION uint anyroc_read_lane(uint x, uint lane, uint members) {
    uint found;
    ANYROC_ASM volatile("shfl.sync.idx.b32 %0, %1, %2, 31, %3;" : "=r"(found) : "r"(x), "r"(lane), "r"(members));
    return found;
}
ANYROC_FUNCTION void anyroc_meet(uint members) { ANYROC_ASM volatile("bar.warp.sync %0;" : : "r"(members) : "memory"); }

#else

#define ANYROC_SUB_GROUPS_OF_ONE 1
#define ANYROC_SCRATCH_SLOTS 256
ANYROC_FUNCTION uint get_max_sub_group_size(void) { return 1; }
ANYROC_FUNCTION uint get_sub_group_local_id(void) { return 0; }
ANYROC_FUNCTION uint anyroc_active(void) { return 1; }
ANYROC_FUNCTION ulong anyroc_ballot(int vote, uint members) { (void)members; return vote != 0; }
ANYROC_FUNCTION uint anyroc_read_lane(uint x, uint lane, uint members) { (void)lane; (void)members; return x; }
ANYROC_FUNCTION void anyroc_meet(uint members) { (void)members; }

#endif

ANYROC_FUNCTION uint anyroc_group_size(void) {
    return (uint)get_local_size(0) * (uint)get_local_size(1) * (uint)get_local_size(2);
}
ANYROC_FUNCTION uint get_sub_group_id(void) { return (uint)get_local_linear_id() / get_max_sub_group_size(); }
ANYROC_FUNCTION uint get_num_sub_groups(void) { return (anyroc_group_size() - 1) / get_max_sub_group_size() + 1; }
/* The last sub-group of a group can be short. */
ANYROC_FUNCTION uint get_sub_group_size(void) {
    uint rest = anyroc_group_size() - get_sub_group_id() * get_max_sub_group_size();
    return rest < get_max_sub_group_size() ? rest : get_max_sub_group_size();
}
ANYROC_FUNCTION uint anyroc_members(void) { return get_sub_group_size() < 32 ? (1U << get_sub_group_size()) - 1 : ~0U; }

ANYROC_FUNCTION void sub_group_barrier(uint flags) { (void)flags; anyroc_meet(anyroc_members()); }
ANYROC_FUNCTION int sub_group_any(int vote) { return anyroc_ballot(vote, anyroc_members()) != 0; }
ANYROC_FUNCTION int sub_group_all(int vote) { return !sub_group_any(!vote); }
ANYROC_FUNCTION uint4 sub_group_ballot(int vote) {
    ulong votes = anyroc_ballot(vote, anyroc_active());
    return make_uint4((uint)votes, (uint)(votes >> 32), 0, 0);
}
ANYROC_FUNCTION int sub_group_elect(void) { return ctz(anyroc_ballot(1, anyroc_active())) == get_sub_group_local_id(); }

ANYROC_FUNCTION ulong anyroc_read_lane(ulong x, uint lane, uint members) {
    return (ulong)anyroc_read_lane((uint)(x >> 32), lane, members) << 32 | anyroc_read_lane((uint)x, lane, members);
}

/* Shuffles also serve a branch that only some lanes take. A lane that is out of range gives the caller's own value. */
#define ANYROC_EXCHANGES(T, as_T, as_bits)                                                                         \
    ANYROC_FUNCTION T anyroc_read(T x, uint lane, uint members) { return as_T(anyroc_read_lane(as_bits(x), lane, members)); } \
    ANYROC_FUNCTION T sub_group_broadcast(T x, uint lane) { return anyroc_read(x, lane, anyroc_members()); }       \
    ANYROC_FUNCTION T sub_group_shuffle(T x, uint lane) {                                                          \
        return anyroc_read(x, lane < get_sub_group_size() ? lane : get_sub_group_local_id(), anyroc_active());     \
    }                                                                                                              \
    ANYROC_FUNCTION T sub_group_shuffle_xor(T x, uint mask) { return sub_group_shuffle(x, get_sub_group_local_id() ^ mask); } \
    ANYROC_FUNCTION T sub_group_shuffle_up(T x, uint by) { return sub_group_shuffle(x, get_sub_group_local_id() - by); } \
    ANYROC_FUNCTION T sub_group_shuffle_down(T x, uint by) { return sub_group_shuffle(x, get_sub_group_local_id() + by); } \
    ANYROC_FUNCTION T work_group_broadcast(ANYROC_SCRATCH_PARAMETER T x, size_t linear_id) {                       \
        LOCAL T *slot = (LOCAL T *)ANYROC_SCRATCH;                                                                 \
        if (get_local_linear_id() == linear_id) *slot = x;                                                         \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                              \
        x = *slot;                                                                                                 \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                              \
        return x;                                                                                                  \
    }                                                                                                              \
    ANYROC_FUNCTION T work_group_broadcast(ANYROC_SCRATCH_PARAMETER T x, size_t i, size_t j) {                     \
        return work_group_broadcast(ANYROC_SCRATCH_ARGUMENT x, j * get_local_size(0) + i);                         \
    }                                                                                                              \
    ANYROC_FUNCTION T work_group_broadcast(ANYROC_SCRATCH_PARAMETER T x, size_t i, size_t j, size_t k) {           \
        return work_group_broadcast(ANYROC_SCRATCH_ARGUMENT x, i, k * get_local_size(1) + j);                      \
    }

/* Combines `part`, the total of each sub-group, into `total`, and those of the earlier sub-groups into `before`. */
#ifdef ANYROC_SUB_GROUPS_OF_ONE
/* A slot for each work-item, a batch at a time, and one work-item that adds them up. */
#define ANYROC_ACROSS_SUB_GROUPS(T, combine)                                       \
    const uint batch = ANYROC_SCRATCH_SLOTS - 1;                                   \
    uint first = 0;                                                                \
    do {                                                                           \
        uint length = count - first < batch ? count - first : batch;               \
        if (id - first < length) slots[id - first] = part;                         \
        barrier(CLK_LOCAL_MEM_FENCE);                                              \
        for (uint i = 0; id == 0 && i < length; i++) {                             \
            T found = slots[i];                                                    \
            slots[i] = total;                                                      \
            slots[batch] = total = combine(total, found);                          \
        }                                                                          \
        barrier(CLK_LOCAL_MEM_FENCE);                                              \
        if (id - first < length) before = slots[id - first];                       \
        total = slots[batch];                                                      \
        barrier(CLK_LOCAL_MEM_FENCE);                                              \
    } while ((first += batch) < count);
#else
#define ANYROC_ACROSS_SUB_GROUPS(T, combine)                                       \
    if (get_sub_group_local_id() == 0) slots[id] = part;                           \
    barrier(CLK_LOCAL_MEM_FENCE);                                                  \
    for (uint i = 0; i < count; i++) {                                             \
        before = i == id ? total : before;                                         \
        total = combine(total, slots[i]);                                          \
    }                                                                              \
    barrier(CLK_LOCAL_MEM_FENCE);
#endif

#define ANYROC_COLLECTIVES(T, op, combine, identity)                                                    \
    ANYROC_FUNCTION T sub_group_scan_inclusive_##op(T x) {                                              \
        uint lane = get_sub_group_local_id(), members = anyroc_members();                               \
        for (uint by = 1; by < 64; by *= 2) {                                                           \
            if (by >= get_max_sub_group_size()) continue;                                               \
            T earlier = anyroc_read(x, lane < by ? lane : lane - by, members);                          \
            x = lane < by ? x : combine(earlier, x);                                                    \
        }                                                                                               \
        return x;                                                                                       \
    }                                                                                                   \
    ANYROC_FUNCTION T sub_group_scan_exclusive_##op(T x) {                                              \
        uint lane = get_sub_group_local_id();                                                           \
        T earlier = sub_group_broadcast(sub_group_scan_inclusive_##op(x), lane ? lane - 1 : 0);         \
        return lane ? earlier : (T)(identity);                                                          \
    }                                                                                                   \
    ANYROC_FUNCTION T sub_group_reduce_##op(T x) {                                                      \
        if (get_sub_group_size() < get_max_sub_group_size())                                            \
            return sub_group_broadcast(sub_group_scan_inclusive_##op(x), get_sub_group_size() - 1);     \
        for (uint by = 32; by > 0; by /= 2)                                                             \
            if (by < get_max_sub_group_size()) x = combine(x, anyroc_read(x, get_sub_group_local_id() ^ by, ~0U)); \
        return x;                                                                                       \
    }                                                                                                   \
    ANYROC_FUNCTION T anyroc_across_##op(ANYROC_SCRATCH_PARAMETER T x, int wants_total) {               \
        LOCAL T *slots = (LOCAL T *)ANYROC_SCRATCH;                                                     \
        uint id = get_sub_group_id(), count = get_num_sub_groups();                                     \
        T part = sub_group_reduce_##op(x), total = (T)(identity), before = total;                       \
        ANYROC_ACROSS_SUB_GROUPS(T, combine)                                                            \
        return wants_total ? total : before;                                                            \
    }                                                                                                   \
    ANYROC_FUNCTION T work_group_reduce_##op(ANYROC_SCRATCH_PARAMETER T x) {                            \
        return anyroc_across_##op(ANYROC_SCRATCH_ARGUMENT x, 1);                                        \
    }                                                                                                   \
    ANYROC_FUNCTION T work_group_scan_inclusive_##op(ANYROC_SCRATCH_PARAMETER T x) {                    \
        T before = anyroc_across_##op(ANYROC_SCRATCH_ARGUMENT x, 0);                                    \
        return combine(before, sub_group_scan_inclusive_##op(x));                                       \
    }                                                                                                   \
    ANYROC_FUNCTION T work_group_scan_exclusive_##op(ANYROC_SCRATCH_PARAMETER T x) {                    \
        T before = anyroc_across_##op(ANYROC_SCRATCH_ARGUMENT x, 0);                                    \
        return combine(before, sub_group_scan_exclusive_##op(x));                                       \
    }

#define ANYROC_SUM(a, b) ((a) + (b))
#define ANYROC_GROUP_FUNCTIONS(T, as_T, as_bits, least, greatest, lowest, highest) \
    ANYROC_EXCHANGES(T, as_T, as_bits)                                             \
    ANYROC_COLLECTIVES(T, add, ANYROC_SUM, 0)                                      \
    ANYROC_COLLECTIVES(T, min, least, highest)                                     \
    ANYROC_COLLECTIVES(T, max, greatest, lowest)
ANYROC_GROUP_FUNCTIONS(int, as_int, as_uint, min, max, INT_MIN, INT_MAX)
ANYROC_GROUP_FUNCTIONS(uint, as_uint, as_uint, min, max, 0, UINT_MAX)
ANYROC_GROUP_FUNCTIONS(ANYROC_LONG, as_long, as_ulong, min, max, ~(~(ulong)0 >> 1), ~(ulong)0 >> 1)
ANYROC_GROUP_FUNCTIONS(ulong, as_ulong, as_ulong, min, max, 0, ~(ulong)0)
ANYROC_GROUP_FUNCTIONS(float, as_float, as_uint, fmin, fmax, -INFINITY, INFINITY)
#ifdef ANYROC_DOUBLES
ANYROC_GROUP_FUNCTIONS(double, as_double, as_ulong, fmin, fmax, -INFINITY, INFINITY)
#endif
#undef ANYROC_EXCHANGES
#undef ANYROC_ACROSS_SUB_GROUPS
#undef ANYROC_COLLECTIVES
#undef ANYROC_SUM
#undef ANYROC_GROUP_FUNCTIONS

ANYROC_FUNCTION int work_group_any(ANYROC_SCRATCH_PARAMETER int vote) { return work_group_reduce_max(ANYROC_SCRATCH_ARGUMENT (int)(vote != 0)); }
ANYROC_FUNCTION int work_group_all(ANYROC_SCRATCH_PARAMETER int vote) { return work_group_reduce_min(ANYROC_SCRATCH_ARGUMENT (int)(vote != 0)); }
