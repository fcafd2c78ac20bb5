#pragma once

#include "core/arrays/reduce.h"

// A chunk is what one thread of a reduction loads and folds at once. Narrow dtypes are bound by the
// instructions spent here.
namespace knotwork::cuda {

/// The elements of a chunk.
__host__ __device__ constexpr int loads_of(int element_bytes) {
  return std::min(64 / element_bytes, 32);
}

/// The narrowest type of a register that holds every value of `T`.
template <typename T>
using Held = std::conditional_t<
    sizeof(T) >= 4, T,
    std::conditional_t<std::is_integral_v<T> || std::is_same_v<T, Bool>, int, float>>;

/// The first `count` elements are the chunk's, and the rest repeat its last.
template <typename T, int Size>
struct Chunk {
  T of[Size];
  int count;
  std::int64_t first_index, index_stride;

  template <typename Stored>
  __device__ __forceinline__ void load(const Stored* from, std::int64_t stride) {
#pragma unroll
    for (int i = 0; i < Size; ++i) {
      of[i] = cast<T>(*from);
      if (i + 1 < count) from += stride;
    }
  }

  /// For a whole chunk of adjacent elements, aligned to 16 bytes.
  template <typename Stored>
  __device__ __forceinline__ void load_packs(const Stored* from) {
    constexpr int kPack = 16 / sizeof(Stored);
#pragma unroll
    for (int first = 0; first < Size; first += kPack) {
      const uint4 pack = *reinterpret_cast<const uint4*>(from + first);
      const unsigned words[] = {pack.x, pack.y, pack.z, pack.w};
#pragma unroll
      for (int i = 0; i < kPack; ++i) {
        using Bits = std::conditional_t<sizeof(Stored) == 1, std::uint8_t, std::uint16_t>;
        const auto bits = Bits(words[i * 4 / kPack] >> 8 * (i * sizeof(Stored) % 4));
        of[first + i] = cast<T>(__builtin_bit_cast(Stored, bits));
      }
    }
  }
};

template <typename Monoid, typename T, int Size>
__device__ __forceinline__ auto fold(const Monoid& monoid, typename Monoid::State state,
                                     const Chunk<T, Size>& chunk) {
  std::int64_t index = chunk.first_index;
#pragma unroll
  for (int i = 0; i < Size; ++i, index += chunk.index_stride) {
    const auto lifted = monoid.lift(cast<typename Monoid::Value>(chunk.of[i]), index);
    if (i < chunk.count) state = monoid.combine(state, lifted);
  }
  return state;
}

/// The largest of a chunk, and where it first is. Integers are compared in 32 bits if they fit.
template <typename Value, typename T, int Size>
class Peak {
 public:
  __device__ __forceinline__ Peak(const Largest<Value>& largest, const Chunk<T, Size>& chunk)
      : largest_(largest) {
#pragma unroll
    for (int i = 0; i < Size; ++i) {
      if constexpr (kIsShort) {
        keys_[i] = chunk.of[i] ^ reversal();
        top_ = i == 0 ? keys_[i] : max(top_, keys_[i]);
      } else {
        keys_[i] = largest.lift(cast<Value>(chunk.of[i]), 0);
        top_ = i == 0 ? keys_[i] : largest.combine(top_, keys_[i]);
      }
    }
  }

  __device__ __forceinline__ Value state() const {
    if constexpr (kIsShort) {
      return largest_.lift(top_ ^ reversal(), 0);
    } else {
      return top_;
    }
  }

  __device__ __forceinline__ int position() const {
    int position = Size - 1;
#pragma unroll
    for (int i = Size - 2; i >= 0; --i) {
      if (!Largest<Key>::beats(top_, keys_[i])) position = i;
    }
    return position;
  }

 private:
  static constexpr bool kIsShort = std::is_integral_v<T> && sizeof(T) == 4;
  using Key = std::conditional_t<kIsShort, T, Value>;

  __device__ int reversal() const { return -int(largest_.flipped_bits & 1); }

  Largest<Value> largest_;
  Key keys_[Size], top_;
};

template <typename Value, typename T, int Size>
__device__ __forceinline__ Value fold(const Largest<Value>& monoid,
                                      typename Largest<Value>::State state,
                                      const Chunk<T, Size>& chunk) {
  return monoid.combine(state, Peak(monoid, chunk).state());
}

template <typename Value, typename T, int Size>
__device__ __forceinline__ auto fold(const IndexOfLargest<Value>& monoid,
                                     typename IndexOfLargest<Value>::State state,
                                     const Chunk<T, Size>& chunk) {
  const Peak peak(monoid.largest, chunk);
  return monoid.combine(state,
                        {peak.state(), chunk.first_index + peak.position() * chunk.index_stride});
}

}  // namespace knotwork::cuda
