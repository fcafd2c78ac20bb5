#pragma once

#include <cstdint>

namespace knotwork::cuda {

/// `Count` adjacent bytes, from any address. It reads whole words, but none that holds none of
/// them, and so up to 3 bytes more on either side.
template <int Count>
struct ByteRow {
  static constexpr int kWords = (Count + 3) / 4;

  unsigned words[kWords];

  ByteRow() = default;
  __device__ __forceinline__ explicit ByteRow(const std::uint8_t* at) {
    const auto address = unsigned(reinterpret_cast<std::uintptr_t>(at));
    const auto* const aligned = reinterpret_cast<const unsigned*>(
        reinterpret_cast<std::uintptr_t>(at) & ~std::uintptr_t{3});
    unsigned loaded[kWords + 1];
#pragma unroll
    for (int w = 0; w <= kWords; ++w)
      loaded[w] = w < kWords || address % 4 > 4 * w - Count ? __ldg(aligned + w) : 0;
#pragma unroll
    for (int w = 0; w < kWords; ++w)
      words[w] = __funnelshift_r(loaded[w], loaded[w + 1], 8 * address);
  }

  __device__ __forceinline__ float exact(int i) const {
    return __uint_as_float(__byte_perm(words[i / 4], __float_as_uint(0x1p23F), 0x7440 + i % 4)) -
           0x1p23F;
  }
  /// A byte, as the subnormal float that has its bits. That takes no conversion.
  __device__ __forceinline__ float tiny(int i) const {
    return __uint_as_float(__byte_perm(words[i / 4], 0, 0x4440 + i % 4));
  }
};

}  // namespace knotwork::cuda
