/* Cooperative groups: CUDA's on NVRTC, the built-in ones of hiprtc 6 and later, and these before that.
   hiprtc 5.2 has none, and the tiles of 5.7 cannot tell their size or rank. */
#pragma once

#ifdef __CUDACC_RTC__
#include <cooperative_groups.h>
#elif HIP_VERSION_MAJOR < 6

#define cooperative_groups anyroc_cooperative_groups
namespace cooperative_groups {

namespace detail {
__device__ inline unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }
__device__ inline unsigned rank_in_block() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
}

/* Some lanes of one wavefront, or with no lanes the whole block. */
class thread_group {
protected:
    unsigned long long lanes;

public:
    __device__ explicit thread_group(unsigned long long members) : lanes(members) {}
    __device__ bool is_valid() const { return true; }
    __device__ unsigned size() const { return lanes ? __popcll(lanes) : detail::block_size(); }
    __device__ unsigned num_threads() const { return size(); }
    __device__ unsigned thread_rank() const {
        return lanes ? __popcll(lanes & ((1ull << __lane_id()) - 1)) : detail::rank_in_block();
    }
    __device__ void sync() const {
        if (!lanes) return __syncthreads();
        __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
        __builtin_amdgcn_wave_barrier();
    }
};

class thread_block : public thread_group {
public:
    __device__ thread_block() : thread_group(0) {}
    __device__ static dim3 group_index() { return dim3(blockIdx.x, blockIdx.y, blockIdx.z); }
    __device__ static dim3 thread_index() { return dim3(threadIdx.x, threadIdx.y, threadIdx.z); }
    __device__ static dim3 group_dim() { return dim3(blockDim.x, blockDim.y, blockDim.z); }
    __device__ static dim3 dim_threads() { return group_dim(); }
};

struct grid_group {
    __device__ unsigned size() const { return gridDim.x * gridDim.y * gridDim.z * detail::block_size(); }
    __device__ unsigned num_threads() const { return size(); }
    __device__ unsigned thread_rank() const {
        return ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * detail::block_size() + detail::rank_in_block();
    }
    __device__ bool is_valid() const { return __ockl_grid_is_valid(); }
    __device__ void sync() const { __ockl_grid_sync(); }
};

class coalesced_group : public thread_group {
    __device__ int lane_of(unsigned rank) const {
        unsigned long long rest = lanes;
        while (rank--) rest &= rest - 1;
        return __builtin_ctzll(rest);
    }

public:
    __device__ explicit coalesced_group(unsigned long long members) : thread_group(members) {}
    __device__ int any(int holds) const { return (__ballot(holds) & lanes) != 0; }
    __device__ int all(int holds) const { return (__ballot(holds) & lanes) == lanes; }
    template <class T> __device__ T shfl(T x, int rank) const { return __shfl(x, lane_of(unsigned(rank) % size())); }
    template <class T> __device__ T shfl_up(T x, unsigned by) const { return shfl(x, thread_rank() - (by <= thread_rank() ? by : 0)); }
    template <class T> __device__ T shfl_down(T x, unsigned by) const { return shfl(x, thread_rank() + (by < size() - thread_rank() ? by : 0)); }
};

__device__ inline thread_block this_thread_block() { return thread_block(); }
__device__ inline grid_group this_grid() { return grid_group(); }
__device__ inline coalesced_group coalesced_threads() { return coalesced_group(__ballot(1)); }

/* `size` is a power of two, up to the size of a wavefront. */
template <class Parent> __device__ thread_group tiled_partition(const Parent &, unsigned size) {
    static_assert(!__is_same(Parent, coalesced_group), "tiles of a coalesced group need hiprtc 6 or clang");
    return thread_group(~0ull >> (64 - size) << (__lane_id() & ~(size - 1)));
}

template <unsigned Size, class Parent = void> class thread_block_tile : public thread_group {
    static_assert(Size && !(Size & (Size - 1)) && Size <= warpSize, "a tile's size is a power of two, up to the size of a wavefront");
    unsigned index, count;

public:
    template <class Group> __device__ explicit thread_block_tile(const Group &parent)
        : thread_group(tiled_partition(parent, Size)), index(parent.thread_rank() / Size), count((parent.size() + Size - 1) / Size) {}
    template <class Other> __device__ thread_block_tile(const thread_block_tile<Size, Other> &same)
        : thread_group(same), index(same.meta_group_rank()), count(same.meta_group_size()) {}
    __device__ static constexpr unsigned size() { return Size; }
    __device__ static constexpr unsigned num_threads() { return Size; }
    __device__ static unsigned thread_rank() { return detail::rank_in_block() % Size; }
    __device__ unsigned meta_group_rank() const { return index; }
    __device__ unsigned meta_group_size() const { return count; }
    __device__ unsigned long long ballot(int holds) const { return (__ballot(holds) & lanes) >> __builtin_ctzll(lanes); }
    __device__ int any(int holds) const { return ballot(holds) != 0; }
    __device__ int all(int holds) const { return ballot(!holds) == 0; }
    template <class T> __device__ T shfl(T x, int rank) const { return __shfl(x, rank & (Size - 1), Size); }
    template <class T> __device__ T shfl_up(T x, unsigned by) const { return __shfl_up(x, by, Size); }
    template <class T> __device__ T shfl_down(T x, unsigned by) const { return __shfl_down(x, by, Size); }
    template <class T> __device__ T shfl_xor(T x, unsigned mask) const { return __shfl_xor(x, mask, Size); }
};

template <unsigned Size, class Parent> __device__ thread_block_tile<Size, Parent> tiled_partition(const Parent &parent) {
    return thread_block_tile<Size, Parent>(parent);
}

template <class Group> __device__ unsigned group_size(const Group &group) { return group.size(); }
template <class Group> __device__ unsigned thread_rank(const Group &group) { return group.thread_rank(); }
template <class Group> __device__ bool is_valid(const Group &group) { return group.is_valid(); }
template <class Group> __device__ void sync(const Group &group) { group.sync(); }

}

#endif
