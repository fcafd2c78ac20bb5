// The "grid" warp kernel: PyTorch's nearest, forwards and backwards.
#if defined(KNOTWORK_CPU_GRID_NEAREST_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_GRID_NEAREST_INL_H
#undef KNOTWORK_CPU_GRID_NEAREST_INL_H
#else
#define KNOTWORK_CPU_GRID_NEAREST_INL_H
#endif

#include <bit>
#include <span>

#include "cpu/vectorized.h"
#include "cpu/warp/grid_points-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

/// A run of points, located. One that reads no sample, being outside or NaN, still gets a valid
/// offset, and its result is replaced afterwards.
class NearestRun {
 public:
  HWY_INLINE NearestRun(const WarpProblem& problem, const PointRun& run)
      : count_(run.count), ahead_(2 * problem.axes[0].stride * sizeof(float)) {
    Numbers given[2];
    read_grid(problem, run, given);
    const bool fills = problem.basis.boundary == Boundary::kConstant;
    const Floats lasts[] = {each(float(problem.axes[0].folding.length() - 1)),
                            each(float(problem.axes[1].folding.length() - 1))};
    for (int p = 0; p < run.count; p += kWidth) {
      Floats rate;
      const Floats y = hn::Round(index_on(problem, 0, given[0][p], rate));
      const Floats x = hn::Round(index_on(problem, 1, given[1][p], rate));
      const Floats cells[] = {hn::Clamp(y, each(0), lasts[0]), hn::Clamp(x, each(0), lasts[1])};
      const auto is_nan = hn::Or(hn::IsNaN(y), hn::IsNaN(x));
      hn::Store(offsets_of(problem, cells, is_nan), kInts, bases_ + p);
      const auto is_on_image = hn::And(y == cells[0], x == cells[1]);
      if (hn::AllTrue(kFloats, is_on_image)) continue;
      nans_ |= bits_of(is_nan) << p;
      if (fills) unsampled_ |= bits_of(hn::Not(is_on_image)) << p;
    }
    unsampled_ = (unsampled_ | nans_) & ~std::uint64_t{0} >> (kSize - count_);
  }

  /// Scalar loads beat a gather instruction, and are quickest as integers.
  HWY_INLINE void sample(const float* image, float* to, std::int64_t stride) const {
    asm("" : "+r"(image));  // or the compiler adds the channel's offset to every point's
    const auto copy = [&](std::int64_t step) {
      const auto copy_one = [&](std::int64_t p) {
        auto bits = std::bit_cast<std::uint32_t>(image[bases_[p]]);
        asm("" : "+r"(bits));  // or it makes gathers of this
        to[p * step] = std::bit_cast<float>(bits);
      };
      std::int64_t p = 0;
      for (const std::int64_t count = count_; p + 8 <= count; p += 8) {
        prefetch(image + bases_[p], ahead_);
#pragma GCC unroll 8
        for (int k = 0; k < 8; ++k) copy_one(p + k);
      }
      for (; p < count_; ++p) copy_one(p);
    };
    stride == 1 ? copy(1) : copy(stride);
    for (std::uint64_t left = unsampled_; left != 0; left &= left - 1) {
      const int p = std::countr_zero(left);
      to[p * stride] = nans_ >> p & 1 ? NAN : 0;
    }
  }

  /// Adds each point's `given` to its sum, at the offsets for which `is_owned` holds.
  template <typename Predicate>
  HWY_INLINE void scatter(Numbers& given, float* sums, Predicate is_owned) const {
    for (std::uint64_t left = unsampled_; left != 0; left &= left - 1)
      given.of[std::countr_zero(left)] = 0;
#pragma GCC unroll 4
    for (int p = 0; p < count_; ++p) {
      if (is_owned(bases_[p])) sums[bases_[p]] += given.of[p];
    }
  }

  HWY_INLINE Reach reach() const {
    const auto [low, high] = std::ranges::minmax(std::span(bases_, count_));
    return {low, high};
  }

 private:
  int count_;
  /// The bytes from a sample to one that a later row of points is likely to read.
  std::size_t ahead_;
  /// A bit for each point that reads no sample, and for each with a NaN coordinate.
  std::uint64_t unsampled_ = 0, nans_ = 0;
  alignas(64) int bases_[kSize];
};

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
