// The "corners" kernel: nearest and linear warps of 4 to 6 axes, a thread to a point.
#include "cuda/warp/places.cuh"

namespace knotwork::cuda {

namespace {

template <typename Real, int Rank, int Taps>
struct Corners : PlacedWarp {
  __device__ void operator()(std::int64_t point) const {
    const Place place = place_of(point);
    const std::int64_t stored = field_offset(place);
    const auto read = [&]<typename Position>(Position(&x)[Rank]) {
#pragma unroll
      for (int a = 0; a < Rank; ++a) x[a] = stored_coordinate<Position>(a, stored);
    };
    const WarpStencil<Real, Rank, Taps> stencil(*this, [&](auto visit) {
      if (float x[Rank]; source.is_stored() && source.field.dtype == kFloat32)
        return read(x), visit(x);
      double x[Rank];
      if (source.is_stored()) {
        read(x);
      } else {
#pragma unroll
        for (int a = 0; a < Rank; ++a)
          x[a] = source.at_index<kMostPlacedAxes>(source.matrix_of(place.batch)[a], place.index,
                                                  point_rank) -
                 axes[a].scale64.origin;
      }
      visit(x);
    });
    const std::int64_t target = offset_of(place, &PointAxis::output_stride);
#pragma unroll 1
    for (std::int64_t c = 0; c < channels; ++c) {
      const Real* const image = static_cast<const Real*>(input.data) + input.offset(place.batch, c);
      store_result(output, target + output.offset(place.batch, c),
                   stencil.value(*this, image, place.batch, c));
    }
  }
};

}  // namespace

bool corners_serve(const WarpProblem& problem) {
  return PlacedWarp::serves(problem) && problem.rank > 3 && problem.basis.taps <= 2 &&
         (problem.source.is_stored() || problem.source.is_affine());
}

void warp_corners(const WarpProblem& problem, Stream stream) {
  dispatch_float(problem.working_dtype(), [&]<typename Real>(Type<Real>) {
    dispatch_int<4, 5, 6>(problem.rank, [&]<int Rank>(Int<Rank>) {
      dispatch_int<1, 2>(problem.basis.taps, [&]<int Taps>(Int<Taps>) {
        for_each(problem.batches * problem.point_count(),
                 Corners<Real, Rank, Taps>{PlacedWarp(problem)}, stream);
      });
    });
  });
}

}  // namespace knotwork::cuda
