/* Kernel libraries and invocations. */
#include "rig.h"

static anyroc_invocation *saxpy_without_y(const char *file, const anyroc_buffer *x) {
    anyroc_invocation *invocation;
    anyroc_grid grid = anyroc_grid_exact(4);
    anyroc_arg args[] = {anyroc_arg_f32(2.5F), anyroc_arg_buffer(x), anyroc_arg_u32(4)};
    OK(anyroc_invocation_create("saxpy", file, &grid, &invocation));
    OK(anyroc_invocation_add(invocation, "alpha", &args[0]));
    OK(anyroc_invocation_add(invocation, "x", &args[1]));
    OK(anyroc_invocation_reserve(invocation, "y"));
    OK(anyroc_invocation_add(invocation, "n", &args[2]));
    return invocation;
}

static void clones_are_bound_and_launched(void) {
    OWN(library, library);
    OWN(library, elsewhere);
    OWN(queue, other_queue);
    OWN(buffer, x);
    OWN(buffer, y);
    OWN(invocation, unbound);
    OWN(invocation, whole);
    OWN(invocation, half);
    OWN(event, start);
    OWN(event, end);
    x = one_to_four();
    y = one_to_four();
    OK(anyroc_library_create(queue, NULL, &library));
    OK(anyroc_library_add_program(library, program));
    unbound = saxpy_without_y(NULL, x);
    anyroc_arg value = anyroc_arg_buffer(y);
    OK(anyroc_invocation_clone(unbound, &whole));
    OK(anyroc_invocation_bind(whole, "y", &value));
    FAILS(INVALID_ARGUMENT, "already bound", anyroc_invocation_bind(whole, "y", &value));
    OK(anyroc_library_launch(library, whole));
    HOLDS(y, 3.5F, 7, 10.5F, 14);

    anyroc_grid grid = anyroc_grid_exact(2);
    OK(anyroc_invocation_clone(whole, &half));
    OK(anyroc_invocation_set_grid(half, &grid));
    OK(anyroc_queue_create(device, &other_queue));
    OK(anyroc_library_on(library, other_queue, &elsewhere));
    FAILS(INVALID_LAUNCH, "never bound", anyroc_library_launch_all(library, (anyroc_invocation *[]){whole, unbound}, 2));
    OK(anyroc_library_launch_all(elsewhere, (anyroc_invocation *[]){whole, half}, 2));
    HOLDS(y, 8.5F, 17, 18, 24);

    uint64_t nanoseconds = 0;
    OK(anyroc_library_launch_timed(library, &half, 1, &start, &end));
    OK(anyroc_event_elapsed(start, end, &nanoseconds));
    CHECK(nanoseconds > 0);
    HOLDS(y, 11, 22, 18, 24);
}

enum { DESCRIPTION_SIZE = 1024 };

static void keep_text(void *user_data, const char *text) { snprintf(user_data, DESCRIPTION_SIZE, "%s", text); }

static void a_dry_run_describes_and_starts_nothing(void) {
    OWN(library, library);
    OWN(buffer, y);
    OWN(invocation, invocation);
    static char description[DESCRIPTION_SIZE];
    anyroc_library_options options = ANYROC_INIT(anyroc_library_options);
    options.name = "blas";
    options.debug = keep_text;
    options.user_data = description;
    options.dry_run = true;
    OK(anyroc_library_create(queue, &options, &library));

    bool fits;
    anyroc_code code = ANYROC_INIT(anyroc_code);
    char *bytes = read_file(PREBUILT_SAXPY, &code.binary_size);
    code.binary = bytes;
    OK(anyroc_library_add(library, &code, &fits));
    free(bytes);
    OK(anyroc_library_add_program(library, program));
    anyroc_library_info info = ANYROC_INIT(anyroc_library_info);
    OK(anyroc_library_get_info(library, &info));
    CHECK(fits == has(ANYROC_FEATURE_CODE_OBJECTS) && fits == (strlen(info.passed_over) == 0));
    CHECK(strcmp(info.name, "blas") == 0 && info.is_dry_run && strstr(info.summary, "kernels.cl"));

    y = one_to_four();
    invocation = saxpy_without_y(NULL, y);
    anyroc_arg value = anyroc_arg_buffer(y);
    OK(anyroc_invocation_bind(invocation, "y", &value));
    OK(anyroc_library_launch(library, invocation));
    CHECK(strstr(description, "alpha = 2.5 (") && strstr(description, "n = 4 ("));
    HOLDS(y, 1, 2, 3, 4);
}

static void a_folder_is_searched(void) {
    OWN(library, library);
    OWN(program, module);
    OWN(kernel, kernel);
    OWN(buffer, y);
    OWN(invocation, invocation);
    size_t count = 0;
    OK(anyroc_library_create(queue, NULL, &library));
    OK(anyroc_library_add_folder(library, "examples/kernels/prebuilt", &count));
    CHECK(count == 3);
    OK(anyroc_library_get_kernel(library, "saxpy", &kernel));
    FAILS(NOT_FOUND, "absent.co", anyroc_library_get_module(library, "absent.co", &module));
    OK(anyroc_library_get_module(library, "saxpy-v4.hipfb", &module));

    y = one_to_four();
    uint64_t block[] = {0x40000000 /* 2.0f */, 0, 0, 4};
    OK(anyroc_buffer_get_address(y, &block[1]));
    block[2] = block[1];
    anyroc_grid grid = anyroc_grid_exact(4);
    anyroc_arg parts[] = {anyroc_arg_packed(block, sizeof block), anyroc_arg_reached(y)};
    OK(anyroc_invocation_create("saxpy", "saxpy-v4.hipfb", &grid, &invocation));
    OK(anyroc_invocation_add(invocation, "all", &parts[0]));
    OK(anyroc_invocation_add(invocation, "y", &parts[1]));
    OK(anyroc_library_launch(library, invocation));
    HOLDS(y, 3, 6, 9, 12);
}

void test_libraries(void) {
    clones_are_bound_and_launched();
    a_dry_run_describes_and_starts_nothing();
    if (has(ANYROC_FEATURE_CODE_OBJECTS)) a_folder_is_searched();
}
