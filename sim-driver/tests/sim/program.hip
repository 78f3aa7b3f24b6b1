// An ordinary HIP program. On each GPU it copies, fills and launches, and prints sums of the results.

#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

#define CHECK(call)                                                \
    if (hipError_t status = (call)) {                              \
        fprintf(stderr, "%s: %s\n", #call, hipGetErrorName(status)); \
        exit(1);                                                   \
    }

__global__ void saxpy(float a, const float *x, float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void greet(int gpu) { printf("hello from GPU %d\n", gpu); }

template <class T> static void print_sum(const char *name, const T *device, int n) {
    std::vector<T> host(n);
    CHECK(hipMemcpy(host.data(), device, n * sizeof(T), hipMemcpyDeviceToHost));
    printf("%s %.0f\n", name, std::accumulate(host.begin(), host.end(), 0.0));
}

int main() {
    const int n = 10000;
    const size_t bytes = n * sizeof(float);
    std::vector<float> ramp(n);
    std::iota(ramp.begin(), ramp.end(), 0.0f);

    int gpus;
    CHECK(hipGetDeviceCount(&gpus));
    for (int gpu = 0; gpu < gpus; gpu++) {
        CHECK(hipSetDevice(gpu));
        float *x, *y;
        CHECK(hipMalloc(&x, bytes));
        CHECK(hipMalloc(&y, bytes));

        CHECK(hipMemset(y, 3, bytes));
        print_sum("fill", (unsigned char *)y, bytes);

        CHECK(hipMemcpy(x, ramp.data(), bytes, hipMemcpyHostToDevice));
        CHECK(hipMemcpy(y, x, bytes, hipMemcpyDeviceToDevice));
        print_sum("copy", y, n);

        saxpy<<<(n + 255) / 256, 256>>>(2.0f, x, y, n);
        CHECK(hipGetLastError());
        print_sum("saxpy", y, n);

        // The first 4 of every 100 elements, packed.
        std::vector<float> columns(4 * 100);
        CHECK(hipMemcpy2D(columns.data(), 16, x, 400, 16, 100, hipMemcpyDeviceToHost));
        printf("columns %.0f\n", std::accumulate(columns.begin(), columns.end(), 0.0));

        greet<<<1, 1>>>(gpu);
        CHECK(hipDeviceSynchronize());
        CHECK(hipFree(x));
        CHECK(hipFree(y));
    }
}
