#pragma once

// The macros serve the library's own headers, and are not part of its API.

#ifdef __CUDACC__
#define KNOTWORK_HOST_DEVICE __host__ __device__
#else
#define KNOTWORK_HOST_DEVICE
#endif

// Small arrays stay in registers only when the functions and loops that index them are inlined and
// unrolled.
#ifdef __CUDACC_RTC__
#define KNOTWORK_INLINE __device__ __forceinline__
#else
#define KNOTWORK_INLINE KNOTWORK_HOST_DEVICE inline __attribute__((always_inline))
#endif

#ifdef __CUDA_ARCH__
#define KNOTWORK_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define KNOTWORK_UNROLL
#else
#define KNOTWORK_UNROLL _Pragma("GCC unroll 4")
#endif

/// For a short loop that GCC would otherwise leave rolled.
#ifdef __CUDACC__
#define KNOTWORK_UNROLL_ALL KNOTWORK_UNROLL
#else
#define KNOTWORK_UNROLL_ALL _Pragma("GCC unroll 8")
#endif

namespace knotwork {

inline constexpr int kMaxGridRank = 12;
inline constexpr int kMaxArrayRank = 32;

}  // namespace knotwork
