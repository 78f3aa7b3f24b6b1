/* Every kind of argument and of grid. */
#include "rig.h"

static anyroc_status launch(const char *name, anyroc_grid grid, const anyroc_arg *args, size_t count) {
    anyroc_kernel *kernel;
    OK(anyroc_program_get_kernel(program, name, &kernel));
    anyroc_status status = anyroc_queue_launch(queue, kernel, &grid, args, count);
    OK(anyroc_kernel_release(kernel));
    return status;
}

static void values_arrive(void) {
    OWN(buffer, out);
    const float vector[] = {0, 11};
    const struct {
        int whole;
        float part;
    } pair = {12, 0.5F};
    OK(anyroc_queue_zeros(queue, ANYROC_TYPE_F32, 13 * sizeof(float), &out));
    anyroc_arg args[] = {
        anyroc_arg_buffer(out), anyroc_arg_i8(-1), anyroc_arg_u8(200), anyroc_arg_i16(-300), anyroc_arg_u16(40000),
        anyroc_arg_i32(-70000), anyroc_arg_u32(1U << 31), anyroc_arg_i64(-7 * (INT64_C(1) << 32)),
        anyroc_arg_u64(UINT64_C(8) << 32), anyroc_arg_f32(9.5F), anyroc_arg_f64(10.25),
        anyroc_arg_value(ANYROC_TYPE_F32, vector, sizeof vector),
        anyroc_arg_value(ANYROC_TYPE_BYTES, &pair, sizeof pair), anyroc_arg_null(),
    };
    OK(launch("echo", anyroc_grid_exact(1), args, COUNT(args)));
    HOLDS(out, -1, 200, -300, 40000, -70000, 0x1p31F, -7, 8, 9.5F, 10.25F, 11, 12.5F, 1);
}

static void grids_have_their_shape(void) {
    OWN(buffer, out);
    OK(anyroc_queue_zeros(queue, ANYROC_TYPE_F32, 6 * sizeof(float), &out));
    anyroc_arg arg = anyroc_arg_buffer(out);
#define SHAPE(grid, ...)                                                                                   \
    OK(launch("shape", (grid), &arg, 1));                                                                  \
    HOLDS(out, __VA_ARGS__)
    SHAPE(anyroc_grid_cover(10, 4), 12, 1, 1, 4, 1, 1);
    SHAPE(anyroc_grid_cover_2d(10, 5, 4, 2), 12, 6, 1, 4, 2, 1);
    SHAPE(anyroc_grid_cover_3d(10, 5, 7, 4, 2, 3), 12, 6, 9, 4, 2, 3);
    SHAPE(anyroc_grid_groups(3, 4), 12, 1, 1, 4, 1, 1);
    SHAPE(anyroc_grid_groups_2d(3, 5, 4, 2), 12, 10, 1, 4, 2, 1);
    SHAPE(anyroc_grid_groups_3d(3, 5, 2, 4, 2, 3), 12, 10, 6, 4, 2, 3);
    SHAPE(anyroc_grid_exact(10), 10, 1, 1, 10, 1, 1);
    SHAPE(anyroc_grid_exact_2d(10, 3), 10, 3, 1, 10, 3, 1);
    SHAPE(anyroc_grid_exact_3d(10, 3, 2), 10, 3, 2, 10, 3, 2);
    SHAPE(anyroc_grid_cover(0, 64), 10, 3, 2, 10, 3, 2);

    FAILS(INVALID_LAUNCH, "too large", launch("shape", anyroc_grid_cover((uint64_t)-1, 64), &arg, 1));
    FAILS(INVALID_LAUNCH, "group of 0", launch("shape", anyroc_grid_cover(10, 0), &arg, 1));
    anyroc_grid grid = anyroc_grid_groups(1, 1);
    grid.group_memory = SIZE_MAX;
    FAILS(INVALID_LAUNCH, "group memory", launch("shape", grid, &arg, 1));
    grid.count[1] = 2;
    FAILS(INVALID_ARGUMENT, "`rank`", launch("shape", grid, &arg, 1));
    FAILS(INVALID_ARGUMENT, "`rank`", launch("shape", ANYROC_INIT(anyroc_grid), &arg, 1));
    grid.kind = 3;
    FAILS(INVALID_ARGUMENT, "anyroc_grid_kind", launch("shape", grid, &arg, 1));
}

static void wrong_arguments_launch_nothing(void) {
    OWN(buffer, y);
    OWN(buffer, integers);
    y = one_to_four();
    OK(anyroc_buffer_cast(y, ANYROC_TYPE_I32, &integers));
    const anyroc_grid grid = anyroc_grid_exact(4);
    const anyroc_arg right[] = {anyroc_arg_f32(1), anyroc_arg_buffer(y), anyroc_arg_buffer(y), anyroc_arg_i32(4)};
#define REFUSED(kind, words, index, wrong)                                                                 \
    do {                                                                                                   \
        anyroc_arg args[COUNT(right)];                                                                     \
        memcpy(args, right, sizeof args);                                                                  \
        args[index] = (wrong);                                                                             \
        FAILS(kind, words, launch("saxpy", grid, args, COUNT(args)));                                      \
    } while (0)
    REFUSED(INVALID_LAUNCH, "i32", 0, anyroc_arg_i32(1));
    REFUSED(INVALID_LAUNCH, "argument 0", 0, anyroc_arg_f64(1));
    REFUSED(INVALID_LAUNCH, "i32", 1, anyroc_arg_buffer(integers));
    REFUSED(INVALID_LAUNCH, "argument 3", 3, anyroc_arg_buffer(y));
    REFUSED(INVALID_LAUNCH, "argument 3", 3, anyroc_arg_bool(true));
    REFUSED(INVALID_ARGUMENT, "`args[1]`: `value.buffer` must not be NULL", 1, anyroc_arg_buffer(NULL));
    REFUSED(INVALID_ARGUMENT, "it is an anyroc_queue", 2, anyroc_arg_buffer((anyroc_buffer *)queue));
    REFUSED(INVALID_ARGUMENT, "no handle", 2, anyroc_arg_buffer((const anyroc_buffer *)&grid));
    REFUSED(INVALID_ARGUMENT, "`value.variable`", 0, anyroc_arg_variable(NULL));
    REFUSED(INVALID_ARGUMENT, "`value.data`", 0, anyroc_arg_value(ANYROC_TYPE_F32, NULL, 4));
    REFUSED(INVALID_ARGUMENT, "`size`", 0, anyroc_arg_value(ANYROC_TYPE_BYTES, right, SIZE_MAX));
    REFUSED(INVALID_ARGUMENT, "`size`", 0, anyroc_arg_number(ANYROC_TYPE_F32, right, 12));
    REFUSED(INVALID_ARGUMENT, "`size`", 0, anyroc_arg_number(ANYROC_TYPE_F32, NULL, 4));
    REFUSED(INVALID_ARGUMENT, "anyroc_type", 0, anyroc_arg_of(ANYROC_ARG_NUMBER, 13, 4));
    REFUSED(INVALID_ARGUMENT, "anyroc_arg_kind", 0, anyroc_arg_of(9, ANYROC_TYPE_F32, 4));
    REFUSED(INVALID_ARGUMENT, "must come first", 3, anyroc_arg_packed(right, 28));
    FAILS(INVALID_LAUNCH, "4 arguments", launch("saxpy", grid, right, 3));
    FAILS(INVALID_LAUNCH, "4 arguments", launch("saxpy", grid, NULL, 0));
    HOLDS(y, 1, 2, 3, 4);
    OK(launch("saxpy", grid, right, COUNT(right)));
    HOLDS(y, 2, 4, 6, 8);
}

static void group_memory_is_an_argument(void) {
    OWN(buffer, data);
    data = one_to_four();
    anyroc_arg args[] = {anyroc_arg_buffer(data), anyroc_arg_group_memory(16)};
    OK(launch("reverse", anyroc_grid_groups(1, 4), args, COUNT(args)));
    HOLDS(data, 4, 3, 2, 1);
}

static void addresses_are_passed_as_numbers_and_in_blocks(void) {
    OWN(buffer, y);
    y = one_to_four();
    anyroc_arg args[] = {anyroc_arg_address(y), anyroc_arg_f32(10)};
    OK(launch("poke", anyroc_grid_exact(1), args, COUNT(args)));
    HOLDS(y, 10, 2, 3, 4);

    struct {
        float a, padding;
        uint64_t x, y;
        uint32_t n, more_padding;
    } block = {2, 0, 0, 0, 3, 0};
    OK(anyroc_buffer_get_address(y, &block.x));
    block.y = block.x;
    anyroc_arg packed[] = {anyroc_arg_packed(&block, sizeof block), anyroc_arg_reached(y)};
    OK(launch("saxpy", anyroc_grid_exact(4), packed, COUNT(packed)));
    HOLDS(y, 30, 6, 9, 4);
}

void test_launches(void) {
    values_arrive();
    grids_have_their_shape();
    wrong_arguments_launch_nothing();
    group_memory_is_an_argument();
    if (has(ANYROC_FEATURE_CODE_OBJECTS)) addresses_are_passed_as_numbers_and_in_blocks();
}
