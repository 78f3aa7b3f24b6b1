/* Runs the topics that the arguments name, or else all. */
#include "rig.h"

anyroc_device *device;
anyroc_device_info device_info;
anyroc_queue *queue;
anyroc_program *program;
anyroc_kernel *saxpy;

static struct {
    void (*release)(void *place);
    void *place;
} owned[64];
static size_t owned_count;

#define DEFINE_RELEASE(type)                                                                               \
    void release_##type(void *place) {                                                                     \
        anyroc_##type **handle = place;                                                                    \
        OK(anyroc_##type##_release(*handle));                                                              \
        *handle = NULL;                                                                                    \
    }
RELEASE_FUNCTIONS(DEFINE_RELEASE)

void check(bool holds, const char *condition, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: not so: %s\n", file, line, condition);
    _Exit(1);
}

void expect(anyroc_status found, anyroc_status expected, const char *words, const char *file, int line) {
    if (found == expected && strstr(anyroc_last_error_message(), words)) return;
    fprintf(stderr, "%s:%d: expected %s with \"%s\", but got %s: %s\n", file, line, anyroc_status_name(expected),
            words, anyroc_status_name(found), found ? anyroc_last_error_message() : "");
    _Exit(1);
}

void expect_floats(const anyroc_buffer *buffer, const float *expected, size_t size, const char *file, int line) {
    float found[16];
    check(size <= sizeof found, "a short buffer", file, line);
    expect(anyroc_queue_read(queue, found, size, buffer), ANYROC_OK, "", file, line);
    for (size_t i = 0; i < size / sizeof(float); i++) {
        if (found[i] == expected[i]) continue;
        fprintf(stderr, "%s:%d: element %zu is %g, not %g\n", file, line, i, found[i], expected[i]);
        _Exit(1);
    }
}

void own(void (*release)(void *place), void *place) {
    CHECK(owned_count < COUNT(owned));
    owned[owned_count].release = release;
    owned[owned_count++].place = place;
}

bool is_backend(const char *name) { return strcmp(device_info.backend, name) == 0; }

bool has(anyroc_feature feature) { return (device_info.features & feature) != 0; }

anyroc_buffer *one_to_four(void) {
    const float numbers[] = {1, 2, 3, 4};
    anyroc_buffer *buffer;
    OK(anyroc_queue_upload(queue, ANYROC_TYPE_F32, numbers, sizeof numbers, &buffer));
    return buffer;
}

anyroc_status launch_saxpy(anyroc_queue *on, float a, const anyroc_buffer *x, const anyroc_buffer *y) {
    anyroc_grid grid = anyroc_grid_cover(4, 64);
    anyroc_arg args[] = {anyroc_arg_f32(a), anyroc_arg_buffer(x), anyroc_arg_buffer(y), anyroc_arg_u32(4)};
    return anyroc_queue_launch(on, saxpy, &grid, args, COUNT(args));
}

char *read_file(const char *path, size_t *size) {
    enum { ROOM = 1 << 20 };
    FILE *file = fopen(path, "rb");
    char *contents = malloc(ROOM);
    if (!file || !contents) abort();
    *size = fread(contents, 1, ROOM - 1, file);
    CHECK(feof(file) && fclose(file) == 0);
    contents[*size] = 0;
    return contents;
}

#define TOPIC(name) {#name, test_##name}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } topics[] = {
        TOPIC(devices),   TOPIC(programs),  TOPIC(inspecting),   TOPIC(copies),          TOPIC(host_memory),
        TOPIC(launches),  TOPIC(events),    TOPIC(batches),      TOPIC(libraries),       TOPIC(interop),
        TOPIC(observing), TOPIC(checker),   TOPIC(struct_sizes), TOPIC(wrong_arguments), TOPIC(lifetimes),
    };
    CHECK(strcmp(anyroc_last_error_message(), "") == 0);
    device_info = ANYROC_INIT(anyroc_device_info);
    OK(anyroc_device_open(NULL, &device));
    OK(anyroc_device_get_info(device, &device_info));
    OK(anyroc_queue_create(device, &queue));
    OK(anyroc_device_load_file(device, KERNELS, &program));
    OK(anyroc_program_get_kernel(program, "saxpy", &saxpy));

    for (size_t topic = 0; topic < COUNT(topics); topic++) {
        bool is_wanted = argc == 1;
        for (int i = 1; i < argc; i++) is_wanted |= strcmp(argv[i], topics[topic].name) == 0;
        if (!is_wanted) continue;
        topics[topic].run();
        /* Oldest first, so that each handle goes before those that were made from it. */
        for (size_t i = 0; i < owned_count; i++) owned[i].release(owned[i].place);
        owned_count = 0;
        printf("%s passed on %s\n", topics[topic].name, device_info.backend);
    }
    release_device(&device);
    release_program(&program);
    release_queue(&queue);
    release_kernel(&saxpy);
    return 0;
}
