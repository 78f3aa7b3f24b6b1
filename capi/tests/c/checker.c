/* The checker's findings. It always runs on the emulator, so this is tested beside that alone. */
#include "rig.h"

void test_checker(void) {
    if (!is_backend("emu")) return;
    OWN(device, checked);
    OWN(queue, its_queue);
    OWN(program, compiled);
    OWN(kernel, kernel);
    OWN(buffer, out);
    OWN(error, error);
    anyroc_selector selector = ANYROC_INIT(anyroc_selector);
    anyroc_device_info info = ANYROC_INIT(anyroc_device_info);
    selector.check = true;
    OK(anyroc_device_open(&selector, &checked));
    OK(anyroc_device_get_info(checked, &info));
    CHECK(info.is_checked);

    anyroc_compile_options options = ANYROC_INIT(anyroc_compile_options);
    options.name = "overrun.cl";
    const char *source = "KERNEL void overrun(GLOBAL float *out) {\n"
                         "    out[get_global_id(0)] = 1;\n"
                         "}";
    OK(anyroc_device_compile(checked, source, &options, &compiled));
    OK(anyroc_program_get_kernel(compiled, "overrun", &kernel));
    OK(anyroc_queue_create(checked, &its_queue));
    OK(anyroc_queue_zeros(its_queue, ANYROC_TYPE_F32, 16, &out));
    anyroc_grid grid = anyroc_grid_exact(5);
    anyroc_arg arg = anyroc_arg_buffer(out);
    OK(anyroc_queue_launch(its_queue, kernel, &grid, &arg, 1));
    FAILS(FINDING, "overrun.cl:2", anyroc_queue_finish(its_queue));
    OK(anyroc_last_error(&error));

    anyroc_error_info failure = ANYROC_INIT(anyroc_error_info);
    anyroc_finding finding = ANYROC_INIT(anyroc_finding);
    anyroc_site site = ANYROC_INIT(anyroc_site);
    OK(anyroc_error_get_info(error, &failure));
    CHECK(failure.finding_count == 1);
    FAILS(INVALID_ARGUMENT, "findings", anyroc_error_get_finding(error, 1, &finding));
    OK(anyroc_error_get_finding(error, 0, &finding));
    CHECK(strcmp(finding.kind, "out-of-bounds") == 0 && finding.argument && strcmp(finding.argument, "out") == 0);
    CHECK(strstr(finding.report, finding.message) && finding.count == 1 && finding.site_count >= 1);
    OK(anyroc_error_get_site(error, 0, 0, &site));
    CHECK(site.file && strstr(site.file, "overrun.cl") && site.line == 2 && site.text && strstr(site.text, "= 1;"));
    CHECK(site.kernel && strcmp(site.kernel, "overrun") == 0 && site.work_item[0] == 4 && site.step == -1);

    grid = anyroc_grid_exact(4);
    OK(anyroc_queue_launch(its_queue, kernel, &grid, &arg, 1));
    OK(anyroc_queue_finish(its_queue));

    OWN(buffer, input);
    OK(anyroc_buffer_read_only(out, &input));
    arg = anyroc_arg_buffer(input);
    OK(anyroc_queue_launch(its_queue, kernel, &grid, &arg, 1));
    FAILS(FINDING, "read-only", anyroc_queue_finish(its_queue));
}
