/* y = a * x + y on the best device that there is, checked against the host.
 *
 *     cc saxpy.c $(pkg-config --cflags --libs anyroc) -o saxpy
 */
#include <anyroc/runtime.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1000 };

static const char SOURCE[] = "KERNEL void saxpy(float a, GLOBAL const float *x, GLOBAL float *y, uint32_t n) {\n"
                             "    size_t i = get_global_id(0);\n"
                             "    if (i < n) y[i] += a * x[i];\n"
                             "}\n";

static void check(anyroc_status status) {
    if (status == ANYROC_OK) return;
    fprintf(stderr, "error: %s\n", anyroc_last_error_message());
    exit(EXIT_FAILURE);
}

int main(void) {
    const float a = 2;
    float xs[N], ys[N], results[N];
    for (int i = 0; i < N; i++) {
        xs[i] = (float)i;
        ys[i] = (float)(i % 7);
    }

    anyroc_device *device;
    anyroc_selector selector = ANYROC_INIT(anyroc_selector);
    anyroc_device_info info = ANYROC_INIT(anyroc_device_info);
    selector.allow_emulator = true;
    check(anyroc_device_open(&selector, &device));
    check(anyroc_device_get_info(device, &info));
    if (info.is_last_resort) fputs("note: running on the emulator, not on a GPU\n", stderr);

    anyroc_program *program;
    anyroc_kernel *saxpy;
    check(anyroc_device_compile(device, SOURCE, NULL, &program));
    check(anyroc_program_get_kernel(program, "saxpy", &saxpy));

    anyroc_queue *queue;
    anyroc_buffer *x, *y;
    check(anyroc_queue_create(device, &queue));
    check(anyroc_queue_upload(queue, ANYROC_TYPE_F32, xs, sizeof xs, &x));
    check(anyroc_queue_upload(queue, ANYROC_TYPE_F32, ys, sizeof ys, &y));

    anyroc_grid grid = anyroc_grid_cover(N, 256);
    anyroc_arg args[] = {anyroc_arg_f32(a), anyroc_arg_buffer(x), anyroc_arg_buffer(y), anyroc_arg_u32(N)};
    check(anyroc_queue_launch(queue, saxpy, &grid, args, 4));
    check(anyroc_queue_read(queue, results, sizeof results, y));

    int wrong = 0;
    for (int i = 0; i < N; i++) wrong += results[i] != a * xs[i] + ys[i];
    printf("saxpy on %s (%s): %d of %d match the host\n", info.name, info.backend, N - wrong, N);

    anyroc_buffer_release(x);
    anyroc_buffer_release(y);
    anyroc_queue_release(queue);
    anyroc_kernel_release(saxpy);
    anyroc_program_release(program);
    anyroc_device_release(device);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
