#pragma once

#include "core/loop_nest.h"
#include "core/views.h"

namespace knotwork {

/// The numbers along one axis of an array, at one setting of all its other indices.
template <typename Real>
struct Line {
  Real* data;
  std::int64_t stride;

  KNOTWORK_INLINE Real& operator[](std::int64_t row) const { return data[row * stride]; }
};

/// The arrays of a routine that makes each output line from the matching input line.
struct Lines {
  Line<const double> input;
  Line<double> output;
  LoopNest<2> lines;
  /// The length of an output line.
  int rows;

  struct Item {
    Line<const double> input;
    Line<double> output;
    int row;
  };

  KNOTWORK_INLINE int length() const { return rows; }
  /// The number of (row, line) pairs, and one of them.
  KNOTWORK_INLINE std::int64_t items() const { return lines.size * rows; }
  KNOTWORK_INLINE Item item(std::int64_t index) const {
    if (lines.size == 1) return {input, output, static_cast<int>(index)};
    const std::int64_t row = index / lines.size;
    return at(lines.offsets(index - row * lines.size), static_cast<int>(row));
  }
  KNOTWORK_INLINE Item at(const LoopNest<2>::Offsets& line, int row) const {
    return {
        {input.data + line.of[0], input.stride}, {output.data + line.of[1], output.stride}, row};
  }
};

/// The arrays are both float64 or both complex128, and differ in shape only along `axis`. Real and
/// imaginary parts are separate lines.
inline Lines lines_of(const ArrayView& input, const MutableArrayView& output, int axis = 0) {
  const ArrayView from = as_reals(input);
  const MutableArrayView to = as_reals(output);
  Dims others = to.shape;
  others[axis] = 1;
  return {{static_cast<const double*>(from.data), from.strides[axis]},
          {static_cast<double*>(to.data), to.strides[axis]},
          LoopNest<2>(others, from.strides, to.strides),
          static_cast<int>(to.shape[axis])};
}

}  // namespace knotwork
