// Planted bugs, each with a correct twin: `planted bug|twin SCENARIO...`. A scenario's kernels carry its
// name, and a comment in capitals marks each line that a finding should name.

#include <hip/hip_runtime.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

static void check(hipError_t status, const char *call) {
    if (status == hipSuccess) return;
    fprintf(stderr, "%s: %s\n", call, hipGetErrorName(status));
    exit(3);
}
#define CHECK(call) check(call, #call)

template <class Scenario> __global__ void put(int *cells, long index) {
    cells[index] = 1;  // PUT
}

template <class Scenario> __global__ void use(const int *cells, long index) {
    if (cells[index] == 12345) __builtin_trap();  // USE
}

template <class Scenario> __global__ void rotate(int *cells, bool waits) {
    __shared__ int shared[128];
    shared[threadIdx.x] = 0;
    __syncthreads();
    shared[threadIdx.x] = cells[threadIdx.x];  // SHARE
    if (waits) __syncthreads();
    cells[threadIdx.x] = shared[(threadIdx.x + 64) % 128];  // SHARE
}

// Each group waits until all have arrived.
template <class Scenario> __global__ void meet(int *arrived, int expected) {
    if (threadIdx.x == 0) atomicAdd(arrived, 1);
    if (threadIdx.x == 0) while (atomicAdd(arrived, 0) < expected) __builtin_amdgcn_s_sleep(1);
}

template <class Scenario> __global__ void count(volatile int *cell) { for (size_t n = 1; n; n++) *cell = n; }  // COUNT

__global__ void greet() { printf("hello\n"); }

constexpr long N = 250;
constexpr size_t BYTES = N * sizeof(int);

static int *on_device(size_t bytes = BYTES) {
    int *cells;
    CHECK(hipMalloc(&cells, bytes));
    return cells;
}

static int *zeros(size_t bytes = BYTES) {
    int *cells = on_device(bytes);
    CHECK(hipMemset(cells, 0, bytes));
    CHECK(hipDeviceSynchronize());
    return cells;
}

// HIP 5.2 crashes if a pool gets the null stream.
static hipStream_t pool_stream() {
    static hipStream_t stream;
    if (!stream) CHECK(hipStreamCreate(&stream));
    return stream;
}

static int *pooled(size_t bytes) {
    void *cells;
    CHECK(hipMallocAsync(&cells, bytes, pool_stream()));
    return static_cast<int *>(cells);
}

static std::map<std::string, void (*)(bool)> scenarios;
#define SCENARIO(name)                                                         \
    struct name {                                                              \
        static void run(bool bug);                                             \
    };                                                                         \
    static const bool name##_is_listed = (scenarios[#name] = name::run, true); \
    void name::run([[maybe_unused]] bool bug)

SCENARIO(over_4) { put<over_4><<<1, 1>>>(on_device(), N - 1 + bug); }
SCENARIO(over_256) { put<over_256><<<1, 1>>>(on_device(), N - 1 + 64 * bug); }
SCENARIO(over_read) { use<over_read><<<1, 1>>>(zeros(), N - 1 + bug); }
SCENARIO(over_page) { put<over_page><<<1, 1>>>((on_device(4096), on_device(4096)), 1023 + 64 * bug); }
SCENARIO(under) { put<under><<<1, 1>>>((on_device(), on_device()), -bug); }

SCENARIO(freed) {
    int *stale = on_device();
    CHECK(hipFree(stale));
    int *fresh = on_device();
    put<freed><<<1, 1>>>(bug ? stale : fresh, 0);
}

SCENARIO(over_pooled) {
    hipMemPool_t pool;
    uint64_t keep_all = UINT64_MAX;
    CHECK(hipDeviceGetDefaultMemPool(&pool, 0));
    CHECK(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &keep_all));
    CHECK(hipFreeAsync(pooled(BYTES + 16), pool_stream()));
    put<over_pooled><<<1, 1, 0, pool_stream()>>>(pooled(BYTES), N - 1 + bug);
}

SCENARIO(freed_pooled) {
    int *stale = pooled(BYTES);
    put<freed_pooled><<<1, 1, 0, pool_stream()>>>(stale, 0);
    CHECK(hipFreeAsync(stale, pool_stream()));
    int *fresh = pooled(BYTES);
    put<freed_pooled><<<1, 1, 0, pool_stream()>>>(bug ? stale : fresh, 0);
}

SCENARIO(over_pitched) {
    void *cells;
    size_t pitch;
    CHECK(hipMallocPitch(&cells, &pitch, 100, 3));
    put<over_pitched><<<1, 1>>>(static_cast<int *>(cells), 3 * pitch / 4 - 1 + bug);
}

SCENARIO(over_managed) {
    int *cells;
    CHECK(hipMallocManaged(&cells, BYTES));
    cells[0] = 1;
    use<over_managed><<<1, 1>>>(cells, 0);
    put<over_managed><<<1, 1>>>(cells, N - 1 + bug);
}

SCENARIO(over_host) {
    int *cells;
    CHECK(hipHostMalloc(&cells, BYTES));
    put<over_host><<<1, 1>>>(cells, N - 1 + bug);
}

SCENARIO(over_registered) {
    alignas(4096) static int page[1024];
    void *cells;
    CHECK(hipHostRegister(page + 4, BYTES, hipHostRegisterMapped));
    CHECK(hipHostGetDevicePointer(&cells, page + 4, 0));
    put<over_registered><<<1, 1>>>(static_cast<int *>(cells), N - 1 + bug);
}

SCENARIO(unset_fill) {
    int *cells = on_device();
    CHECK(hipMemset(cells, 0, BYTES - 4));
    use<unset_fill><<<1, 1>>>(cells, N - 2 + bug);
}

// HIP chooses by the size and the card whether the CPU, the copy engine or a kernel copies.
template <class Scenario> static void upload_all_but_one(long count, bool bug) {
    const std::vector<int> host(count - 1);
    int *cells = on_device(count * 4);
    CHECK(hipMemcpy(cells, host.data(), host.size() * 4, hipMemcpyHostToDevice));
    use<Scenario><<<1, 1>>>(cells, count - 2 + bug);
}
SCENARIO(unset_small_upload) { upload_all_but_one<unset_small_upload>(8, bug); }
SCENARIO(unset_large_upload) { upload_all_but_one<unset_large_upload>(600000, bug); }

SCENARIO(unset_copy) {
    int *from = on_device(), *to = zeros();
    put<unset_copy><<<1, 1>>>(from, 7);
    CHECK(hipMemcpy(to, from, 32, hipMemcpyDeviceToDevice));
    use<unset_copy><<<1, 1>>>(to, 7 - bug);
}

SCENARIO(unset_rectangle) {
    const int host[8] = {};
    int *cells = on_device();
    CHECK(hipMemcpy2D(cells, 64, host, 16, 16, 2, hipMemcpyHostToDevice));
    use<unset_rectangle><<<1, 1>>>(cells, 19 + bug);
}

SCENARIO(unset_store) {
    int *cells = on_device();
    const bool has_large_bar = strcmp(getenv("ANYROC_SIM_GPU"), "gfx90a") == 0;
    if (has_large_bar) cells[5] = 0;
    else CHECK(hipMemset(cells + 5, 0, 4));
    use<unset_store><<<1, 1>>>(cells, 5 + bug);
}

SCENARIO(race) { rotate<race><<<1, 128>>>(zeros(), !bug); }

SCENARIO(repeated) {
    for (int launch = 0; launch < 5; launch++) put<repeated><<<1, 1>>>(on_device(), N - 1 + bug * (1 + launch));
}

SCENARIO(aborts) {
    put<aborts><<<1, 1>>>(on_device(), N - 1 + bug);
    CHECK(hipDeviceSynchronize());
    if (bug) abort();
}

SCENARIO(prints) { greet<<<2, 64>>>(); }

// HIP locks the host's side of each copy from the start of its page, and may unlock it much later.
SCENARIO(rectangles) {
    alignas(4096) static int host[32 * 1024];
    int *cells = zeros(sizeof host);
    for (int rows = 2; rows <= 32; rows++) {
        host[1024 * (rows - 1)] = rows;
        CHECK(hipMemcpy2D(cells, 64, host, 4096, 16, rows, hipMemcpyHostToDevice));
    }
    int last;
    CHECK(hipMemcpy(&last, cells + 16 * 31, 4, hipMemcpyDeviceToHost));
    printf("%d\n", last);
}

SCENARIO(full_grid) {
    int groups, units;
    CHECK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&groups, meet<full_grid>, 32, 0));
    CHECK(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, 0));
    printf("%d groups\n", groups * units);
    meet<full_grid><<<groups * units, 32>>>(zeros(), groups * units);
}

// It says so once its kernel runs. With the bug it has a handler that only returns, as Python does.
SCENARIO(endless) {
    if (bug) signal(SIGINT, [](int) {});
    int *cell;
    CHECK(hipHostMalloc(&cell, 4));
    *cell = 0;
    count<endless><<<1, 1>>>(cell);
    while (*static_cast<volatile int *>(cell) == 0) static_cast<void>(hipStreamQuery(nullptr));
    static_cast<void>(hipGetLastError());
    puts("running");
    fflush(stdout);
}

int main(int count, char **words) {
    for (int index = 2; index < count; index++) {
        scenarios.at(words[index])(strcmp(words[1], "bug") == 0);
        CHECK(hipGetLastError());
        CHECK(hipDeviceSynchronize());
    }
    puts("done");
}
