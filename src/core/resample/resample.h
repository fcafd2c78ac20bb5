#pragma once

#include "core/extremes.h"
#include "core/headroom.h"
#include "core/kernel.h"
#include "core/loop_nest.h"
#include "core/numbers.h"
#include "core/resample/tap_layout.h"

namespace knotwork {

struct ResampleAxis {
  std::int64_t inputs = 1, outputs = 1;
  std::int64_t input_stride = 0, output_stride = 0;
  /// The row of the table that gives the problem's first output.
  std::int64_t first_output = 0;
  /// The rows of the whole table, and its interior.
  int table_outputs = 1;
  TapTable::Interior interior = {};
  PackedTaps taps = {};

  /// About how many of the outputs have any tap, from 0 to 1.
  double share_with_taps() const {
    return std::min(double(inputs) * interior.fan_out / table_outputs, 1.0);
  }
};

/// Resamples two axes of real arrays, either of which may be left as it is. Strides count elements.
struct ResampleProblem {
  const void* input;
  void* output;
  DType input_dtype, output_dtype;
  /// Whether float32 arithmetic would be too coarse.
  bool is_double;
  /// Whether each output is one input, bit for bit, or else `fill_bits`.
  bool copies;
  /// Whether each output is a weighted mean, in a dtype precise enough to show a rounding error. It
  /// must then lie within the `Extremes` of its taps.
  bool is_mean;
  /// Whether that needs an explicit clamp even in a kernel that sums axis by axis with fused
  /// multiply-adds. Two taps need none, since their weights add up to exactly 1.
  bool clamps;
  double fill;
  std::uint64_t fill_bits;
  /// The factor that undoes the damping of the weights. See core/headroom.h.
  double gain;
  ResampleAxis rows, columns;
  /// The length of an innermost run that is dense in both arrays.
  std::int64_t channels;
  /// Every other axis.
  LoopNest<2> planes;

  std::int64_t size() const { return planes.size * rows.outputs * columns.outputs * channels; }

  /// Whether each row of either array is a dense run that an int can index, as tuned kernels need.
  bool has_dense_rows() const {
    constexpr std::int64_t kLongest = std::int64_t{1} << 30;
    return (columns.inputs == 1 || columns.input_stride == channels) &&
           (columns.outputs == 1 || columns.output_stride == channels) &&
           std::max(columns.inputs, columns.outputs) * channels <= kLongest && planes.levels <= 2;
  }

  /// Whether tuned kernels have loads and stores for both dtypes.
  bool has_tuned_dtypes() const {
    const auto is_tuned = [&](DType dtype) {
      if (dtype == dtype_of<std::uint8_t>()) return true;
      if (is_double) return dtype == kFloat64;
      return dtype == kFloat32 || dtype.bytes == 2;
    };
    return is_tuned(input_dtype) && is_tuned(output_dtype);
  }

  /// Whether there are so many taps that an uncompensated float32 sum would drift by more than the
  /// output's dtype rounds away.
  bool has_long_sums() const {
    const bool is_coarse = output_dtype.bytes < (output_dtype.is_inexact() ? 4 : 2);
    return !is_double &&
           std::max(rows.interior.width, columns.interior.width) > (is_coarse ? 8192 : 256);
  }

  /// The result for a sum in float64, and the extremes of its taps.
  KNOTWORK_INLINE double finish(double sum, const Extremes<double>& taps) const {
    if (gain == 1) return is_mean ? taps.clamp(sum) : sum;
    return is_double ? restored(sum, gain) : restored(float(sum), float(gain));
  }

  /// Whether it meets what all tuned kernels that do arithmetic need.
  bool is_tunable() const { return !copies && has_dense_rows() && has_tuned_dtypes(); }
};

struct TapLayouts {
  TapLayout rows, columns;
};

inline TapLayouts sparse_layouts(const ResampleProblem& /*problem*/) { return {}; }

/// Sparse too, but with weights in the precision of the arithmetic.
inline TapLayouts working_layouts(const ResampleProblem& problem) {
  const TapLayout sparse{.is_double = problem.is_double};
  return {sparse, sparse};
}

template <typename... Arguments>
struct ResampleKernel : Kernel<ResampleProblem, Arguments...> {
  /// What `run` expects in each axis's `taps`.
  TapLayouts (*layouts)(const ResampleProblem&);
};

/// A problem with a third axis, which its planes leave out. Its tables have the working layout.
struct VolumeProblem {
  ResampleProblem arrays;
  ResampleAxis layers = {};

  std::int64_t size() const { return arrays.size() * layers.outputs; }
};

/// A problem with no tables. `run` takes one whose rows are left as they are.
struct FormulaProblem {
  ResampleProblem arrays;
  TapRule rows, columns;
  /// Null, or the sum of the weights of each column, which `SumWeights` has found.
  const double* totals = nullptr;
};

struct SumWeights {
  TapRule rule;
  double* totals;

  KNOTWORK_HOST_DEVICE void operator()(std::int64_t j) const {
    totals[j] = rule.total(rule.footprint(j));
  }
};

}  // namespace knotwork
