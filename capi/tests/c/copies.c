/* Buffers, slices, copies and fills. */
#include "rig.h"

static void slices_and_casts_name_the_same_memory(void) {
    OWN(buffer, whole);
    OWN(buffer, middle);
    OWN(buffer, bytes);
    anyroc_buffer *none;
    whole = one_to_four();
    OK(anyroc_buffer_slice(whole, 4, 8, &middle));
    HOLDS(middle, 2, 3);
    OK(anyroc_queue_fill(queue, middle, &(float){7}, sizeof(float)));
    HOLDS(whole, 1, 7, 7, 4);
    OK(anyroc_queue_write(queue, middle, (float[]){8, 9}, 8));
    HOLDS(whole, 1, 8, 9, 4);
    OK(anyroc_buffer_cast(whole, ANYROC_TYPE_BYTES, &bytes));
    OK(anyroc_queue_fill(queue, bytes, (float[]){5, 6}, 8));
    HOLDS(whole, 5, 6, 5, 6);

    anyroc_buffer_info info = ANYROC_INIT(anyroc_buffer_info);
    OK(anyroc_buffer_get_info(middle, &info));
    CHECK(info.size == 8 && info.type == ANYROC_TYPE_F32 && !info.is_read_only);

    FAILS(INVALID_ARGUMENT, "12..20", anyroc_buffer_slice(whole, 12, 8, &none));
    FAILS(INVALID_ARGUMENT, "not within", anyroc_buffer_slice(whole, SIZE_MAX, 8, &none));
    FAILS(INVALID_ARGUMENT, "offset 2", anyroc_buffer_slice(whole, 2, 4, &none));
    FAILS(INVALID_ARGUMENT, "f64", anyroc_buffer_cast(middle, ANYROC_TYPE_F64, &none));
    FAILS(INVALID_ARGUMENT, "one f32", anyroc_queue_fill(queue, whole, &(double){1}, sizeof(double)));
    FAILS(INVALID_ARGUMENT, "divides", anyroc_queue_fill(queue, bytes, "abc", 3));
    FAILS(INVALID_ARGUMENT, "divides", anyroc_queue_fill(queue, bytes, NULL, 0));
    FAILS(INVALID_ARGUMENT, "16 bytes", anyroc_queue_write(queue, whole, (float[4]){0}, 4));
    FAILS(INVALID_ARGUMENT, "whole elements", anyroc_queue_zeros(queue, ANYROC_TYPE_F32, 5, &none));
    FAILS(OUT_OF_MEMORY, "", anyroc_queue_zeros(queue, ANYROC_TYPE_BYTES, SIZE_MAX / 4, &none));
    HOLDS(whole, 5, 6, 5, 6);
}

static void copies_keep_to_types_and_access(void) {
    OWN(buffer, from);
    OWN(buffer, to);
    OWN(buffer, input);
    OWN(buffer, integers);
    OWN(buffer, empty);
    from = one_to_four();
    OK(anyroc_queue_uninit(queue, ANYROC_TYPE_F32, 16, &to));
    OK(anyroc_buffer_read_only(from, &input));
    OK(anyroc_queue_copy(queue, to, input));
    HOLDS(to, 1, 2, 3, 4);
    FAILS(INVALID_ARGUMENT, "read-only", anyroc_queue_copy(queue, input, to));
    FAILS(INVALID_ARGUMENT, "overlap", anyroc_queue_copy(queue, from, input));
    OK(anyroc_queue_zeros(queue, ANYROC_TYPE_I32, 16, &integers));
    FAILS(INVALID_ARGUMENT, "i32 to f32", anyroc_queue_copy(queue, to, integers));
    OK(anyroc_queue_upload(queue, ANYROC_TYPE_F32, NULL, 0, &empty));
    OK(anyroc_queue_read(queue, NULL, 0, empty));
}

static void rectangles_are_copied(void) {
    OWN(buffer, matrix);
    OWN(buffer, column);
    float host[] = {1, 2, 3, 4, 5, 6};
    anyroc_rows rows = ANYROC_INIT(anyroc_rows);
    rows.width = 8;
    rows.count = 2;
    rows.source_pitch = 12;
    rows.destination_pitch = 16;
    OK(anyroc_queue_zeros(queue, ANYROC_TYPE_F32, 32, &matrix));
    OK(anyroc_queue_write_2d(queue, matrix, host, sizeof host, &rows));
    HOLDS(matrix, 1, 2, 0, 0, 4, 5, 0, 0);

    rows.width = 4;
    rows.source_pitch = 16;
    rows.destination_pitch = 0;
    OK(anyroc_queue_zeros(queue, ANYROC_TYPE_F32, 8, &column));
    OK(anyroc_queue_copy_2d(queue, column, matrix, &rows));
    HOLDS(column, 1, 4);

    rows.destination_pitch = 20;
    OK(anyroc_queue_read_2d(queue, host, sizeof host, matrix, &rows));
    CHECK(host[0] == 1 && host[4] == 5 && host[5] == 4);
    rows.count = SIZE_MAX;
    FAILS(INVALID_ARGUMENT, "rows", anyroc_queue_read_2d(queue, host, sizeof host, matrix, &rows));
}

static void only_a_copy_crosses_devices(void) {
    OWN(device, other);
    OWN(queue, other_queue);
    OWN(buffer, foreign);
    OWN(buffer, ours);
    anyroc_selector selector = ANYROC_INIT(anyroc_selector);
    selector.backend = "emu";
    OK(anyroc_device_open(&selector, &other));
    OK(anyroc_queue_create(other, &other_queue));
    OK(anyroc_queue_upload(other_queue, ANYROC_TYPE_F32, (float[]){9, 8, 7, 6}, 16, &foreign));
    ours = one_to_four();
    FAILS(INVALID_LAUNCH, "another device", launch_saxpy(queue, 1, foreign, ours));
    FAILS(INVALID_LAUNCH, "another device", launch_saxpy(other_queue, 1, foreign, foreign));
    FAILS(INVALID_ARGUMENT, "another device", anyroc_queue_read(queue, (float[4]){0}, 16, foreign));
    FAILS(INVALID_ARGUMENT, "another device", anyroc_queue_fill(queue, foreign, &(float){0}, 4));
    OK(anyroc_queue_copy(queue, ours, foreign));
    HOLDS(ours, 9, 8, 7, 6);
}

void test_copies(void) {
    slices_and_casts_name_the_same_memory();
    copies_keep_to_types_and_access();
    rectangles_are_copied();
    only_a_copy_crosses_devices();
}
