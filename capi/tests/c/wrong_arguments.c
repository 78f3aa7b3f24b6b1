/* Calls every function with each of its arguments wrong in turn. tests/wrong_calls.rs writes the calls
   from the header, and takes a right argument of the type anyroc_T from `the_T` here. */
#include "rig.h"

static void the_done_callback(void *user_data, anyroc_status status) { (void)user_data, (void)status, abort(); }

static void the_return_callback(void *user_data) { (void)user_data, abort(); }

static void the_submit_callback(void *user_data, anyroc_raw_kind kind, void *stream) {
    (void)user_data, (void)kind, (void)stream, abort();
}

static bool the_inspect_callback(void *user_data, const anyroc_code_object *object) {
    (void)user_data, (void)object, abort();
}

static bool make_the_calls(void *made, const anyroc_code_object *the_code_object) {
    OWN(batch, the_batch);
    OWN(buffer, the_buffer);
    OWN(error, the_error);
    OWN(event, the_event);
    OWN(invocation, the_invocation);
    OWN(library, the_library);
    OWN(pinned, the_pinned);
    OWN(survey, the_survey);
    OWN(trace, the_trace);
    OWN(variable, the_variable);
    anyroc_device *the_device = device;
    anyroc_kernel *the_kernel = saxpy;
    anyroc_program *the_program = program;
    anyroc_queue *the_queue = queue;
    anyroc_arg the_arg = anyroc_arg_f32(1);
    anyroc_code the_code = ANYROC_INIT(anyroc_code);
    anyroc_compile_options the_compile_options = ANYROC_INIT(anyroc_compile_options);
    anyroc_grid the_grid = anyroc_grid_exact(1);
    anyroc_library_options the_library_options = ANYROC_INIT(anyroc_library_options);
    anyroc_rows the_rows = ANYROC_INIT(anyroc_rows);
    anyroc_selector the_selector = ANYROC_INIT(anyroc_selector);
    anyroc_step the_step;
    uint64_t the_bytes[2] = {0};
    void *data;
    size_t count;

    the_code.path = KERNELS;
    the_selector.backend = "emu";
    OK(anyroc_batch_create(device, &the_batch));
    OK(anyroc_batch_timestamp(the_batch, &the_step));
    OK(anyroc_queue_zeros(queue, ANYROC_TYPE_BYTES, 4, &the_buffer));
    FAILS(INVALID_ARGUMENT, "`event`", anyroc_event_wait(NULL));
    OK(anyroc_last_error(&the_error));
    OK(anyroc_queue_timestamp(queue, &the_event));
    OK(anyroc_invocation_create("saxpy", NULL, &the_grid, &the_invocation));
    OK(anyroc_library_create(queue, NULL, &the_library));
    OK(anyroc_pinned_create(device, 4, &the_pinned, &data));
    OK(anyroc_survey_create(&the_selector, &the_survey, &count));
    OK(anyroc_trace_start(&the_trace));
    OK(anyroc_variable_create(&the_arg, &the_variable));

#include "wrong_calls.inc"

    *(bool *)made = true;
    return false;
}

void test_wrong_arguments(void) {
    bool made = false;
    OK(anyroc_inspect_file(PREBUILT_SAXPY, NULL, make_the_calls, &made));
    CHECK(made);
}
