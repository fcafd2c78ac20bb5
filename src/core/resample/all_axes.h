#pragma once

#include "core/labels.h"
#include "core/resample/element.h"

// Resamples that are not linear, and so cannot be taken an axis at a time.
namespace knotwork {

/// Two arrays, and a table in the sparse layout for each of `rank` axes, from the outermost.
struct AllAxesProblem {
  /// Identity tables pad a problem to at least this many axes.
  static constexpr int kTunedRank = 3;

  const void* input;
  void* output;
  DType input_dtype, output_dtype;
  int rank;
  ResampleAxis axes[kMaxGridRank + 1];
  /// Every other axis.
  LoopNest<2> planes;
  /// The second is whether no output reads a sample before the first that an earlier one reads.
  bool reads_fill, has_rising_taps;
  /// In the longest row of any table, and in the product of each table's longest.
  int most_taps;
  double most_products;

  std::int64_t size() const {
    std::int64_t count = planes.size;
    for (int a = 0; a < rank; ++a) count *= axes[a].outputs;
    return count;
  }
};

/// The arrays are at class 0. Weights are float32.
struct ArgmaxProblem : AllAxesProblem {
  std::int64_t classes, class_stride;
};

/// Weights are float64.
struct LabelProblem : AllAxesProblem {
  /// `heaviest_label` may make a pass for each tap. Beyond this many, sorting them is safer.
  static constexpr int kMostUnsortedTaps = 4096;

  std::uint64_t fill_bits;

  /// Calls `visit(offset, weight, is_fill)` for the product of the taps that the first `count` axes
  /// have at an output.
  template <typename Visit>
  KNOTWORK_INLINE void for_each_tap(const int* output_index, int count, Visit visit) const {
    int places[kMaxGridRank + 1];
    for (int a = 0; a < count; ++a) places[a] = taps(a).starts[output_index[a]];
    const int last = count - 1;
    for (int moved = last; moved >= 0;) {
      std::int64_t offset = 0;
      double weight = 1;
      bool is_fill = false;
      for (int a = 0; a < last; ++a) {
        const int index = taps(a).indices[places[a]];
        offset += index * axes[a].input_stride, weight *= taps(a).weights[places[a]];
        is_fill |= index == kFillTap;
      }
      taps(last).for_each(output_index[last], [&](std::int64_t index, double own) {
        visit(offset + index * axes[last].input_stride, weight * own,
              is_fill | (index == kFillTap));
      });
      for (moved = last - 1; moved >= 0; --moved) {
        if (++places[moved] < taps(moved).starts[output_index[moved] + 1]) break;
        places[moved] = taps(moved).starts[output_index[moved]];
      }
    }
  }

  /// Splits `flat` into an index on each of the first `count` axes. Returns the offsets of its
  /// plane in the input, and of itself in the output.
  KNOTWORK_INLINE LoopNest<2>::Offsets locate(std::int64_t flat, int count, int* index) const {
    std::int64_t offset = 0;
    for (int a = count - 1; a >= 0; flat /= axes[a--].outputs) {
      index[a] = int(flat % axes[a].outputs);
      offset += index[a] * axes[a].output_stride;
    }
    const auto plane = planes.offsets(flat);
    return {{plane.of[0], plane.of[1] + offset}};
  }

  KNOTWORK_INLINE SparseTaps<double> taps(int a) const { return SparseTaps<double>(axes[a]); }
};

/// The portable kernel for labels.
template <typename Word>
struct LabelElement : LabelProblem {
  KNOTWORK_HOST_DEVICE void operator()(std::int64_t flat) const {
    int index[kMaxGridRank + 1];
    const auto offsets = locate(flat, rank, index);
    const Word* const plane = static_cast<const Word*>(input) + offsets.of[0];
    const Word flip = sign_flip<Word>(input_dtype);
    static_cast<Word*>(output)[offsets.of[1]] =
        flip ^ heaviest_label<Word>([&](auto visit) {
          for_each_tap(index, rank, [&](std::int64_t offset, double weight, bool is_fill) {
            visit(flip ^ (is_fill ? Word(fill_bits) : plane[offset]), weight);
          });
        });
  }
};

}  // namespace knotwork
