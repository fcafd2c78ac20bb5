// The forward pass of the "unrolled" warp kernel, for any degree on 1 to 3 axes, and its twin for
// labels.
#include "cuda/warp/warp.cuh"

namespace knotwork::cuda {

namespace {

template <typename Real, int Rank, int Taps>
__global__ void __launch_bounds__(kThreads, sizeof(Real) * Taps > 16 ? 2
                                            : Rank * Taps > 8        ? 3
                                                                     : 4)
    unrolled(const __grid_constant__ WarpProblem problem, const __grid_constant__ Tiles tiles) {
  const Tiles::Item first = tiles.first_item(problem);
  const std::int64_t first_image = problem.input.offset(first.index.batch, first.first_channel);
  const std::int64_t first_result = first.first_channel * problem.output.channel_stride;
  const int channels = tiles.channels_of(first);
  GeneralRule<Real, Rank, Taps>::template march<false>(
      problem, tiles, first, [&](const Tiles::Item& item, const auto& stencil) {
        std::int64_t image = first_image, result = first_result + item.output;
#pragma unroll 1
        for (int left = channels; left > 0; --left) {
          Real value;
          const auto read = [&]<typename T>(Type<T>) {
            value = stencil.value(
                problem, static_cast<const T*>(problem.input.data) + image, first.index.batch,
                first.first_channel + std::int64_t{channels - left} * tiles.team());
          };
          if constexpr (Taps > 2) {
            read(Type<Real>{});
          } else {
            visit_tuned<Real>(problem.input.dtype, read);
          }
          store_result(problem.output, result, value);
          image += tiles.image_step, result += tiles.result_step;
        }
      });
}

template <typename Word, int Rank>
__global__ void __launch_bounds__(kThreads, 3)
    labels(const __grid_constant__ WarpProblem problem, const __grid_constant__ Tiles tiles) {
  const Word flip = sign_flip<Word>(problem.input.dtype);
  GeneralRule<double, Rank, 2>::template march<false>(
      problem, tiles, tiles.first_item(problem), [&](const Tiles::Item& item, const auto& stencil) {
#pragma unroll 1
        for (auto c = item.first_channel; c < item.end_channel; c += tiles.team()) {
          const Word* const image = static_cast<const Word*>(problem.input.data) +
                                    problem.input.offset(item.index.batch, c);
          const Word fill = problem.fill_label<Word>(item.index.batch, c);
          static_cast<Word*>(problem.output.data)[item.output + c * problem.output.channel_stride] =
              stencil.has_taps() ? stencil.label(image, fill, flip) : fill;
        }
      });
}

}  // namespace

void warp_labels(const WarpProblem& problem, Stream stream) {
  const Tiles tiles(problem);
  visit_unsigned(problem.input.dtype.bytes, [&]<typename Word>(Type<Word>) {
    launch(problem.rank == 2 ? labels<Word, 2> : labels<Word, 3>, tiles.shape(), stream, problem,
           tiles);
  });
}

bool unrolled_serves(const WarpProblem& problem) {
  const DType dtype = problem.input.dtype;
  const bool is_narrow =
      dtype == dtype_of<std::uint8_t>() || (dtype.bytes == 2 && !problem.is_double);
  return problem.is_tunable() && Tiles(problem).blocks <= INT32_MAX &&
         (dtype == problem.working_dtype() || (is_narrow && problem.basis.taps <= 2));
}

void warp_unrolled(const WarpProblem& problem, Stream stream) {
  const Tiles tiles(problem);
  dispatch_warp(problem, [&]<typename Real, int Rank, int Taps>() {
    launch(unrolled<Real, Rank, Taps>, tiles.shape(), stream, problem, tiles);
  });
}

}  // namespace knotwork::cuda
