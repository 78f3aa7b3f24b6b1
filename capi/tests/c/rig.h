/* What the tests share. They run in the root of the checkout, on the device that the environment names. */
#ifndef RIG_H
#define RIG_H

#include <anyroc/runtime.h>
#include <stdio.h>
#include <stdlib.h>

#define KERNELS "capi/tests/c/kernels.cl"
#define PREBUILT_SAXPY "examples/kernels/prebuilt/saxpy-v4.hipfb"
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define CHECK(condition) check((condition), #condition, __FILE__, __LINE__)
#define OK(call) expect((call), ANYROC_OK, "", __FILE__, __LINE__)
/* The call returns ANYROC_ERROR_`kind`, with `words` in its message. */
#define FAILS(kind, words, call) expect((call), ANYROC_ERROR_##kind, (words), __FILE__, __LINE__)
/* The buffer holds exactly these floats. */
#define HOLDS(buffer, ...)                                                                                 \
    expect_floats((buffer), (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__}), __FILE__, __LINE__)

/* Declares a handle that is released when the topic ends, if a call has stored one there by then. */
#define OWN(type, name)                                                                                    \
    static anyroc_##type *name;                                                                            \
    own(release_##type, &(name))

#define RELEASE_FUNCTIONS(define)                                                                          \
    define(batch) define(buffer) define(device) define(error) define(event) define(invocation)            \
    define(kernel) define(library) define(pinned) define(program) define(queue) define(survey)            \
    define(trace) define(variable)
#define DECLARE_RELEASE(type) void release_##type(void *place);
RELEASE_FUNCTIONS(DECLARE_RELEASE)

extern anyroc_device *device;
extern anyroc_device_info device_info;
extern anyroc_queue *queue;
extern anyroc_program *program;
extern anyroc_kernel *saxpy;

void check(bool holds, const char *condition, const char *file, int line);
void expect(anyroc_status found, anyroc_status expected, const char *words, const char *file, int line);
void expect_floats(const anyroc_buffer *buffer, const float *expected, size_t size, const char *file, int line);
void own(void (*release)(void *place), void *place);

bool is_backend(const char *name);
bool has(anyroc_feature feature);
/* A new buffer of the floats 1, 2, 3 and 4. */
anyroc_buffer *one_to_four(void);
/* y += a * x for four floats. */
anyroc_status launch_saxpy(anyroc_queue *on, float a, const anyroc_buffer *x, const anyroc_buffer *y);
/* The contents of a file and a NUL, to be freed. */
char *read_file(const char *path, size_t *size);

void test_batches(void);
void test_checker(void);
void test_copies(void);
void test_devices(void);
void test_events(void);
void test_host_memory(void);
void test_inspecting(void);
void test_interop(void);
void test_launches(void);
void test_libraries(void);
void test_lifetimes(void);
void test_observing(void);
void test_programs(void);
void test_struct_sizes(void);
void test_wrong_arguments(void);

#endif
