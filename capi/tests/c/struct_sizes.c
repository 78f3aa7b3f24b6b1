/* Structs as a program of an older or a newer release has them. The older ones are on the heap, where
   valgrind sees any access past their end. */
#include "rig.h"

static void *cut_short(const void *whole, size_t size) {
    size_t *start = malloc(size);
    if (!start) abort();
    memcpy(start, whole, size);
    *start = size;
    return start;
}

static void outputs_are_filled_up_to_their_size(void) {
    size_t size = offsetof(anyroc_device_info, index);
    void *older = cut_short(&ANYROC_INIT(anyroc_device_info), size);
    anyroc_device_info seen = ANYROC_INIT(anyroc_device_info);
    OK(anyroc_device_get_info(device, older));
    memcpy(&seen, older, size);
    CHECK(seen.struct_size == size && is_backend(seen.backend));
    free(older);

    struct {
        anyroc_device_info known;
        uint64_t added, beyond;
    } newer = {.added = 1, .beyond = 2};
    newer.known.struct_size = sizeof newer - sizeof newer.beyond;
    OK(anyroc_device_get_info(device, &newer.known));
    CHECK(newer.known.features == device_info.features && newer.added == 0 && newer.beyond == 2);

    const size_t wrong[] = {0, 4, sizeof seen - 1, SIZE_MAX - 7};
    for (size_t i = 0; i < COUNT(wrong); i++) {
        seen.struct_size = wrong[i];
        FAILS(INVALID_ARGUMENT, "ANYROC_INIT", anyroc_device_get_info(device, &seen));
    }
}

static void older_inputs_get_defaults(void) {
    OWN(device, opened);
    OWN(buffer, y);
    anyroc_selector selector = ANYROC_INIT(anyroc_selector);
    selector.backend = "emu";
    void *older = cut_short(&selector, offsetof(anyroc_selector, device));
    OK(anyroc_device_open(older, &opened));
    free(older);

    y = one_to_four();
    anyroc_grid grid = anyroc_grid_cover(4, 4);
    anyroc_arg args[] = {anyroc_arg_f32(1), anyroc_arg_buffer(y), anyroc_arg_buffer(y), anyroc_arg_u32(4)};
    older = cut_short(&grid, offsetof(anyroc_grid, group_memory));
    OK(anyroc_queue_launch(queue, saxpy, older, args, COUNT(args)));
    free(older);
    HOLDS(y, 2, 4, 6, 8);
}

static void newer_inputs_are_taken_unless_they_ask_for_more(void) {
    OWN(buffer, y);
    y = one_to_four();
    anyroc_grid grid = anyroc_grid_exact(4);
    struct {
        anyroc_arg known;
        uint64_t added;
    } args[] = {{anyroc_arg_f32(2), 0}, {anyroc_arg_buffer(y), 0}, {anyroc_arg_buffer(y), 0}, {anyroc_arg_u32(4), 0}};
    for (size_t i = 0; i < COUNT(args); i++) args[i].known.struct_size = sizeof args[i];
    OK(anyroc_queue_launch(queue, saxpy, &grid, &args[0].known, COUNT(args)));
    args[2].added = 1;
    FAILS(UNSUPPORTED, "`args[2]` sets fields", anyroc_queue_launch(queue, saxpy, &grid, &args[0].known, COUNT(args)));
    args[1].known.struct_size = sizeof(anyroc_arg);
    FAILS(INVALID_ARGUMENT, "`args[1]`", anyroc_queue_launch(queue, saxpy, &grid, &args[0].known, COUNT(args)));
    HOLDS(y, 3, 6, 9, 12);
}

void test_struct_sizes(void) {
    outputs_are_filled_up_to_their_size();
    older_inputs_get_defaults();
    newer_inputs_are_taken_unless_they_ask_for_more();
}
