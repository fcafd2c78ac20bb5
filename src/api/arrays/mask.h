#pragma once

#include "api/executor.h"
#include "core/arrays/piecewise.h"

namespace knotwork {

/// A condition on the leading axes of an array, as dense bools over all of its axes.
Input spread_condition(const Executor& executor, const ArrayView& condition, const Dims& shape);

/// NumPy's `array[condition]`, for reading and for writing. Making one waits for the GPU.
class Mask {
 public:
  Mask(const Executor& executor, const ArrayView& condition, const Dims& shape);

  /// The shape of `array[condition]`.
  const Dims& selected_shape() const { return selected_shape_; }

  /// `selected = array[condition]`.
  void extract(const ArrayView& array, const MutableArrayView& selected) const;
  /// `array[condition] = selected`, for a dense and aligned array.
  void place(const ArrayView& selected, const MutableArrayView& array) const;

 private:
  void move(const ArrayView& source, const MutableArrayView& destination, bool packs) const;

  const Executor& executor_;
  Input bools_;
  Segments segments_;
  Scratch starts_;
  Dims selected_shape_;
};

}  // namespace knotwork
