// The "powers" sample kernel, for piecewise polynomials.
#include "core/sample/power_basis.h"
#include "cuda/sample/sample.cuh"

namespace knotwork::cuda {

namespace {

/// The most powers along the last axis whose weights are kept in registers.
constexpr int kMaxLastTaps = 4;

/// Sums of powers, lowest first; Horner's rule would differ at infinite coordinates.
/// `LastTaps` is the number along the last axis, or 0 for any.
template <int Rank, int LastTaps>
struct SamplePowers : RankedProblem<Rank> {
  /// Whether the last axis can be read 16 bytes at a time, which halves the scattered loads.
  bool paired;

  explicit SamplePowers(const SampleProblem& problem) : RankedProblem<Rank>(problem) {
    std::int64_t steps = problem.channel_stride;
    for (int a = 0; a < Rank; ++a) {
      steps |= problem.axes[a].cell_stride | (a + 1 < Rank ? problem.axes[a].tap_stride : 0);
    }
    paired = steps % 2 == 0 && problem.axes[Rank - 1].tap_stride == 1 &&
             reinterpret_cast<std::uintptr_t>(problem.coefficients) % sizeof(double2) == 0;
  }

  struct Point {
    double offsets[Rank];
    /// Highest power first.
    double last_weights[kMaxLastTaps];
  };

  __device__ void operator()(std::int64_t index) const {
    const SampleItem item(*this, this->channels, index);
    Coordinate x[1][Rank];
    this->read({item.point}, x);
    Point point;
    auto verdict = detail::Verdict::kCompute;
    const double* first = this->template channel<double>(item.channel);
#pragma unroll
    for (int a = 0; a < Rank; ++a) {
      const detail::Location at = locate_piece(this->axes[a], this->exact(x[0][a]));
      point.offsets[a] = at.position;
      verdict = detail::worse(verdict, at.verdict);
      first += at.cell * this->axes[a].cell_stride;
    }
    double monomial = 1;
#pragma unroll
    for (int power = 0; power < LastTaps; ++power, monomial *= point.offsets[Rank - 1]) {
      point.last_weights[LastTaps - 1 - power] = weight(this->axes[Rank - 1], power, monomial);
    }
    double value = 0;
    if (verdict == detail::Verdict::kCompute) {
      value = LastTaps > 0 && LastTaps % 2 == 0 && paired ? sum<0, true>(first, point)
                                                          : sum<0, false>(first, point);
    }
    this->write(item.point, item.channel, verdict, detail::Jet<double, Rank>{{value}});
  }

  __device__ __forceinline__ static double weight(const SampleAxis& axis, int power,
                                                  double monomial) {
#pragma unroll 1
    for (int n = axis.order; n > 0; --n) monomial *= power + n;
    return monomial;
  }

  template <int Axis, bool Paired>
  __device__ __forceinline__ double sum(const double* first, const Point& point) const {
    double total = 0;
    if constexpr (Axis == Rank) {
      total = __ldg(first);
    } else if constexpr (Axis + 1 == Rank && LastTaps > 0 && Paired) {
#pragma unroll
      for (int tap = LastTaps - 2; tap >= 0; tap -= 2) {
        const double2 pair = __ldg(reinterpret_cast<const double2*>(first + tap));
        total = total + point.last_weights[tap + 1] * pair.y + point.last_weights[tap] * pair.x;
      }
    } else if constexpr (Axis + 1 == Rank && LastTaps > 0) {
#pragma unroll
      for (int tap = LastTaps - 1; tap >= 0; --tap) {
        total += point.last_weights[tap] * __ldg(first + tap * this->axes[Axis].tap_stride);
      }
    } else {
      const SampleAxis& axis = this->axes[Axis];
      const double* tap = first + (axis.taps - 1) * axis.tap_stride;
      double monomial = 1;
#pragma unroll 1
      for (int power = 0; power < axis.taps; ++power, tap -= axis.tap_stride) {
        total += weight(axis, power, monomial) * sum<Axis + 1, Paired>(tap, point);
        monomial *= point.offsets[Axis];
      }
    }
    return total;
  }
};

}  // namespace

void sample_powers(const SampleProblem& problem, Stream stream) {
  const int last_taps = problem.axes[problem.rank - 1].taps;
  dispatch_int<1, 2, 3, 4>(problem.rank, [&]<int Rank>(Int<Rank>) {
    dispatch_int<0, 2, 3, 4>(last_taps >= 2 && last_taps <= kMaxLastTaps ? last_taps : 0,
                             [&]<int Taps>(Int<Taps>) {
                               const SamplePowers<Rank, Taps> task(problem);
                               for_each(problem.points * problem.channels, task, stream);
                             });
  });
}

}  // namespace knotwork::cuda
