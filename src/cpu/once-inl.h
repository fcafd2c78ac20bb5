// Resamples both axes at once, with no buffer between them. That suits deep pixels with few taps,
// and shrinks that skip most pixels.
#if defined(KNOTWORK_CPU_ONCE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_ONCE_INL_H
#undef KNOTWORK_CPU_ONCE_INL_H
#else
#define KNOTWORK_CPU_ONCE_INL_H
#endif

#include <vector>

#include "core/views.h"
#include "cpu/blend-inl.h"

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

  void make(std::int64_t line) {
    const std::int64_t y = line % problem_.rows.outputs;
    const auto [from, to] = problem_.planes.offsets(line / problem_.rows.outputs).of;
    pair_taps(y);
    blend<Real, Real, Real>(
        {static_cast<const Real*>(problem_.input) + from, 1},
        {starts_.data(), offsets_.data(), weights_.data()}, 0, width_,
        static_cast<Real*>(problem_.output) + to + y * problem_.rows.output_stride,
        problem_.channels, int(problem_.channels));
  }

 private:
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
