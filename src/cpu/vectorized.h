#pragma once

#include <cstddef>
#include <cstdint>

// Simple loops need no hand-written SIMD, only a compiler that is allowed more than SSE2. They are
// bound by memory before AVX-512 would help.
namespace knotwork::cpu {

#ifdef __x86_64__
template <typename Loop>
[[gnu::target("avx2"), gnu::flatten]] auto with_avx2(const Loop& loop) {
  return loop();
}
#endif

/// Prefetches `base + bytes`, which may lie past the end of its array. It must be inlined, or GCC
/// drops the call as having no effect.
template <int Locality = 3>
[[gnu::always_inline]] inline void prefetch(const void* base, std::size_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + bytes),
                     0, Locality);
}

/// The fastest way to stream memory differs between AMD's processors and the others.
inline bool is_amd() {
#ifdef __x86_64__
  return __builtin_cpu_is("amd");
#else
  return false;
#endif
}

inline bool is_zen4_or_later() {
#ifdef __x86_64__
  return is_amd() && __builtin_cpu_supports("avx512f");
#else
  return false;
#endif
}

/// Calls `loop()`, compiled for AVX2 if this processor has it. Both ways give the same bits.
template <typename Loop>
auto vectorized(const Loop& loop) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return with_avx2(loop);
#endif
  return loop();
}

}  // namespace knotwork::cpu
