// The "bytes" kernel, for uint8 images. A thread takes four adjacent pixels, reads each row of taps
// as whole words, and stores whole words.
#include "cuda/warp/frames.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kBytePixels = 4, kByteTile = 32;

/// `Count` adjacent bytes, from any address.
template <int Count>
struct ByteRow {
  static constexpr int kWords = (Count + 3) / 4;

  unsigned words[kWords];

  /// It reads no word that holds none of them.
  __device__ __forceinline__ explicit ByteRow(const std::uint8_t* at) {
    const auto skipped = unsigned(reinterpret_cast<std::uintptr_t>(at) % 4);
    const auto* const aligned = reinterpret_cast<const unsigned*>(at - skipped);
    unsigned loaded[kWords + 1];
#pragma unroll
    for (int w = 0; w <= kWords; ++w)
      loaded[w] = w < kWords || skipped + Count > 4 * w ? __ldg(aligned + w) : 0;
#pragma unroll
    for (int w = 0; w < kWords; ++w)
      words[w] = __funnelshift_r(loaded[w], loaded[w + 1], 8 * skipped);
  }

  /// A byte, as the subnormal float that has its bits. That takes no conversion.
  __device__ __forceinline__ float tiny(int i) const {
    return __uint_as_float(__byte_perm(words[i / 4], 0, 0x4440 + i % 4));
  }
};

/// The channels of a point that is inside, in the low bytes of a word.
template <int Channels, int Taps>
__device__ __forceinline__ unsigned blend_bytes(const WarpProblem& problem,
                                                const std::uint8_t* first, const FrameCell& point) {
  if constexpr (Taps == 1) {
    return Channels == 1 ? __ldg(first) : ByteRow<Channels>(first).words[0];
  } else {
    // With these weights, sums count in units of 2^-49, and start at a half.
    constexpr float kBoost = 0x1p100F;
    float down[Taps], across[Taps], sums[Channels];
    problem.basis.weigh(Taps, 0, point.t[0], down),
        problem.basis.weigh(Taps, 0, point.t[1], across);
#pragma unroll
    for (float& sum : sums) sum = 0x1p-50F;
#pragma unroll
    for (int i = 0; i < Taps; ++i) {
      const ByteRow<Taps * Channels> row(first + i * int(problem.axes[0].stride));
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

template <int Channels>
__device__ __forceinline__ void store_pixels(const unsigned (&pixels)[kBytePixels], int count,
                                             std::uint8_t* to) {
  if (count < kBytePixels || reinterpret_cast<std::uintptr_t>(to) % 4 != 0) {
#pragma unroll
    for (int n = 0; n < kBytePixels * Channels; ++n) {
      if (n / Channels < count) to[n] = std::uint8_t(pixels[n / Channels] >> 8 * (n % Channels));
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
__global__ void __launch_bounds__(kThreads, 4)
    byte_frames(const __grid_constant__ WarpProblem problem,
                const __grid_constant__ FrameTiles tiles) {
  constexpr int kAcross = kByteTile / kBytePixels;
  unsigned block = blockIdx.x;
  const int x = int(tiles.across.take(block) * kByteTile + threadIdx.x % kAcross * kBytePixels);
  const int y = int(tiles.down.take(block) * kByteTile + threadIdx.x / kAcross);
  const int first_plane =
      Channels == 1 ? int(tiles.groups.take(block)) * tiles.kMostGroupChannels : 0;
  const int planes = Channels == 1 ? min(tiles.planes - first_plane, tiles.kMostGroupChannels) : 1;
  const int count = min(int(problem.points[2].extent) - x, kBytePixels);
  if (count <= 0 || y >= problem.points[1].extent) return;

  FrameCell points[kBytePixels];
  locate_in_frame<Taps, 2>(problem, {{0, y, x}, block}, 1, points);
  int offsets[kBytePixels];
  unsigned filled = 0, to_redo = 0;
#pragma unroll
  for (int k = 0; k < kBytePixels; ++k) {
    const bool is_inside = tiles.is_inside(points[k]);
    offsets[k] = is_inside ? tiles.offset(problem, points[k]) : 0;
    if (!is_inside) (tiles.is_filled(points[k]) ? filled : to_redo) |= 1 << k;
  }

#pragma unroll 1
  for (int plane = first_plane; plane < first_plane + planes; ++plane) {
    const auto* const image =
        static_cast<const std::uint8_t*>(problem.input.data) + problem.input.offset(block, plane);
    unsigned pixels[kBytePixels] = {};
    if (filled != (1 << kBytePixels) - 1) {
#pragma unroll
      for (int k = 0; k < kBytePixels; ++k)
        pixels[k] = blend_bytes<Channels, Taps>(problem, image + offsets[k], points[k]);
    }
    if (filled != 0) {
      unsigned fill = 0;
#pragma unroll
      for (int c = 0; c < Channels; ++c)
        fill += unsigned{to_output<std::uint8_t>(float(problem.fill_of(block, plane + c)))}
                << 8 * c;
#pragma unroll
      for (int k = 0; k < kBytePixels; ++k) pixels[k] = filled >> k & 1 ? fill : pixels[k];
    }
    store_pixels<Channels>(pixels, count,
                           static_cast<std::uint8_t*>(problem.output.data) +
                               problem.output.offset(block, plane) +
                               y * problem.points[1].output_stride + x * Channels);
  }

#pragma unroll 1
  for (to_redo &= (1 << count) - 1; to_redo != 0; to_redo &= to_redo - 1)
    write_by_stencil<std::uint8_t, Taps>(problem, {{0, y, x + __ffs(to_redo) - 1}, block},
                                         first_plane, planes * Channels);
}

/// A word may reach 3 bytes past the last tap.
int overrun_of(int channels) { return int(ceil_div(3, channels)); }

}  // namespace

bool byte_frames_serve(const WarpProblem& problem) {
  const int channels = FrameTiles::interleaved_channels(problem);
  return FrameTiles::serve(problem) && problem.input.dtype == dtype_of<std::uint8_t>() &&
         problem.output.dtype == problem.input.dtype &&
         (channels == 1 || channels == 3 || channels == 4) &&
         problem.axes[1].folding.length() >= problem.basis.taps + overrun_of(channels) &&
         problem.axes[1].stride == channels && problem.points[2].output_stride == channels &&
         (channels == 1 ||
          (problem.input.channel_stride == 1 && problem.output.channel_stride == 1));
}

void warp_byte_frames(const WarpProblem& problem, Stream stream) {
  dispatch_int<1, 3, 4>(FrameTiles::interleaved_channels(problem), [&]<int Channels>(
                                                                       Int<Channels>) {
    const FrameTiles tiles(problem, kByteTile, kByteTile, false, overrun_of(Channels));
    dispatch_frame_taps(problem, [&]<int Taps>(Int<Taps>) {
      launch(byte_frames<Channels, Taps>, {dim3(unsigned(tiles.blocks))}, stream, problem, tiles);
    });
  });
}

}  // namespace knotwork::cuda
