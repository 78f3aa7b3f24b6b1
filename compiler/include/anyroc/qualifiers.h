/* The macros that stand for OpenCL's keywords. The translator to C++ starts from these too. */
#define KERNEL __kernel
#define GLOBAL __global
#define CONSTANT __constant
#define LOCAL __local
#define RESTRICT restrict
#define SHARED __local
#define LOCAL_ARG(T) __local T *
#define CONSTANT_TABLE __constant

/* Macros, because some drivers' own headers already have these typedefs. */
#define int8_t char
#define uint8_t uchar
#define int16_t short
#define uint16_t ushort
#define int32_t int
#define uint32_t uint
#define int64_t long
#define uint64_t ulong
