// Nearest and linear affine warps of volumes. Under the edges that fill or clamp, no tap needs
// folding, so no point takes a branch. It rounds exactly as "unrolled" does.
#include <cfloat>

#include "cuda/warp/warp.cuh"

namespace knotwork::cuda {

namespace {

/// A block takes a box of points. A CUDA warp takes a row, and marches along the first axis.
__host__ __device__ constexpr int box_side(int axis) {
  return axis == 0 ? 8 : axis == 1 ? kThreads / kWarpSize : kWarpSize;
}

struct VolumeWarp : WarpProblem {
  Divider boxes[3], by_channels;
  std::int64_t blocks = batches * channels;
  /// A point has a value if its coordinates, plus `slack`, lie in [least, most].
  double least, most[3], slack = 0, last[3];
  /// Whether any other point gives NaN, and not the fill value.
  bool gives_nan = basis.boundary == Boundary::kClamp && !basis.fills_nan;

  explicit VolumeWarp(const WarpProblem& problem) : WarpProblem(problem), by_channels(channels) {
    const bool has_pixels = basis.boundary == Boundary::kPixelFill,
               clamps = basis.boundary == Boundary::kClamp;
    if (has_pixels) slack = basis.slack;
    least = clamps ? -DBL_MAX : has_pixels ? -0.5 : 0;
    for (int a = 0; a < 3; ++a) {
      last[a] = double(axes[a].folding.length() - 1);
      most[a] = clamps ? DBL_MAX : has_pixels ? std::nextafter(last[a] + 0.5, 0) : last[a];
      boxes[a] = Divider(ceil_div(points[a].extent, box_side(a)));
      blocks *= boxes[a].divisor;
    }
  }

  /// Sets the taps of axis `a`, and returns whether the coordinate has a value.
  template <typename Real, int Taps>
  __device__ __forceinline__ bool place(int a, double x,
                                        WarpStencil<Real, 3, Taps>& stencil) const {
    constexpr double kLeavesInteger = 0x1p52;
    const bool has_value = (x + slack >= least) & (x + slack <= most[a]);
    const bool is_last = x >= last[a];
    x = is_last ? last[a] : x > 0 ? x : 0;
    const double rounded = __dadd_rd(x, kLeavesInteger), t = x - (rounded - kLeavesInteger);
    const int stride = int(axes[a].stride), first = __double2loint(rounded) * stride,
              next = is_last ? first : first + stride;
    basis.weigh(Taps, 0, Real(t), stencil.weights[a]);
    stencil.offsets[a][0] = Taps == 1 && t >= basis.rounds_up_from ? next : first;
    if constexpr (Taps == 2) stencil.offsets[a][1] = next;
    return has_value;
  }
};

template <typename Real, int Taps>
__global__ void __launch_bounds__(kThreads, 3)
    volumes_kernel(const __grid_constant__ VolumeWarp problem) {
  unsigned block = blockIdx.x;
  int index[] = {0, int(threadIdx.x / kWarpSize), int(threadIdx.x % kWarpSize)};
#pragma unroll
  for (int b = 2; b >= 0; --b) index[b] += problem.boxes[b].take(block) * box_side(b);
  if (index[1] >= problem.points[1].extent || index[2] >= problem.points[2].extent) return;
  const unsigned channel = problem.by_channels.take(block), batch = block;

  // The terms of `CoordinateSource::product`, of which only the first changes along the march.
  const CoordinateSource& source = problem.source;
  double offsets[3], rates[3], across[3][2];
#pragma unroll
  for (int a = 0; a < 3; ++a) {
    const CoordinateSource::MatrixRow& row = source.matrix_of(batch)[a];
    offsets[a] = row[0], rates[a] = row[1];
#pragma unroll
    for (int b = 1; b < 3; ++b)
      across[a][b - 1] = __dmul_rn(index[b] + source.first_point[b], row[1 + b]);
  }
  const Real missing = problem.gives_nan ? Real(NAN) : Real(problem.fill_of(batch, channel));
  const int count = min(box_side(0), int(problem.points[0].extent) - index[0]);
  const std::int64_t first_result =
      problem.output.offset(batch, channel) +
      PointIndex{{index[0], index[1], index[2]}}.offset(problem, &PointAxis::output_stride);

  visit_tuned<Real>(problem.input.dtype, [&]<typename T>(Type<T>) {
    const T* const image =
        static_cast<const T*>(problem.input.data) + problem.input.offset(batch, channel);
    T* const results = static_cast<T*>(problem.output.data) + first_result;
    // The reads of a few points are in flight together. Those past the last are clamped like any
    // other.
    constexpr int kTogether = Taps == 1 ? 4 : 2;
    double along = index[0] + source.first_point[0];
#pragma unroll 1
    for (int done = 0; done < count; done += kTogether) {
      Real values[kTogether];
#pragma unroll
      for (int k = 0; k < kTogether; ++k, ++along) {
        WarpStencil<Real, 3, Taps> stencil;
        bool has_value = true;
#pragma unroll
        for (int a = 0; a < 3; ++a) {
          const double x = offsets[a] + __dmul_rn(along, rates[a]) + across[a][0] + across[a][1];
          has_value &= problem.place(a, x - problem.axes[a].scale64.origin, stencil);
        }
        const Real sum = stencil.contract(image);
        values[k] = has_value ? sum : missing;
      }
#pragma unroll
      for (int k = 0; k < kTogether; ++k) {
        if (done + k < count)
          results[(done + k) * problem.points[0].output_stride] = to_output<T>(values[k]);
      }
    }
  });
}

}  // namespace

bool volumes_serve(const WarpProblem& problem) {
  const WarpBasis& basis = problem.basis;
  const bool has_plain_edge = basis.boundary == Boundary::kClamp ||
                              basis.boundary == Boundary::kPixelFill ||
                              (basis.boundary == Boundary::kFill && !basis.rounds_first);
  const auto has_no_margin = [](const WarpAxis& axis) { return axis.margin == 0; };
  return problem.rank == 3 && basis.taps <= 2 && has_plain_edge && !basis.like_torch &&
         problem.source.is_affine() && problem.output.dtype == problem.input.dtype &&
         unrolled_serves(problem) && std::all_of(problem.axes, problem.axes + 3, has_no_margin) &&
         problem.channels <= INT32_MAX && VolumeWarp(problem).blocks <= INT32_MAX;
}

/// Each channel is located by itself, and a thin volume would leave most of a box idle.
bool volumes_pay(const WarpProblem& problem) {
  const bool has_planes =
      problem.channels == 1 || (problem.channels <= 3 && problem.input.channel_stride != 1);
  return has_planes && problem.points[0].extent >= 4 && problem.points[1].extent >= 6 &&
         problem.points[2].extent >= 24;
}

void warp_volumes(const WarpProblem& given, Stream stream) {
  const VolumeWarp problem(given);
  dispatch_float(problem.working_dtype(), [&]<typename Real>(Type<Real>) {
    launch(problem.basis.taps == 1 ? volumes_kernel<Real, 1> : volumes_kernel<Real, 2>,
           {dim3(unsigned(problem.blocks))}, stream, problem);
  });
}

}  // namespace knotwork::cuda
