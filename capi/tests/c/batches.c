/* Batches and graphs. */
#include "rig.h"

static anyroc_step record_saxpy(anyroc_batch *batch, anyroc_arg a, const anyroc_buffer *x, const anyroc_buffer *y) {
    anyroc_grid grid = anyroc_grid_exact(4);
    /* A reached buffer ahead of a variable must not shift that. */
    anyroc_arg args[] = {anyroc_arg_reached(x), a, anyroc_arg_buffer(x), anyroc_arg_buffer(y), anyroc_arg_u32(4)};
    anyroc_step step = 0;
    OK(anyroc_batch_launch(batch, saxpy, &grid, args, COUNT(args), &step));
    return step;
}

static void recorded_launches_are_changed(void) {
    OWN(batch, batch);
    OWN(batch, other);
    OWN(buffer, x);
    OWN(buffer, y);
    OWN(variable, a);
    x = one_to_four();
    y = one_to_four();
    anyroc_arg value = anyroc_arg_f32(1);
    OK(anyroc_variable_create(&value, &a));
    OK(anyroc_batch_create(device, &batch));
    OK(anyroc_batch_fill(batch, y, &(float){100}, sizeof(float)));
    record_saxpy(batch, anyroc_arg_variable(a), x, y);
    anyroc_step second = record_saxpy(batch, anyroc_arg_variable(a), x, y);
    HOLDS(y, 1, 2, 3, 4);
    OK(anyroc_queue_replay(queue, batch));
    HOLDS(y, 102, 104, 106, 108);

    value = anyroc_arg_f32(5);
    OK(anyroc_batch_set_variable(batch, a, &value));
    OK(anyroc_queue_replay(queue, batch));
    HOLDS(y, 110, 120, 130, 140);

    value = anyroc_arg_u32(2);
    OK(anyroc_batch_set_argument(batch, second, 3, &value));
    FAILS(INVALID_LAUNCH, "u32", anyroc_batch_set_variable(batch, a, &value));
    OK(anyroc_queue_replay(queue, batch));
    HOLDS(y, 110, 120, 115, 120);

    anyroc_grid grid = anyroc_grid_exact(1);
    anyroc_arg args[] = {anyroc_arg_f32(1), anyroc_arg_buffer(y), anyroc_arg_buffer(y), anyroc_arg_u32(4)};
    OK(anyroc_batch_update(batch, second, &grid, args, COUNT(args)));
    release_buffer(&x);
    OK(anyroc_queue_replay(queue, batch));
    HOLDS(y, 210, 110, 115, 120);

    OK(anyroc_batch_create(device, &other));
    record_saxpy(other, anyroc_arg_f32(1), y, y);
    FAILS(INVALID_ARGUMENT, "`step`", anyroc_batch_set_argument(other, second, 3, &value));
    value = anyroc_arg_reached(y);
    FAILS(INVALID_ARGUMENT, "one parameter", anyroc_batch_set_argument(batch, second, 1, &value));
}

static void a_graph_follows_its_buffers(void) {
    OWN(batch, graph);
    OWN(buffer, x);
    OWN(buffer, input);
    OWN(buffer, left);
    OWN(buffer, right);
    OWN(buffer, result);
    OWN(event, start);
    OWN(event, end);
    anyroc_step before, after;
    x = one_to_four();
    OK(anyroc_buffer_read_only(x, &input));
    OK(anyroc_queue_uninit(queue, ANYROC_TYPE_F32, 16, &left));
    OK(anyroc_queue_uninit(queue, ANYROC_TYPE_F32, 16, &right));
    OK(anyroc_batch_create_graph(device, &graph));
    OK(anyroc_batch_timestamp(graph, &before));
    OK(anyroc_batch_copy(graph, left, input));
    OK(anyroc_batch_copy(graph, right, input));
    record_saxpy(graph, anyroc_arg_f32(2), input, left);
    record_saxpy(graph, anyroc_arg_f32(10), left, right);
    OK(anyroc_batch_read_back(graph, right, &result));
    OK(anyroc_batch_timestamp(graph, &after));
    FAILS(INVALID_ARGUMENT, "replay", anyroc_batch_get_event(graph, before, &start));
    OK(anyroc_queue_replay(queue, graph));
    OK(anyroc_batch_get_event(graph, before, &start));
    OK(anyroc_batch_get_event(graph, after, &end));
    release_batch(&graph);

    anyroc_mapping *mapping;
    void *data;
    uint64_t nanoseconds = 0;
    OK(anyroc_buffer_map(result, ANYROC_ACCESS_READ, &mapping, &data));
    CHECK(((float *)data)[0] == 31 && ((float *)data)[3] == 124);
    OK(anyroc_mapping_release(mapping));
    OK(anyroc_event_elapsed(start, end, &nanoseconds));
    CHECK(nanoseconds > 0);
}

void test_batches(void) {
    recorded_launches_are_changed();
    a_graph_follows_its_buffers();
}
