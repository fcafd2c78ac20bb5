// The "once" kernel resamples both axes at once, with no buffer between them. That suits many
// channels with few taps, shrinks that skip most pixels, and 1-d rows with few taps.
#if defined(KNOTWORK_CPU_ONCE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_ONCE_INL_H
#undef KNOTWORK_CPU_ONCE_INL_H
#else
#define KNOTWORK_CPU_ONCE_INL_H
#endif

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/views.h"
#include "cpu/resample/blend-inl.h"
#include "cpu/resample/resample.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

/// Makes one thread's rows. A pixel's taps are all the pairs of its row's and its column's.
template <typename Real>
class OnceBlender {
 public:
  explicit OnceBlender(const ResampleProblem& problem)
      : problem_(problem),
        rows_(problem.rows),
        columns_(problem.columns),
        width_(int(problem.columns.outputs)),
        starts_(width_ + 1),
        offsets_(std::size_t(columns_.starts[width_] - columns_.starts[0]) *
                 problem.rows.interior.width),
        weights_(offsets_.size()) {}

  void make(std::int64_t begin, std::int64_t end) {
    if (has_1d_rows()) {
      for (; begin < end; begin += kRowsAtOnce)
        problem_.clamps ? make_1d_rows<true>(begin, end) : make_1d_rows<false>(begin, end);
    } else {
      for (; begin < end; ++begin) make_line(line_at(begin));
    }
  }

 private:
  /// A row of the output, and the plane of the input that it reads.
  struct Line {
    std::int64_t y;
    const Real* plane;
    Real* output;
  };

  Line line_at(std::int64_t index) const {
    const std::int64_t y = index % problem_.rows.outputs;
    const auto [from, to] = problem_.planes.offsets(index / problem_.rows.outputs).of;
    return {y, static_cast<const Real*>(problem_.input) + from,
            static_cast<Real*>(problem_.output) + to + y * problem_.rows.output_stride};
  }

  void make_line(const Line& line) {
    pair_taps(line.y);
    // Products of two weights do not add up to exactly 1, so every mean is clamped. They are also
    // many more than an axis has, so the sum may need compensating.
    constexpr int kMostUncompensatedPairs = 64;
    const int pairs = problem_.rows.interior.width * problem_.columns.interior.width;
    const Finish finish{problem_.is_mean, pairs > kMostUncompensatedPairs, problem_.gain};
    blend<Real, Real, Real>({.data = line.plane, .stride = 1, .finish = finish},
                            {starts_.data(), offsets_.data(), weights_.data()}, 0, width_,
                            line.output, problem_.channels, int(problem_.channels));
  }

  /// Whether this is a batch of 1-d resamples: one channel, and each output row reads one input
  /// row, with weight 1.
  bool has_1d_rows() const {
    const std::int64_t height = problem_.rows.outputs;
    const int first = rows_.starts[0], last = rows_.starts[height];
    return problem_.channels == 1 && problem_.rows.interior.width == 1 && last - first == height &&
           !problem_.has_long_sums() &&
           std::count(rows_.weights + first, rows_.weights + last, 1) == height;
  }

  /// Makes several rows together, which share the loads of their taps. The last row is repeated to
  /// fill the group.
  template <bool Clamps>
  HWY_NOINLINE void make_1d_rows(std::int64_t begin, std::int64_t end) const {
    const Real* inputs[kRowsAtOnce];
    Real* outputs[kRowsAtOnce];
    for (int s = 0; s < kRowsAtOnce; ++s) {
      const Line line = line_at(std::min(begin + s, end - 1));
      inputs[s] = line.plane + rows_.indices[rows_.starts[line.y]] * problem_.rows.input_stride;
      outputs[s] = line.output;
    }
    const SparseTaps<Real> columns = columns_;
    const auto gain = Real(problem_.gain);
    for (std::int64_t x = 0, width = width_, k = columns.starts[0]; x < width; ++x) {
      Real sums[kRowsAtOnce] = {};
      Extremes<Real> extremes[kRowsAtOnce];
      for (const std::int64_t last = columns.starts[x + 1]; k < last; ++k) {
        const std::int64_t column = columns.indices[k];
        const Real weight = columns.weights[k];
#pragma GCC unroll 8
        for (int s = 0; s < kRowsAtOnce; ++s) {
          sums[s] = std::fma(weight, inputs[s][column], sums[s]);
          if constexpr (Clamps) extremes[s].add(inputs[s][column]);
        }
      }
#pragma GCC unroll 8
      for (int s = 0; s < kRowsAtOnce; ++s)
        outputs[s][x] = Clamps      ? extremes[s].clamp(sums[s])
                        : gain == 1 ? sums[s]
                                    : restored(sums[s], gain);
    }
  }

  void pair_taps(std::int64_t y) {
    for (int x = 0, count = 0; x < width_; starts_[++x] = count) {
      rows_.for_each(y, [&](std::int64_t row, Real down) {
        columns_.for_each(x, [&](std::int64_t column, Real across) {
          offsets_[count] = int(row * problem_.rows.input_stride + column * problem_.channels);
          weights_[count++] = down * across;
        });
      });
    }
  }

  const ResampleProblem& problem_;
  SparseTaps<Real> rows_, columns_;
  int width_;
  std::vector<int> starts_, offsets_;
  std::vector<Real> weights_;
};

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
