// Adapts a warp to the "nested" kernel of cuda/nested.cuh.
#include "cuda/nested.cuh"
#include "cuda/warp/places.cuh"

namespace knotwork::cuda {

namespace {

template <typename Real>
struct WarpSource : PlacedWarp {
  __device__ __forceinline__ PointNote<Real> list(std::int64_t point, int a,
                                                  ListedTap<Real>* taps) const {
    const Place place = place_of(point);
    const WarpAxis& axis = axes[a];
    const auto cell = axis.locate<Real, int>(
        basis, basis.taps,
        coordinate<kMostPlacedAxes>(a, place.index, place.batch, field_offset(place)));
    Real fill_weight = 0;
    with_taps(basis.taps, [&]<int Taps>(Int<Taps>) {
      Real w[Taps];
      basis.weigh(Taps, 0, cell.t, w);
#pragma unroll
      for (int j = 0; j < Taps; ++j) {
        const int index = cell.first + j;
        const bool is_fill = basis.boundary == Boundary::kConstant && !axis.folding.contains(index);
        fill_weight += is_fill ? w[j] : 0;
        taps[j] = is_fill ? ListedTap<Real>{0, ListedTap<Real>::kAbsent}
                          : ListedTap<Real>{w[j], axis.folding(index) * int(axis.stride)};
      }
    });
    return {fill_weight, cell.verdict};
  }

  struct Target {
    const WarpProblem& problem;
    std::int64_t batch, offset;

    __device__ const Real* table(std::int64_t channel) const {
      return static_cast<const Real*>(problem.input.data) + problem.input.offset(batch, channel);
    }
    __device__ void write(std::int64_t channel, Real sum, PointNote<Real> note) const {
      const double fill = problem.fill_of(batch, channel);
      if (note.fill_weight != 0) sum += note.fill_weight * Real(fill * problem.damping);
      sum = restored(sum, Real(problem.gain));
      if (note.verdict != detail::Verdict::kCompute)
        sum = note.verdict == detail::Verdict::kFill ? Real(fill) : Real(NAN);
      store_result(problem.output, offset + problem.output.offset(batch, channel), sum);
    }
  };
  __device__ __forceinline__ Target target(std::int64_t point) const {
    const Place place = place_of(point);
    return {*this, place.batch, offset_of(place, &PointAxis::output_stride)};
  }
};

}  // namespace

bool nested_serves(const WarpProblem& problem) {
  static_assert(kMostPlacedAxes <= kMaxNestedRank);
  // Its sums across lanes would not keep a linear plateau exact.
  return problem.rank >= 2 && problem.basis.taps != 2 && PlacedWarp::serves(problem);
}

void warp_nested(const WarpProblem& problem, Stream stream) {
  dispatch_float(problem.working_dtype(), [&]<typename Real>(Type<Real>) {
    const WarpSource<Real> source{PlacedWarp(problem)};
    Nest nest{.points = problem.batches * problem.point_count(), .channels = problem.channels};
    for (int a = 0; a < problem.rank; ++a) nest.add_axis(problem.basis.taps);
    launch_nested<Real>(source, nest, stream);
  });
}

}  // namespace knotwork::cuda
