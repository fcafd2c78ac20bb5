// The forward pass of the "grid" warp kernel. See cuda/warp/grid.cuh.
#include "cuda/warp/grid.cuh"

#include "cuda/elements.cuh"
#include "cuda/sums.cuh"

namespace knotwork::cuda {

namespace {

template <typename T, int Rank, int Taps>
__global__ void __launch_bounds__(kThreads)
    grid(const __grid_constant__ WarpProblem problem, const __grid_constant__ Tiles tiles,
         const __grid_constant__ GridRule<Rank, Taps> rule) {
  const Tiles::Item first = tiles.first_item(problem);

  const int channels = opaque(tiles.channels_of(first));
  const T* const images = opaque(static_cast<const T*>(problem.input.data) +
                                 problem.input.offset(first.index.batch, first.first_channel));
  T* const results = opaque(static_cast<T*>(problem.output.data) +
                            first.first_channel * problem.output.channel_stride);
  rule.template march<false>(
      problem, tiles, first, [&](const Tiles::Item& item, const auto& stencil) {
        const T* image = images;
        T* result = results + item.output;
        const auto write = [&](float value) {
          if (value != value || !stencil.has_taps())
            value = stencil.has_taps() ? stencil.contract(opaque(image)) : NAN;
          *result = T(value);
          image += tiles.image_step, result += tiles.result_step;
        };
        int left = channels;
    // A 2-d stencil has too few loads to hide their latency, so two channels are loaded together.
#pragma unroll 1
        for (; Rank == 2 && left > 1; left -= 2) {
          const float one = stencil.template contract<false>(image);
          const float other = stencil.template contract<false>(image + tiles.image_step);
          write(one), write(other);
        }
#pragma unroll 1
        for (; left > 0; --left) write(stencil.template contract<false>(image));
      });
}

}  // namespace

bool grid_serves(const WarpProblem& problem) {
  return problem.is_float32_torch_grid() && problem.input.dtype.is_inexact() &&
         problem.input.dtype == problem.output.dtype && Tiles(problem).blocks <= INT32_MAX;
}

void warp_grid(const WarpProblem& problem, Stream stream) {
  const Tiles tiles(problem);
  visit_tuned<float>(problem.input.dtype, [&]<typename T>(Type<T>) {
    if constexpr (!std::is_integral_v<T>) {
      dispatch_grid(problem, [&]<int Rank, int Taps>() {
        launch(grid<T, Rank, Taps>, tiles.shape(), stream, problem, tiles,
               GridRule<Rank, Taps>(problem));
      });
    }
  });
}

}  // namespace knotwork::cuda
