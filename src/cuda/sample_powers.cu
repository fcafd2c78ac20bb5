#include "core/power_basis.h"
#include "cuda/sample.cuh"

namespace knotwork::cuda {

namespace {

template <int Rank>
struct SamplePowers : RankedProblem<Rank> {
  using RankedProblem<Rank>::RankedProblem;

  __device__ void operator()(std::int64_t index) const {
    const SampleItem item(*this, index);
    double x[1][Rank], offsets[Rank];
    this->read({item.point}, x);
    auto verdict = detail::Verdict::kCompute;
    const double* first = this->template channel<double>(item.channel);
#pragma unroll
    for (int a = 0; a < Rank; ++a) {
      const detail::Location at = locate_piece(this->axes[a], x[0][a]);
      offsets[a] = at.position;
      verdict = detail::worse(verdict, at.verdict);
      first += at.cell * this->axes[a].cell_stride;
    }
    const double value = verdict == detail::Verdict::kCompute ? sum<0>(first, offsets) : 0;
    this->write(item.point, item.channel, verdict, detail::Jet<double, 0>{{value}});
  }

  /// A sum of powers, lowest first. Horner's rule would differ at infinite coordinates.
  template <int Axis>
  __device__ __forceinline__ double sum(const double* first, const double* offsets) const {
    if constexpr (Axis == Rank) {
      return __ldg(first);
    } else {
      const SampleAxis& axis = this->axes[Axis];
      const double* tap = first + (axis.taps - 1) * axis.tap_stride;
      double total = 0, monomial = 1;
#pragma unroll 1
      for (int power = 0; power < axis.taps; ++power, tap -= axis.tap_stride) {
        double weight = monomial;
#pragma unroll 1
        for (int n = power + axis.order; n > power; --n) weight *= n;
        total += weight * sum<Axis + 1>(tap, offsets);
        monomial *= offsets[Axis];
      }
      return total;
    }
  }
};

}  // namespace

void sample_powers(const SampleProblem& problem, Stream stream) {
  dispatch_int<1, 2, 3, 4>(problem.rank, [&]<int Rank>(Int<Rank>) {
    const SamplePowers<Rank> task(problem);
    for_each(task.items(), task, stream);
  });
}

}  // namespace knotwork::cuda
