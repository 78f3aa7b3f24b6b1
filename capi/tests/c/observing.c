/* The sink for printf, and traces. */
#include <unistd.h>

#include "rig.h"

enum { TEXT_SIZE = 64 };

static void append(void *all, anyroc_print_stream stream, const char *text, size_t size) {
    CHECK(stream == ANYROC_PRINT_STDOUT && strlen(all) + size < TEXT_SIZE);
    strncat(all, text, size);
}

static void the_sink_takes_the_text(void) {
    OWN(kernel, greet);
    char text[TEXT_SIZE] = "";
    anyroc_grid grid = anyroc_grid_exact(1);
    anyroc_arg number = anyroc_arg_i32(7);
    OK(anyroc_program_get_kernel(program, "greet", &greet));
    OK(anyroc_set_printf_sink(append, text));
    OK(anyroc_queue_launch(queue, greet, &grid, &number, 1));
    OK(anyroc_queue_finish(queue));
    OK(anyroc_set_printf_sink(NULL, NULL));

    /* The test that runs this program looks for this one in the output. */
    number = anyroc_arg_i32(8);
    OK(anyroc_queue_launch(queue, greet, &grid, &number, 1));
    OK(anyroc_queue_finish(queue));
    CHECK(strcmp(text, "number 7\n") == 0);
}

static void a_trace_is_written(void) {
    OWN(trace, trace);
    OWN(buffer, y);
    OWN(event, start);
    OWN(event, end);
    anyroc_trace *second;
    OK(anyroc_trace_start(&trace));
    FAILS(UNSUPPORTED, "trace", anyroc_trace_start(&second));
    y = one_to_four();
    OK(anyroc_queue_timestamp(queue, &start));
    OK(launch_saxpy(queue, 1, y, y));
    OK(anyroc_queue_timestamp(queue, &end));
    OK(anyroc_trace_add_device_time(trace, "my \"step\"", start, end));

    char path[] = "/tmp/anyroc-trace-XXXXXX";
    uint64_t left_out = 1;
    CHECK(close(mkstemp(path)) == 0);
    FAILS(IO, "cannot create", anyroc_trace_finish(trace, "capi/absent/trace.json", NULL));
    OK(anyroc_trace_finish(trace, path, &left_out));
    FAILS(INVALID_ARGUMENT, "already", anyroc_trace_finish(trace, path, NULL));
    size_t size;
    char *json = read_file(path, &size);
    CHECK(remove(path) == 0);
    CHECK(left_out == 0 && strstr(json, "\"launch\"") && strstr(json, "\"my \\\"step\\\"\""));
    free(json);
}

void test_observing(void) {
    the_sink_takes_the_text();
    a_trace_is_written();
}
