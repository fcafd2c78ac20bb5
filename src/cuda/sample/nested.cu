// Adapts a sample problem to the "nested" kernel of cuda/nested.cuh.
#include "cuda/nested.cuh"
#include "cuda/sample/sample.cuh"

namespace knotwork::cuda {

namespace {

template <typename T>
struct SplineSource : SampleArrays {
  SampleAxis axes[kMaxNestedRank];

  __device__ __forceinline__ PointNote<T> list(std::int64_t point, int a,
                                               ListedTap<T>* taps) const {
    const SampleAxis& axis = axes[a];
    const detail::Location at =
        detail::locate(axis.grid, axis.coordinates[point], axis.has_jumps());
    with_taps(axis.taps, [&]<int Taps>(Int<Taps>) {
      T w[Taps];
      detail::spline_weights<Taps>(axis.grid, at, Taps - 1, axis.order, w);
#pragma unroll
      for (int j = 0; j < Taps; ++j) {
        // Skip a tap of weight zero, so that a point on a node ignores a NaN or inf beside it.
        const bool is_absent = Taps == 2 && (w[Taps - 1] == 0 ? j == 1 : w[j] == 0);
        const int offset = at.cell * int(axis.cell_stride) + j * int(axis.tap_stride);
        taps[j] = is_absent ? ListedTap<T>{0, ListedTap<T>::kAbsent} : ListedTap<T>{w[j], offset};
      }
    });
    return {0, at.verdict};
  }

  struct Target {
    const SampleArrays& arrays;
    std::int64_t point;

    __device__ const T* table(std::int64_t channel) const { return arrays.channel<T>(channel); }
    __device__ void write(std::int64_t channel, T sum, PointNote<T> note) const {
      arrays.value.at<T>(point, channel) = arrays.decide(note.verdict, sum);
    }
  };
  __device__ Target target(std::int64_t point) const { return {*this, point}; }
};

}  // namespace

bool nested_serves(const SampleProblem& problem) {
  if (problem.is_multilinear()) return false;  // sums across lanes would not keep a plateau exact
  std::int64_t span = 0;
  for (int a = 0; a < problem.rank; ++a) {
    const SampleAxis& axis = problem.axes[a];
    if (axis.taps > kMaxNestedTaps) return false;
    span += axis.grid.cells * std::abs(axis.cell_stride) + axis.taps * std::abs(axis.tap_stride);
  }
  return problem.basis == Basis::kBSpline && problem.rank >= 2 && problem.rank <= kMaxNestedRank &&
         span < INT_MAX && problem.is_tunable() && !problem.is_nearest() && !problem.skips_nan &&
         !problem.planned.order && problem.derivatives() == 0;
}

void sample_nested(const SampleProblem& problem, Stream stream) {
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    SplineSource<T> source{problem, {}};
    std::copy_n(problem.axes, problem.rank, source.axes);
    Nest nest{.points = problem.points, .channels = problem.channels};
    for (int a = 0; a < problem.rank; ++a) nest.add_axis(problem.axes[a].taps);
    launch_nested<T>(source, nest, stream);
  });
}

}  // namespace knotwork::cuda
