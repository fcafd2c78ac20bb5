#pragma once

#include "core/resample/positions.h"
#include "core/resample/resample.h"

namespace knotwork {

/// Resizes the rows and columns of each item of a batch through a window of its own, in float32.
/// Strides count elements. An item whose window has a fault becomes NaN.
struct CropsProblem {
  struct Axis {
    AxisRule rule;
    std::int64_t input_stride, output_stride;
    /// That any window gives an output.
    std::int64_t most_taps;
    /// Of the item's (low, high) among its windows.
    std::int64_t window_offset;
  };
  struct Loop {
    std::int64_t extent = 1, input_stride = 0, output_stride = 0;
  };

  const void* input;
  void* output;
  DType input_dtype, output_dtype;
  const void* windows = nullptr;
  DType window_dtype = {};
  /// From one item's windows to the next's, and from a low end to a high one.
  std::int64_t item_stride = 0, end_stride = 0;
  Axis rows = {}, columns = {};
  /// Channels lie side by side in the input, and planes do not.
  Loop items, planes = {}, channels = {};
  double fill, gain;
  /// Whether no weight is negative.
  bool is_mean;
};

}  // namespace knotwork
