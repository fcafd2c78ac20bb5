// The "frames" kernel. A thread takes one channel of a pixel, so that a row of lanes reads and
// writes adjacent samples, at a few places down a column. It takes all the planes of a group.
#include "cuda/warp/frames.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kFrameWidth = 32, kFrameRowsApart = kThreads / kFrameWidth;
template <int Taps>
constexpr int kFramePoints = Taps == 4 ? 2 : 4;

template <typename T, int Taps>
__global__ void __launch_bounds__(kThreads, 4)
    frames(const __grid_constant__ WarpProblem problem, const __grid_constant__ FrameTiles tiles,
           Divider pixel, int patch_bits) {
  constexpr int kPoints = kFramePoints<Taps>;
  // The lanes of a CUDA warp cover a patch of the block's rows, `1 << patch_bits` wide.
  const int lane = threadIdx.x % kWarpSize, patch = threadIdx.x / kWarpSize,
            tall_bits = 5 - patch_bits;
  unsigned block = blockIdx.x;
  unsigned x = tiles.across.take(block) * kFrameWidth + (lane & ((1 << patch_bits) - 1)) +
               ((patch & ((1 << tall_bits) - 1)) << patch_bits);
  const int y = int(tiles.down.take(block)) * kPoints * kFrameRowsApart + (lane >> patch_bits) +
                (patch >> tall_bits << tall_bits);
  const int first_plane = int(tiles.groups.take(block)) * tiles.kMostGroupChannels;
  const int first_channel = first_plane + int(pixel.take(x));
  const int channels = min(tiles.planes - first_plane, tiles.kMostGroupChannels);
  const int rows_left = int(problem.points[1].extent) - y;
  if (x >= problem.points[2].extent || rows_left <= 0) return;

  const PointIndex first{{0, y, int(x)}, block};
  FrameCell points[kPoints];
  locate_in_frame<Taps, 1>(problem, first, kFrameRowsApart, points);
  int offsets[kPoints];
  float weights[kPoints][2][Taps];
  unsigned filled = 0, to_redo = 0;
#pragma unroll
  for (int k = 0; k < kPoints; ++k) {
    const bool is_inside = tiles.is_inside(points[k]);
    offsets[k] = is_inside ? tiles.offset(problem, points[k]) : 0;
    if (!is_inside) (tiles.is_filled(points[k]) ? filled : to_redo) |= 1 << k;
#pragma unroll
    for (int a = 0; a < 2; ++a) problem.basis.weigh(Taps, 0, points[k].t[a], weights[k][a]);
  }

  const int down = int(problem.axes[0].stride), across = int(problem.axes[1].stride);
  const T* image =
      static_cast<const T*>(problem.input.data) + problem.input.offset(block, first_channel);
  std::int64_t target = problem.output.offset(block, first_channel) +
                        first.offset(problem, &PointAxis::output_stride);
#pragma unroll 1
  for (int c = 0; c < channels;
       ++c, image += problem.input.channel_stride, target += problem.output.channel_stride) {
    float results[kPoints];
#pragma unroll
    for (int k = 0; k < kPoints; ++k) {
#pragma unroll
      for (int i = 0; i < Taps; ++i) {
        const T* const row = opaque(image + (offsets[k] + i * down));
        float sum = Taps == 1 ? float(__ldg(row)) : weights[k][1][0] * float(__ldg(row));
#pragma unroll
        for (int j = 1; j < Taps; ++j)
          sum = fmaf(weights[k][1][j], float(__ldg(row + j * across)), sum);
        results[k] = Taps == 1 ? sum
                     : i == 0  ? weights[k][0][0] * sum
                               : fmaf(weights[k][0][i], sum, results[k]);
      }
      if constexpr (Taps > 2) results[k] *= float(problem.gain);
      // A weight of zero may have met a NaN, or undoing the damping may have overflowed.
      const bool is_in_doubt = Taps == 2 ? isnan(results[k]) : Taps > 2 && isinf(results[k]);
      if (!std::is_integral_v<T> && is_in_doubt) to_redo |= 1 << k & ~filled;
    }
    if (filled != 0) {
      const auto fill = float(problem.fill_of(block, first_channel + c));
#pragma unroll
      for (int k = 0; k < kPoints; ++k) results[k] = filled >> k & 1 ? fill : results[k];
    }
    const auto write = [&]<typename U>(Type<U>) {
#pragma unroll
      for (int k = 0; k < kPoints; ++k) {
        if (k * kFrameRowsApart < rows_left)
          static_cast<U*>(
              problem.output.data)[target + k * kFrameRowsApart * problem.points[1].output_stride] =
              to_output<U>(results[k]);
      }
    };
    problem.output.dtype == kFloat32
        ? write(Type<float>{})
        : write(Type<std::conditional_t<sizeof(T) == 4, std::uint8_t, T>>{});
  }

#pragma unroll 1
  for (; to_redo != 0; to_redo &= to_redo - 1) {
    const int below = (__ffs(to_redo) - 1) * kFrameRowsApart;
    if (below < rows_left)
      write_by_stencil<T, Taps>(problem, {{0, y + below, int(x)}, block}, first_channel, channels);
  }
}

}  // namespace

bool frames_serve(const WarpProblem& problem) {
  const DType from = problem.input.dtype, to = problem.output.dtype,
              bytes = dtype_of<std::uint8_t>();
  const bool is_tuned =
      from == kFloat32 || from == kFloat16 || from == bytes || from == dtype_of<std::uint16_t>();
  // A spline's coefficients are float32, and a photograph's results are bytes.
  return FrameTiles::serve(problem) && is_tuned &&
         (to == from || to == kFloat32 || (from == kFloat32 && to == bytes));
}

bool frames_pay(const WarpProblem& problem) {
  const bool has_patches =
      problem.points[1].extent >= kFrameRowsApart && problem.points[2].extent >= kFrameRowsApart;
  return has_patches && !problem.is_transposed_plane();
}

void warp_frames(const WarpProblem& problem, Stream stream) {
  visit_tuned<float>(problem.input.dtype, [&]<typename T>(Type<T>) {
    if constexpr (!std::is_same_v<T, __nv_bfloat16> && !std::is_same_v<T, std::int16_t>) {
      dispatch_frame_taps(problem, [&]<int Taps>(Int<Taps>) {
        const FrameTiles tiles(problem, kFrameWidth, kFramePoints<Taps> * kFrameRowsApart, true, 0);
        const char* const tune = getenv("KW_PATCH");
        launch(frames<T, Taps>, {dim3(unsigned(tiles.blocks))}, stream, problem, tiles,
               Divider(tiles.pixel_channels),
               tune                       ? atoi(tune)
               : tiles.pixel_channels > 1 ? 5
                                          : 4);
      });
    }
  });
}

}  // namespace knotwork::cuda
