#include "cpu/sample/scatter.h"

#include "core/dispatch.h"
#include "cpu/backend.h"
#include "cpu/sample/sample.h"

namespace knotwork::cpu {

namespace {

template <typename T>
struct PointTerms {
  const ScatterProblem& problem;
  Slab slab;
  const T* cotangent;
  std::int64_t pitch;

  /// A tap of weight zero is left out, so that a NaN cotangent on a node stays there.
  void add(int a, std::int64_t offset, const double* weights, double product) const {
    const SampleAxis& axis = problem.axes[a];
    if (a > 0 && a + 1 == problem.rank && problem.channels == 1 && std::isfinite(*cotangent)) {
      double* __restrict const sums = static_cast<double*>(problem.sums) + offset;
      const double given = *cotangent;
      for (int j = 0; j < axis.taps; ++j) sums[j] += product * weights[j * pitch] * given;
      return;
    }
    for (int j = 0; j < axis.taps; ++j, offset += axis.tap_stride) {
      const double weight = product * weights[j * pitch];
      if (weight == 0 || (a == 0 && !slab.holds(offset))) continue;
      if (a + 1 < problem.rank) {
        add(a + 1, offset, weights + axis.taps * pitch, weight);
      } else {
        double* __restrict const sums = static_cast<double*>(problem.sums) + offset;
        for (std::int64_t c = 0; c < problem.channels; ++c) sums[c] += weight * cotangent[c];
      }
    }
  }
};

void scatter_portably(const ScatterProblem& problem, Slab slab) {
  const std::int64_t unchecked = sample_grain(problem, 1).items;
  for (std::int64_t point = 0; point < problem.points; ++point) {
    if (point % unchecked == 0) check_interrupt();
    double weights[kMaxWeights];
    std::int64_t offset = 0;
    auto verdict = detail::Verdict::kCompute;
    for (int a = 0, row = 0; a < problem.rank; row += problem.axes[a++].taps) {
      const SampleAxis& axis = problem.axes[a];
      const detail::Location at = problem.weigh(a, axis.coordinates[point], weights + row, 1);
      verdict = detail::worse(verdict, at.verdict);
      offset += at.cell * axis.cell_stride;
    }
    if (verdict == detail::Verdict::kCompute)
      scatter_point(problem, slab, point, offset, weights, 1);
  }
}

}  // namespace

void scatter_point(const ScatterProblem& problem, Slab slab, std::int64_t point,
                   std::int64_t offset, const double* weights, int pitch) {
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    const T* const cotangent = static_cast<const T*>(problem.cotangent) + point * problem.channels;
    PointTerms<T>{problem, slab, cotangent, pitch}.add(0, offset, weights, 1);
  });
}

// Every thread weighs all the points, so there is one slab for each, and only if adding takes
// longer.
template <>
void run(const ScatterProblem& problem) {
  auto* kernel = scatter_portably;
#ifdef KNOTWORK_HAS_HIGHWAY
  if (problem.is_tunable() && !problem.is_portable) kernel = scatter_rows;
#endif
  const std::int64_t slice = problem.axes[0].tap_stride, slices = problem.sum_count / slice;
  const bool shares = slice > 1 && problem.points >= 4 * sample_grain(problem, 1).items;
  const std::int64_t slabs = shares ? std::min<std::int64_t>(thread_count(), slices) : 1;
  parallel_for(slabs, Grain{1, 1}, [&](std::int64_t begin, std::int64_t end) {
    kernel(problem, {slices * begin / slabs * slice, slices * end / slabs * slice});
  });
}

}  // namespace knotwork::cpu
