// The "frames" kernel. A thread takes one channel of a pixel, so that a row of lanes reads and
// writes adjacent samples, at a few places down a column. It takes all the planes of a group.
#include "cuda/warp/frames.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kFrameColumns = 32, kFrameRowsApart = kThreads / kFrameColumns;
template <int Taps>
constexpr int kFramePoints = Taps == 4 ? 2 : 4;

/// One channel of a point, whose first tap is at `first`.
template <typename T, int Taps>
__device__ __forceinline__ float sum_taps(const WarpProblem& problem, const T* first,
                                          const float (&weights)[2][Taps]) {
  float total;
#pragma unroll
  for (int i = 0; i < Taps; ++i) {
    const T* const row = i == 0 ? first : opaque(first + opaque(i * int(problem.axes[0].stride)));
    float sum = float(__ldg(row));
    if (Taps > 1) sum *= weights[1][0];
#pragma unroll
    for (int j = 1; j < Taps; ++j)
      sum = fmaf(weights[1][j], float(__ldg(row + opaque(j * int(problem.axes[1].stride)))), sum);
    total = Taps == 1 ? sum : i == 0 ? weights[0][0] * sum : fmaf(weights[0][i], sum, total);
  }
  return Taps > 2 ? total * float(problem.gain) : total;
}

/// Results are float32, or else `U`.
template <typename T, typename U, int Taps>
__global__ void __launch_bounds__(kThreads, at_most_resident(Taps == 2 ? 3 : 4, kThreads))
    frames(const __grid_constant__ WarpProblem problem, const __grid_constant__ FrameTiles tiles,
           Divider pixel, bool gives_floats) {
  constexpr int kPoints = kFramePoints<Taps>, kStepRows = kPoints * kFrameRowsApart;
  // A CUDA warp takes 16 columns of 2 rows, which touch fewer cache lines than a row of 32.
  constexpr int kHalf = kFrameColumns / 2;
  unsigned block = blockIdx.x;
  unsigned x = tiles.across.take(block) * kFrameColumns + threadIdx.x % kHalf +
               threadIdx.x / kWarpSize % 2 * kHalf;
  const int top = int(tiles.down.take(block)) * tiles.block_rows,
            end = min(top + tiles.block_rows, tiles.height);
  const int first_plane = int(tiles.groups.take(block)) * tiles.kMostGroupPlanes;
  const int first_channel = first_plane + int(pixel.take(x)),
            planes = min(tiles.planes - first_plane, tiles.kMostGroupPlanes);
  if (x >= tiles.width) return;

  FrameMarch<Taps, kPoints, 1, kFrameRowsApart, kStepRows> march(
      problem, tiles, top + int(threadIdx.x / kHalf % 2 + threadIdx.x / (2 * kWarpSize) * 2),
      int(x), block);
  const T* const images =
      opaque(static_cast<const T*>(problem.input.data) +
             problem.input.offset(block, first_channel) + tiles.first_inside(problem));
  const int size = problem.output.dtype.bytes,
            apart = kFrameRowsApart * int(problem.points[1].output_stride);
  char* const targets = opaque(
      static_cast<char*>(problem.output.data) +
      size * (problem.output.offset(block, first_channel) + x * problem.points[2].output_stride));
#pragma unroll 1
  for (; march.y < end; march.y += kStepRows) {
    FramePoints<kPoints> points = march.locate();
    float weights[kPoints][2][Taps];
#pragma unroll
    for (int i = 0; i < 2 * kPoints; ++i)
      points.weigh(problem.basis, i / 2, i % 2, weights[i / 2][i % 2]);
    // The next step is likely to go on as this one does. Each lane asks for one of its points.
    const unsigned ahead = points.offsets[0] + (kPoints + threadIdx.x % kPoints) *
                                                   unsigned(points.offsets[1] - points.offsets[0]);
    const bool looks_ahead = Taps > 1 && (points.filled | points.to_redo) == 0 &&
                             ahead < tiles.inside_span && march.y + kStepRows < end;

    const T* image = images;
    char* target = targets + march.y * problem.points[1].output_stride * size;
#pragma unroll 1
    for (int c = 0; c < planes; ++c, image += problem.input.channel_stride,
             target += problem.output.channel_stride * size) {
      if (looks_ahead) prefetch(image + ahead);
      float results[kPoints], check = 0;
#pragma unroll
      for (int k = 0; k < kPoints; ++k) {
        results[k] =
            sum_taps(problem, opaque(opaque(image) + opaque(points.offsets[k])), weights[k]);
        check += results[k];
      }
      // A weight of zero may have met a NaN, or undoing the damping may have overflowed.
      if (!std::is_integral_v<T> && Taps > 1 && !isfinite(check)) {
#pragma unroll
        for (int k = 0; k < kPoints; ++k)
          points.to_redo |=
              unsigned{Taps == 2 ? isnan(results[k]) : isinf(results[k])} << k & ~points.filled;
      }
      if (points.filled != 0) {
        const auto fill = float(problem.fill_of(block, first_channel + c));
#pragma unroll
        for (int k = 0; k < kPoints; ++k) results[k] = points.filled >> k & 1 ? fill : results[k];
      }
      const auto write = [&]<typename Result>(Result* to) {
#pragma unroll
        for (int k = 0; k < kPoints; ++k, to += apart) {
          if (k == 0 || march.y + k * kFrameRowsApart < end) *to = to_output<Result>(results[k]);
        }
      };
      gives_floats ? write(reinterpret_cast<float*>(target)) : write(reinterpret_cast<U*>(target));
    }
    march.defer(points.to_redo);
  }
  march.for_each_deferred([&](int y, int k) {
    y += k * kFrameRowsApart;
    if (y < end) write_by_stencil<T, Taps>(problem, y, int(x), block, first_channel, planes);
  });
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
  // Many planes are better served by a kernel that locates a point once for all of them.
  const bool has_many_planes =
      problem.source.has_field() && problem.channels > 4 * FrameTiles::kMostGroupPlanes;
  return has_patches && !has_many_planes && !problem.is_transposed_plane();
}

void warp_frames(const WarpProblem& problem, Stream stream) {
  visit_tuned<float>(problem.input.dtype, [&]<typename T>(Type<T>) {
    if constexpr (!std::is_same_v<T, __nv_bfloat16> && !std::is_same_v<T, std::int16_t>) {
      dispatch_frame_taps(problem, [&]<int Taps>(Int<Taps>) {
        using U = std::conditional_t<sizeof(T) == 4, std::uint8_t, T>;
        const int channels = FrameTiles::interleaved_channels(problem);
        const FrameTiles tiles(problem, problem.points[2].extent * channels, kFrameColumns,
                               kFramePoints<Taps> * kFrameRowsApart, 0);
        launch(frames<T, U, Taps>, {dim3(unsigned(tiles.blocks))}, stream, problem, tiles,
               Divider(channels), problem.output.dtype == kFloat32);
      });
    }
  });
}

}  // namespace knotwork::cuda
