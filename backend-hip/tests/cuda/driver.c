/* A stand-in for the CUDA driver, compiled against NVIDIA's own cuda.h, so that every exported name,
 * constant and layout is the header's. It has two devices whose memory is the host's. Every module
 * holds `add(char step, int *out)`, which adds step * groups * group size to *out, and `none()`. */

#include <stdlib.h>
#include <string.h>

#include <cuda.h>

/* The driver also exports these under the names, and with the layouts, that they had before 12.0. */
#undef cuEventElapsedTime
#undef cuGraphAddKernelNode
#undef cuGraphExecKernelNodeSetParams

#define REQUIRE(condition, error) if (!(condition)) return CUDA_ERROR_##error
#define IN(context) REQUIRE(current() && current() == (context), INVALID_CONTEXT); if (stub_fault) return stub_fault
#define DONE return CUDA_SUCCESS
#define BYTES(address) ((char *)(address))

struct CUctx_st { size_t stack; int has_peer; };
struct CUfunc_st { const char *name; size_t count; int dynamic_limit; };
struct CUmod_st { CUcontext context; struct CUfunc_st functions[2]; int counter; };
/* A copy from pinned memory happens only when the stream is waited for. */
struct CUstream_st { CUcontext context; void *to; const void *from; size_t size; CUgraph capture; int is_invalid; };
struct CUevent_st { CUcontext context; unsigned flags; };
struct CUgraphNode_st {
    CUgraphNodeType type;
    CUDA_KERNEL_NODE_PARAMS_v1 kernel; char step; int *out;
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS fill;
    CUgraph child;
    unsigned after; /* One bit for each node that it follows. */
};
struct CUgraph_st { size_t count; struct CUgraphNode_st nodes[8]; };

int stub_contexts, stub_events, stub_waits, stub_fault, stub_is_idle, stub_graph_launches, stub_refuses_children, stub_registered;

static struct CUctx_st contexts[2] = {{1024}, {1024}};
static _Thread_local CUcontext stack[4];
static _Thread_local int depth;
static char *pinned;
static size_t pinned_size;

static CUcontext current(void) { return stack[depth]; }
static int is_pinned(const void *at) { return pinned && BYTES(at) >= pinned && BYTES(at) < pinned + pinned_size; }
int stub_current_device(void) { return current() ? (int)(current() - contexts) : -1; }

CUresult cuInit(unsigned flags) { REQUIRE(!flags, INVALID_VALUE); DONE; }
CUresult cuDriverGetVersion(int *version) { *version = 12040; DONE; }
CUresult cuGetErrorName(CUresult status, const char **name) { *name = status == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : NULL; DONE; }
CUresult cuDeviceGetCount(int *count) { *count = 2; DONE; }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { *device = ordinal; DONE; }
CUresult cuDeviceGetName(char *name, int size, CUdevice device) { strncpy(name, "Stand-in", size); DONE; }
CUresult cuDeviceGetPCIBusId(char *id, int size, CUdevice device) { strncpy(id, "0000:3B:00.0", size); DONE; }
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) { memset(uuid, device, sizeof *uuid); DONE; }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) { *bytes = (size_t)80 << 30; DONE; }
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
#define ATTRIBUTE(name, answer) case CU_DEVICE_ATTRIBUTE_##name: *value = answer; DONE
    switch (attribute) {
    ATTRIBUTE(MAX_THREADS_PER_BLOCK, 1024);
    ATTRIBUTE(MAX_BLOCK_DIM_X, 1023); ATTRIBUTE(MAX_BLOCK_DIM_Y, 1022); ATTRIBUTE(MAX_BLOCK_DIM_Z, 64);
    ATTRIBUTE(MAX_GRID_DIM_X, 1 << 30); ATTRIBUTE(MAX_GRID_DIM_Y, 65535); ATTRIBUTE(MAX_GRID_DIM_Z, 65534);
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 232448);
    ATTRIBUTE(MULTIPROCESSOR_COUNT, 132); ATTRIBUTE(WARP_SIZE, 32);
    ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR, 8); ATTRIBUTE(COMPUTE_CAPABILITY_MINOR, 9);
    ATTRIBUTE(READ_ONLY_HOST_REGISTER_SUPPORTED, 1);
    ATTRIBUTE(INTEGRATED, 0); ATTRIBUTE(PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, device);
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { stub_contexts++; *context = &contexts[device]; DONE; }
CUresult cuCtxGetCurrent(CUcontext *context) { *context = current(); DONE; }
CUresult cuCtxSetCurrent(CUcontext context) { stack[depth] = context; DONE; }
CUresult cuCtxPushCurrent(CUcontext context) { stack[++depth] = context; DONE; }
CUresult cuCtxPopCurrent(CUcontext *context) { *context = stack[depth--]; DONE; }
CUresult cuDeviceCanAccessPeer(int *answer, CUdevice device, CUdevice peer) { *answer = device != peer; DONE; }
CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
    REQUIRE(current() && peer == &contexts[current() == contexts] && !flags, INVALID_CONTEXT);
    REQUIRE(!current()->has_peer++, PEER_ACCESS_ALREADY_ENABLED); DONE;
}
CUresult cuCtxGetLimit(size_t *value, CUlimit limit) { REQUIRE(limit == CU_LIMIT_STACK_SIZE, INVALID_VALUE); *value = current()->stack; DONE; }
CUresult cuCtxSetLimit(CUlimit limit, size_t value) { REQUIRE(limit == CU_LIMIT_STACK_SIZE && value < 1 << 19, INVALID_VALUE); current()->stack = value; DONE; }

CUresult cuMemGetInfo(size_t *left, size_t *total) { IN(current()); *left = current()->stack; *total = 0; DONE; }
CUresult cuMemAlloc(CUdeviceptr *address, size_t size) { IN(current()); REQUIRE(size < 1 << 30, OUT_OF_MEMORY); *address = (CUdeviceptr)calloc(1, size); DONE; }
CUresult cuMemFree(CUdeviceptr address) { free(BYTES(address)); DONE; }
CUresult cuMemHostAlloc(void **host, size_t size, unsigned flags) {
    REQUIRE(flags == (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP), INVALID_VALUE);
    *host = pinned = calloc(1, pinned_size = size); DONE;
}
CUresult cuMemFreeHost(void *host) { free(host); pinned = NULL; DONE; }
/* It takes one range at a time, and keeps 1 in `stub_registered` if that is writable, or else 2. */
CUresult cuMemHostRegister(void *host, size_t size, unsigned flags) {
    IN(current()); REQUIRE(!stub_registered, HOST_MEMORY_ALREADY_REGISTERED);
    REQUIRE((flags & ~CU_MEMHOSTREGISTER_READ_ONLY) == (CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP), INVALID_VALUE);
    stub_registered = flags & CU_MEMHOSTREGISTER_READ_ONLY ? 2 : 1; DONE;
}
CUresult cuMemHostUnregister(void *host) { IN(current()); stub_registered = 0; DONE; }
CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *host, unsigned flags) { *address = (CUdeviceptr)host; DONE; }
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values, CUdeviceptr address) {
    REQUIRE(count == 1 && *attributes == CU_POINTER_ATTRIBUTE_MEMORY_TYPE, INVALID_VALUE);
    *(unsigned *)*values = is_pinned(BYTES(address)) ? CU_MEMORYTYPE_HOST : 0; DONE;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) { IN(stream->context); memcpy(BYTES(to), BYTES(from), size); DONE; }
static CUresult transfer(void *to, const void *from, size_t size, CUstream stream) {
    IN(stream->context);
    if (is_pinned(to) || is_pinned(from)) *stream = (struct CUstream_st){stream->context, to, from, size};
    else memcpy(to, from, size);
    DONE;
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream) { return transfer(BYTES(to), from, size, stream); }
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream) { return transfer(to, BYTES(from), size, stream); }
#define IS_PLAIN(copy) (copy->srcMemoryType == CU_MEMORYTYPE_UNIFIED && copy->dstMemoryType == CU_MEMORYTYPE_UNIFIED \
    && !(copy->srcXInBytes | copy->srcY | copy->dstXInBytes | copy->dstY))
CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *copy, CUstream stream) {
    REQUIRE(IS_PLAIN(copy), UNKNOWN);
    REQUIRE(copy->dstPitch % 2 == 0, INVALID_VALUE);
    for (size_t row = 0; row < copy->Height; row++)
        memcpy(BYTES(copy->dstDevice) + row * copy->dstPitch, BYTES(copy->srcDevice) + row * copy->srcPitch, copy->WidthInBytes);
    DONE;
}
static CUresult fill(CUdeviceptr to, unsigned value, size_t size, size_t count) {
    for (size_t at = 0; at < count; at++) memcpy(BYTES(to) + at * size, &value, size);
    DONE;
}
/* This is the one call that can be captured. */
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
    CUgraphNode node;
    CUDA_MEMSET_NODE_PARAMS params = {.dst = to, .value = value, .elementSize = 1, .width = count, .height = 1};
    return stream->capture ? cuGraphAddMemsetNode(&node, stream->capture, NULL, 0, &params, stream->context) : fill(to, value, 1, count);
}
CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) { return fill(to, value, 2, count); }
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) { return fill(to, value, 4, count); }

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *options, void **values) {
    IN(current());
    REQUIRE(count == 2 && options[0] == CU_JIT_ERROR_LOG_BUFFER && options[1] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, INVALID_VALUE);
    if (strcmp(image, ".version 8.0")) { strncpy(values[0], "ptxas: line 1", (size_t)values[1]); return CUDA_ERROR_INVALID_PTX; }
    *module = malloc(sizeof **module);
    **module = (struct CUmod_st){current(), {{"none", 0, 49152}, {"add", 2, 49152}}, 7}; DONE;
}
CUresult cuModuleUnload(CUmodule module) { free(module); DONE; }
CUresult cuModuleGetFunctionCount(unsigned *count, CUmodule module) { *count = 2; DONE; }
CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned count, CUmodule module) { while (count--) functions[count] = &module->functions[count]; DONE; }
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    IN(module->context);
    *function = &module->functions[*name == 'a'];
    REQUIRE(!strcmp(name, (*function)->name), NOT_FOUND); DONE;
}
CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name) {
    REQUIRE(!strcmp(name, "counter"), NOT_FOUND);
    *address = (CUdeviceptr)&module->counter; *size = sizeof module->counter; DONE;
}
CUresult cuFuncGetName(const char **name, CUfunction function) { *name = function->name; DONE; }
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size) {
    REQUIRE(index < function->count, INVALID_VALUE);
    *offset = index * 8; *size = index ? 8 : 1; DONE;
}
CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = 512; DONE;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: *value = 448; DONE;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: *value = 16; DONE;
    case CU_FUNC_ATTRIBUTE_NUM_REGS: *value = 24; DONE;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= 232000, INVALID_VALUE);
    function->dynamic_limit = value; DONE;
}
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *groups, CUfunction function, int size, size_t memory) { *groups = 2048 / size; DONE; }
CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned size_x, unsigned size_y, unsigned size_z,
                        unsigned memory, CUstream stream, void **arguments, void **extra) {
    IN(stream->context);
    REQUIRE(!extra && memory <= (unsigned)function->dynamic_limit, INVALID_VALUE);
    int *out;
    if (function->count) { memcpy(&out, arguments[1], sizeof out); *out += *(char *)arguments[0] * x * y * z * size_x * size_y * size_z; }
    DONE;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    IN(current()); REQUIRE(flags == CU_STREAM_NON_BLOCKING, INVALID_VALUE);
    *stream = calloc(1, sizeof **stream); (*stream)->context = current(); DONE;
}
CUresult cuStreamDestroy(CUstream stream) { free(stream); DONE; }
CUresult cuStreamQuery(CUstream stream) { return CUDA_ERROR_NOT_READY; }
CUresult cuStreamSynchronize(CUstream stream) {
    REQUIRE(!(stream->is_invalid = stream->capture != NULL), STREAM_CAPTURE_UNSUPPORTED);
    stub_waits++; if (stream->size) memcpy(stream->to, stream->from, stream->size); stream->size = 0; DONE;
}
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    IN(stream->context); REQUIRE(mode == CU_STREAM_CAPTURE_MODE_RELAXED && !stream->capture, INVALID_VALUE);
    return cuGraphCreate(&stream->capture, 0);
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    IN(stream->context); *graph = stream->is_invalid ? NULL : stream->capture; stream->capture = NULL;
    REQUIRE(*graph, STREAM_CAPTURE_INVALIDATED); DONE;
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) { IN(stream->context); DONE; }
CUresult cuEventCreate(CUevent *event, unsigned flags) { IN(current()); stub_events++; *event = malloc(sizeof **event); **event = (struct CUevent_st){current(), flags}; DONE; }
CUresult cuEventDestroy(CUevent event) { stub_events--; free(event); DONE; }
CUresult cuEventRecord(CUevent event, CUstream stream) { REQUIRE(event->context == stream->context, INVALID_HANDLE); DONE; }
CUresult cuEventQuery(CUevent event) { IN(event->context); REQUIRE(stub_is_idle, NOT_READY); DONE; }
CUresult cuEventSynchronize(CUevent event) { IN(event->context); DONE; }
CUresult cuEventElapsedTime(float *time, CUevent start, CUevent end) {
    REQUIRE(!((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING), INVALID_HANDLE);
    *time = 2; DONE;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags) { *graph = calloc(1, sizeof **graph); DONE; }
CUresult cuGraphDestroy(CUgraph graph) { free(graph); DONE; }
CUresult cuGraphInstantiate(CUgraphExec *executable, CUgraph graph, unsigned long long flags) { *executable = (CUgraphExec)graph; DONE; }
CUresult cuGraphExecDestroy(CUgraphExec executable) { DONE; }
#define APPEND(kind) *node = &graph->nodes[graph->count++]; (*node)->type = CU_GRAPH_NODE_TYPE_##kind; \
    while (count--) (*node)->after |= 1u << (after[count] - graph->nodes)
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *kernel) {
    node->kernel = *kernel;
    node->step = *(char *)kernel->kernelParams[0];
    memcpy(&node->out, kernel->kernelParams[1], sizeof node->out); DONE;
}
CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, const CUDA_KERNEL_NODE_PARAMS_v1 *kernel) {
    APPEND(KERNEL); return cuGraphExecKernelNodeSetParams(NULL, *node, kernel);
}
CUresult cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, const CUDA_MEMCPY3D *copy, CUcontext context) {
    IN(context); REQUIRE(IS_PLAIN(copy) && copy->Height == 1 && copy->Depth == 1 && copy->dstPitch == copy->WidthInBytes, INVALID_VALUE);
    APPEND(MEMCPY); (*node)->copy = *copy; DONE;
}
CUresult cuGraphAddMemsetNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, const CUDA_MEMSET_NODE_PARAMS *params, CUcontext context) {
    IN(context); REQUIRE(params->height == 1, INVALID_VALUE);
    APPEND(MEMSET); (*node)->fill = *params; DONE;
}
CUresult cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, CUgraph child) {
    REQUIRE(!stub_refuses_children, NOT_SUPPORTED);
    APPEND(GRAPH); (*node)->child = child; DONE;
}
/* Of the nodes that may run, it takes the newest, so that a missing edge shows. */
static CUresult run(CUgraph graph, CUstream stream) {
    CUresult status = CUDA_SUCCESS;
    for (unsigned done = 0; done + 1 < 1u << graph->count && !status;) {
        size_t next = graph->count - 1;
        while (done >> next & 1 || graph->nodes[next].after & ~done) next--;
        done |= 1u << next;
        CUgraphNode node = &graph->nodes[next];
        CUDA_KERNEL_NODE_PARAMS_v1 k = node->kernel;
        void *arguments[] = {&node->step, &node->out};
        if (node->type == CU_GRAPH_NODE_TYPE_MEMSET) status = fill(node->fill.dst, node->fill.value, node->fill.elementSize, node->fill.width);
        else if (node->type == CU_GRAPH_NODE_TYPE_GRAPH) status = run(node->child, stream);
        else if (node->type == CU_GRAPH_NODE_TYPE_MEMCPY) status = cuMemcpyAsync(node->copy.dstDevice, node->copy.srcDevice, node->copy.WidthInBytes, stream);
        else status = cuLaunchKernel(k.func, k.gridDimX, k.gridDimY, k.gridDimZ, k.blockDimX, k.blockDimY, k.blockDimZ, k.sharedMemBytes, stream, arguments, k.extra);
    }
    return status;
}
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) { IN(stream->context); stub_graph_launches++; return run((CUgraph)executable, stream); }
