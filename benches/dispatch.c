/* The launch of dispatch.rs as a C program makes it, through the shared library. That file loads this one. */
#include <anyroc/runtime.h>
#include <stdio.h>
#include <stdlib.h>

enum { GROUPS = 4, GROUP_SIZE = 256, LEN = GROUPS * GROUP_SIZE };

typedef struct {
    anyroc_queue *queue;
    anyroc_kernel *kernel;
    anyroc_buffer *x, *y;
} FromC;

static void check(anyroc_status status) {
    if (status == ANYROC_OK) return;
    fprintf(stderr, "%s\n", anyroc_last_error_message());
    abort();
}

/* It works in `hip_stream`, unless that is NULL. */
FromC *from_c_open(const char *backend, const void *object, size_t size, void *hip_stream) {
    FromC *self = malloc(sizeof *self);
    anyroc_device *device;
    anyroc_program *program;
    anyroc_selector selector = ANYROC_INIT(anyroc_selector);
    if (!self) abort();
    selector.backend = backend;
    check(anyroc_device_open(&selector, &device));
    check(hip_stream
              ? anyroc_queue_from_raw(device, ANYROC_RAW_HIP_STREAM, hip_stream, ANYROC_OWNERSHIP_BORROWED, &self->queue)
              : anyroc_queue_create(device, &self->queue));
    check(anyroc_device_load(device, object, size, &program));
    check(anyroc_program_get_kernel(program, "saxpy", &self->kernel));
    check(anyroc_queue_zeros(self->queue, ANYROC_TYPE_F32, LEN * sizeof(float), &self->x));
    check(anyroc_queue_zeros(self->queue, ANYROC_TYPE_F32, LEN * sizeof(float), &self->y));
    check(anyroc_queue_finish(self->queue));
    check(anyroc_program_release(program));
    check(anyroc_device_release(device));
    return self;
}

/* The grid and the arguments are made anew for each launch, as they are in Rust. */
void from_c_launch(const FromC *self) {
    anyroc_grid grid = anyroc_grid_groups(GROUPS, GROUP_SIZE);
    anyroc_arg args[] = {anyroc_arg_buffer(self->x), anyroc_arg_buffer(self->y), anyroc_arg_f32(2),
                         anyroc_arg_u32(LEN), anyroc_arg_u64(1)};
    check(anyroc_queue_launch(self->queue, self->kernel, &grid, args, 5));
}

void from_c_finish(const FromC *self) { check(anyroc_queue_finish(self->queue)); }
