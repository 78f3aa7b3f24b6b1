/* hiprtc has the complex types built in from ROCm 6. On NVIDIA they are CUDA's. */
#pragma once

#ifdef __CUDACC_RTC__
#include <cuComplex.h>
typedef cuFloatComplex hipFloatComplex, hipComplex;
typedef cuDoubleComplex hipDoubleComplex;
#define make_hipComplex make_cuComplex
#define make_hipFloatComplex make_cuFloatComplex
#define make_hipDoubleComplex make_cuDoubleComplex
#define hipComplexDoubleToFloat cuComplexDoubleToFloat
#define hipComplexFloatToDouble cuComplexFloatToDouble
#define ANYROC_COMPLEX(name) \
    template <class... T> __device__ auto hip##name(T... z) { return cu##name(z...); } \
    template <class... T> __device__ auto hip##name##f(T... z) { return cu##name##f(z...); }
ANYROC_COMPLEX(Creal) ANYROC_COMPLEX(Cimag) ANYROC_COMPLEX(Conj) ANYROC_COMPLEX(Cabs) ANYROC_COMPLEX(Cadd)
ANYROC_COMPLEX(Csub) ANYROC_COMPLEX(Cmul) ANYROC_COMPLEX(Cdiv) ANYROC_COMPLEX(Cfma)
#undef ANYROC_COMPLEX
#elif !defined(HIP_INCLUDE_HIP_AMD_DETAIL_HIP_COMPLEX_H)
#include_next <hip/hip_complex.h>
#endif
