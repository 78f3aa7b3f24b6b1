/* Reading a binary with no device. */
#include "rig.h"

typedef struct {
    size_t seen, wanted;
    char target[64];
} Visit;

static bool look(void *user_data, const anyroc_code_object *object) {
    Visit *visit = user_data;
    anyroc_code_object_info info = ANYROC_INIT(anyroc_code_object_info);
    anyroc_kernel_info kernel = ANYROC_INIT(anyroc_kernel_info);
    anyroc_param param = ANYROC_INIT(anyroc_param);
    OK(anyroc_code_object_get_info(object, &info));
    CHECK(info.version == 4 && info.kernel_count == 1 && !info.has_init_or_fini);
    CHECK(info.binary_size > 64 && memcmp(info.binary, "\177ELF", 4) == 0);
    OK(anyroc_code_object_get_kernel_info(object, 0, &kernel));
    CHECK(strcmp(kernel.demangled_name, "saxpy") == 0 && kernel.param_count == 4 && kernel.registers > 0);
    OK(anyroc_code_object_get_param(object, 0, 3, &param));
    CHECK(strcmp(param.name, "n") == 0 && param.offset == 24 && param.size == 4);
    snprintf(visit->target, sizeof visit->target, "%s", info.target);
    return ++visit->seen < visit->wanted;
}

void test_inspecting(void) {
    Visit all = {0, SIZE_MAX, ""}, two = {0, 2, ""}, chosen = {0, SIZE_MAX, ""};
    OK(anyroc_inspect_file(PREBUILT_SAXPY, NULL, look, &all));
    OK(anyroc_inspect_file(PREBUILT_SAXPY, NULL, look, &two));
    CHECK(all.seen > 4 && two.seen == 2);

    size_t size;
    char *bytes = read_file(PREBUILT_SAXPY, &size);
    OK(anyroc_inspect(bytes, size, "gfx942:xnack-", look, &chosen));
    CHECK(chosen.seen == 1 && strcmp(chosen.target, "gfx942") == 0);
    FAILS(NO_CODE_FOR_DEVICE, "gfx803", anyroc_inspect(bytes, size, "gfx803", look, &chosen));
    FAILS(INVALID_BINARY, "", anyroc_inspect(bytes, size / 2, NULL, look, &chosen));
    free(bytes);
}
