// The commonest warps in training: PyTorch's linear and nearest on float32 images, forwards and
// backwards. Every point is treated alike, with no rim. Highway compiles this file once per target.
#include <cstring>
#include <span>

#include "cpu/simd_targets.h"
#include "cpu/warp.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/warp_grid_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::RebindToSigned<decltype(kFloats)> kInts;
constexpr int kWidth = hn::MaxLanes(kFloats), kSize = PointRun::kLongest;
using Floats = hn::Vec<decltype(kFloats)>;

HWY_INLINE Floats each(float x) { return hn::Set(kFloats, x); }

/// One number for each point of a run.
struct alignas(64) Numbers {
  float of[kSize];

  HWY_INLINE Floats operator[](int p) const { return hn::Load(kFloats, of + p); }
  HWY_INLINE void store(int p, Floats v) { hn::Store(v, kFloats, of + p); }

  HWY_INLINE void read(const float* from, std::int64_t stride, int count) {
    if (stride == 1 && count == kSize) return void(std::memcpy(of, from, sizeof(of)));
    *this = {};
    for (int p = 0; p < count; ++p) of[p] = from[p * stride];
  }
  HWY_INLINE void write(float* to, std::int64_t stride, int count) const {
    if (stride == 1 && count == kSize) return void(std::memcpy(to, of, sizeof(of)));
    if (stride == 1) return void(std::memcpy(to, of, count * sizeof(float)));
    for (int p = 0; p < count; ++p) to[p * stride] = of[p];
  }
};

/// A run of points, located and weighed. A point beyond the image takes the outermost cell, with
/// weights to suit.
template <int Taps, bool WithSlopes>
class GridRun {
 public:
  HWY_INLINE GridRun(const WarpProblem& problem, const PointRun& run)
      : count_(run.count), strides_{int(problem.axes[0].stride), int(problem.axes[1].stride)} {
    Numbers given[2];
    read_grid(problem, run, given);
    for (int p = 0; p < count_; p += kWidth) {
      const Floats y = locate(problem, 0, given[0][p], p), x = locate(problem, 1, given[1][p], p);
      const auto is_nan = hn::Or(hn::IsNaN(y), hn::IsNaN(x));
      const auto offset = [&](Floats cell, int a) HWY_ATTR {
        return hn::ConvertTo(kInts, hn::IfThenZeroElse(is_nan, cell)) * hn::Set(kInts, strides_[a]);
      };
      hn::Store(offset(y, 0) + offset(x, 1), kInts, bases_ + p);
      spoilers_.store(p, hn::IfThenElse(is_nan, each(NAN), each(-0.0F)));
    }
  }

  HWY_INLINE void sample(const float* image, Numbers& values) {
    if constexpr (Taps == 2) fetch(image);
    for (int p = 0; p < count_; p += kWidth) {
      if constexpr (Taps == 1) {
        const Floats found = hn::GatherIndex(kFloats, image, hn::Load(kInts, bases_ + p));
        const auto is_outside = weights_[0][0][p] * weights_[1][0][p] == each(0);
        values.store(p, hn::IfThenZeroElse(is_outside, found) + spoilers_[p]);
      } else {
        const Pair rows{sum(weights_[1], p, pair(0, p)), sum(weights_[1], p, pair(1, p))};
        values.store(p, sum(weights_[0], p, rows) + spoilers_[p]);
      }
    }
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
        const Floats term = hn::IfThenZeroElse(terms[a] == each(0), given[p] * terms[a]);
        totals[a].store(p, totals[a][p] + term + spoilers_[p]);
      }
    }
  }

  /// Adds each point's `given` to the sums around it, at the offsets for which `is_owned` holds.
  template <typename Predicate>
  HWY_INLINE void scatter(const Numbers& given, float* sums, Predicate is_owned) const {
    Numbers terms[Taps * Taps];
    for (int p = 0; p < count_; p += kWidth) {
      for (int k = 0; k < Taps * Taps; ++k) {
        const Floats weight = weights_[0][k / Taps][p] * weights_[1][k % Taps][p];
        terms[k].store(p, hn::IfThenZeroElse(weight == each(0), weight * given[p]));
      }
    }
    const int down = strides_[0], across = strides_[1];
    for (int p = 0; p < count_; ++p) {
#pragma GCC unroll 4
      for (int k = 0; k < Taps * Taps; ++k) {
        const int at = bases_[p] + k / Taps * down + k % Taps * across;
        if (is_owned(at)) sums[at] += terms[k].of[p];
      }
    }
  }

  HWY_INLINE Reach reach() const {
    const auto [low, high] = std::ranges::minmax(std::span(bases_, count_));
    return {low, high + (Taps - 1) * (strides_[0] + strides_[1])};
  }

 private:
  HWY_INLINE static void read_grid(const WarpProblem& problem, const PointRun& run,
                                   Numbers (&given)[2]) {
    const float* const first = static_cast<const float*>(problem.field.data) + run.field;
    const std::int64_t stride = problem.points[2].field_stride, next = problem.field.channel_stride;
    for (Numbers& row : given) row.store((run.count - 1) / kWidth * kWidth, each(0));
    if (stride != 2 || next != -1 || run.count < kWidth) {
      for (int p = 0; p < 2 * run.count; ++p)
        given[p % 2].of[p / 2] = first[p / 2 * stride + p % 2 * next];
      return;
    }
    for (int p = 0; p < run.count; p += kWidth) {
      const int start = std::min(p, run.count - kWidth);
      Floats x, y;
      hn::LoadInterleaved2(kFloats, first + 2 * start - 1, x, y);
      hn::StoreU(y, kFloats, given[0].of + start), hn::StoreU(x, kFloats, given[1].of + start);
    }
  }

  /// Weighs one axis, and returns the index of the first tap, or NaN.
  HWY_INLINE Floats locate(const WarpProblem& problem, int a, Floats x, int p) {
    const WarpAxis& axis = problem.axes[a];
    const Boundary boundary = problem.basis.boundary;
    const float last = float(axis.folding.length() - 1), rim = boundary == Boundary::kConstant;
    if (problem.is_normalised)
      x = (x + each(1)) * each(axis.single.factor) + each(axis.single.shift);
    Floats rate = each(1);
    if (boundary >= Boundary::kMirror)
      fold(last, boundary == Boundary::kReflect ? 0.5F : 0, x, rate);

    const auto is_nan = hn::IsNaN(x);
    const Floats held =
        hn::IfThenElse(is_nan, each(-2), hn::Clamp(x, each(-rim), each(last + rim)));
    const Floats first = Taps == 1 ? hn::Round(held) : hn::Floor(held), t = held - first;
    const Floats cell = hn::Clamp(first, each(0), each(last - (Taps - 1)));
    if constexpr (WithSlopes) {
      const auto is_flat = rim != 0 ? x != held : hn::Or(x <= each(0), x >= each(last));
      rate = hn::IfThenZeroElse(is_flat, rate);
    }
    for (int k = 0; k < Taps; ++k) {
      const Floats index = cell + each(float(k));
      const auto choose = [&](Floats left, Floats right) HWY_ATTR {
        return hn::IfThenElse(index == first, left,
                              hn::IfThenElseZero(index == first + each(1), right));
      };
      weights_[a][k].store(
          p, Taps == 1 ? hn::IfThenElseZero(index == first, each(1)) : choose(each(1) - t, t));
      if constexpr (WithSlopes) slopes_[a][k].store(p, choose(hn::Neg(rate), rate));
    }
    return hn::IfThenElse(is_nan, x, cell);
  }

  /// Turns `x` about both ends, which lie `middle` beyond the samples, until it is between them.
  HWY_INLINE static void fold(float last, float middle, Floats& x, Floats& rate) {
    const auto is_within = hn::And(x >= each(0), x <= each(last));
    if (hn::AllTrue(kFloats, is_within)) return;
    const Floats span = each(last + 2 * middle), period = span + span, moved = x + each(middle);
    const Floats rest = hn::NegMulAdd(period, hn::Floor(hn::Abs(moved) / period), hn::Abs(moved));
    const auto is_turned = hn::AndNot(is_within, hn::Xor(rest > span, moved < each(0)));
    rate = hn::IfThenElse(is_turned, each(-1), rate);
    x = hn::IfThenElse(is_within, x,
                       hn::IfThenElse(rest > span, period - rest, rest) - each(middle));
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
    Pair taps;
    hn::LoadInterleaved2(kFloats, pairs_[row] + 2 * p, taps.first, taps.second);
    return taps;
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
  Numbers spoilers_;
  Numbers weights_[2][Taps], slopes_[2][Taps];
  /// For each row of the stencil, each point's two taps.
  alignas(64) float pairs_[2][2 * kSize];
};

template <int Taps>
void sample_runs(const WarpProblem& problem, std::int64_t begin, std::int64_t end) {
  for (std::int64_t flat = begin; flat < end; ++flat) {
    const PointRun run(problem, flat);
    GridRun<Taps, false> points(problem, run);
    for (std::int64_t c = 0; c < problem.channels; ++c) {
      Numbers values;
      points.sample(
          static_cast<const float*>(problem.input.data) + problem.input.offset(run.batch, c),
          values);
      values.write(
          static_cast<float*>(problem.output.data) + run.output + c * problem.output.channel_stride,
          problem.points[2].output_stride, run.count);
    }
  }
}

template <int Taps>
Reach visit_backwards(const WarpBackProblem& problem, const PointRun& run, bool writes_slopes,
                      Reach owned) {
  GridRun<Taps, Taps == 2> points(problem, run);
  const Reach reached = owned.is_everything() ? owned : points.reach();
  Numbers slopes[2] = {}, given;
  for (std::int64_t c = 0; c < problem.channels; ++c) {
    given.read(static_cast<const float*>(problem.output.data) + run.output +
                   c * problem.output.channel_stride,
               problem.points[2].output_stride, run.count);
    if constexpr (Taps == 2) {
      const auto* const images = static_cast<const float*>(problem.input.data);
      if (writes_slopes)
        points.add_slopes(images + problem.input.offset(run.batch, c), given, slopes);
    }
    if (!owned.meets(reached)) continue;
    float* const sums = static_cast<float*>(problem.sums.data) + problem.sums.offset(run.batch, c);
    owned.covers(reached) ? points.scatter(given, sums, [](int) { return true; })
                          : points.scatter(given, sums, [&](int at) { return owned.holds(at); });
  }
  for (int a = 0; a < 2 && writes_slopes; ++a) {
    for (float& slope : slopes[a].of) slope *= problem.unit<float>(a);
    slopes[a].write(static_cast<float*>(problem.slopes.data) + problem.slopes.offset(run.batch, a) +
                        run.first.offset(problem, &PointAxis::slope_stride),
                    problem.points[2].slope_stride, run.count);
  }
  return reached;
}

void run_grid(const WarpProblem& problem) {
  const auto sample = problem.basis.taps == 1 ? sample_runs<1> : sample_runs<2>;
  parallel_for(problem.batches * PointRun::per_batch(problem), PointRun::grain(problem),
               [&](std::int64_t begin, std::int64_t end) { sample(problem, begin, end); });
}

void run_grid_back(const WarpBackProblem& problem) {
  share_out_backwards(problem, problem.basis.taps == 1 ? visit_backwards<1> : visit_backwards<2>);
}

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace knotwork::cpu {

HWY_EXPORT(run_grid);
HWY_EXPORT(run_grid_back);

void warp_grid(const WarpProblem& problem) { HWY_DYNAMIC_DISPATCH(run_grid)(problem); }
void warp_back_grid(const WarpBackProblem& problem) {
  HWY_DYNAMIC_DISPATCH(run_grid_back)(problem);
}

}  // namespace knotwork::cpu
#endif
