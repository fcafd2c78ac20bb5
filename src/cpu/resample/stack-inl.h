// The "stack" kernel resamples small planes, a plane to a lane. One at a time they would leave most
// lanes empty.
#if defined(KNOTWORK_CPU_STACK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_STACK_INL_H
#undef KNOTWORK_CPU_STACK_INL_H
#else
#define KNOTWORK_CPU_STACK_INL_H
#endif

#include "core/views.h"
#include "cpu/resample/blend-inl.h"
#include "cpu/resample/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

/// Makes one thread's stacks. A stack is a band whose rows are whole planes.
template <typename Real>
class StackBlender {
 public:
  static constexpr int kPlanes = kBand<Real>;

  explicit StackBlender(const ResampleProblem& problem)
      : problem_(problem),
        rows_(problem.rows),
        columns_(problem.columns),
        read_(blend_from<Real>(problem.input_dtype)),
        write_(blend_into<Real>(problem.output_dtype)),
        inputs_(int(problem.rows.inputs * problem.columns.inputs)),
        outputs_(int(problem.rows.outputs * problem.columns.outputs)),
        pitch_(band_pitch(std::max(inputs_, outputs_), kPlanes)) {
    const std::int64_t band = pitch_ * kPlanes, line = problem.columns.inputs * kPlanes;
    row_major_ = static_cast<Real*>(thread_buffer((3 * band + line) * sizeof(Real)));
    transposed_ = row_major_ + band, blended_ = transposed_ + band, line_ = blended_ + band;
  }

  void make(std::int64_t stack) const {
    const std::int64_t first = stack * kPlanes;
    const auto count = int(std::min<std::int64_t>(kPlanes, problem_.planes.size - first));
    const auto [from, to] = problem_.planes.strides[0].of;
    transpose_input(advance(problem_.input, problem_.input_dtype, first * from), from, count,
                    first + kPlanes < problem_.planes.size);
    const int line = int(problem_.columns.inputs) * kPlanes, width = int(problem_.columns.outputs);
    const Finish finish = Finish::of_first_stage(problem_);
    for (int y = 0; y < problem_.rows.outputs; ++y) {
      Real* const result = blended_ + y * width * kPlanes;
      if (rows_.starts[y] == rows_.starts[y + 1]) {
        std::fill_n(result, width * kPlanes, Real{0});
        continue;
      }
      blend<Real, Real, Real>({.data = transposed_, .stride = line, .finish = finish}, rows_, y,
                              y + 1, line_, 0, line);
      blend_short<Real, kPlanes>({.data = line_, .stride = kPlanes, .finish = finish}, columns_, 0,
                                 width, result, kPlanes, kPlanes);
    }
    transpose_back(blended_, outputs_, row_major_, pitch_);
    write_({.data = row_major_, .stride = pitch_, .finish = Finish::of_last_stage(problem_)},
           identity<Real>(), 0, count, advance(problem_.output, problem_.output_dtype, first * to),
           to, outputs_);
  }

 private:
  void transpose_input(const void* input, std::int64_t stride, int count, bool has_more) const {
    // A transposition reads whole squares, which may reach into the next plane.
    if (has_more && stride >= kSquare<Real> && problem_.input_dtype == dtype_of<Real>())
      return transpose_band(static_cast<const Real*>(input), stride, inputs_, transposed_);
    read_({input, stride}, identity<Real>(), 0, count, row_major_, pitch_, inputs_);
    // Nothing uses the lanes of missing planes, but leftover bits there could be subnormal numbers,
    // which are slow.
    std::fill(row_major_ + count * pitch_, row_major_ + kPlanes * pitch_, Real{0});
    transpose_band(row_major_, pitch_, inputs_, transposed_);
  }

  const ResampleProblem& problem_;
  SparseTaps<Real> rows_, columns_;
  Blend<Real> read_, write_;
  /// The elements of a plane.
  int inputs_, outputs_;
  std::int64_t pitch_;
  /// The stack as it is stored; transposed, before and after resampling; and one row, between the
  /// two passes.
  Real *row_major_, *transposed_, *blended_, *line_;
};

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
