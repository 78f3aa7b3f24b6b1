/* Compiling, loading, and what programs and kernels tell. */
#include "rig.h"

static void run_once(const anyroc_program *loaded, const char *name, const anyroc_arg *args, size_t count) {
    anyroc_kernel *kernel;
    anyroc_grid grid = anyroc_grid_exact(4);
    OK(anyroc_program_get_kernel(loaded, name, &kernel));
    OK(anyroc_queue_launch(queue, kernel, &grid, args, count));
    OK(anyroc_kernel_release(kernel));
}

static void options_reach_the_compiler(void) {
    OWN(program, compiled);
    OWN(program, reloaded);
    OWN(buffer, out);
    const char *source = "#include \"in_memory.h\"\n#include \"on_disk.h\"\n"
                         "kernel void k(global float *out) {\n"
                         "    const float all[] = {A + PLAIN, IN_MEMORY, ON_DISK, FLAG};\n"
                         "    out[get_global_id(0)] += all[get_global_id(0)];\n"
                         "}";
    anyroc_compile_options options = ANYROC_INIT(anyroc_compile_options);
    options.language = ANYROC_LANGUAGE_OPENCL;
    options.math = ANYROC_MATH_STRICT;
    options.defines = (const char *[]){"A=(2 == 2) * 9", "PLAIN"};
    options.define_count = 2;
    options.header_names = (const char *[]){"in_memory.h"};
    options.header_texts = (const char *[]){"#define IN_MEMORY 20 /* caf\xe9 */"};
    options.header_count = 1;
    options.include_dirs = (const char *[]){"capi/tests/c"};
    options.include_dir_count = 1;
    options.flags = (const char *[]){"-DFLAG=40"};
    options.flag_count = 1;
    OK(anyroc_device_compile(device, source, &options, &compiled));
    out = one_to_four();
    anyroc_arg arg = anyroc_arg_buffer(out);
    run_once(compiled, "k", &arg, 1);
    HOLDS(out, 11, 22, 33, 44);

    anyroc_program_info info = ANYROC_INIT(anyroc_program_info);
    OK(anyroc_program_get_info(compiled, &info));
    CHECK(info.kernel_count == 1 && info.compiler && info.log);
    OK(anyroc_device_load(device, info.binary, info.binary_size, &reloaded));
    run_once(reloaded, "k", &arg, 1);
    HOLDS(out, 21, 42, 63, 84);
    OK(anyroc_program_get_info(reloaded, &info));
    CHECK(!info.compiler && !info.binary);
}

static void failures_have_their_status_and_log(void) {
    OWN(error, error);
    anyroc_program *none;
    anyroc_kernel *no_kernel;
    anyroc_compile_options options = ANYROC_INIT(anyroc_compile_options);
    options.name = "mine.cl";
    FAILS(COMPILE, "mine.cl", anyroc_device_compile(device, "KERNEL void k() { undeclared; }", &options, &none));
    OK(anyroc_last_error(&error));
    FAILS(INVALID_BINARY, "", anyroc_device_load(device, "\177ELF and no more", 16, &none));
    FAILS(IO, "absent", anyroc_device_load_file(device, "absent\xff.co", &none));
    FAILS(NOT_FOUND, "saxpy", anyroc_program_get_kernel(program, "saxpi", &no_kernel));
    options.math = 3;
    FAILS(INVALID_ARGUMENT, "anyroc_math", anyroc_device_compile(device, "", &options, &none));
    options.math = ANYROC_MATH_FAST;
    options.flag_count = 1;
    FAILS(INVALID_ARGUMENT, "`flags`", anyroc_device_compile(device, "", &options, &none));
    options.flag_count = 0;
    options.wave_size = 48;
    CHECK(anyroc_device_compile(device, "", &options, &none) != ANYROC_OK);
    CHECK(strstr(anyroc_last_error_message(), "48"));

    anyroc_error_info info = ANYROC_INIT(anyroc_error_info);
    OK(anyroc_error_get_info(error, &info));
    CHECK(info.status == ANYROC_ERROR_COMPILE && strstr(info.log, "undeclared") && info.finding_count == 0);
}

static void the_first_form_that_fits_is_loaded(void) {
    OWN(program, loaded);
    anyroc_program *none;
    anyroc_code forms[] = {ANYROC_INIT(anyroc_code), ANYROC_INIT(anyroc_code)};
    forms[0].path = PREBUILT_SAXPY;
    FAILS(INVALID_ARGUMENT, "but it has 0", anyroc_device_load_first(device, forms, 2, &none));
    forms[1].path = KERNELS;
    OK(anyroc_device_load_first(device, forms, 2, &loaded));
    anyroc_program_info info = ANYROC_INIT(anyroc_program_info);
    OK(anyroc_program_get_info(loaded, &info));
    CHECK(info.kernel_count == (has(ANYROC_FEATURE_CODE_OBJECTS) ? 1 : 6));

    anyroc_compile_options options = ANYROC_INIT(anyroc_compile_options);
    options.language = ANYROC_LANGUAGE_HIP;
    forms[1].options = &options;
    FAILS(INVALID_ARGUMENT, "`language` says HIP", anyroc_device_load_first(device, &forms[1], 1, &none));
}

static void a_kernel_tells_its_parameters(void) {
    anyroc_kernel_info info = ANYROC_INIT(anyroc_kernel_info);
    anyroc_param param = ANYROC_INIT(anyroc_param);
    OK(anyroc_kernel_get_info(saxpy, &info));
    CHECK(strcmp(info.name, "saxpy") == 0 && info.param_count == 4 && info.max_group_size >= 256);
    OK(anyroc_kernel_get_param(saxpy, 0, &param));
    CHECK(param.kind == ANYROC_PARAM_VALUE && param.size == 4);
    OK(anyroc_kernel_get_param(saxpy, 2, &param));
    CHECK(param.kind == ANYROC_PARAM_BUFFER && !param.is_read_only);
    CHECK(param.offset == (has(ANYROC_FEATURE_CODE_OBJECTS) ? 16 : -1));
    FAILS(INVALID_ARGUMENT, "below 4", anyroc_kernel_get_param(saxpy, 4, &param));

    uint32_t groups = 9;
    OK(anyroc_kernel_get_occupancy(saxpy, 64, SIZE_MAX, &groups));
    CHECK(groups == 0);
    if (has(ANYROC_FEATURE_GPU)) {
        OK(anyroc_kernel_get_occupancy(saxpy, 64, 0, &groups));
        CHECK(groups > 0);
    }
}

static void cpp_has_templates_and_globals(void) {
    OWN(program, compiled);
    OWN(buffer, table);
    const char *source = "__device__ float table[4] = {1, 2, 3, 4};\n"
                         "template <int N> __global__ void scale() { table[threadIdx.x] *= N; }";
    anyroc_compile_options options = ANYROC_INIT(anyroc_compile_options);
    options.language = ANYROC_LANGUAGE_HIP;
    options.name_expressions = (const char *[]){"scale<3>"};
    options.name_expression_count = 1;
    OK(anyroc_device_compile(device, source, &options, &compiled));
    OK(anyroc_program_get_global(compiled, "table", ANYROC_TYPE_F32, &table));
    anyroc_arg reached = anyroc_arg_reached(table);
    run_once(compiled, "scale<3>", &reached, 1);
    HOLDS(table, 3, 6, 9, 12);

    const char *name;
    OK(anyroc_program_get_kernel_name(compiled, 0, &name));
    CHECK(strcmp(name, "_Z5scaleILi3EEvv") == 0);
}

static void constructors_need_their_own_call(void) {
    OWN(program, loaded);
    OWN(buffer, answer);
    anyroc_code code = ANYROC_INIT(anyroc_code);
    code.path = "conformance/kernels/prebuilt/init-v4.hipfb";
    FAILS(UNSUPPORTED, "init", anyroc_device_load_first(device, &code, 1, &loaded));
    OK(anyroc_device_load_with_init(device, &code, 1, &loaded));
    uint32_t number = 0;
    OK(anyroc_queue_zeros(queue, ANYROC_TYPE_U32, sizeof number, &answer));
    anyroc_arg arg = anyroc_arg_buffer(answer);
    run_once(loaded, "get_answer", &arg, 1);
    OK(anyroc_queue_read(queue, &number, sizeof number, answer));
    CHECK(number == 42);
}

void test_programs(void) {
    options_reach_the_compiler();
    failures_have_their_status_and_log();
    the_first_form_that_fits_is_loaded();
    a_kernel_tells_its_parameters();
    if (!has(ANYROC_FEATURE_CODE_OBJECTS)) return;
    cpp_has_templates_and_globals();
    constructors_need_their_own_call();
}
