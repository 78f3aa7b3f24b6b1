/* Handles are released in any order, and at any time. */
#include "rig.h"

typedef struct {
    anyroc_device *device;
    anyroc_queue *queue;
    anyroc_program *program;
    anyroc_kernel *kernel;
    anyroc_buffer *y;
    anyroc_batch *batch;
    anyroc_event *event;
} Handles;

/* A device of its own, with y += y in flight. */
static void start_work(Handles *all) {
    anyroc_code forms[] = {ANYROC_INIT(anyroc_code), ANYROC_INIT(anyroc_code)};
    forms[0].path = PREBUILT_SAXPY;
    forms[1].path = KERNELS;
    OK(anyroc_device_open_for(NULL, forms, COUNT(forms), &all->device, &all->program));
    OK(anyroc_program_get_kernel(all->program, "saxpy", &all->kernel));
    OK(anyroc_queue_create(all->device, &all->queue));
    OK(anyroc_queue_upload(all->queue, ANYROC_TYPE_F32, (float[]){1, 2, 3, 4}, 16, &all->y));
    anyroc_grid grid = anyroc_grid_exact(4);
    anyroc_arg args[] = {anyroc_arg_f32(1), anyroc_arg_buffer(all->y), anyroc_arg_buffer(all->y), anyroc_arg_u32(4)};
    OK(anyroc_batch_create(all->device, &all->batch));
    OK(anyroc_batch_launch(all->batch, all->kernel, &grid, args, COUNT(args), NULL));
    OK(anyroc_queue_replay(all->queue, all->batch));
    OK(anyroc_queue_event(all->queue, &all->event));
}

/* Each `first` gives another order, and another last handle. */
static void release_from(Handles *all, size_t first) {
    const struct {
        void (*release)(void *place);
        void *place;
    } places[] = {
        {release_device, &all->device}, {release_queue, &all->queue}, {release_program, &all->program},
        {release_kernel, &all->kernel}, {release_buffer, &all->y},    {release_batch, &all->batch},
        {release_event, &all->event},
    };
    for (size_t i = 0; i < COUNT(places); i++) {
        size_t next = (first + i * (1 + first % (COUNT(places) - 1))) % COUNT(places);
        places[next].release(places[next].place);
    }
}

static void a_queue_and_a_buffer_outlive_the_rest(void) {
    OWN(queue, last_queue);
    OWN(buffer, y);
    OWN(device, again);
    Handles all;
    start_work(&all);
    last_queue = all.queue;
    y = all.y;
    all.queue = NULL;
    all.y = NULL;
    release_from(&all, 0);
    float result[4];
    OK(anyroc_queue_read(last_queue, result, sizeof result, y));
    CHECK(result[0] == 2 && result[3] == 8);
    OK(anyroc_queue_get_device(last_queue, &again));
    OK(anyroc_device_finish(again));
}

static Handles until_exit;

/* As the destructor of a C++ global does. */
static void release_at_exit(void) {
    CHECK(anyroc_queue_finish(NULL) == ANYROC_ERROR_INVALID_ARGUMENT && anyroc_last_error_message());
    release_from(&until_exit, 0);
    puts("released at exit");
}

void test_lifetimes(void) {
    for (size_t first = 0; first < sizeof(Handles) / sizeof(void *); first++) {
        Handles all;
        start_work(&all);
        release_from(&all, first);
    }
    a_queue_and_a_buffer_outlive_the_rest();
    start_work(&until_exit);
    CHECK(atexit(release_at_exit) == 0);
}
