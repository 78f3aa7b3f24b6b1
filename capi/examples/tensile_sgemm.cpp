// Launches one of rocBLAS's hand-written SGEMM kernels by name, as Tensile does, and checks it against
// the host. It knows the calling convention of ROCm 5, whose gfx900 kernels `scripts/fetch librocblas0` gets.
//
//     tensile_sgemm LIBRARY_FOLDER
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <string>
#include <vector>

#include "owned.hpp"

namespace {

// D = ALPHA * A * B + BETA * C, in column-major order. A is M by K, and B is K by N.
constexpr uint32_t M = 131, N = 67, K = 37;
constexpr float ALPHA = 1.5F, BETA = -0.5F;

// A kernel's name lists its parameters. These take untransposed floats of any size, and sum in one pass.
bool suits(const std::string &name) {
    const auto parts = {"Cijk_Ailk_Bljk_SB_MT", "_AF0EM1_AF1EM1_AMAS0_ASE_ASGT_", "_ASAE01_ASCE01_ASEM1_",
                        "_GRVW1_", "_GSU1_", "_VW1_"};
    return std::all_of(parts.begin(), parts.end(), [&](const char *part) { return name.find(part) != name.npos; });
}

std::string find_kernel(anyroc_library *library, const std::string &file) {
    const auto module = make(anyroc_program_release, anyroc_library_get_module, library, file.c_str());
    anyroc_program_info info = ANYROC_INIT(anyroc_program_info);
    check(anyroc_program_get_info(module.get(), &info));
    for (size_t index = 0; index < info.kernel_count; index++) {
        const char *name = nullptr;
        check(anyroc_program_get_kernel_name(module.get(), index, &name));
        if (suits(name)) return name;
    }
    throw std::runtime_error(file + " has no SGEMM kernel that takes any size");
}

// The number at `index` of a parameter such as _MT128x32x16 or _WG32_8_1.
uint32_t number_in(const std::string &name, const std::string &parameter, int index) {
    size_t at = name.find(parameter) + parameter.size();
    for (; index > 0; index--) at = name.find_first_of("x_", at) + 1;
    return static_cast<uint32_t>(std::stoul(name.substr(at)));
}

// Everything but the matrices, whose places are reserved.
Owned<anyroc_invocation> sgemm(const std::string &name, const std::string &file) {
    const uint32_t tile_rows = number_in(name, "_MT", 0), tile_columns = number_in(name, "_MT", 1);
    const uint32_t tiles_down = (M + tile_rows - 1) / tile_rows, tiles_across = (N + tile_columns - 1) / tile_columns;
    const uint32_t group_size = number_in(name, "_WG", 0) * number_in(name, "_WG", 1) * number_in(name, "_WG", 2);
    // The kernel deals the tiles out to groups in blocks of this many columns.
    const uint32_t block = std::max(number_in(name, "_WGM", 0), 1U), last_block = (tiles_across - 1) % block + 1;

    const anyroc_grid grid = anyroc_grid_groups_2d(tiles_down, tiles_across, group_size, 1);
    auto invocation = make(anyroc_invocation_release, anyroc_invocation_create, name.c_str(), file.c_str(), &grid);
    const auto add = [&](const std::string &label, const anyroc_arg &value) {
        check(anyroc_invocation_add(invocation.get(), label.c_str(), &value));
    };
    const auto add_strides = [&](const std::string &matrix, uint32_t rows, uint32_t columns) {
        add("stride" + matrix + "0", anyroc_arg_u32(rows));
        add("stride" + matrix + "1", anyroc_arg_u32(rows * columns));
    };
    add("sizeC", anyroc_arg_u64(uint64_t{M} * N));
    add("sizeA", anyroc_arg_u64(uint64_t{M} * K));
    add("sizeB", anyroc_arg_u64(uint64_t{K} * N));
    for (const char *matrix : {"D", "C", "A", "B"}) check(anyroc_invocation_reserve(invocation.get(), matrix));
    for (const char *offset : {"OffsetD", "OffsetC", "OffsetA", "OffsetB"}) add(offset, anyroc_arg_u64(0));
    add("alpha", anyroc_arg_f32(ALPHA));
    add("beta", anyroc_arg_f32(BETA));
    add_strides("D", M, N);
    add_strides("C", M, N);
    add_strides("A", M, K);
    add_strides("B", K, N);
    add("M", anyroc_arg_u32(M));
    add("N", anyroc_arg_u32(N));
    add("batch", anyroc_arg_u32(1));
    add("K", anyroc_arg_u32(K));
    add("OrigStaggerUIter", anyroc_arg_i32(0));
    add("NumWorkGroups0", anyroc_arg_u32(tiles_down));
    add("NumWorkGroups1", anyroc_arg_u32(tiles_across));
    add("NumFullBlocks", anyroc_arg_u32(tiles_across / block));
    add("WgmRemainder1", anyroc_arg_u32(last_block));
    add("MagicNumberWgmRemainder1", anyroc_arg_u32((1U << 31) / last_block + 1));
    add("padding", anyroc_arg_u32(0));
    return invocation;
}

// Small whole numbers, so that a sum in any order is exact.
std::vector<float> matrix_of(uint32_t count, uint32_t step) {
    std::vector<float> matrix(count);
    for (uint32_t i = 0; i < count; i++) matrix[i] = static_cast<float>(i * step % 23) - 11;
    return matrix;
}

// Uploads a matrix as the reserved argument `name`.
Owned<anyroc_buffer> bind(anyroc_invocation *invocation, const char *name, anyroc_queue *queue,
                          const std::vector<float> &matrix) {
    auto buffer = make(anyroc_buffer_release, anyroc_queue_upload, queue, ANYROC_TYPE_F32, matrix.data(),
                       matrix.size() * sizeof(float));
    const anyroc_arg value = anyroc_arg_buffer(buffer.get());
    check(anyroc_invocation_bind(invocation, name, &value));
    return buffer;
}

bool run(const char *folder) {
    anyroc_selector selector = ANYROC_INIT(anyroc_selector);
    anyroc_device_info info = ANYROC_INIT(anyroc_device_info);
    selector.required_features = ANYROC_FEATURE_CODE_OBJECTS;
    selector.allow_emulator = true;
    const auto device = make(anyroc_device_release, anyroc_device_open, &selector);
    check(anyroc_device_get_info(device.get(), &info));
    if (info.is_last_resort) std::fputs("note: running on the emulator, not on a GPU\n", stderr);

    const auto queue = make(anyroc_queue_release, anyroc_queue_create, device.get());
    const auto library = make(anyroc_library_release, anyroc_library_create, queue.get(), nullptr);
    check(anyroc_library_add_folder(library.get(), folder, nullptr));
    const std::string target = info.target;
    const std::string file = "TensileLibrary_" + target.substr(0, target.find(':')) + ".co";
    const std::string name = find_kernel(library.get(), file);
    const auto invocation = sgemm(name, file);

    const std::vector<float> a = matrix_of(M * K, 5), b = matrix_of(K * N, 7), c = matrix_of(M * N, 13);
    // An element that the kernel skips is then a mismatch.
    std::vector<float> d(c.size(), std::numeric_limits<float>::quiet_NaN());
    bind(invocation.get(), "A", queue.get(), a);
    bind(invocation.get(), "B", queue.get(), b);
    bind(invocation.get(), "C", queue.get(), c);
    const auto result = bind(invocation.get(), "D", queue.get(), d);
    check(anyroc_library_launch(library.get(), invocation.get()));
    check(anyroc_queue_read(queue.get(), d.data(), d.size() * sizeof(float), result.get()));

    uint32_t right = 0;
    for (uint32_t index = 0; index < M * N; index++) {
        float sum = 0;
        for (uint32_t l = 0; l < K; l++) sum += a[l * M + index % M] * b[index / M * K + l];
        right += d[index] == ALPHA * sum + BETA * c[index];
    }
    std::printf("%.40s... on %s: %u of %u match the host\n", name.c_str(), info.backend, right, M * N);
    return right == M * N;
}

} // namespace

int main(int argc, char **argv) try {
    if (argc != 2) throw std::runtime_error("usage: tensile_sgemm LIBRARY_FOLDER");
    return run(argv[1]) ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception &error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return EXIT_FAILURE;
}
