// The "listed" warp kernel: nearest and linear samples of one image at a list of indices. Loading
// those is the bottleneck. A thread takes several points at once, with no branch, and then redoes
// those that need folding.
#include "cuda/sample/teams.cuh"
#include "cuda/warp/warp.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kMostAxes = 6;

/// The offsets are into the field and the output.
LoopNest<2> list_of(const WarpProblem& problem) {
  Dims extents, field, output;
  for (const PointAxis& axis : std::span(problem.points, problem.point_rank)) {
    extents.push_back(axis.extent);
    field.push_back(axis.field_stride), output.push_back(axis.output_stride);
  }
  return LoopNest<2>(extents, field, output);
}

/// A point that is on the image, or that an edge clamps to it or fills.
template <typename Real, int Rank, int Taps>
struct UnfoldedPoint {
  detail::Stencil<Real, Taps - 1> stencils[Rank];
  int offset = 0;
  bool is_on_image = true;

  __device__ __forceinline__ UnfoldedPoint(const WarpProblem& problem, const double* given) {
    const bool clamps = problem.basis.boundary == Boundary::kClamp;
#pragma unroll
    for (int a = 0; a < Rank; ++a) {
      const WarpAxis& axis = problem.axes[a];
      const double held = fmin(fmax(given[a], 0.0), axis.scale64.high);
      is_on_image &= (held == given[a]) | (clamps & isfinite(given[a]));
      const auto cell = axis.cell_at<Real, int>(problem.basis, Taps, held);
      // The last sample has no cell of its own.
      const int first = min(cell.first, int(axis.folding.length()) - Taps);
      problem.basis.weigh(Taps, 0, first < cell.first ? 1 : cell.t, stencils[a].weights[0]);
      offset += first * int(axis.stride);
    }
    if (!is_on_image) offset = 0;
  }

  /// The whole CUDA warp must take part.
  __device__ __forceinline__ Real value(const Real* image, const std::int64_t* strides) const {
    if constexpr (Rank > 1 && Taps == 2) {
      return contract_as_team<Rank>(image, offset, strides, stencils).terms[0];
    } else {
      return contract<Rank>(image + offset, strides, stencils).terms[0];
    }
  }
};

template <typename Real, int Rank, int Taps, int Points>
__global__ void __launch_bounds__(kThreads, 4) listed(const __grid_constant__ WarpProblem problem,
                                                      unsigned count, LoopNest<2>::Offsets stride) {
  let_next_kernel_start();
  const unsigned first = blockIdx.x * kThreads * Points + threadIdx.x;
  const auto* const image = static_cast<const Real*>(problem.input.data);
  const auto read = [&]<int Count>(unsigned from, double(&x)[Count][Rank]) {
    const auto read_as = [&]<typename Position>(const Position* field) {
#pragma unroll
      for (int i = 0; i < Count * Rank; ++i) {
        x[i / Rank][i % Rank] = field[min(from + i / Rank * kThreads, count - 1) * stride.of[0] +
                                      i % Rank * problem.source.field.channel_stride];
      }
    };
    problem.source.field.dtype == kFloat32
        ? read_as(static_cast<const float*>(problem.source.field.data))
        : read_as(static_cast<const double*>(problem.source.field.data));
  };
  const auto write = [&](unsigned point, Real value) {
    static_cast<Real*>(problem.output.data)[point * stride.of[1]] = value;
  };
  wait_for_previous_kernel();
  double x[Points][Rank];
  read(first, x);

  std::int64_t strides[Rank];
#pragma unroll
  for (int a = 0; a < Rank; ++a) strides[a] = problem.axes[a].stride;
  Real results[Points];
  unsigned to_fold = 0;
#pragma unroll
  for (int k = 0; k < Points; ++k) {
    const UnfoldedPoint<Real, Rank, Taps> point(problem, x[k]);
    const Real value = point.value(image, strides);
    results[k] = point.is_on_image ? value : Real(problem.fill);
    to_fold |= unsigned{!point.is_on_image && problem.basis.boundary != Boundary::kFill} << k;
  }
#pragma unroll
  for (int k = 0; k < Points; ++k) {
    if (first + k * kThreads < count && !(to_fold >> k & 1))
      write(first + k * kThreads, results[k]);
  }

#pragma unroll 1
  for (; to_fold != 0; to_fold &= to_fold - 1) {
    const unsigned point = first + (__ffs(to_fold) - 1) * kThreads;
    if (point >= count) return;
    double again[1][Rank];
    read(point, again);
    const WarpStencil<Real, Rank, Taps> stencil(problem, [&](auto visit) { visit(again[0]); });
    write(point, stencil.value(problem, image, 0, 0));
  }
}

}  // namespace

bool listed_serves(const WarpProblem& problem) {
  const DType real = problem.working_dtype();
  const auto holds_a_cell = [&](const WarpAxis& axis) {
    return axis.folding.length() >= problem.basis.taps;
  };
  return problem.source.kind == CoordinateSource::kIndices && problem.is_polynomial() &&
         !problem.fills.data && problem.basis.taps <= 2 &&
         std::all_of(problem.axes, problem.axes + problem.rank, holds_a_cell) &&
         problem.rank <= kMostAxes && problem.batches * problem.channels == 1 &&
         problem.input.dtype == real && problem.output.dtype == real &&
         problem.is_int_indexed_value() && problem.point_count() < INT32_MAX &&
         list_of(problem).levels == 1;
}

void warp_listed(const WarpProblem& problem, Stream stream) {
  const LoopNest<2> list = list_of(problem);
  dispatch_float(problem.working_dtype(), [&]<typename Real>(Type<Real>) {
    dispatch_int<1, 2>(problem.basis.taps, [&]<int Taps>(Int<Taps>) {
      dispatch_int<1, 2, 3, 4, 5, kMostAxes>(problem.rank, [&]<int Rank>(Int<Rank>) {
        // As many as the registers hold.
        constexpr int kPoints = Rank * Taps <= 4 ? 4 : Rank * Taps <= 6 ? 2 : 1;
        const dim3 blocks(unsigned(ceil_div(list.size, kThreads * kPoints)));
        launch(listed<Real, Rank, Taps, kPoints>, {blocks, kThreads, 0, can_start_early()}, stream,
               problem, unsigned(list.size), list.strides[0]);
      });
    });
  });
}

}  // namespace knotwork::cuda
