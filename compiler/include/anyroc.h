/* One kernel file for every GPU. It is written in OpenCL C 1.2, and means what it means there.
 *
 * Qualifiers are the upper-case macros below; functions and types keep their OpenCL names.
 *
 *   KERNEL                     starts a kernel
 *   MAX_GROUP_SIZE(n)          after KERNEL: groups have at most n work-items (count on 256 without it)
 *   DEVICE                     starts a helper function
 *   GLOBAL, CONSTANT, LOCAL    the address space that a pointer points into
 *   RESTRICT                   on a pointer that no other aliases
 *   SHARED                     declares a variable in group memory, at the top of a kernel
 *   LOCAL_ARG(T)               the type of a parameter that points to group memory sized at launch
 *   CONSTANT_TABLE             declares a read-only table outside any function
 *
 * For a C++ compiler, anyroc translates a portable source and puts it in the namespace `anyroc`, where
 * OpenCL's types and functions hide the vendor's. A C++ source that includes this header is not
 * translated: it gets the macros, and the functions for which the vendor has no name.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef ANYROC_H
#define ANYROC_H

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)

#include "anyroc/qualifiers.h"
#include "anyroc/opencl.h"
#include "anyroc/opencl_mends.h"
#include "anyroc/extensions.h"
#include "anyroc/groups.h"

#else

#include "anyroc/cpp.h"
#include "anyroc/cpp_constants.h"
namespace anyroc {
#include "anyroc/cpp_vectors.h"
#include "anyroc/cpp_conversions.h"
#include "anyroc/cpp_integers.h"
#include "anyroc/cpp_floats.h"
inline namespace exported {
#include "anyroc/cpp_work_items.h"
#include "anyroc/cpp_memory.h"
#include "anyroc/extensions.h"
#include "anyroc/groups.h"
}
}
#ifndef ANYROC_TRANSLATED
using namespace anyroc::exported;
#endif

#endif
#endif
