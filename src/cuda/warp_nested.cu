#include "cuda/nested.cuh"
#include "cuda/warp.cuh"

namespace knotwork::cuda {

namespace {

template <typename Real>
struct WarpSource : WarpProblem {
  Divider extents[kMaxNestedRank];

  /// A point's batch, and its index on each axis of points.
  struct Place {
    unsigned batch, index[kMaxNestedRank];
  };

  __device__ __forceinline__ Place place_of(std::int64_t point) const {
    Place place{unsigned(point), {}};
#pragma unroll
    for (int b = kMaxNestedRank - 1; b >= 0; --b) {
      if (b < point_rank) place.index[b] = extents[b].take(place.batch);
    }
    return place;
  }

  __device__ __forceinline__ std::int64_t offset_of(const Place& place,
                                                    std::int64_t PointAxis::* stride) const {
    std::int64_t offset = 0;
#pragma unroll
    for (int b = 0; b < kMaxNestedRank; ++b) {
      if (b < point_rank) offset += place.index[b] * (points[b].*stride);
    }
    return offset;
  }

  __device__ __forceinline__ PointNote<Real> list(std::int64_t point, int a,
                                                  ListedTap<Real>* taps) const {
    const Place place = place_of(point);
    const std::int64_t stored =
        is_stored ? field.offset(place.batch, 0) + offset_of(place, &PointAxis::field_stride) : 0;
    const WarpAxis& axis = axes[a];
    const auto cell = axis.locate<Real, int>(basis, basis.taps,
                                             coordinate<kMaxNestedRank>(a, place.index, stored));
    Real lost = 0;
    with_taps(basis.taps, [&]<int Taps>(Int<Taps>) {
      Real w[Taps];
      basis.weigh(Taps, 0, cell.t, w);
#pragma unroll
      for (int j = 0; j < Taps; ++j) {
        const int index = cell.first + j;
        const bool is_fill = basis.boundary == Boundary::kConstant && !axis.folding.contains(index);
        lost += is_fill ? w[j] : 0;
        taps[j] = is_fill || (Taps == 2 && w[j] == 0)
                      ? ListedTap<Real>{0, ListedTap<Real>::kAbsent}
                      : ListedTap<Real>{w[j], axis.folding(index) * int(axis.stride)};
      }
    });
    return {lost, cell.verdict};
  }

  struct Target {
    const WarpProblem& problem;
    std::int64_t batch, offset;

    __device__ const Real* table(std::int64_t channel) const {
      return static_cast<const Real*>(problem.input.data) + problem.input.offset(batch, channel);
    }
    __device__ void write(std::int64_t channel, Real sum, PointNote<Real> note) const {
      const Real fill = Real(problem.fill);
      if (note.lost != 0) sum += note.lost * fill;
      if (note.verdict != detail::Verdict::kCompute)
        sum = note.verdict == detail::Verdict::kFill ? fill : Real(NAN);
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
  return problem.rank >= 2 && std::max(problem.rank, problem.point_rank) <= kMaxNestedRank &&
         problem.is_plain() && problem.batches * problem.point_count() < INT32_MAX &&
         problem.input.dtype == problem.working_dtype();
}

void warp_nested(const WarpProblem& problem, Stream stream) {
  dispatch_float(problem.working_dtype(), [&]<typename Real>(Type<Real>) {
    WarpSource<Real> source{problem, {}};
    for (int b = 0; b < problem.point_rank; ++b)
      source.extents[b] = Divider(problem.points[b].extent);
    Nest nest{.points = problem.batches * problem.point_count(), .channels = problem.channels};
    for (int a = 0; a < problem.rank; ++a) nest.add_axis(problem.basis.taps);
    launch_nested<Real>(source, nest, stream);
  });
}

}  // namespace knotwork::cuda
