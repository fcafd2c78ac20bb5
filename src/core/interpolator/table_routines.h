#pragma once

#include <variant>

#include "core/loop_nest.h"
#include "core/numbers.h"
#include "knotwork/detail/stencil.h"

// Elementwise steps before and after the engines.
namespace knotwork {

KNOTWORK_INLINE double load_since(double epoch, const void* data, DType dtype,
                                  std::int64_t offset) {
  return visit_real(dtype, [&]<typename T>(Type<T>) {
    return detail::since(epoch, static_cast<const T*>(data)[offset]);
  });
}

/// Subtracts the epoch from coordinates, into a dense float64 array.
struct MeasureFromEpoch {
  const void* data;
  DType dtype;
  LoopNest<1> loops;
  double epoch;
  double* out;

  std::int64_t items() const { return loops.size; }
  KNOTWORK_HOST_DEVICE void operator()(std::int64_t index) const {
    out[index] = load_since(epoch, data, dtype, loops.offsets(index).of[0]);
  }
};

/// Checks periodic data. It flags each line whose last number differs from its first by more than
/// rounding explains.
struct FlagOpenSeams {
  const void* data;
  DType dtype;
  LoopNest<1> lines;
  std::int64_t length, stride;
  /// The gaps that are allowed, as shares of the greatest size in the line.
  double fine, coarse;
  bool* flags;

  std::int64_t items() const { return lines.size; }
  KNOTWORK_HOST_DEVICE void operator()(std::int64_t index) const {
    const auto at = [&, first = lines.offsets(index).of[0]](std::int64_t i) {
      return load_real(data, dtype, first + i * stride);
    };
    const double start = at(0), end = at(length - 1), gap = std::fabs(end - start);
    // Float64 data may have been computed in float32, and then gets the coarse tolerance.
    const double tolerance = float(start) == start && float(end) == end ? coarse : fine;
    bool is_open = gap > 0;
    for (std::int64_t i = 0; is_open && i < length; ++i)
      is_open = gap > tolerance * std::fabs(at(i));
    flags[index] = is_open;
  }
};

/// Two dense float32 or float64 arrays, one after the other: a weighted sum, and its weight.
struct SumAndWeight {
  void* data;
  bool is_float32;
  std::int64_t size;

  std::int64_t items() const { return size; }
  template <typename Visit>
  KNOTWORK_INLINE void visit(std::int64_t index, Visit both) const {
    const auto in = [&](auto* first) { both(first[index], first[size + index]); };
    is_float32 ? in(static_cast<float*>(data)) : in(static_cast<double*>(data));
  }
};

/// For `skipna`: a NaN becomes 0 with weight 0, and any other value gets weight 1.
struct SplitHoles : SumAndWeight {
  KNOTWORK_HOST_DEVICE void operator()(std::int64_t index) const {
    visit(index, [](auto& sum, auto& weight) {
      weight = detail::OneUnlessNaN::read(sum);
      sum = detail::ZeroIfNaN::read(sum);
    });
  }
};

/// Divides the sum by its weight, or makes it NaN if the weight is too small.
struct Renormalise : SumAndWeight {
  double least_weight;
  /// If so, the sum is an amount, and is not divided. A NaN weight then stands for no taps at all.
  bool is_total = false;

  KNOTWORK_HOST_DEVICE void operator()(std::int64_t index) const {
    visit(index, [&]<typename T>(T& sum, T weight) {
      const bool is_kept =
          detail::weighs_enough<T>(weight, least_weight) || (is_total && std::isnan(weight));
      sum = !is_kept ? T(NAN) : is_total ? sum : sum / weight;
    });
  }
};

using TableRoutine = std::variant<MeasureFromEpoch, FlagOpenSeams, SplitHoles, Renormalise>;

}  // namespace knotwork
