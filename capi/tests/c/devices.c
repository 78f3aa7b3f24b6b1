/* Selection, configuration and the facts of a device. */
#include "rig.h"

static void the_device_is_described(void) {
    const char *wanted = getenv("ANYROC_BACKEND");
    CHECK(wanted && is_backend(wanted));
    CHECK(strlen(device_info.name) > 0 && device_info.total_memory >= device_info.max_allocation);
    CHECK(device_info.max_group_size >= 256 && device_info.max_group_dims[0] >= 256);
    CHECK(has(ANYROC_FEATURE_GPU) == (is_backend("hip") || is_backend("hsa")));
    CHECK(has(ANYROC_FEATURE_HIP_INTEROP) == is_backend("hip"));
    CHECK(has(ANYROC_FEATURE_CODE_OBJECTS) == (device_info.target && strncmp(device_info.target, "gfx", 3) == 0));
    CHECK(!device_info.is_checked && !device_info.is_last_resort);

    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", ANYROC_VERSION_MAJOR, ANYROC_VERSION_MINOR, ANYROC_VERSION_PATCH);
    CHECK(strcmp(anyroc_version(), version) == 0);
    CHECK(strcmp(anyroc_status_name(ANYROC_ERROR_IO), "ANYROC_ERROR_IO") == 0);
    CHECK(strcmp(anyroc_status_name(9999), "unknown") == 0);
}

static void a_selector_chooses_and_configures(void) {
    OWN(device, chosen);
    OWN(queue, its_queue);
    OWN(buffer, buffer);
    anyroc_selector selector = ANYROC_INIT(anyroc_selector);
    selector.backend = "emu";
    selector.device = "gfx1100";
    selector.config = "pool.limit_mib = 3";
    selector.config_file = "capi/tests/c/config.toml";
    selector.required_features = ANYROC_FEATURE_CODE_OBJECTS | ANYROC_FEATURE_F64;
    OK(anyroc_device_open(&selector, &chosen));
    anyroc_device_info info = ANYROC_INIT(anyroc_device_info);
    OK(anyroc_device_get_info(chosen, &info));
    CHECK(strcmp(info.target, "gfx1100") == 0 && info.wave_size == 64);

    anyroc_memory_info memory = ANYROC_INIT(anyroc_memory_info);
    OK(anyroc_queue_create(chosen, &its_queue));
    OK(anyroc_queue_zeros(its_queue, ANYROC_TYPE_BYTES, 4096, &buffer));
    OK(anyroc_device_get_memory_info(chosen, &memory));
    CHECK(memory.limit_bytes == 3 << 20 && memory.used_bytes == 4096);
    release_buffer(&buffer);
    OK(anyroc_device_trim_pool(chosen));
    OK(anyroc_device_get_memory_info(chosen, &memory));
    CHECK(memory.used_bytes == 0 && memory.cached_bytes == 0 && memory.peak_used_bytes == 4096);
}

static void a_wrong_selector_is_refused(void) {
    anyroc_device *none = device;
    anyroc_selector selector = ANYROC_INIT(anyroc_selector);
    selector.backend = "emu,vulkan";
    FAILS(CONFIG, "vulkan", anyroc_device_open(&selector, &none));
    CHECK(none == NULL);
    selector.backend = "\xff";
    FAILS(INVALID_ARGUMENT, "`backend` to be UTF-8", anyroc_device_open(&selector, &none));
    selector.backend = "emu";
    selector.required_features = ANYROC_FEATURE_GPU;
    FAILS(NO_DEVICE, "GPU", anyroc_device_open(&selector, &none));
    selector.required_features = UINT64_C(1) << 40;
    FAILS(INVALID_ARGUMENT, "0x10000000000", anyroc_device_open(&selector, &none));
    selector.required_features = 0;
    selector.config = "pool.limit = 1";
    FAILS(CONFIG, "limit", anyroc_device_open(&selector, &none));
}

static void devices_are_listed(void) {
    OWN(survey, survey);
    size_t count = 0;
    anyroc_selector selector = ANYROC_INIT(anyroc_selector);
    selector.backend = device_info.backend;
    OK(anyroc_survey_create(&selector, &survey, &count));
    anyroc_backend_info backend = ANYROC_INIT(anyroc_backend_info);
    anyroc_device_info info = ANYROC_INIT(anyroc_device_info);
    OK(anyroc_survey_get_backend(survey, 0, &backend));
    CHECK(count == 1 && is_backend(backend.name) && !backend.problem);
    OK(anyroc_survey_get_device(survey, 0, device_info.index, &info));
    CHECK(strcmp(info.name, device_info.name) == 0 && info.features == device_info.features);
    FAILS(INVALID_ARGUMENT, "number of devices", anyroc_survey_get_device(survey, 0, backend.device_count, &info));

    anyroc_device *all[2] = {device, device};
    selector.backend = "emu";
    OK(anyroc_device_open_all(&selector, NULL, 0, &count));
    CHECK(count == 1);
    OK(anyroc_device_open_all(&selector, all, 2, &count));
    CHECK(count == 1 && all[0] != device && all[1] == NULL);
    OK(anyroc_device_release(all[0]));
}

static void a_device_is_chosen_for_its_code(void) {
    OWN(device, chosen);
    OWN(program, loaded);
    OWN(kernel, kernel);
    anyroc_selector selector = ANYROC_INIT(anyroc_selector);
    anyroc_code code = ANYROC_INIT(anyroc_code);
    selector.backend = "emu";
    code.path = PREBUILT_SAXPY;
    OK(anyroc_device_open_for(&selector, &code, 1, &chosen, &loaded));
    OK(anyroc_program_get_kernel(loaded, "saxpy", &kernel));
    OK(anyroc_device_finish(chosen));
}

void test_devices(void) {
    the_device_is_described();
    a_selector_chooses_and_configures();
    a_wrong_selector_is_refused();
    devices_are_listed();
    a_device_is_chosen_for_its_code();
}
