#pragma once

#include "core/headroom.h"
#include "core/loop_nest.h"
#include "core/warp/folding.h"

namespace knotwork {

/// The inverse of a sampled B-spline is the sum over its poles of `gain * pole^|distance|`.
struct PrefilterPoles {
  int count;
  double poles[2], gains[2];
  /// The distance at which the response has fallen below the dtype's rounding error.
  int reach;

  /// For a degree from 2 to 5.
  PrefilterPoles(int degree, DType dtype);
};

/// The most that the coefficients of a spline on a uniform axis can exceed its values by. Rounding
/// errors grow as much.
constexpr double uniform_amplification(int degree) {
  constexpr double kOfDegree[] = {1, 1, 2, 3, 4.8, 7.5};
  return kOfDegree[degree];
}

/// Beyond this product over the axes, float32 coefficients could leave fewer than 14 good bits.
inline constexpr double kMostFloat32Amplification = 1024;

/// Filters each line along the middle axis of dense (outer, length, inner) arrays. A line is cut
/// into segments, each of which starts `reach` samples early, on samples that the edge rule
/// supplies if need be. So there are no end conditions to solve, and no tables.
struct PrefilterProblem {
  const void* source;
  void* destination;
  DType dtype;  ///< float32 or float64
  std::int64_t outer, inner;
  PrefilterPoles response;
  /// Of a destination line, which is `margin` longer than a source line at each end.
  Folding folding;
  int margin;
  /// Whether the margin holds `fill`, and not the end samples.
  bool is_filled;
  double fill;
  /// The end samples are multiplied by this, and the end results divided. A mirror's transpose
  /// needs 2.
  double end_weight;
  /// What samples are multiplied by, and what results are `restored` by. See core/headroom.h.
  double damping, gain;

  KNOTWORK_INLINE std::int64_t length() const { return folding.length(); }
  KNOTWORK_INLINE std::int64_t source_length() const { return length() - std::int64_t{2} * margin; }

  /// The source's sample behind any row, or the nearest to it.
  template <typename Index>
  KNOTWORK_INLINE Index source_row(Index row) const {
    return std::min(std::max(folding(row) - margin, Index{0}), Index(source_length() - 1));
  }

  /// Whether `sample` can return anything other than the stored value.
  KNOTWORK_INLINE bool alters_samples() const { return is_filled || end_weight != 1; }

  template <typename Index, typename Real>
  KNOTWORK_INLINE Real sample(Index row, Real stored) const {
    const Index folded = folding(row);
    if (is_filled && (folded < margin || folded >= Index(length() - margin))) return Real(fill);
    return is_end(folded) ? Real(end_weight) * stored : stored;
  }

  template <typename Index>
  KNOTWORK_INLINE bool is_end(Index row) const {
    return row == 0 || row == Index(length() - 1);
  }
};

/// A line much shorter than the reach would be folded many times over, so it is multiplied by a
/// dense matrix instead.
template <typename T>
struct ShortPrefilter {
  static constexpr int kLongest = 8;

  const T* source;
  T* destination;
  std::int64_t inner;
  int length;
  T gain;
  T matrix[kLongest][kLongest] = {};

  explicit ShortPrefilter(const PrefilterProblem& problem)
      : source(static_cast<const T*>(problem.source)),
        destination(static_cast<T*>(problem.destination)),
        inner(problem.inner),
        length(int(problem.length())),
        gain(T(problem.gain)) {
    const PrefilterPoles& response = problem.response;
    const auto weight = [&](int row) { return problem.is_end(row) ? problem.end_weight : 1; };
    for (int i = 0; i < length; ++i) {
      double sums[kLongest] = {};
      for (int p = 0; p < response.count; ++p) {
        double term = response.gains[p];
        sums[i] += term;
        for (int distance = 1; distance <= response.reach; ++distance) {
          term *= response.poles[p];
          sums[problem.folding(i - distance)] += term, sums[problem.folding(i + distance)] += term;
        }
      }
      for (int j = 0; j < length; ++j)
        matrix[i][j] = T(sums[j] * problem.damping * weight(j) / weight(i));
    }
  }

  KNOTWORK_HOST_DEVICE void operator()(std::int64_t line) const {
    const std::int64_t first =
        inner == 1 ? line * length : line + line / inner * inner * (length - 1);
    for (int i = 0; i < length; ++i) {
      T sum = 0;
      for (int j = 0; j < length; ++j) sum += matrix[i][j] * source[first + j * inner];
      destination[first + i * inner] = restored(sum, gain);
    }
  }
};

}  // namespace knotwork
