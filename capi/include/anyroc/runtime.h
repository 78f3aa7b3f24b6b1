/*
 * anyroc for C99 and C++11: one program runs its GPU kernels on any ROCm stack.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * cbindgen writes this file from the Rust sources, so do not edit it. These rules hold for every
 * function, unless its comment says otherwise.
 *
 * Errors. A function returns ANYROC_OK or an error, and anyroc_last_error_message then says what was
 * expected and what was found. A NULL pointer, a handle of another type or device, a number that its
 * enum lacks, and a string that is not UTF-8 are errors. Paths and sources need not be UTF-8, and an
 * array of length 0 may be NULL.
 *
 * Ownership. A handle that a function stores through a pointer is yours, to be given to the release
 * function of its type once. It is NULL after a failure, and releasing NULL does nothing. Handles may
 * be released in any order, even while the device works, because each keeps alive what it needs. As
 * with free, a handle must not be used after its release. A function keeps no pointer that you pass.
 * A string or an array that it gives you lives as long as the handle that you asked.
 *
 * Threads. Any thread may use any handle, and several may use one at once. Release a handle only
 * when no other call is using it. A callback must return: it must not throw or call longjmp.
 *
 * Sizes. Every size and offset is in bytes. The type of a buffer serves only to check its uses.
 *
 * Structs. Each starts with its size, so that later releases can add fields. Initialise one with
 * ANYROC_INIT, whether you or anyroc will fill it in. Zero is every field's default, and a field
 * whose comment starts with "Whether" is 0 for no.
 */

#ifndef ANYROC_RUNTIME_H
#define ANYROC_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/// The first number of the release that this header is from.
#define ANYROC_VERSION_MAJOR 0

/// Its second number.
#define ANYROC_VERSION_MINOR 1

/// Its third number.
#define ANYROC_VERSION_PATCH 0

/// How a call ended. Later releases may add errors, so treat every value but ANYROC_OK as one.
enum anyroc_status
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// It succeeded. This is 0.
    ANYROC_OK,
    /// A vendor's library is not on this machine, or cannot be loaded.
    ANYROC_ERROR_NOT_INSTALLED,
    /// A vendor's library loads, but lacks a function that is needed.
    ANYROC_ERROR_MISSING_SYMBOL,
    /// The libraries work, but no device is there, or none that fits the request.
    ANYROC_ERROR_NO_DEVICE,
    /// A device is there, but this user may not open it.
    ANYROC_ERROR_NO_PERMISSION,
    /// A vendor's library cannot share this process with one that is already loaded.
    ANYROC_ERROR_LIBRARY_CONFLICT,
    /// The configuration, or an environment variable, is wrong.
    ANYROC_ERROR_CONFIG,
    /// No compiler on this machine can build this source for this device.
    ANYROC_ERROR_NO_COMPILER,
    /// A source does not compile. The message has the compiler's first errors.
    ANYROC_ERROR_COMPILE,
    /// A binary is damaged, or of a kind that cannot be loaded.
    ANYROC_ERROR_INVALID_BINARY,
    /// A sound source or binary offers nothing that this device runs.
    ANYROC_ERROR_NO_CODE_FOR_DEVICE,
    /// No kernel, global or file of a library has that name.
    ANYROC_ERROR_NOT_FOUND,
    /// An argument of the call is wrong, such as a null pointer or a range past a buffer's end.
    ANYROC_ERROR_INVALID_ARGUMENT,
    /// The kernel's arguments or the grid do not suit the kernel. Nothing was launched.
    ANYROC_ERROR_INVALID_LAUNCH,
    /// The device or the host has too little memory. The device stays usable.
    ANYROC_ERROR_OUT_OF_MEMORY,
    /// This device, backend or release does not offer what was asked for.
    ANYROC_ERROR_UNSUPPORTED,
    /// A time limit ran out.
    ANYROC_ERROR_TIMEOUT,
    /// A kernel faulted or the device stopped working. Later calls on it fail too.
    ANYROC_ERROR_DEVICE_LOST,
    /// A file could not be read or written.
    ANYROC_ERROR_IO,
    /// Any other failure in a vendor's library.
    ANYROC_ERROR_VENDOR,
    /// The checker found a bug in a kernel. See anyroc_error_get_finding.
    ANYROC_ERROR_FINDING,
    /// A bug in anyroc. Please report it, with the message.
    ANYROC_ERROR_INTERNAL,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum anyroc_status anyroc_status;
#else
typedef uint32_t anyroc_status;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// The language of a source.
enum anyroc_language
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// Portable for a text, and whatever its extension says for a file.
    ANYROC_LANGUAGE_DEFAULT,
    /// OpenCL C with the macros of "anyroc.h", such as KERNEL and GLOBAL. It runs on every device.
    ANYROC_LANGUAGE_PORTABLE,
    /// OpenCL C.
    ANYROC_LANGUAGE_OPENCL,
    /// HIP C++, which on NVIDIA is compiled as CUDA C++.
    ANYROC_LANGUAGE_HIP,
    /// AMDGPU assembly.
    ANYROC_LANGUAGE_ASSEMBLY,
    /// LLVM IR for AMDGPU.
    ANYROC_LANGUAGE_LLVM_IR,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum anyroc_language anyroc_language;
#else
typedef uint32_t anyroc_language;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// How much freedom the compiler has with floating-point arithmetic.
enum anyroc_math
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// Division and square root are correctly rounded, but a product and a sum may be fused.
    ANYROC_MATH_STANDARD,
    /// Every operation is rounded by itself, which gives the same bits on every device.
    ANYROC_MATH_STRICT,
    /// The compiler may approximate, reorder, and assume that no value is infinite or NaN.
    ANYROC_MATH_FAST,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum anyroc_math anyroc_math;
#else
typedef uint32_t anyroc_math;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// The type of a number, or of the numbers in a vector or a buffer. A launch compares it with the type
/// that the kernel declares, where that is known. Signedness is not compared.
enum anyroc_type
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// Raw bytes, or structs. It matches every type.
    ANYROC_TYPE_BYTES,
    /// int8_t.
    ANYROC_TYPE_I8,
    /// uint8_t.
    ANYROC_TYPE_U8,
    /// int16_t.
    ANYROC_TYPE_I16,
    /// uint16_t.
    ANYROC_TYPE_U16,
    /// int32_t.
    ANYROC_TYPE_I32,
    /// uint32_t.
    ANYROC_TYPE_U32,
    /// int64_t.
    ANYROC_TYPE_I64,
    /// uint64_t.
    ANYROC_TYPE_U64,
    /// IEEE's 16-bit float.
    ANYROC_TYPE_F16,
    /// bfloat16.
    ANYROC_TYPE_BF16,
    /// float.
    ANYROC_TYPE_F32,
    /// double.
    ANYROC_TYPE_F64,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum anyroc_type anyroc_type;
#else
typedef uint32_t anyroc_type;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// What a kernel's parameter takes.
enum anyroc_param_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// A number, a vector or a struct.
    ANYROC_PARAM_VALUE,
    /// A pointer to global or constant memory.
    ANYROC_PARAM_BUFFER,
    /// A pointer to group memory, whose size the launch gives.
    ANYROC_PARAM_GROUP_MEMORY,
    /// A value or a pointer. The metadata gives only a size, as CUDA's does.
    ANYROC_PARAM_UNTYPED,
    /// Something that anyroc cannot pass, such as an image.
    ANYROC_PARAM_UNSUPPORTED,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum anyroc_param_kind anyroc_param_kind;
#else
typedef uint32_t anyroc_param_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// What may be done to some memory.
enum anyroc_access
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// It is only read.
    ANYROC_ACCESS_READ,
    /// It is read and written.
    ANYROC_ACCESS_READ_WRITE,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum anyroc_access anyroc_access;
#else
typedef uint32_t anyroc_access;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// What an argument is, and which fields of an anyroc_arg it uses.
enum anyroc_arg_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// The first `size` bytes of `value.bits`, which are numbers of `type`.
    ANYROC_ARG_NUMBER,
    /// The buffer `value.buffer`, for a pointer.
    ANYROC_ARG_BUFFER,
    /// The `size` bytes at `value.data`, which are a vector of `type` or a struct.
    ANYROC_ARG_VALUE,
    /// A null pointer.
    ANYROC_ARG_NULL,
    /// `size` bytes of group memory, for OpenCL's `local` pointer or a portable LOCAL_ARG.
    ANYROC_ARG_GROUP_MEMORY,
    /// The address of `value.buffer`, for a parameter that is declared as an 8-byte number.
    ANYROC_ARG_ADDRESS,
    /// The variable `value.variable`.
    ANYROC_ARG_VARIABLE,
    /// No argument, but the buffer `value.buffer`, which the kernel gets to by other means.
    ANYROC_ARG_REACHED,
    /// All the arguments at once, as the block of `size` bytes at `value.data`.
    ANYROC_ARG_PACKED,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum anyroc_arg_kind anyroc_arg_kind;
#else
typedef uint32_t anyroc_arg_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// What the `count` of an anyroc_grid means.
enum anyroc_grid_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// So many groups of `group_size`, as in HIP.
    ANYROC_GRID_GROUPS,
    /// So many work-items, rounded up to whole groups of `group_size`. The kernel checks its index.
    ANYROC_GRID_COVER,
    /// Exactly so many work-items, in groups of a size that anyroc chooses. A count with no good
    /// divisor, such as a prime, gets small groups and runs slowly.
    ANYROC_GRID_EXACT,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum anyroc_grid_kind anyroc_grid_kind;
#else
typedef uint32_t anyroc_grid_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// The type of a vendor's handle, which depends on the backend. To be sure of one, require
/// ANYROC_FEATURE_HIP_INTEROP or ANYROC_FEATURE_OPENCL_INTEROP of the device.
enum anyroc_raw_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// The ordinal that hipSetDevice takes.
    ANYROC_RAW_HIP_DEVICE,
    /// A hipStream_t of HIP on AMD.
    ANYROC_RAW_HIP_STREAM,
    /// A CUcontext, which is the device's primary context.
    ANYROC_RAW_CUDA_CONTEXT,
    /// A CUstream.
    ANYROC_RAW_CUDA_STREAM,
    /// A cl_context.
    ANYROC_RAW_CL_CONTEXT,
    /// An in-order cl_command_queue.
    ANYROC_RAW_CL_QUEUE,
    /// A cl_mem.
    ANYROC_RAW_CL_MEM,
    /// The `handle` of an hsa_agent_t.
    ANYROC_RAW_HSA_AGENT,
    /// An address in device memory, as hipMalloc gives it.
    ANYROC_RAW_DEVICE_POINTER,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum anyroc_raw_kind anyroc_raw_kind;
#else
typedef uint32_t anyroc_raw_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// Who releases a vendor's handle that is given to anyroc.
enum anyroc_ownership
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// You do, once anyroc's handles to it are released and anyroc_device_finish has then returned.
    ANYROC_OWNERSHIP_BORROWED,
    /// anyroc does, with the vendor's usual call.
    ANYROC_OWNERSHIP_OWNED,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum anyroc_ownership anyroc_ownership;
#else
typedef uint32_t anyroc_ownership;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// The stream for which a kernel's text is meant.
enum anyroc_print_stream
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// The text of printf.
    ANYROC_PRINT_STDOUT,
    /// The message of a failed assert, or a line that says which text was lost and why.
    ANYROC_PRINT_STDERR,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum anyroc_print_stream anyroc_print_stream;
#else
typedef uint32_t anyroc_print_stream;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// Something that a device can have, and that a selector can require. Each is one bit of a set.
enum anyroc_feature
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// It is a GPU or another accelerator.
    ANYROC_FEATURE_GPU = 1,
    /// It is the host's processor, natively or by emulation.
    ANYROC_FEATURE_CPU = 2,
    /// It loads AMD code objects, and runs AMDGPU assembly and LLVM IR.
    ANYROC_FEATURE_CODE_OBJECTS = 4,
    /// It runs sources in OpenCL C.
    ANYROC_FEATURE_OPENCL_SOURCES = 8,
    /// It runs sources in HIP C++.
    ANYROC_FEATURE_HIP_SOURCES = 16,
    /// It computes with 16-bit floats.
    ANYROC_FEATURE_F16 = 32,
    /// It computes with 64-bit floats.
    ANYROC_FEATURE_F64 = 64,
    /// It shares device pointers and streams with HIP code, or with CUDA code on NVIDIA.
    ANYROC_FEATURE_HIP_INTEROP = 128,
    /// It shares buffers and command queues with OpenCL code.
    ANYROC_FEATURE_OPENCL_INTEROP = 256,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum anyroc_feature anyroc_feature;
#else
typedef uint32_t anyroc_feature;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// Launches, copies and fills that are checked once, and then replayed as cheaply as the backend can.
/// It keeps the buffers and the programs that it uses alive.
typedef struct anyroc_batch anyroc_batch;

/// Memory that a device's kernels can reach. Slices, casts and read-only handles name the same
/// memory, which lives until the last of them is released and the device has finished with it.
typedef struct anyroc_buffer anyroc_buffer;

/// One of AMD's code objects in a binary, as anyroc_inspect shows it.
typedef struct anyroc_code_object anyroc_code_object;

/// An open GPU or CPU, from anyroc_device_open.
typedef struct anyroc_device anyroc_device;

/// A failure with all its details, from anyroc_last_error. It can be kept, and passed to other threads.
typedef struct anyroc_error anyroc_error;

/// A point in a queue, which is done when all the work before it is.
typedef struct anyroc_event anyroc_event;

/// A launch for a library: a kernel's name, a grid and named arguments. It keeps its buffers alive.
///
/// To launch one kernel with changing arguments, reserve those, and for each launch clone the
/// invocation and bind them. Only the grid and the bound arguments are then checked again.
typedef struct anyroc_invocation anyroc_invocation;

/// A kernel that is ready to launch, from anyroc_program_get_kernel.
typedef struct anyroc_kernel anyroc_kernel;

/// A set of modules on one device, whose kernels are launched by name, as Tensile launches rocBLAS's.
/// Each handle launches on one queue.
typedef struct anyroc_library anyroc_library;

/// The host's hold on a buffer in host memory, from anyroc_buffer_map.
typedef struct anyroc_mapping anyroc_mapping;

/// Host memory that a device can copy from and to while the host goes on.
typedef struct anyroc_pinned anyroc_pinned;

/// Code that is loaded on a device.
typedef struct anyroc_program anyroc_program;

/// An in-order queue of work for a device, which HIP calls a stream. Different queues run side by
/// side, except that a use of a buffer waits, on the device, for those that it conflicts with.
typedef struct anyroc_queue anyroc_queue;

/// What each backend offers on this machine, from anyroc_survey_create.
typedef struct anyroc_survey anyroc_survey;

/// A profile that Perfetto and chrome://tracing open. It records every thread's calls into anyroc.
typedef struct anyroc_trace anyroc_trace;

/// An argument that anyroc_batch_set_variable changes in all the steps that were given it.
typedef struct anyroc_variable anyroc_variable;

/// The details of a failure.
typedef struct {
    /// The size of this struct.
    size_t struct_size;
    /// What the call returned.
    anyroc_status status;
    /// Whether `vendor_code` is set.
    uint32_t has_vendor_code;
    /// The status that the vendor's library returned, such as a hipError_t.
    int64_t vendor_code;
    /// What was expected, what was found and what to do.
    const char *message;
    /// The compiler's whole output, or NULL if the failure is not a compiler's.
    const char *log;
    /// How many bugs the checker found.
    size_t finding_count;
} anyroc_error_info;

/// A bug that the checker found in a kernel.
typedef struct {
    /// The size of this struct.
    size_t struct_size;
    /// Its kind as reports name it, such as "race", "out-of-bounds" or "uninitialised".
    const char *kind;
    /// What is wrong, in one line.
    const char *message;
    /// All of it as text, in the manner of a compiler's message.
    const char *report;
    /// The name or the number of the argument whose memory is concerned, or NULL.
    const char *argument;
    /// How often it happened at these places.
    uint64_t count;
    /// How many places it has. The first is where it happened, and the others are related to it.
    size_t site_count;
} anyroc_finding;

/// One place of a finding, such as one side of a race. A number that is not known is -1.
typedef struct {
    /// The size of this struct.
    size_t struct_size;
    /// What happened here, such as "write of 4 bytes".
    const char *action;
    /// The kernel's demangled name, or NULL for a copy or a fill.
    const char *kernel;
    /// The source file, or NULL without debug information.
    const char *file;
    /// The function that holds the line, or NULL.
    const char *function;
    /// The text of the line, or NULL.
    const char *text;
    /// The line, counted from 1.
    int64_t line;
    /// The column, counted from 1 in bytes.
    int64_t column;
    /// The step of the batch, counted from 0 in the order of recording.
    int64_t step;
    /// The instruction's address in the code object.
    int64_t instruction;
    /// The work-item's global ID.
    int64_t work_item[3];
    /// The ID of its group.
    int64_t group[3];
} anyroc_site;

/// Says which device to open. Whatever is left at 0 or NULL comes from the environment, and then from
/// the configuration file. If no backend is named anywhere, "hip", "hsa" and "opencl" are tried in
/// that order, and any GPU is preferred to any CPU.
typedef struct {
    /// The size of this struct.
    size_t struct_size;
    /// "hip", "hsa", "opencl" or "emu", or several with commas between them. No other is then used.
    const char *backend;
    /// An index such as "1", "gpu", "cpu", "local-rank", or a part of a name or a target. The emulator
    /// plays the processor that is named here, such as "gfx1100".
    const char *device;
    /// A configuration file to read in place of the user's.
    const char *config_file;
    /// A configuration as TOML text, such as "pool.limit_mib = 512", in place of the user's file. Keys
    /// that it leaves out come from `config_file`.
    const char *config;
    /// The values of anyroc_feature that the device must have, joined with `|`.
    uint64_t required_features;
    /// Whether the emulator may be chosen when no other device fits.
    uint32_t allow_emulator;
    /// Whether to run on the emulator under the checker, as ANYROC_CHECK=1 does. A wait for a kernel
    /// with a bug then returns ANYROC_ERROR_FINDING.
    uint32_t check;
} anyroc_selector;

/// How to compile a source. Any field may be left at 0 or NULL.
typedef struct {
    /// The size of this struct.
    size_t struct_size;
    /// The language of the source.
    anyroc_language language;
    /// The freedom of its arithmetic.
    anyroc_math math;
    /// The lanes of a wave, 32 or 64, in place of the device's own number.
    size_t wave_size;
    /// The file name that messages show.
    const char *name;
    /// Macros, each as "NAME=VALUE", or as "NAME" for the value 1.
    const char *const *defines;
    /// The length of `defines`.
    size_t define_count;
    /// Folders to search for includes.
    const char *const *include_dirs;
    /// The length of `include_dirs`.
    size_t include_dir_count;
    /// The relative paths of headers that are held in memory. They are found ahead of the folders.
    const char *const *header_names;
    /// The texts of those headers, in the same order.
    const char *const *header_texts;
    /// The length of `header_names`, and of `header_texts`.
    size_t header_count;
    /// Further arguments for the compiler, each of them one argument.
    const char *const *flags;
    /// The length of `flags`.
    size_t flag_count;
    /// C++ kernels and variables to instantiate, such as `scale<float>`. The same text then finds them.
    const char *const *name_expressions;
    /// The length of `name_expressions`.
    size_t name_expression_count;
} anyroc_compile_options;

/// One form of a program. Set exactly one of `source`, `path` and `binary`.
typedef struct {
    /// The size of this struct.
    size_t struct_size;
    /// The text of a source.
    const char *source;
    /// A file, as anyroc_device_load_file takes it.
    const char *path;
    /// A binary, as anyroc_device_load takes it.
    const void *binary;
    /// The bytes in `binary`.
    size_t binary_size;
    /// How to compile `source` or the source at `path`, or NULL.
    const anyroc_compile_options *options;
} anyroc_code;

/// One backend of a survey.
typedef struct {
    /// The size of this struct.
    size_t struct_size;
    /// Its name, as a selector takes it.
    const char *name;
    /// Why it cannot start, with the likely cure, or NULL if it can.
    const char *problem;
    /// How many devices it has.
    size_t device_count;
} anyroc_backend_info;

/// What a device is and what it can do. What its backend cannot tell is 0 or NULL.
typedef struct {
    /// The size of this struct.
    size_t struct_size;
    /// The product's name.
    const char *name;
    /// The name of its backend: "hip", "hsa", "opencl" or "emu".
    const char *backend;
    /// Its place among the devices of that backend.
    size_t index;
    /// AMD's full target ID, such as "gfx90a:sramecc+:xnack-", or NVIDIA's architecture, such as "sm_90".
    const char *target;
    /// Its PCI address, such as "0000:03:00.0".
    const char *pci_address;
    /// The version of the vendor's runtime or driver.
    const char *driver_version;
    /// The vendor's names of its extensions, with spaces between them.
    const char *extensions;
    /// The vendor's unique ID.
    uint8_t uuid[16];
    /// The values of anyroc_feature that it has, joined with `|`.
    uint64_t features;
    /// The bytes of device memory.
    uint64_t total_memory;
    /// The bytes in the largest single allocation.
    uint64_t max_allocation;
    /// A slice that is a kernel's argument must start at a multiple of this many bytes. It is 1 except
    /// on OpenCL.
    size_t sub_range_alignment;
    /// The parts that each hold whole groups: compute units, multiprocessors or cores.
    uint32_t compute_units;
    /// The work-items that run in lockstep, unless a kernel says otherwise.
    uint32_t wave_size;
    /// The work-items in the largest group.
    uint32_t max_group_size;
    /// The largest extent of a group in each dimension.
    uint32_t max_group_dims[3];
    /// The most groups in each dimension.
    uint32_t max_groups[3];
    /// The bytes of group memory (LDS, shared memory) that a group can have.
    uint32_t max_group_memory;
    /// The highest version of AMD code object that it loads.
    uint32_t max_code_object_version;
    /// Whether its memory is the host's own.
    uint32_t shares_host_memory;
    /// Whether its kernels run under the checker.
    uint32_t is_checked;
    /// Whether it is the emulator, taken because nothing else fitted. A program should tell its user.
    uint32_t is_last_resort;
} anyroc_device_info;

/// How much of a device's memory is in use, in bytes. Released buffers go to a pool, for reuse.
typedef struct {
    /// The size of this struct.
    size_t struct_size;
    /// What the driver has free, or -1 if it does not tell. What the pool holds counts as used.
    int64_t free_bytes;
    /// What buffers hold now.
    uint64_t used_bytes;
    /// The most that they have held.
    uint64_t peak_used_bytes;
    /// What the pool keeps for reuse.
    uint64_t cached_bytes;
    /// The most that the pool keeps.
    uint64_t limit_bytes;
    /// How many allocations the pool has served.
    uint64_t hits;
    /// How many went to the driver.
    uint64_t misses;
} anyroc_memory_info;

/// What a program holds, and how it was made.
typedef struct {
    /// The size of this struct.
    size_t struct_size;
    /// How many kernels it has.
    size_t kernel_count;
    /// The compiler's warnings, or "".
    const char *log;
    /// The name and the version of the compiler, or NULL if it was loaded from a binary.
    const char *compiler;
    /// What its source was compiled to, which anyroc_device_load takes on a device of the same kind.
    /// It is NULL if the program was loaded from a binary.
    const void *binary;
    /// The bytes in `binary`.
    size_t binary_size;
    /// Whether that binary was found in the cache.
    uint64_t was_cached;
} anyroc_program_info;

/// What a kernel takes and what it needs. A signed number is -1 if the backend cannot tell it.
typedef struct {
    /// The size of this struct.
    size_t struct_size;
    /// Its name in the binary.
    const char *name;
    /// That name as C++ writes it, or the same again if it is not mangled.
    const char *demangled_name;
    /// How many parameters it has.
    size_t param_count;
    /// The work-items in the largest group that it can run with.
    uint32_t max_group_size;
    /// The only group size that it may run with, or zeros if it takes any.
    uint32_t required_group_size[3];
    /// The bytes of group memory that it declares itself.
    uint32_t group_memory;
    /// The vector registers of each work-item.
    int32_t registers;
    /// The bytes of scratch (private) memory of each work-item.
    int32_t scratch;
    /// The work-items that run in lockstep.
    int32_t wave_size;
} anyroc_kernel_info;

/// One parameter of a kernel. What the backend cannot tell is NULL or -1.
typedef struct {
    /// The size of this struct.
    size_t struct_size;
    /// Its name in the source.
    const char *name;
    /// Its type in the source.
    const char *type_name;
    /// What it takes.
    anyroc_param_kind kind;
    /// Its bytes in the block of arguments.
    int32_t size;
    /// Where it lies in that block.
    int32_t offset;
    /// Whether it is certain that the kernel does not write to this buffer.
    uint32_t is_read_only;
} anyroc_param;

/// What a handle to a buffer names.
typedef struct {
    /// The size of this struct.
    size_t struct_size;
    /// The bytes in the buffer.
    size_t size;
    /// The type of its elements.
    anyroc_type type;
    /// Whether this handle is read-only.
    uint32_t is_read_only;
} anyroc_buffer_info;

/// The rows of a rectangle. Each side's first row starts at its first byte, so slice a buffer to
/// start elsewhere.
typedef struct {
    /// The size of this struct.
    size_t struct_size;
    /// The bytes in a row.
    size_t width;
    /// The number of rows.
    size_t count;
    /// The bytes from the start of one row of the destination to the next, or 0 if it has no gaps.
    size_t destination_pitch;
    /// The same for the source.
    size_t source_pitch;
} anyroc_rows;

/// Told that lent memory is yours again. It may be called on any thread, and must not call anyroc.
typedef void (*anyroc_return_callback)(void *user_data);

/// The contents of an anyroc_arg.
typedef union {
    /// For ANYROC_ARG_NUMBER.
    uint64_t bits;
    /// For ANYROC_ARG_VALUE and ANYROC_ARG_PACKED.
    const void *data;
    /// For ANYROC_ARG_BUFFER, ANYROC_ARG_ADDRESS and ANYROC_ARG_REACHED.
    const anyroc_buffer *buffer;
    /// For ANYROC_ARG_VARIABLE.
    const anyroc_variable *variable;
} anyroc_arg_contents;

/// One argument of a kernel. Make it with anyroc_arg_f32, anyroc_arg_buffer or another of the
/// functions at the end of this header. It owns nothing, so it needs no release.
typedef struct {
    /// The size of this struct.
    size_t struct_size;
    /// What it is.
    anyroc_arg_kind kind;
    /// The type of the numbers in a number or a value. A buffer has its own.
    anyroc_type type;
    /// A number of bytes, as `kind` says.
    size_t size;
    /// Its contents, as `kind` says.
    anyroc_arg_contents value;
} anyroc_arg;

/// How many work-items a launch has, and how they form groups. Make it with anyroc_grid_cover or
/// another of the functions at the end of this header. A grid with no work-items launches nothing.
typedef struct {
    /// The size of this struct.
    size_t struct_size;
    /// What `count` means.
    anyroc_grid_kind kind;
    /// The number of dimensions, from 1 to 3. Beyond it, both arrays hold 0 or 1.
    uint32_t rank;
    /// The groups or the work-items in each dimension.
    uint64_t count[3];
    /// The work-items of a group in each dimension. An exact grid has none.
    uint64_t group_size[3];
    /// The bytes of dynamic group memory for each group, which HIP calls `extern __shared__`.
    size_t group_memory;
} anyroc_grid;

/// Told that an event is done, with what anyroc_event_wait would return. After a failure,
/// anyroc_last_error_message has the message.
///
/// It is called on a thread of anyroc's, and may use and release any handle. It should not block,
/// because the other callbacks of that queue wait for it.
typedef void (*anyroc_done_callback)(void *user_data, anyroc_status status);

/// Names a launch or a timestamp of one batch. It is never 0, and needs no release.
typedef uint64_t anyroc_step;

/// Given the description of a launch before it starts, on the thread that launches. It must not call
/// anyroc. The text is valid until it returns.
typedef void (*anyroc_debug_callback)(void *user_data, const char *text);

/// How a library behaves. Any field may be left at 0 or NULL.
typedef struct {
    /// The size of this struct.
    size_t struct_size;
    /// What messages call it.
    const char *name;
    /// Gets a description of each launch, with its arguments decoded. Without it,
    /// ANYROC_LIBRARY_DEBUG=1 sends those to standard error.
    anyroc_debug_callback debug;
    /// What `debug` is given.
    void *user_data;
    /// Whether launches load and check everything and start nothing, as with ANYROC_LIBRARY_DRY_RUN=1.
    uint64_t dry_run;
} anyroc_library_options;

/// The state of a library.
typedef struct {
    /// The size of this struct.
    size_t struct_size;
    /// What messages call it.
    const char *name;
    /// Its modules, as text for people.
    const char *summary;
    /// The code that does not fit the device, each with the reason, as text for people.
    const char *passed_over;
    /// Whether its launches start nothing.
    uint64_t is_dry_run;
} anyroc_library_info;

/// Puts your own work into the vendor's stream or command queue, on the calling thread. It must not
/// release `stream`, nor give it work after it has returned.
typedef void (*anyroc_submit_callback)(void *user_data, anyroc_raw_kind kind, void *stream);

/// Shown one code object, on the calling thread. It returns whether it wants to see the next. The
/// object, and all that it gives, is valid until the callback returns.
typedef bool (*anyroc_inspect_callback)(void *user_data, const anyroc_code_object *object);

/// What a code object is.
typedef struct {
    /// The size of this struct.
    size_t struct_size;
    /// The target that it was built for, such as "gfx90a:xnack-".
    const char *target;
    /// Its ELF file, which anyroc_device_load takes.
    const void *binary;
    /// The bytes in `binary`.
    size_t binary_size;
    /// How many kernels it has.
    size_t kernel_count;
    /// Its code object version.
    uint32_t version;
    /// Whether it needs anyroc_device_load_with_init.
    uint32_t has_init_or_fini;
} anyroc_code_object_info;

/// Given `size` bytes that a kernel has printed. They do not end in a NUL, need not be whole lines,
/// and are valid until it returns. It may be called on any thread and on several at once. It must
/// neither call anyroc nor wait for a thread that does.
typedef void (*anyroc_printf_callback)(void *user_data,
                                       anyroc_print_stream stream,
                                       const char *text,
                                       size_t size);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/// The release of the library that is running, such as "0.1.0". The string is static.
const char *anyroc_version(void);

/// The name of a status, such as "ANYROC_ERROR_COMPILE", or "unknown". The string is static.
const char *anyroc_status_name(anyroc_status status);

/// The message of the last call that failed on this thread, or "" if none has. It is never NULL, and
/// stays valid until another call fails on this thread. A thread that is exiting keeps no message.
const char *anyroc_last_error_message(void);

/// Gives the last failure on this thread, or NULL if there has been none.
anyroc_status anyroc_last_error(anyroc_error **error);

/// Releases a failure.
anyroc_status anyroc_error_release(anyroc_error *error);

/// Describes a failure.
anyroc_status anyroc_error_get_info(const anyroc_error *error, anyroc_error_info *info);

/// Describes the finding at `index`, which is below the failure's `finding_count`.
anyroc_status anyroc_error_get_finding(const anyroc_error *error, size_t index, anyroc_finding *finding);

/// Describes the place at `index`, which is below the `site_count` of that finding.
anyroc_status anyroc_error_get_site(const anyroc_error *error,
                                    size_t finding_index,
                                    size_t index,
                                    anyroc_site *site);

/// Opens the first device that fits. `selector` may be NULL, which leaves every choice open.
///
/// Opening the same hardware twice gives two devices, whose buffers and kernels do not mix.
anyroc_status anyroc_device_open(const anyroc_selector *selector, anyroc_device **device);

/// Opens the device that anyroc_device_open would, and every other that fits and is of the same
/// backend and kind. `count` is set to their number, and the first `capacity` of them are stored in
/// `devices`, whose other elements are set to NULL. `selector` may be NULL.
anyroc_status anyroc_device_open_all(const anyroc_selector *selector,
                                     anyroc_device **devices,
                                     size_t capacity,
                                     size_t *count);

/// Opens the devices that fit, one at a time and best first, until anyroc_device_load_first finds
/// code for one. It gives that device and its program. `selector` may be NULL.
anyroc_status anyroc_device_open_for(const anyroc_selector *selector,
                                     const anyroc_code *alternatives,
                                     size_t count,
                                     anyroc_device **device,
                                     anyroc_program **program);

/// Lists the devices of the backends that `selector` names, or else of all, and gives the number of
/// those backends. It loads the libraries of each. `selector` may be NULL.
anyroc_status anyroc_survey_create(const anyroc_selector *selector,
                                   anyroc_survey **survey,
                                   size_t *backend_count);

/// Releases a survey.
anyroc_status anyroc_survey_release(anyroc_survey *survey);

/// Describes the backend at `index`.
anyroc_status anyroc_survey_get_backend(const anyroc_survey *survey, size_t index, anyroc_backend_info *info);

/// Describes the device at `index` of a backend, without opening it.
anyroc_status anyroc_survey_get_device(const anyroc_survey *survey,
                                       size_t backend_index,
                                       size_t index,
                                       anyroc_device_info *info);

/// Releases a handle to a device. The device closes once all that was made from it is released too.
anyroc_status anyroc_device_release(anyroc_device *device);

/// Describes a device.
anyroc_status anyroc_device_get_info(const anyroc_device *device, anyroc_device_info *info);

/// Says how much of a device's memory is in use now.
anyroc_status anyroc_device_get_memory_info(const anyroc_device *device, anyroc_memory_info *info);

/// Waits for the work of all the device's queues.
anyroc_status anyroc_device_finish(anyroc_device *device);

/// Waits for the work of all queues, and gives the memory that no buffer holds back to the driver.
anyroc_status anyroc_device_trim_pool(anyroc_device *device);

/// Compiles a source for a device, or finds it in the cache, and loads it. `options` may be NULL,
/// for a portable source.
anyroc_status anyroc_device_compile(anyroc_device *device,
                                    const char *source,
                                    const anyroc_compile_options *options,
                                    anyroc_program **program);

/// Loads a binary: a code object, an offload bundle, or a host file that holds some. On other
/// vendors' devices it is in the driver's own format.
anyroc_status anyroc_device_load(anyroc_device *device,
                                 const void *binary,
                                 size_t size,
                                 anyroc_program **program);

/// Loads a file. It is compiled if its name ends in .cl, .hip, .cpp, .cc, .cxx, .cu, .s, .asm, .ll or
/// .bc, and is otherwise a binary.
anyroc_status anyroc_device_load_file(anyroc_device *device, const char *path, anyroc_program **program);

/// Loads the first of several forms of a program that runs on the device. Code for other devices, or
/// a missing compiler, leads to the next form. Any other failure ends the search.
anyroc_status anyroc_device_load_first(anyroc_device *device,
                                       const anyroc_code *alternatives,
                                       size_t count,
                                       anyroc_program **program);

/// As anyroc_device_load_first, but it also takes code whose device globals have constructors or
/// destructors, which the other calls refuse. Those run as the program is loaded and unloaded.
anyroc_status anyroc_device_load_with_init(anyroc_device *device,
                                           const anyroc_code *alternatives,
                                           size_t count,
                                           anyroc_program **program);

/// Releases a handle to a program. Its kernels and globals keep it loaded.
anyroc_status anyroc_program_release(anyroc_program *program);

/// Describes a program.
anyroc_status anyroc_program_get_info(const anyroc_program *program, anyroc_program_info *info);

/// Gives the name of the kernel at `index`, as the binary spells it.
anyroc_status anyroc_program_get_kernel_name(const anyroc_program *program, size_t index, const char **name);

/// Finds a kernel by the binary's name for it, by a demangled name such as `scale<float>`, or by one
/// of the source's name expressions.
anyroc_status anyroc_program_get_kernel(const anyroc_program *program,
                                        const char *name,
                                        anyroc_kernel **kernel);

/// Gives a device global, such as a `__device__` variable, as a buffer. Kernels use it without being
/// given it, so across queues name it with anyroc_arg_reached. Most OpenCL drivers have no globals.
anyroc_status anyroc_program_get_global(const anyroc_program *program,
                                        const char *name,
                                        anyroc_type type,
                                        anyroc_buffer **buffer);

/// Releases a handle to a kernel. Launches of it go on.
anyroc_status anyroc_kernel_release(anyroc_kernel *kernel);

/// Describes a kernel.
anyroc_status anyroc_kernel_get_info(const anyroc_kernel *kernel, anyroc_kernel_info *info);

/// Describes the parameter at `index`.
anyroc_status anyroc_kernel_get_param(const anyroc_kernel *kernel, size_t index, anyroc_param *param);

/// Says how many groups of this size, with this many bytes of dynamic group memory, one compute unit
/// runs at once. It returns ANYROC_ERROR_UNSUPPORTED if the backend cannot tell.
anyroc_status anyroc_kernel_get_occupancy(const anyroc_kernel *kernel,
                                          uint32_t group_size,
                                          size_t group_memory,
                                          uint32_t *groups);

/// Creates a queue.
anyroc_status anyroc_queue_create(anyroc_device *device, anyroc_queue **queue);

/// Creates a queue that never waits for another by itself, and that no other waits for. Where it and
/// another use the same bytes and one of them writes, you order them, with anyroc_queue_wait_for or by
/// waiting on the host. Allocating a buffer counts as a write.
anyroc_status anyroc_queue_create_unordered(anyroc_device *device, anyroc_queue **queue);

/// Releases a queue. Its work goes on.
anyroc_status anyroc_queue_release(anyroc_queue *queue);

/// Gives a new handle to the device of a queue.
anyroc_status anyroc_queue_get_device(const anyroc_queue *queue, anyroc_device **device);

/// Makes sure that the work so far will start, which a driver may otherwise hold back. Events and
/// all calls that wait do this themselves.
anyroc_status anyroc_queue_flush(anyroc_queue *queue);

/// Waits for the work so far. A kernel's fault is reported here at the latest.
anyroc_status anyroc_queue_finish(anyroc_queue *queue);

/// Allocates a buffer of `size` bytes and copies `data` into it.
anyroc_status anyroc_queue_upload(anyroc_queue *queue,
                                  anyroc_type type,
                                  const void *data,
                                  size_t size,
                                  anyroc_buffer **buffer);

/// Allocates a buffer of `size` bytes of zeros.
anyroc_status anyroc_queue_zeros(anyroc_queue *queue, anyroc_type type, size_t size, anyroc_buffer **buffer);

/// Allocates a buffer of `size` bytes without initialising them. Write each before you read it.
anyroc_status anyroc_queue_uninit(anyroc_queue *queue, anyroc_type type, size_t size, anyroc_buffer **buffer);

/// Allocates a buffer of `size` bytes of zeros in host memory. Kernels use it across the bus, and the
/// host in place, through anyroc_buffer_map.
anyroc_status anyroc_queue_host_zeros(anyroc_queue *queue,
                                      anyroc_type type,
                                      size_t size,
                                      anyroc_buffer **buffer);

/// Releases a handle to a buffer. It does not wait, and work that uses the buffer goes on.
anyroc_status anyroc_buffer_release(anyroc_buffer *buffer);

/// Describes a buffer.
anyroc_status anyroc_buffer_get_info(const anyroc_buffer *buffer, anyroc_buffer_info *info);

/// Gives the address at which kernels see the buffer, which never changes. A launch that gets to the
/// buffer through it should say so with anyroc_arg_reached. Some OpenCL devices have no addresses.
anyroc_status anyroc_buffer_get_address(const anyroc_buffer *buffer, uint64_t *address);

/// Gives a handle to `size` bytes of a buffer, from the byte at `offset` on. Both are multiples of
/// the size of its elements. Uses of slices that do not overlap run side by side.
anyroc_status anyroc_buffer_slice(const anyroc_buffer *buffer,
                                  size_t offset,
                                  size_t size,
                                  anyroc_buffer **slice);

/// Gives a handle to the same bytes as elements of another type.
anyroc_status anyroc_buffer_cast(const anyroc_buffer *buffer, anyroc_type type, anyroc_buffer **cast);

/// Gives a handle to the same bytes through which they are only read. Work that gets it runs beside
/// other work that reads them, on other queues or in a graph. A copy or a fill into it is refused, and
/// a kernel must not write to it.
anyroc_status anyroc_buffer_read_only(const anyroc_buffer *buffer, anyroc_buffer **read_only);

/// Copies `data` into a buffer, which has `size` bytes too. It is done with `data` when it returns.
anyroc_status anyroc_queue_write(anyroc_queue *queue, anyroc_buffer *to, const void *data, size_t size);

/// Waits for the work so far, and copies a buffer of `size` bytes into `data`.
anyroc_status anyroc_queue_read(anyroc_queue *queue, void *data, size_t size, const anyroc_buffer *from);

/// Starts a copy between two buffers of the same size and type, which do not overlap. `to` belongs to
/// the queue's device, and `from` can be of any device and backend.
anyroc_status anyroc_queue_copy(anyroc_queue *queue, anyroc_buffer *to, const anyroc_buffer *from);

/// Starts to set every element of a buffer to `value`, which has `size` bytes. For a buffer of
/// ANYROC_TYPE_BYTES that can be any size that divides the buffer's.
anyroc_status anyroc_queue_fill(anyroc_queue *queue, anyroc_buffer *buffer, const void *value, size_t size);

/// Copies a rectangle out of the `size` bytes at `data`. It is done with them when it returns.
anyroc_status anyroc_queue_write_2d(anyroc_queue *queue,
                                    anyroc_buffer *to,
                                    const void *data,
                                    size_t size,
                                    const anyroc_rows *rows);

/// Waits for the work so far, and copies a rectangle into the `size` bytes at `data`. The gaps
/// between its rows stay as they are.
anyroc_status anyroc_queue_read_2d(anyroc_queue *queue,
                                   void *data,
                                   size_t size,
                                   const anyroc_buffer *from,
                                   const anyroc_rows *rows);

/// Starts to copy a rectangle between two buffers of the queue's device. From their first to their
/// last bytes, the two sides must not overlap.
anyroc_status anyroc_queue_copy_2d(anyroc_queue *queue,
                                   anyroc_buffer *to,
                                   const anyroc_buffer *from,
                                   const anyroc_rows *rows);

/// Allocates `size` bytes of zeros in pinned host memory. `data` is set to their start, and stays
/// valid until `pinned` is released.
anyroc_status anyroc_pinned_create(anyroc_device *device, size_t size, anyroc_pinned **pinned, void **data);

/// Releases pinned memory. Copies that use it go on.
anyroc_status anyroc_pinned_release(anyroc_pinned *pinned);

/// Starts to fill a buffer from pinned memory, from the byte at `offset` on. Leave those bytes as they
/// are until the queue is past the copy, which an event or anyroc_queue_finish tells.
anyroc_status anyroc_queue_write_async(anyroc_queue *queue,
                                       anyroc_buffer *to,
                                       const anyroc_pinned *from,
                                       size_t offset);

/// Starts to copy a buffer into pinned memory, from the byte at `offset` on. Do not use those bytes
/// until the queue is past the copy, which an event or anyroc_queue_finish tells.
anyroc_status anyroc_queue_read_async(anyroc_queue *queue,
                                      anyroc_pinned *to,
                                      size_t offset,
                                      const anyroc_buffer *from);

/// Lets the host use a buffer in place. The buffer is in host memory, so it comes from
/// anyroc_queue_host_zeros, anyroc_device_lend or anyroc_batch_read_back.
///
/// The call waits for the work that conflicts with `access`, on all queues, and sets `data` to the
/// buffer's start. Until `mapping` is released, `data` is valid and more such work is refused.
anyroc_status anyroc_buffer_map(anyroc_buffer *buffer,
                                anyroc_access access,
                                anyroc_mapping **mapping,
                                void **data);

/// Ends the host's use of a buffer. Later work sees what the host has written.
anyroc_status anyroc_mapping_release(anyroc_mapping *mapping);

/// Makes a buffer of `size` bytes of your own memory, which kernels then use where it is. `access` is
/// what they may do. It returns ANYROC_ERROR_UNSUPPORTED if the driver cannot use these pages.
///
/// The memory stays valid, and you touch it only through anyroc_buffer_map, until it is returned.
/// That happens once all handles to the buffer are released and the device has finished with it, at the
/// latest in the next anyroc_device_finish. `on_return` is called then, unless this call has failed.
/// `on_return` may be NULL.
anyroc_status anyroc_device_lend(anyroc_device *device,
                                 anyroc_type type,
                                 const void *data,
                                 size_t size,
                                 anyroc_access access,
                                 anyroc_return_callback on_return,
                                 void *user_data,
                                 anyroc_buffer **buffer);

/// Creates a variable. A launch on a queue gets `first_value` for it, and so does a batch until it
/// sets another.
anyroc_status anyroc_variable_create(const anyroc_arg *first_value, anyroc_variable **variable);

/// Releases a variable. The steps that have it keep its value.
anyroc_status anyroc_variable_release(anyroc_variable *variable);

/// Checks a grid and `arg_count` arguments against a kernel, and starts it. It returns
/// ANYROC_ERROR_INVALID_LAUNCH if their number, a size or a type does not suit. A fault of the kernel
/// is reported by a later call.
///
/// What the kernel does cannot be checked here. It must stay inside its buffers, reach no others
/// unless anyroc_arg_reached names them, write to none that is read-only, and have no data race.
anyroc_status anyroc_queue_launch(anyroc_queue *queue,
                                  const anyroc_kernel *kernel,
                                  const anyroc_grid *grid,
                                  const anyroc_arg *args,
                                  size_t arg_count);

/// Records an event that is done when all the work in the queue so far is.
anyroc_status anyroc_queue_event(anyroc_queue *queue, anyroc_event **event);

/// Records an event that also notes the device's clock, for anyroc_event_elapsed.
anyroc_status anyroc_queue_timestamp(anyroc_queue *queue, anyroc_event **event);

/// Makes the queue's later work wait for an event of any device. The host does not wait, unless the
/// queue is of "hip" and the event is of another backend.
anyroc_status anyroc_queue_wait_for(anyroc_queue *queue, const anyroc_event *event);

/// Releases an event. Its callbacks are still called.
anyroc_status anyroc_event_release(anyroc_event *event);

/// Says whether an event is done, without waiting.
anyroc_status anyroc_event_is_done(const anyroc_event *event, bool *is_done);

/// Waits until an event is done.
anyroc_status anyroc_event_wait(const anyroc_event *event);

/// Waits until an event is done or the time has passed, and says whether it is done.
anyroc_status anyroc_event_wait_timeout(const anyroc_event *event, uint64_t nanoseconds, bool *is_done);

/// Waits for two timestamps of one device, and gives the device's time between them. That is 0 if
/// `start` is in fact the later one.
anyroc_status anyroc_event_elapsed(const anyroc_event *start, const anyroc_event *end, uint64_t *nanoseconds);

/// Has `callback` called once when an event is done, and returns at once. If this call fails, the
/// callback is never called.
anyroc_status anyroc_event_on_done(const anyroc_event *event, anyroc_done_callback callback, void *user_data);

/// Creates an empty batch, whose steps run in order.
anyroc_status anyroc_batch_create(anyroc_device *device, anyroc_batch **batch);

/// Creates an empty graph, which is a batch whose steps are ordered only by their buffers. A step
/// follows an earlier one if they use the same bytes and one of them may write. Pass inputs as
/// read-only, and outputs as slices that do not overlap.
anyroc_status anyroc_batch_create_graph(anyroc_device *device, anyroc_batch **batch);

/// Releases a batch. Replays of it go on.
anyroc_status anyroc_batch_release(anyroc_batch *batch);

/// Checks a launch, as anyroc_queue_launch does, and records it. `step` may be NULL.
anyroc_status anyroc_batch_launch(anyroc_batch *batch,
                                  const anyroc_kernel *kernel,
                                  const anyroc_grid *grid,
                                  const anyroc_arg *args,
                                  size_t arg_count,
                                  anyroc_step *step);

/// Records a copy between two buffers of the batch's device, as anyroc_queue_copy takes them.
anyroc_status anyroc_batch_copy(anyroc_batch *batch, anyroc_buffer *to, const anyroc_buffer *from);

/// Records a fill, as anyroc_queue_fill takes it.
anyroc_status anyroc_batch_fill(anyroc_batch *batch, anyroc_buffer *buffer, const void *value, size_t size);

/// Records a copy of `from` into a new buffer in host memory, and gives that buffer. It holds zeros
/// until the first replay. anyroc_buffer_map waits for the latest replay, and shows the result.
anyroc_status anyroc_batch_read_back(anyroc_batch *batch, const anyroc_buffer *from, anyroc_buffer **buffer);

/// Records a point at which each replay notes the device's clock. It follows all earlier steps and
/// precedes all later ones, in a graph too.
anyroc_status anyroc_batch_timestamp(anyroc_batch *batch, anyroc_step *step);

/// Gives the event of a timestamp in the latest replay.
anyroc_status anyroc_batch_get_event(const anyroc_batch *batch, anyroc_step step, anyroc_event **event);

/// Gives a recorded launch a new grid and new arguments. Replays that have been started keep the old
/// ones. After a failure the launch is as it was.
anyroc_status anyroc_batch_update(anyroc_batch *batch,
                                  anyroc_step step,
                                  const anyroc_grid *grid,
                                  const anyroc_arg *args,
                                  size_t arg_count);

/// As anyroc_batch_update, but it changes only the argument at `index`.
anyroc_status anyroc_batch_set_argument(anyroc_batch *batch,
                                        anyroc_step step,
                                        size_t index,
                                        const anyroc_arg *value);

/// Gives a variable a new value in every step of this batch that has it. Replays that have been
/// started keep the old one. After a failure all steps are as they were.
anyroc_status anyroc_batch_set_variable(anyroc_batch *batch,
                                        const anyroc_variable *variable,
                                        const anyroc_arg *value);

/// Starts the work of a batch on any queue of its device. An earlier replay may still be running.
anyroc_status anyroc_queue_replay(anyroc_queue *queue, anyroc_batch *batch);

/// Creates an empty library that launches on `queue`. `options` may be NULL.
anyroc_status anyroc_library_create(anyroc_queue *queue,
                                    const anyroc_library_options *options,
                                    anyroc_library **library);

/// Gives a handle to the same modules that launches on another queue of their device.
anyroc_status anyroc_library_on(const anyroc_library *library, anyroc_queue *queue, anyroc_library **other);

/// Releases a handle to a library.
anyroc_status anyroc_library_release(anyroc_library *library);

/// Describes a library as it is now.
anyroc_status anyroc_library_get_info(const anyroc_library *library, anyroc_library_info *info);

/// Loads a source, a file or a binary now. Code for other devices is passed over, which is no
/// failure, and `fits` then says false. `fits` may be NULL.
anyroc_status anyroc_library_add(anyroc_library *library, const anyroc_code *code, bool *fits);

/// Adds a program that is already loaded.
anyroc_status anyroc_library_add_program(anyroc_library *library, const anyroc_program *program);

/// Notes the .co, .hsaco and .hipfb files of a folder, to be loaded when a kernel of theirs is needed.
/// Those whose names end in another target are passed over, and `count` says how many are left.
/// `count` may be NULL.
anyroc_status anyroc_library_add_folder(anyroc_library *library, const char *folder, size_t *count);

/// Gives the program of the file with this name, loading it if need be. The name has no folder, and
/// may leave out "-xnack-" or "-xnack+".
anyroc_status anyroc_library_get_module(const anyroc_library *library,
                                        const char *file,
                                        anyroc_program **program);

/// Finds a kernel in the first module that has it, loading that if need be. The library remembers the
/// answer, so this also warms a kernel up ahead of its first launch.
anyroc_status anyroc_library_get_kernel(const anyroc_library *library,
                                        const char *name,
                                        anyroc_kernel **kernel);

/// Finds the kernel of an invocation, checks the launch and starts it, on the terms of
/// anyroc_queue_launch. Launching the same invocation again skips the first two.
anyroc_status anyroc_library_launch(anyroc_library *library, const anyroc_invocation *invocation);

/// Checks all the invocations, and only then starts them, in order.
anyroc_status anyroc_library_launch_all(anyroc_library *library,
                                        anyroc_invocation *const *invocations,
                                        size_t count);

/// As anyroc_library_launch_all, and gives the timestamps before and after the launches.
anyroc_status anyroc_library_launch_timed(anyroc_library *library,
                                          anyroc_invocation *const *invocations,
                                          size_t count,
                                          anyroc_event **start,
                                          anyroc_event **end);

/// Creates an invocation with no arguments yet. The kernel is taken from the library's file with the
/// name `file`, and from no other. `file` may be NULL, to search them all.
anyroc_status anyroc_invocation_create(const char *kernel_name,
                                       const char *file,
                                       const anyroc_grid *grid,
                                       anyroc_invocation **invocation);

/// Gives a copy that can be changed by itself. It is cheap, and shares what has been checked.
anyroc_status anyroc_invocation_clone(const anyroc_invocation *invocation, anyroc_invocation **clone);

/// Releases an invocation. Launches of it go on.
anyroc_status anyroc_invocation_release(anyroc_invocation *invocation);

/// Adds the kernel's next argument, a packed block or a reached buffer. The name is for messages, and
/// need not be the kernel's own. A buffer also serves where the kernel declares an 8-byte number.
anyroc_status anyroc_invocation_add(anyroc_invocation *invocation, const char *name, const anyroc_arg *value);

/// Keeps the place of the kernel's next argument, for anyroc_invocation_bind.
anyroc_status anyroc_invocation_reserve(anyroc_invocation *invocation, const char *name);

/// Gives a reserved argument its value, once.
anyroc_status anyroc_invocation_bind(anyroc_invocation *invocation,
                                     const char *name,
                                     const anyroc_arg *value);

/// Replaces the grid of an invocation.
anyroc_status anyroc_invocation_set_grid(anyroc_invocation *invocation, const anyroc_grid *grid);

/// Makes a queue that puts its work into a stream or a command queue of your own, which belongs to
/// this device. For a stream, `raw` may be NULL, which is the default stream.
anyroc_status anyroc_queue_from_raw(anyroc_device *device,
                                    anyroc_raw_kind kind,
                                    void *raw,
                                    anyroc_ownership ownership,
                                    anyroc_queue **queue);

/// Makes a buffer of `size` bytes that you have allocated on this device, given as a device pointer
/// or a cl_mem. No other buffer may name them. Your own work on them has finished, or comes earlier
/// in the stream that uses the buffer, or goes through anyroc_queue_with_raw.
anyroc_status anyroc_buffer_from_raw(anyroc_device *device,
                                     anyroc_type type,
                                     anyroc_raw_kind kind,
                                     void *raw,
                                     size_t size,
                                     anyroc_ownership ownership,
                                     anyroc_buffer **buffer);

/// Gives the vendor's handle to a device, as a number. Do not release or reset it. The emulator has
/// none. `kind` may be NULL.
anyroc_status anyroc_device_get_raw(const anyroc_device *device, anyroc_raw_kind *kind, size_t *raw);

/// Gives the device pointer or the cl_mem of a buffer. Use it inside anyroc_queue_with_raw, or while
/// the buffer is alive and idle, and do not free it. `kind` may be NULL.
anyroc_status anyroc_buffer_get_raw(const anyroc_buffer *buffer, anyroc_raw_kind *kind, void **raw);

/// Calls `submit` with the vendor's stream, so that a library such as rocBLAS can put work into it.
/// That work takes its place in the queue's order, and counts as a use of `buffers`: a read of those
/// that are read-only, and a write of the others. "hsa" and "emu" have no such stream.
anyroc_status anyroc_queue_with_raw(anyroc_queue *queue,
                                    anyroc_buffer *const *buffers,
                                    size_t count,
                                    anyroc_submit_callback submit,
                                    void *user_data);

/// As anyroc_queue_with_raw, but the work is recorded as one step of a batch. `submit` keeps to HIP's
/// rules for stream capture, so it must not wait for the stream. Only "hip" can do this. Until the
/// call returns, any other use of the batch is refused.
anyroc_status anyroc_batch_capture(anyroc_batch *batch,
                                   anyroc_buffer *const *buffers,
                                   size_t count,
                                   anyroc_submit_callback submit,
                                   void *user_data);

/// Calls `visit` with each AMD code object in a binary. It needs neither a device nor ROCm. With a
/// `target`, such as "gfx942:xnack-", it shows only the objects that such a device would load.
/// `target` may be NULL.
anyroc_status anyroc_inspect(const void *binary,
                             size_t size,
                             const char *target,
                             anyroc_inspect_callback visit,
                             void *user_data);

/// As anyroc_inspect, for a file, of which it reads only the parts that it needs. `target` may be NULL.
anyroc_status anyroc_inspect_file(const char *path,
                                  const char *target,
                                  anyroc_inspect_callback visit,
                                  void *user_data);

/// Describes a code object.
anyroc_status anyroc_code_object_get_info(const anyroc_code_object *object, anyroc_code_object_info *info);

/// Describes the kernel at `index` of a code object.
anyroc_status anyroc_code_object_get_kernel_info(const anyroc_code_object *object,
                                                 size_t index,
                                                 anyroc_kernel_info *info);

/// Describes the parameter at `index` of a kernel of a code object.
anyroc_status anyroc_code_object_get_param(const anyroc_code_object *object,
                                           size_t kernel_index,
                                           size_t index,
                                           anyroc_param *param);

/// Sends what kernels print to `sink`, for the whole process. A kernel's text has arrived by the time
/// that a wait for it returns. `sink` may be NULL, which sends the text to standard output again.
/// Replace a sink whose data you want to free only when no kernel is running.
///
/// NVIDIA's driver prints by itself, and so does HIP for HIP C++ kernels on the backend "hip".
anyroc_status anyroc_set_printf_sink(anyroc_printf_callback sink, void *user_data);

/// Starts to record a trace. Only one can run at a time.
anyroc_status anyroc_trace_start(anyroc_trace **trace);

/// Releases a trace. One that has not been finished is discarded.
anyroc_status anyroc_trace_release(anyroc_trace *trace);

/// Waits for two timestamps, and shows the time between them under `name` on the track of their queue.
anyroc_status anyroc_trace_add_device_time(anyroc_trace *trace,
                                           const char *name,
                                           const anyroc_event *start,
                                           const anyroc_event *end);

/// Stops recording, and writes the trace to a file as JSON. If the file cannot be created, the trace
/// goes on. A trace keeps its first 500,000 slices, and `left_out` says how many more there were.
/// `left_out` may be NULL.
anyroc_status anyroc_trace_finish(anyroc_trace *trace, const char *path, uint64_t *left_out);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

/// A struct of zeros that has its size, as in `anyroc_selector selector = ANYROC_INIT(anyroc_selector);`.
#ifdef __cplusplus
extern "C++" template <typename Struct> inline Struct anyroc_init() {
    Struct value = Struct();
    value.struct_size = sizeof value;
    return value;
}
#define ANYROC_INIT(type) (anyroc_init<type>())
#else
#define ANYROC_INIT(type) ((type){.struct_size = sizeof(type)})
#endif

/// A grid of any kind and rank. The functions below are shorter.
static inline anyroc_grid anyroc_grid_of(anyroc_grid_kind kind, uint32_t rank, uint64_t x, uint64_t y, uint64_t z,
                                         uint64_t width, uint64_t height, uint64_t depth) {
    anyroc_grid grid = {sizeof(anyroc_grid), kind, rank, {x, y, z}, {width, height, depth}, 0};
    return grid;
}

/// Enough groups of `width` by `height` by `depth` for `x` by `y` by `z` work-items.
static inline anyroc_grid anyroc_grid_cover(uint64_t x, uint64_t width) {
    return anyroc_grid_of(ANYROC_GRID_COVER, 1, x, 1, 1, width, 1, 1);
}
static inline anyroc_grid anyroc_grid_cover_2d(uint64_t x, uint64_t y, uint64_t width, uint64_t height) {
    return anyroc_grid_of(ANYROC_GRID_COVER, 2, x, y, 1, width, height, 1);
}
static inline anyroc_grid anyroc_grid_cover_3d(uint64_t x, uint64_t y, uint64_t z,
                                               uint64_t width, uint64_t height, uint64_t depth) {
    return anyroc_grid_of(ANYROC_GRID_COVER, 3, x, y, z, width, height, depth);
}

/// `x` by `y` by `z` groups of `width` by `height` by `depth` work-items.
static inline anyroc_grid anyroc_grid_groups(uint64_t x, uint64_t width) {
    return anyroc_grid_of(ANYROC_GRID_GROUPS, 1, x, 1, 1, width, 1, 1);
}
static inline anyroc_grid anyroc_grid_groups_2d(uint64_t x, uint64_t y, uint64_t width, uint64_t height) {
    return anyroc_grid_of(ANYROC_GRID_GROUPS, 2, x, y, 1, width, height, 1);
}
static inline anyroc_grid anyroc_grid_groups_3d(uint64_t x, uint64_t y, uint64_t z,
                                                uint64_t width, uint64_t height, uint64_t depth) {
    return anyroc_grid_of(ANYROC_GRID_GROUPS, 3, x, y, z, width, height, depth);
}

/// Exactly `x` by `y` by `z` work-items, in groups of a size that anyroc chooses.
static inline anyroc_grid anyroc_grid_exact(uint64_t x) {
    return anyroc_grid_of(ANYROC_GRID_EXACT, 1, x, 1, 1, 0, 0, 0);
}
static inline anyroc_grid anyroc_grid_exact_2d(uint64_t x, uint64_t y) {
    return anyroc_grid_of(ANYROC_GRID_EXACT, 2, x, y, 1, 0, 0, 0);
}
static inline anyroc_grid anyroc_grid_exact_3d(uint64_t x, uint64_t y, uint64_t z) {
    return anyroc_grid_of(ANYROC_GRID_EXACT, 3, x, y, z, 0, 0, 0);
}

/// An argument of any kind, with no contents yet. The functions below are shorter.
static inline anyroc_arg anyroc_arg_of(anyroc_arg_kind kind, anyroc_type type, size_t size) {
    anyroc_arg arg = {sizeof(anyroc_arg), kind, type, size, {0}};
    return arg;
}

/// A copy of the number at `number`, which has at most 8 bytes. Use it for f16 and bf16.
static inline anyroc_arg anyroc_arg_number(anyroc_type type, const void *number, size_t size) {
    anyroc_arg arg = anyroc_arg_of(ANYROC_ARG_NUMBER, type, number ? size : 0);
    uint64_t bits = 0;
    if (number && size <= sizeof bits) memcpy(&bits, number, size);
    arg.value.bits = bits;
    return arg;
}

/// A number of the type that the name says.
static inline anyroc_arg anyroc_arg_i8(int8_t number) {
    return anyroc_arg_number(ANYROC_TYPE_I8, &number, sizeof number);
}
static inline anyroc_arg anyroc_arg_u8(uint8_t number) {
    return anyroc_arg_number(ANYROC_TYPE_U8, &number, sizeof number);
}
static inline anyroc_arg anyroc_arg_i16(int16_t number) {
    return anyroc_arg_number(ANYROC_TYPE_I16, &number, sizeof number);
}
static inline anyroc_arg anyroc_arg_u16(uint16_t number) {
    return anyroc_arg_number(ANYROC_TYPE_U16, &number, sizeof number);
}
static inline anyroc_arg anyroc_arg_i32(int32_t number) {
    return anyroc_arg_number(ANYROC_TYPE_I32, &number, sizeof number);
}
static inline anyroc_arg anyroc_arg_u32(uint32_t number) {
    return anyroc_arg_number(ANYROC_TYPE_U32, &number, sizeof number);
}
static inline anyroc_arg anyroc_arg_i64(int64_t number) {
    return anyroc_arg_number(ANYROC_TYPE_I64, &number, sizeof number);
}
static inline anyroc_arg anyroc_arg_u64(uint64_t number) {
    return anyroc_arg_number(ANYROC_TYPE_U64, &number, sizeof number);
}
static inline anyroc_arg anyroc_arg_f32(float number) {
    return anyroc_arg_number(ANYROC_TYPE_F32, &number, sizeof number);
}
static inline anyroc_arg anyroc_arg_f64(double number) {
    return anyroc_arg_number(ANYROC_TYPE_F64, &number, sizeof number);
}
static inline anyroc_arg anyroc_arg_bool(bool flag) {
    return anyroc_arg_number(ANYROC_TYPE_BYTES, &flag, sizeof flag);
}

/// A vector of numbers of `type`, or with ANYROC_TYPE_BYTES a struct, of which only the size is checked.
/// The bytes are read by the call that takes the argument.
static inline anyroc_arg anyroc_arg_value(anyroc_type type, const void *data, size_t size) {
    anyroc_arg arg = anyroc_arg_of(ANYROC_ARG_VALUE, type, size);
    arg.value.data = data;
    return arg;
}

/// A buffer, for a pointer. A NULL buffer is an error, so use anyroc_arg_null for a null pointer.
static inline anyroc_arg anyroc_arg_buffer(const anyroc_buffer *buffer) {
    anyroc_arg arg = anyroc_arg_of(ANYROC_ARG_BUFFER, ANYROC_TYPE_BYTES, 0);
    arg.value.buffer = buffer;
    return arg;
}

/// A null pointer.
static inline anyroc_arg anyroc_arg_null(void) {
    return anyroc_arg_of(ANYROC_ARG_NULL, ANYROC_TYPE_BYTES, 0);
}

/// `size` bytes of group memory, for OpenCL's `local` pointer or a portable LOCAL_ARG.
static inline anyroc_arg anyroc_arg_group_memory(size_t size) {
    return anyroc_arg_of(ANYROC_ARG_GROUP_MEMORY, ANYROC_TYPE_BYTES, size);
}

/// A buffer's address, for a parameter that is declared as an 8-byte number and used as a pointer.
static inline anyroc_arg anyroc_arg_address(const anyroc_buffer *buffer) {
    anyroc_arg arg = anyroc_arg_buffer(buffer);
    arg.kind = ANYROC_ARG_ADDRESS;
    return arg;
}

/// A buffer that the kernel gets to through an address in a struct, a table or a packed block. It takes
/// no parameter's place, but the launch orders it and keeps it alive as it does an argument.
static inline anyroc_arg anyroc_arg_reached(const anyroc_buffer *buffer) {
    anyroc_arg arg = anyroc_arg_buffer(buffer);
    arg.kind = ANYROC_ARG_REACHED;
    return arg;
}

/// All the arguments as one block, each at the offset that anyroc_kernel_get_param gives. It comes first,
/// and only reached buffers follow it.
static inline anyroc_arg anyroc_arg_packed(const void *block, size_t size) {
    anyroc_arg arg = anyroc_arg_value(ANYROC_TYPE_BYTES, block, size);
    arg.kind = ANYROC_ARG_PACKED;
    return arg;
}

/// A variable, whose value a batch can change.
static inline anyroc_arg anyroc_arg_variable(const anyroc_variable *variable) {
    anyroc_arg arg = anyroc_arg_of(ANYROC_ARG_VARIABLE, ANYROC_TYPE_BYTES, 0);
    arg.value.variable = variable;
    return arg;
}

#endif  // ANYROC_RUNTIME_H
