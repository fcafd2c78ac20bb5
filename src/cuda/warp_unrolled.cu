#include "cuda/elements.cuh"
#include "cuda/warp.cuh"

namespace knotwork::cuda {

namespace {

template <typename Real>
__device__ __forceinline__ void store_result(const Images<void>& output, std::int64_t offset,
                                             Real value) {
  const DType dtype = output.dtype;
  if (dtype == dtype_of<Real>()) {
    static_cast<Real*>(output.data)[offset] = value;
  } else if (dtype == dtype_of<std::uint8_t>() || (sizeof(Real) == 4 && dtype.bytes == 2)) {
    visit_tuned<Real>(dtype, [&]<typename T>(Type<T>) {
      static_cast<T*>(output.data)[offset] = to_output<T>(value);
    });
  } else {
    store_warped(output.data, dtype, offset, value);
  }
}

template <typename Real, int Rank, int Taps>
__global__ void __launch_bounds__(kThreads)
    unrolled(const __grid_constant__ WarpProblem problem, const __grid_constant__ Bricks bricks) {
  bricks.for_each(problem, [&](const Bricks::Item& item) {
    const WarpStencil<Real, Rank, Taps> stencil(problem, item.index, item.field);
#pragma unroll 1
    for (std::int64_t c = item.first_channel; c < item.end_channel; c += bricks.team()) {
      Real value;
      const auto read = [&]<typename T>(Type<T>) {
        const T* const input = static_cast<const T*>(problem.input.data);
        value = stencil.value(input + problem.input.offset(item.batch, c), Real(problem.fill));
      };
      if constexpr (Taps <= 2) {
        visit_tuned<Real>(problem.input.dtype, read);
      } else {
        read(Type<Real>{});
      }
      store_result(problem.output, item.output + c * problem.output.channel_stride, value);
    }
  });
}

}  // namespace

void warp_unrolled(const WarpProblem& problem, Stream stream) {
  const Bricks bricks(problem, true);
  dispatch_warp(problem, [&]<typename Real, int Rank, int Taps>() {
    launch(unrolled<Real, Rank, Taps>, bricks.shape(), stream, problem, bricks);
  });
}

}  // namespace knotwork::cuda
