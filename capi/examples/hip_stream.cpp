// A HIP application runs one of anyroc's kernels on its own stream and its own memory, between its own
// copies, and checks the result against the host.
#include <hip/hip_runtime_api.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

#include "owned.hpp"

namespace {

const char *const SOURCE = R"(
extern "C" __global__ void square(float *data, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) data[i] *= data[i];
})";

void check_hip(hipError_t status) {
    if (status != hipSuccess) throw std::runtime_error(hipGetErrorString(status));
}

// The device that this thread's HIP calls use.
Owned<anyroc_device> open_current_device() {
    int ordinal = 0;
    check_hip(hipGetDevice(&ordinal));
    const std::string index = std::to_string(ordinal);
    anyroc_selector selector = ANYROC_INIT(anyroc_selector);
    selector.backend = "hip";
    selector.device = index.c_str();
    return make(anyroc_device_release, anyroc_device_open, &selector);
}

// Puts the kernel into `stream`, and does not wait for it.
void square(anyroc_device *device, hipStream_t stream, void *memory, uint32_t count) {
    anyroc_compile_options options = ANYROC_INIT(anyroc_compile_options);
    options.language = ANYROC_LANGUAGE_HIP;
    const auto program = make(anyroc_program_release, anyroc_device_compile, device, SOURCE, &options);
    const auto kernel = make(anyroc_kernel_release, anyroc_program_get_kernel, program.get(), "square");
    const auto queue = make(anyroc_queue_release, anyroc_queue_from_raw, device, ANYROC_RAW_HIP_STREAM, stream,
                            ANYROC_OWNERSHIP_BORROWED);
    const auto data = make(anyroc_buffer_release, anyroc_buffer_from_raw, device, ANYROC_TYPE_F32,
                           ANYROC_RAW_DEVICE_POINTER, memory, count * sizeof(float), ANYROC_OWNERSHIP_BORROWED);

    const anyroc_grid grid = anyroc_grid_cover(count, 256);
    const anyroc_arg args[] = {anyroc_arg_buffer(data.get()), anyroc_arg_u32(count)};
    check(anyroc_queue_launch(queue.get(), kernel.get(), &grid, args, 2));
}

bool run() {
    const uint32_t count = 1000;
    const size_t size = count * sizeof(float);
    std::vector<float> input(count), output(count);
    std::iota(input.begin(), input.end(), 1.0F);

    hipStream_t stream = nullptr;
    void *memory = nullptr;
    check_hip(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    check_hip(hipMalloc(&memory, size));
    const auto device = open_current_device();

    check_hip(hipMemcpyAsync(memory, input.data(), size, hipMemcpyHostToDevice, stream));
    square(device.get(), stream, memory, count);
    check_hip(hipMemcpyAsync(output.data(), memory, size, hipMemcpyDeviceToHost, stream));
    check_hip(hipStreamSynchronize(stream));

    // After this, anyroc has let go of what it borrowed.
    check(anyroc_device_finish(device.get()));
    check_hip(hipFree(memory));
    check_hip(hipStreamDestroy(stream));

    uint32_t right = 0;
    for (uint32_t i = 0; i < count; i++) right += output[i] == input[i] * input[i];
    std::printf("square on the application's stream: %u of %u match the host\n", right, count);
    return right == count;
}

} // namespace

int main() try {
    return run() ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception &error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return EXIT_FAILURE;
}
