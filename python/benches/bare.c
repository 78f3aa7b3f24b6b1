/* The baseline of a launch: the CUDA driver, called from C. bench.py loads this with ctypes. */

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

enum { GROUP = 256, NON_BLOCKING = 1 };

static int (*launch_kernel)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,
                            void **, void **);
static int (*synchronize)(void *);
static void *function, *stream;

/* Loads the kernel into the context that is current. It returns 0 or the driver's status, as `burst` does. */
int start(const void *cubin) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *module = NULL;
    if (!driver) return -1;
    int (*load)(void **, const void *) = dlsym(driver, "cuModuleLoadData");
    int (*find)(void **, void *, const char *) = dlsym(driver, "cuModuleGetFunction");
    int (*make_stream)(void **, unsigned) = dlsym(driver, "cuStreamCreate");
    launch_kernel = dlsym(driver, "cuLaunchKernel");
    synchronize = dlsym(driver, "cuStreamSynchronize");
    int status = load(&module, cubin);
    if (!status) status = find(&function, module, "bump");
    return status ? status : make_stream(&stream, NON_BLOCKING);
}

/* Starts that many launches, all of whose arguments differ from those of the last, and waits for them. */
int burst(uint64_t first, uint64_t second, unsigned launches) {
    uint64_t buffers[2] = {first, second};
    for (unsigned turn = 0; turn < launches; turn++) {
        unsigned a = turn + 1, b = turn, n = GROUP + turn % 2;
        void *arguments[] = {&buffers[turn % 2], &buffers[1 - turn % 2], &a, &b, &n};
        int status = launch_kernel(function, 1, 1, 1, GROUP, 1, 1, 0, stream, arguments, NULL);
        if (status) return status;
    }
    return synchronize(stream);
}
