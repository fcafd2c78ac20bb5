#pragma once

#include <cmath>
#include <variant>

#include "core/loop_nest.h"
#include "core/resample/tap_table.h"

// The steps of a fit that run on its device. All arrays are dense float64.
namespace knotwork {

inline constexpr int kMaxFitRank = 6;

/// Where a sparse matrix on a grid has its entries. Along each axis, it has a row of `count`
/// entries for each of `width` offsets from `lowest` on.
struct StencilShape {
  struct Axis {
    int count, lowest, width;
    bool wraps;
    /// From one row's entry to the next, and from one unknown to the next.
    std::int64_t stride, step;
  };

  Axis axes[kMaxFitRank];
  int rank;

  KNOTWORK_INLINE std::int64_t unknowns() const { return axes[0].step * axes[0].count; }
  KNOTWORK_INLINE std::int64_t entries() const {
    return axes[0].stride * axes[0].count * axes[0].width;
  }
};

/// out = base + scale * A x, where `base` may be null or `out`. An item is a run of unknowns along
/// the last axis.
struct StencilProduct {
  StencilShape shape;
  const double *entries, *x, *base;
  double* out;
  double scale;

  template <int Run>
  KNOTWORK_HOST_DEVICE std::int64_t items() const {
    const int count = shape.axes[shape.rank - 1].count;
    return shape.unknowns() / count * ceil_div(count, Run);
  }

  template <int Run>
  KNOTWORK_INLINE void run(std::int64_t item) const {
    const StencilShape::Axis& last = shape.axes[shape.rank - 1];
    const auto runs = unsigned(ceil_div(last.count, Run)), line = unsigned(item) / runs;
    const int begin = int(unsigned(item) % runs) * Run,
              size = Run < last.count - begin ? Run : last.count - begin;
    double sums[Run];
    for (int k = 0; k < Run && k < size; ++k) sums[k] = 0;
    for (unsigned offsets = 0;; ++offsets) {
      std::int64_t entry = 0, neighbour = 0;
      unsigned rest = offsets, others = line;
      bool is_inside = true;
      for (int a = shape.rank - 2; a >= 0; --a) {
        const StencilShape::Axis& axis = shape.axes[a];
        const int i = int(others % axis.count), offset = int(rest % axis.width);
        others /= axis.count, rest /= axis.width;
        const int j = beside(axis, i + offset + axis.lowest);
        is_inside &= j >= 0;
        entry += (offset * axis.count + i) * axis.stride, neighbour += j * axis.step;
      }
      if (rest > 0) break;
      if (is_inside) add_line<Run>(last, entries + entry + begin, x + neighbour, begin, size, sums);
    }
    const std::int64_t first = std::int64_t{line} * last.count + begin;
    for (int k = 0; k < Run && k < size; ++k)
      out[first + k] = (base ? base[first + k] : 0) + scale * sums[k];
  }

 private:
  /// The unknown at an index, or -1.
  KNOTWORK_INLINE static int beside(const StencilShape::Axis& axis, int j) {
    if (j >= 0 && j < axis.count) return j;
    return axis.wraps ? (j % axis.count + axis.count) % axis.count : -1;
  }

  template <int Run>
  KNOTWORK_INLINE static void add_line(const StencilShape::Axis& axis, const double* row,
                                       const double* line, int begin, int size,
                                       double* __restrict sums) {
    for (int offset = 0; offset < axis.width; ++offset, row += axis.count) {
      const int start = begin + offset + axis.lowest;
      const auto add_near_an_end = [&](int k) {
        if (const int j = beside(axis, start + k); j >= 0) sums[k] += row[k] * line[j];
      };
      if constexpr (Run == 1) {
        add_near_an_end(0);
      } else {
        int low = 0, high = size;
        for (; low < high && start + low < 0; ++low) add_near_an_end(low);
        for (; low < high && start + high > axis.count; --high) add_near_an_end(high - 1);
        for (int k = low; k < high; ++k) sums[k] += row[k] * line[start + k];
      }
    }
  }
};

/// A table of taps along the middle axis of dense (outer, length, inner) arrays, on the CPU. A
/// fit's tables jump about, so the `resample` engine would take them an element at a time.
struct SparseProduct {
  const TapTable& table;
  const double* input;
  double* output;
  std::int64_t outer, inner;
};

/// out = a x + b y, where `y` is not read if `b` is zero.
struct Combine {
  double a;
  const double* x;
  double b;
  const double* y;
  double* out;
  std::int64_t size;

  std::int64_t items() const { return size; }
  double operations() const { return 2; }
  KNOTWORK_HOST_DEVICE void operator()(std::int64_t i) const {
    out[i] = a * x[i] + (b == 0 ? 0 : b * y[i]);
  }
};

/// Writes 1 over an `x` that differs from `y` by more than a sum's rounding, and else 0.
struct FlagUnequal {
  double* x;
  const double* y;
  std::int64_t size;

  std::int64_t items() const { return size; }
  double operations() const { return 4; }
  KNOTWORK_HOST_DEVICE void operator()(std::int64_t i) const {
    x[i] = !(std::fabs(x[i] - y[i]) <= 0x1p-42 * y[i]);
  }
};

/// The sums of x y over interleaved parts. Those depend on the size alone, so the total repeats.
struct PartialDots {
  static constexpr std::int64_t kTerms = 32, kParts = 32;

  const double *x, *y;
  double* sums;
  std::int64_t size;

  std::int64_t items() const { return ceil_div(size, kTerms * kParts) * kParts; }
  double operations() const { return kTerms; }
  KNOTWORK_HOST_DEVICE void operator()(std::int64_t part) const {
    double sum = 0;
    std::int64_t i = part / kParts * kParts * kTerms + part % kParts;
    for (int term = 0; term < kTerms && i < size; ++term, i += kParts) sum += x[i] * (y ? y[i] : 1);
    sums[part] = sum;
  }
};

/// Signs that look random, and are the same at every run and on every device.
KNOTWORK_INLINE double random_sign(std::uint64_t index) {
  for (int round = 0; round < 3; ++round) index = (index ^ index >> 31) * 0x9e3779b97f4a7c15 + 1;
  return index >> 63 ? 1 : -1;
}

/// Random signs, times the roots of any weights. Each weight has `columns` of them.
struct DrawSigns {
  const double* weights;
  double* out;
  std::int64_t size, columns;

  std::int64_t items() const { return size * columns; }
  double operations() const { return 8; }
  KNOTWORK_HOST_DEVICE void operator()(std::int64_t i) const {
    out[i] = random_sign(i) * (weights ? std::sqrt(weights[i / columns]) : 1);
  }
};

/// out = data + Σₐ smoothₐ stiffnessₐ ⊗ (the mass of every other axis). An item is one entry.
struct AddPenalty {
  const double* data;
  double* out;
  std::int64_t size;
  int rank;
  struct Axis {
    const double *mass, *stiffness;
    double smooth;
    int pairs;
  } axes[kMaxFitRank];

  std::int64_t items() const { return size; }
  double operations() const { return 8.0 * rank; }
  KNOTWORK_HOST_DEVICE void operator()(std::int64_t entry) const {
    double mass = 1, penalty = 0;
    auto rest = unsigned(entry);
    for (int a = rank - 1; a >= 0; --a) {
      const Axis& axis = axes[a];
      const unsigned pair = rest % axis.pairs;
      rest /= axis.pairs;
      penalty = penalty * axis.mass[pair] + mass * axis.smooth * axis.stiffness[pair];
      mass *= axis.mass[pair];
    }
    out[entry] = data[entry] + penalty;
  }
};

/// A factorised sparse approximate inverse, GᵀG ≈ A⁻¹ (Kolotilina and Yeremin). A row of G is the
/// last of the inverse Cholesky factor of A on a patch: the box of unknowns that ends at its own.
/// An item does a share of the rows.
struct InvertPatches {
  StencilShape matrix, lower;
  const double* entries;
  /// G, and its transpose, which starts as zeros.
  double *factor, *transpose;
  struct Member {
    /// From the patch's last unknown, on each axis.
    int back[kMaxFitRank];
    /// From that one's first entry in each of the two, to the entry for this one.
    std::int64_t in_factor, in_transpose;
  };
  const Member* members;
  /// Likewise in A, for each pair of members, row by row up to the diagonal.
  const std::int64_t* pairs;
  int size;
  /// Room for a triangle and a vector for each item. A GPU interleaves them, and the rows too.
  double* work;
  std::int64_t workers;
  bool is_interleaved;

  KNOTWORK_HOST_DEVICE std::int64_t room() const { return size * (size + 3) / 2; }
  std::int64_t items() const { return workers; }
  double operations() const {
    return double(matrix.unknowns()) / double(workers) * size * size * size / 6;
  }

  KNOTWORK_HOST_DEVICE void operator()(std::int64_t worker) const {
    const std::int64_t count = matrix.unknowns();
    if (is_interleaved) {
      for (std::int64_t row = worker; row < count; row += workers)
        invert(row, work + worker, workers);
    } else {
      for (std::int64_t row = count * worker / workers; row < count * (worker + 1) / workers; ++row)
        invert(row, work + worker * room(), 1);
    }
  }

 private:
  KNOTWORK_INLINE void invert(std::int64_t row, double* own, std::int64_t pitch) const {
    constexpr double kLeastPivot = 0x1p-46;
    int index[kMaxFitRank];
    std::int64_t in_matrix = 0, in_patches = 0;
    for (int a = 0; a < matrix.rank; ++a) {
      index[a] = int(row / matrix.axes[a].step % matrix.axes[a].count);
      in_matrix += index[a] * matrix.axes[a].stride, in_patches += index[a] * lower.axes[a].stride;
    }
    const auto at = [&](int p, int q) -> double& { return own[(p * (p + 1) / 2 + q) * pitch]; };
    // The diagonal holds inverses, which are zero for a member that is beyond the grid.
    for (int p = 0; p < size; ++p) {
      bool is_inside = true;
      for (int a = 0; a < matrix.rank; ++a) is_inside &= members[p].back[a] <= index[a];
      for (int q = 0; q <= p; ++q) {
        const double given = is_inside ? entries[in_matrix + pairs[p * (p + 1) / 2 + q]] : 0;
        double rest = given;
        for (int k = 0; k < q; ++k) rest -= at(p, k) * at(q, k);
        at(p, q) = q < p       ? rest * at(q, q)
                   : is_inside ? 1 / std::sqrt(std::fmax(rest, kLeastPivot * given))
                               : 0;
      }
    }
    for (int p = 0; p < size; ++p) at(size, p) = p == size - 1;
    for (int p = size - 1; p >= 0; --p) {
      const double found = at(size, p) * at(p, p);
      for (int q = 0; q < p; ++q) at(size, q) -= at(p, q) * found;
      factor[in_patches + members[p].in_factor] = found;
      if (at(p, p) != 0) transpose[in_patches + members[p].in_transpose] = found;
    }
  }
};

/// The values of some fields at each point, and which of them count.
struct FieldValues {
  const double* values;
  /// May be null, for all ones.
  const double* weights;
  /// May be null. Like a NaN value, it leaves one out.
  const bool* is_left_out;
  /// Each point has `pitch` numbers, of which these are `fields` from `first` on.
  std::int64_t points, pitch, first, fields;
  /// If so, the numbers come in pairs, and a NaN in either leaves out both.
  bool is_complex;

  std::int64_t items() const { return points; }
  double operations() const { return 4.0 * double(fields); }
  KNOTWORK_INLINE bool is_hole(std::int64_t point, std::int64_t field) const {
    const std::int64_t at = point * pitch + first + field;
    return (values && (std::isnan(values[at]) || std::isnan(values[at ^ is_complex]))) ||
           (is_left_out && is_left_out[at]);
  }
};

/// Writes 1 for a point whose fields differ in having a value, and else 0.
struct FlagPartialHoles : FieldValues {
  double* flags;

  KNOTWORK_HOST_DEVICE void operator()(std::int64_t point) const {
    bool differs = false;
    for (std::int64_t field = 1; field < fields; ++field)
      differs |= is_hole(point, field) != is_hole(point, 0);
    flags[point] = differs;
  }
};

/// For fields with the same holes: each point's weight, or 0 in a hole; whether that is
/// positive; and if so its logarithm to base 2, roughly.
struct WeighPoints : FieldValues {
  double *kept, *counts, *exponents;

  KNOTWORK_HOST_DEVICE void operator()(std::int64_t point) const {
    kept[point] = is_hole(point, 0) ? 0 : weights ? weights[point] : 1;
    counts[point] = kept[point] > 0;
    exponents[point] = kept[point] > 0 && weights ? std::logb(kept[point]) : 0;
  }
};

/// Writes w (y - f), where w comes from `WeighPoints`. Here f is `fitted`, which becomes y - f; or
/// else `levels`, one for each field; or else zero.
struct WeighResiduals : FieldValues {
  double* fitted;
  const double* levels;
  double* weighted;

  KNOTWORK_HOST_DEVICE void operator()(std::int64_t point) const {
    for (std::int64_t field = 0, at = point * fields; field < fields; ++field, ++at) {
      const double model = fitted ? fitted[at] : levels ? levels[field] : 0;
      const double residual =
          weights[point] == 0 ? 0 : values[point * pitch + first + field] - model;
      if (fitted) fitted[at] = residual;
      weighted[at] = weights[point] * residual;
    }
  }
};

using FitRoutine = std::variant<Combine, FlagUnequal, PartialDots, DrawSigns, AddPenalty,
                                InvertPatches, FlagPartialHoles, WeighPoints, WeighResiduals>;

}  // namespace knotwork
