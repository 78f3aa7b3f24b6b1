/* The vendors' handles. Their functions are looked up in the library that anyroc has loaded. */
#include <dlfcn.h>

#include "rig.h"

enum { TWO = 0x40000000 /* The bits of 2.0f. */ };

#define FIND(function, library)                                                                            \
    do {                                                                                                   \
        void *address = dlsym(dlopen((library), RTLD_NOW | RTLD_NOLOAD), #function);                       \
        CHECK(address);                                                                                    \
        memcpy(&(function), &address, sizeof address);                                                     \
    } while (0)

static int (*hipMemsetD32Async)(void *, int, size_t, void *);
static int (*clEnqueueFillBuffer)(void *, void *, const void *, size_t, size_t, size_t, unsigned, void *, void *);
static void *(*clCreateBuffer)(size_t, uint64_t, size_t, const void *, int *);

static void fill_with_twos(void *buffer, anyroc_raw_kind kind, void *stream) {
    anyroc_raw_kind memory_kind;
    void *memory;
    OK(anyroc_buffer_get_raw(buffer, &memory_kind, &memory));
    if (kind == ANYROC_RAW_HIP_STREAM) {
        FIND(hipMemsetD32Async, "libamdhip64.so.6");
        CHECK(memory_kind == ANYROC_RAW_DEVICE_POINTER && hipMemsetD32Async(memory, TWO, 4, stream) == 0);
    } else {
        FIND(clEnqueueFillBuffer, "libOpenCL.so.1");
        CHECK(kind == ANYROC_RAW_CL_QUEUE && memory_kind == ANYROC_RAW_CL_MEM);
        CHECK(clEnqueueFillBuffer(stream, memory, &(int){TWO}, 4, 0, 16, 0, NULL, NULL) == 0);
    }
}

static void outside_work_takes_its_place(void) {
    OWN(buffer, x);
    OWN(buffer, y);
    x = one_to_four();
    y = one_to_four();
    if (!has(ANYROC_FEATURE_HIP_INTEROP) && !has(ANYROC_FEATURE_OPENCL_INTEROP)) {
        FAILS(UNSUPPORTED, "raw queue", anyroc_queue_with_raw(queue, &y, 1, fill_with_twos, y));
        return;
    }
    OK(launch_saxpy(queue, 1, x, y));
    OK(anyroc_queue_with_raw(queue, &y, 1, fill_with_twos, y));
    OK(launch_saxpy(queue, 1, x, y));
    HOLDS(y, 3, 4, 5, 6);
}

static anyroc_batch *capturing;

static void use_the_batch_and_fill(void *buffer, anyroc_raw_kind kind, void *stream) {
    FAILS(INVALID_ARGUMENT, "anyroc_batch_capture", anyroc_queue_replay(queue, capturing));
    fill_with_twos(buffer, kind, stream);
}

static void outside_work_is_captured(void) {
    OWN(buffer, y);
    y = one_to_four();
    own(release_batch, &capturing);
    OK(anyroc_batch_create(device, &capturing));
    if (!is_backend("hip")) {
        FAILS(UNSUPPORTED, "capture", anyroc_batch_capture(capturing, &y, 1, use_the_batch_and_fill, y));
        return;
    }
    OK(anyroc_batch_capture(capturing, &y, 1, use_the_batch_and_fill, y));
    HOLDS(y, 1, 2, 3, 4);
    OK(anyroc_queue_replay(queue, capturing));
    HOLDS(y, 2, 2, 2, 2);
}

static void a_cl_mem_is_adopted(void) {
    enum { CL_MEM_COPY_HOST_PTR = 32 };
    OWN(buffer, adopted);
    anyroc_raw_kind kind;
    size_t context;
    OK(anyroc_device_get_raw(device, &kind, &context));
    CHECK(kind == ANYROC_RAW_CL_CONTEXT);
    FIND(clCreateBuffer, "libOpenCL.so.1");
    void *memory = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 16, (float[]){5, 6, 7, 8}, NULL);
    OK(anyroc_buffer_from_raw(device, ANYROC_TYPE_F32, ANYROC_RAW_CL_MEM, memory, 16, ANYROC_OWNERSHIP_OWNED, &adopted));
    OK(launch_saxpy(queue, 1, adopted, adopted));
    HOLDS(adopted, 10, 12, 14, 16);
}

static void the_default_stream_is_a_queue(void) {
    OWN(queue, on_default_stream);
    OWN(buffer, y);
    anyroc_raw_kind kind;
    size_t ordinal = 9;
    OK(anyroc_device_get_raw(device, &kind, &ordinal));
    CHECK(kind == ANYROC_RAW_HIP_DEVICE && ordinal == 0);
    y = one_to_four();
    OK(anyroc_queue_from_raw(device, ANYROC_RAW_HIP_STREAM, NULL, ANYROC_OWNERSHIP_BORROWED, &on_default_stream));
    OK(launch_saxpy(on_default_stream, 1, y, y));
    HOLDS(y, 2, 4, 6, 8);
}

void test_interop(void) {
    anyroc_queue *none;
    FAILS(INVALID_ARGUMENT, "`raw`", anyroc_queue_from_raw(device, ANYROC_RAW_CL_QUEUE, NULL, 0, &none));
    FAILS(INVALID_ARGUMENT, "of a device", anyroc_queue_from_raw(device, ANYROC_RAW_CL_CONTEXT, device, 0, &none));
    outside_work_takes_its_place();
    outside_work_is_captured();
    if (is_backend("opencl")) a_cl_mem_is_adopted();
    if (is_backend("hip")) the_default_stream_is_a_queue();
}
