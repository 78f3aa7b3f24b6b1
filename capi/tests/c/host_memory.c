/* Pinned, mapped and lent memory. */
#include "rig.h"

static void pinned_memory_is_copied_at_an_offset(void) {
    OWN(pinned, pinned);
    OWN(buffer, buffer);
    void *data;
    OK(anyroc_pinned_create(device, 48, &pinned, &data));
    float *floats = data;
    for (int i = 0; i < 12; i++) floats[i] += (float)i;
    buffer = one_to_four();
    OK(anyroc_queue_read_async(queue, pinned, 32, buffer));
    OK(anyroc_queue_write_async(queue, buffer, pinned, 8));
    FAILS(INVALID_ARGUMENT, "offset 36", anyroc_queue_read_async(queue, pinned, 36, buffer));
    OK(anyroc_queue_finish(queue));
    CHECK(floats[7] == 7 && floats[8] == 1 && floats[11] == 4);
    HOLDS(buffer, 2, 3, 4, 5);

    OK(anyroc_queue_write_async(queue, buffer, pinned, 0));
    release_pinned(&pinned);
    HOLDS(buffer, 0, 1, 2, 3);
}

static void a_host_buffer_is_used_in_place(void) {
    OWN(buffer, x);
    OWN(buffer, y);
    anyroc_mapping *mapping;
    void *data;
    x = one_to_four();
    FAILS(INVALID_ARGUMENT, "host memory", anyroc_buffer_map(x, ANYROC_ACCESS_READ, &mapping, &data));
    OK(anyroc_queue_host_zeros(queue, ANYROC_TYPE_F32, 16, &y));
    OK(anyroc_buffer_map(y, ANYROC_ACCESS_READ_WRITE, &mapping, &data));
    ((float *)data)[3] = 100;
    FAILS(INVALID_ARGUMENT, "host", launch_saxpy(queue, 2, x, y));
    OK(anyroc_mapping_release(mapping));

    OK(launch_saxpy(queue, 2, x, y));
    OK(anyroc_buffer_map(y, ANYROC_ACCESS_READ, &mapping, &data));
    release_buffer(&y);
    CHECK(((float *)data)[0] == 2 && ((float *)data)[3] == 108);
    OK(anyroc_mapping_release(mapping));
}

static void count_call(void *user_data) { ++*(int *)user_data; }

static void lent_memory_comes_back_once(void) {
    OWN(buffer, x);
    OWN(buffer, y);
    static const float input[] = {1, 2, 3, 4};
    float *output = calloc(4, sizeof(float));
    int returns = 0;
    FAILS(INVALID_ARGUMENT, "aligned",
          anyroc_device_lend(device, ANYROC_TYPE_F32, (char *)output + 1, 4, ANYROC_ACCESS_READ, count_call, &returns, &y));
    anyroc_status lent =
        anyroc_device_lend(device, ANYROC_TYPE_F32, output, 16, ANYROC_ACCESS_READ_WRITE, count_call, &returns, &y);
    if (is_backend("hip")) {
        FAILS(UNSUPPORTED, "writable loans", lent);
        CHECK(returns == 0);
        free(output);
        return;
    }
    OK(lent);
    float *copy = memcpy(malloc(sizeof input), input, sizeof input);
    OK(anyroc_device_lend(device, ANYROC_TYPE_F32, copy, 16, ANYROC_ACCESS_READ, free, copy, &x));
    FAILS(INVALID_ARGUMENT, "read-only", anyroc_queue_fill(queue, x, &(float){0}, 4));
    OK(launch_saxpy(queue, 3, x, y));
    OK(anyroc_device_finish(device));
    CHECK(returns == 0);
    release_buffer(&y);
    OK(anyroc_device_finish(device));
    CHECK(returns == 1 && output[0] == 3 && output[3] == 12);
    free(output);
}

void test_host_memory(void) {
    pinned_memory_is_copied_at_an_offset();
    a_host_buffer_is_used_in_place();
    lent_memory_comes_back_once();
}
