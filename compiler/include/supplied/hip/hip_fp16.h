/* hiprtc has the half types built in. */
#ifdef __CUDACC_RTC__
#include <cuda_fp16.h>
#endif
