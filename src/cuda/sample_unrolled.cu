#include "cuda/sample.cuh"

namespace knotwork::cuda {

namespace {

template <typename T, int Rank, int Degree, bool Gradient>
struct SampleUnrolled : RankedProblem<Rank> {
  using RankedProblem<Rank>::RankedProblem;

  __device__ void operator()(std::int64_t index) const {
    const SampleItem item(*this, index);
    detail::Stencil<T, Degree, Gradient> stencils[Rank];
    auto verdict = detail::Verdict::kCompute;
    const T* first =
        static_cast<const T*>(this->coefficients) + this->place(item, stencils, verdict);
    std::int64_t strides[Rank];
#pragma unroll
    for (int a = 0; a < Rank; ++a) strides[a] = this->axes[a].tap_stride;
    this->write(item.point, item.channel, verdict,
                detail::contract<Rank>(first, strides, stencils));
  }
};

}  // namespace

void sample_unrolled(const SampleProblem& problem, Stream stream) {
  const std::int64_t items = problem.points * problem.channels;
  if (problem.is_spline_of_degree(1)) {
    dispatch_spline<1, 2, 3, 4>(problem, [&]<typename T, int Rank, bool Gradient>() {
      for_each(items, SampleUnrolled<T, Rank, 1, Gradient>(problem), stream);
    });
  } else {
    dispatch_spline<1>(problem, [&]<typename T, int Rank, bool Gradient>() {
      for_each(items, SampleUnrolled<T, Rank, 3, Gradient>(problem), stream);
    });
  }
}

}  // namespace knotwork::cuda
