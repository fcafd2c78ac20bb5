#pragma once

#include <algorithm>
#include <cstdint>

#include "knotwork/array_view.h"

namespace knotwork {

KNOTWORK_INLINE constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) {
  return (a + b - 1) / b;
}

/// Loops over one shape in several strided arrays at once, with axes merged wherever all allow it.
/// Level 0 is the innermost, and there is always at least that one.
template <int Arrays>
struct LoopNest {
  struct Offsets {
    std::int64_t of[Arrays];
  };

  int levels = 1;
  std::int64_t size = 1;
  std::int64_t extents[kMaxArrayRank + 1];
  Offsets strides[kMaxArrayRank + 1];

  template <typename... Strides>
  explicit LoopNest(const Dims& shape, const Strides&... array_strides) {
    static_assert(sizeof...(Strides) == Arrays);
    extents[0] = 1;
    strides[0] = {};
    for (int a = shape.size() - 1; a >= 0; --a) {
      if (shape[a] != 1) wrap(shape[a], {{array_strides[a]...}});
    }
  }

  KNOTWORK_INLINE Offsets offsets(std::int64_t index) const {
    Offsets result{};
    for (int level = 0; level < levels; ++level) {
      const std::int64_t outer = level + 1 < levels ? index / extents[level] : 0;
      const std::int64_t step = index - outer * extents[level];
      for (int k = 0; k < Arrays; ++k) result.of[k] += step * strides[level].of[k];
      index = outer;
    }
    return result;
  }

  /// Takes one loop out of the nest, for the caller to run.
  void remove(int level) {
    size /= extents[level];
    extents[level] = 1;
    strides[level] = {};
  }

  /// All loops but the innermost.
  LoopNest outer_loops() const {
    LoopNest outer = *this;
    if (size > 0) outer.remove(0);
    if (levels > 1) {
      std::copy_n(extents + 1, --outer.levels, outer.extents);
      std::copy_n(strides + 1, outer.levels, outer.strides);
    }
    return outer;
  }

 private:
  void wrap(std::int64_t extent, const Offsets& stride) {
    const int top = levels - 1;
    bool merges = true;
    for (int k = 0; k < Arrays; ++k) merges &= stride.of[k] == strides[top].of[k] * extents[top];
    if (size == 1) {
      extents[top] = extent;
      strides[top] = stride;
    } else if (merges) {
      extents[top] *= extent;
    } else {
      extents[levels] = extent;
      strides[levels++] = stride;
    }
    size *= extent;
  }
};

}  // namespace knotwork
