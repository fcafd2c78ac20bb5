// The "bytes" kernel, for uint8 images. A thread takes four adjacent pixels, reads each row of taps
// as whole words, and stores whole words.
#include "cuda/byte_row.cuh"
#include "cuda/warp/frames.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kBytePixels = 4, kByteTile = 32;
constexpr unsigned kAllPixels = (1 << kBytePixels) - 1;

/// The channels of a point that is inside, in the low bytes of a word.
template <int Channels, int Taps>
__device__ __forceinline__ unsigned blend_bytes(const WarpProblem& problem,
                                                const std::uint8_t* first,
                                                const FramePoints<kBytePixels>& points, int k) {
  first = opaque(first + opaque(points.offsets[k]));
  if constexpr (Taps == 1) {
    return Channels == 1 ? __ldg(first) : ByteRow<Channels>(first).words[0];
  } else {
    // With these weights, sums count in units of 2^-49, and start at a half.
    constexpr float kBoost = 0x1p100F;
    float down[Taps], across[Taps], sums[Channels];
    points.weigh(problem.basis, k, 0, down), points.weigh(problem.basis, k, 1, across);
#pragma unroll
    for (float& sum : sums) sum = 0x1p-50F;
#pragma unroll
    for (int i = 0; i < Taps; ++i) {
      const ByteRow<Taps * Channels> row(opaque(first + opaque(i * int(problem.axes[0].stride))));
#pragma unroll
      for (int n = 0; n < Taps * Channels; ++n)
        sums[n % Channels] =
            fmaf(down[i] * kBoost * across[n / Channels], row.tiny(n), sums[n % Channels]);
    }
    unsigned pixel = 0;
#pragma unroll
    for (int c = 0; c < Channels; ++c) {
      const int rounded = __float_as_int(__fmul_rd(sums[c], 1 / kBoost));
      pixel += unsigned(Taps == 2 ? rounded : min(max(rounded, 0), UINT8_MAX)) << 8 * c;
    }
    return pixel;
  }
}

/// `wanted` has a bit for each pixel that is within its row.
template <int Channels>
__device__ __forceinline__ void store_pixels(const unsigned (&pixels)[kBytePixels], unsigned wanted,
                                             std::uint8_t* to) {
  if (wanted != kAllPixels || reinterpret_cast<std::uintptr_t>(to) % 4 != 0) {
#pragma unroll
    for (int n = 0; n < kBytePixels * Channels; ++n) {
      if (wanted >> n / Channels & 1)
        to[n] = std::uint8_t(pixels[n / Channels] >> 8 * (n % Channels));
    }
    return;
  }
  auto* const words = reinterpret_cast<unsigned*>(to);
  if constexpr (Channels == 1) {
    words[0] = __byte_perm(__byte_perm(pixels[0], pixels[1], 0x40),
                           __byte_perm(pixels[2], pixels[3], 0x40), 0x5410);
  } else if constexpr (Channels == 3) {
    words[0] = __byte_perm(pixels[0], pixels[1], 0x4210);
    words[1] = __byte_perm(pixels[1], pixels[2], 0x5421);
    words[2] = __byte_perm(pixels[2], pixels[3], 0x6542);
  } else {
#pragma unroll
    for (int k = 0; k < kBytePixels; ++k) words[k] = pixels[k];
  }
}

template <int Channels, int Taps>
__global__ void __launch_bounds__(kThreads, at_most_resident(4, kThreads))
    byte_frames(const __grid_constant__ WarpProblem problem,
                const __grid_constant__ FrameTiles tiles) {
  constexpr int kAcross = kByteTile / kBytePixels;
  unsigned block = blockIdx.x;
  int x = int(tiles.across.take(block) * kByteTile + threadIdx.x % kAcross * kBytePixels);
  const int top = int(tiles.down.take(block)) * tiles.block_rows,
            end = min(top + tiles.block_rows, tiles.height);
  const int first_plane =
      Channels == 1 ? int(tiles.groups.take(block)) * tiles.kMostGroupPlanes : 0;
  const int planes = Channels == 1 ? min(tiles.planes - first_plane, tiles.kMostGroupPlanes) : 1;
  const int y = top + int(threadIdx.x / kAcross);
  auto* targets =
      static_cast<std::uint8_t*>(problem.output.data) + problem.output.offset(block, first_plane);
  // Threads move left until they start on words, as they then do in every row that they take.
  const auto row = reinterpret_cast<std::uintptr_t>(targets) + y * problem.points[1].output_stride;
  x -= int(row * Channels % 4);
  if (x >= tiles.width) return;
  const unsigned wanted =
      (kAllPixels << max(-x, 0) & kAllPixels) & kAllPixels >> max(x + kBytePixels - tiles.width, 0);
  targets = opaque(targets + x * Channels);

  FrameMarch<Taps, kBytePixels, 2, 1, kByteTile> march(problem, tiles, y, x, block);
  const auto* const images =
      opaque(static_cast<const std::uint8_t*>(problem.input.data) +
             problem.input.offset(block, first_plane) + tiles.first_inside(problem));
#pragma unroll 1
  for (; march.y < end; march.y += kByteTile) {
    FramePoints<kBytePixels> points = march.locate();
#pragma unroll 1
    for (int plane = 0; plane < planes; ++plane) {
      unsigned pixels[kBytePixels] = {};
      if (points.filled != kAllPixels) {
#pragma unroll
        for (int k = 0; k < kBytePixels; ++k)
          pixels[k] = blend_bytes<Channels, Taps>(
              problem, images + plane * problem.input.channel_stride, points, k);
      }
      if (points.filled != 0) {
        unsigned fill = 0;
#pragma unroll
        for (int c = 0; c < Channels; ++c)
          fill += unsigned{to_output<std::uint8_t>(
                      float(problem.fill_of(block, first_plane + plane + c)))}
                  << 8 * c;
#pragma unroll
        for (int k = 0; k < kBytePixels; ++k) pixels[k] = points.filled >> k & 1 ? fill : pixels[k];
      }
      store_pixels<Channels>(pixels, wanted,
                             targets + march.y * problem.points[1].output_stride +
                                 plane * problem.output.channel_stride);
    }
    march.defer(points.to_redo & wanted);
  }
  march.for_each_deferred([&](int deferred_y, int k) {
    write_by_stencil<std::uint8_t, Taps>(problem, deferred_y, x + k, block, first_plane,
                                         planes * Channels);
  });
}

/// A word may reach 3 bytes past the last tap.
int overrun_of(int channels) { return int(ceil_div(3, channels)); }

}  // namespace

bool byte_frames_serve(const WarpProblem& problem) {
  const int channels = FrameTiles::interleaved_channels(problem);
  return FrameTiles::serve(problem) && problem.input.dtype == dtype_of<std::uint8_t>() &&
         problem.output.dtype == problem.input.dtype &&
         (channels == 1 || channels == 3 || channels == 4) &&
         problem.axes[1].folding.length() > problem.basis.taps + overrun_of(channels) &&
         problem.axes[1].stride == channels && problem.points[2].output_stride == channels &&
         (channels == 1 ||
          (problem.input.channel_stride == 1 && problem.output.channel_stride == 1));
}

void warp_byte_frames(const WarpProblem& problem, Stream stream) {
  const int channels = FrameTiles::interleaved_channels(problem);
  const FrameTiles tiles(problem, problem.points[2].extent + kBytePixels - 1, kByteTile, kByteTile,
                         overrun_of(channels));
  dispatch_int<1, 3, 4>(channels, [&]<int Channels>(Int<Channels>) {
    dispatch_frame_taps(problem, [&]<int Taps>(Int<Taps>) {
      launch(byte_frames<Channels, Taps>, {dim3(unsigned(tiles.blocks))}, stream, problem, tiles);
    });
  });
}

}  // namespace knotwork::cuda
