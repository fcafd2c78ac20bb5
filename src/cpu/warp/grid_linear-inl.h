// The "grid" warp kernel: PyTorch's bilinear, forwards and backwards.
#if defined(KNOTWORK_CPU_GRID_LINEAR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_GRID_LINEAR_INL_H
#undef KNOTWORK_CPU_GRID_LINEAR_INL_H
#else
#define KNOTWORK_CPU_GRID_LINEAR_INL_H
#endif

#include <span>

#include "cpu/warp/grid_points-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

/// A run of points, located and weighed. A point beyond the image takes the outermost cell, with
/// weights to suit.
template <bool WithSlopes>
class LinearRun {
 public:
  HWY_INLINE LinearRun(const WarpProblem& problem, const PointRun& run)
      : count_(run.count), strides_{int(problem.axes[0].stride), int(problem.axes[1].stride)} {
    Numbers given[2];
    read_grid(problem, run, given);
    for (int p = 0; p < count_; p += kWidth) {
      const Floats cells[] = {locate(problem, 0, given[0][p], p),
                              locate(problem, 1, given[1][p], p)};
      const auto is_nan = hn::Or(hn::IsNaN(cells[0]), hn::IsNaN(cells[1]));
      hn::Store(offsets_of(problem, cells, is_nan), kInts, bases_ + p);
      nan_terms_.store(p, hn::IfThenElse(is_nan, each(NAN), each(-0.0F)));
    }
  }

  HWY_INLINE void sample(const float* image, float* to, std::int64_t stride) {
    Numbers values;
    fetch(image);
    for (int p = 0; p < count_; p += kWidth) {
      const Pair rows{sum(weights_[1], p, pair(0, p)), sum(weights_[1], p, pair(1, p))};
      values.store(p, sum(weights_[0], p, rows) + nan_terms_[p]);
    }
    values.write(to, stride, count_);
  }

  /// Adds one channel's part of the gradient in each index.
  HWY_INLINE void add_slopes(const float* image, const Numbers& given, Numbers (&totals)[2]) {
    fetch(image);
    for (int p = 0; p < count_; p += kWidth) {
      const Pair upper = pair(0, p), lower = pair(1, p);
      const auto across = [&](const Numbers(&weights)[2]) HWY_ATTR {
        return Pair{sum(weights, p, upper), sum(weights, p, lower)};
      };
      const Floats terms[] = {sum(slopes_[0], p, across(weights_[1])),
                              sum(weights_[0], p, across(slopes_[1]))};
      for (int a = 0; a < 2; ++a) {
        // Zero beats NaN, on either side: the loss may leave out a hole.
        const auto is_zero = hn::Or(terms[a] == each(0), given[p] == each(0));
        const Floats term = hn::IfThenZeroElse(is_zero, given[p] * terms[a]);
        totals[a].store(p, totals[a][p] + term);
      }
    }
  }

  /// Adds each point's `given` to the sums around it, at the offsets for which `is_owned` holds.
  template <typename Predicate>
  HWY_INLINE void scatter(const Numbers& given, float* sums, Predicate is_owned) const {
    Numbers terms[4];
    for (int p = 0; p < count_; p += kWidth) {
      for (int k = 0; k < 4; ++k) {
        const Floats weight = weights_[0][k / 2][p] * weights_[1][k % 2][p];
        terms[k].store(p, hn::IfThenZeroElse(weight == each(0), weight * given[p]));
      }
    }
    const int down = strides_[0], across = strides_[1];
    for (int p = 0; p < count_; ++p) {
#pragma GCC unroll 4
      for (int k = 0; k < 4; ++k) {
        const int at = bases_[p] + k / 2 * down + k % 2 * across;
        if (is_owned(at)) sums[at] += terms[k].of[p];
      }
    }
  }

  HWY_INLINE Reach reach() const {
    const auto [low, high] = std::ranges::minmax(std::span(bases_, count_));
    return {low, high + strides_[0] + strides_[1]};
  }

 private:
  /// Weighs one axis, and returns the index of the first tap, or NaN.
  HWY_INLINE Floats locate(const WarpProblem& problem, int a, Floats x, int p) {
    const float last = float(problem.axes[a].folding.length() - 1);
    const float border = problem.basis.boundary == Boundary::kConstant;
    Floats rate;
    x = index_on(problem, a, x, rate);
    const auto is_nan = hn::IsNaN(x);
    const Floats held =
        hn::IfThenElse(is_nan, each(-2), hn::Clamp(x, each(-border), each(last + border)));
    const Floats first = hn::Floor(held),
                 t = each(1) - (each(1) - (held - first));  // `complementable`
    const Floats cell = hn::Clamp(first, each(0), each(last - 1));
    if constexpr (WithSlopes) {
      const auto is_flat = border != 0 ? x != held : hn::Or(x <= each(0), x >= each(last));
      rate = hn::IfThenZeroElse(is_flat, rate);
    }
    for (int k = 0; k < 2; ++k) {
      const Floats index = cell + each(float(k));
      const auto choose = [&](Floats left, Floats right) HWY_ATTR {
        return hn::IfThenElse(index == first, left,
                              hn::IfThenElseZero(index == first + each(1), right));
      };
      weights_[a][k].store(p, choose(each(1) - t, t));
      if constexpr (WithSlopes) slopes_[a][k].store(p, choose(hn::Neg(rate), rate));
    }
    return hn::IfThenElse(is_nan, x, cell);
  }

  struct Pair {
    Floats first, second;
  };

  /// Copying each point's pairs of taps beats four gather instructions.
  HWY_INLINE void fetch(const float* image) {
    const int size = (count_ + kWidth - 1) / kWidth * kWidth;
    const std::int64_t down = strides_[0], across = strides_[1];
    const auto copy_each = [&](auto copy) HWY_ATTR {
#pragma GCC unroll 4
      for (int p = 0; p < size; ++p) {
        const float* const at = image + bases_[p];
        copy(at, pairs_[0] + 2 * p), copy(at + down, pairs_[1] + 2 * p);
        asm("");  // or the compiler makes gathers of it
      }
    };
    if (across == 1) {
      copy_each([](const float* from, float* to) { std::memcpy(to, from, 2 * sizeof(float)); });
    } else {
      copy_each([&](const float* from, float* to) { to[0] = from[0], to[1] = from[across]; });
    }
  }

  HWY_INLINE Pair pair(int row, int p) const {
    Floats first, second;  // on NEON, Pair's own constructor could not inline theirs
    hn::LoadInterleaved2(kFloats, pairs_[row] + 2 * p, first, second);
    return {first, second};
  }

  /// A tap of no weight may be NaN, and must not spoil the other.
  HWY_INLINE static Floats sum(const Numbers (&weights)[2], int p, const Pair& taps) {
    const Floats first = hn::IfThenZeroElse(weights[0][p] == each(0), weights[0][p] * taps.first);
    return hn::IfThenElse(weights[1][p] == each(0), first,
                          hn::MulAdd(weights[1][p], taps.second, first));
  }

  int count_, strides_[2];
  alignas(64) int bases_[kSize];
  /// What a point adds to its results: NaN if a coordinate is, and else -0.
  Numbers nan_terms_;
  Numbers weights_[2][2], slopes_[2][2];
  /// For each row of the stencil, each point's two taps.
  alignas(64) float pairs_[2][2 * kSize];
};

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
