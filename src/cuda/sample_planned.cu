// Planned points are sorted by cell, so neighbouring threads share cache lines without any help.
#include "cuda/sample.cuh"

namespace knotwork::cuda {

namespace {

template <typename T, int Rank, int Degree>
struct SamplePlanned : RankedProblem<Rank> {
  using RankedProblem<Rank>::RankedProblem;

  __device__ void operator()(std::int64_t index) const {
    SampleItem item(*this, this->groups, index);
    const PlannedPoints& plan = this->planned;
    const std::int64_t slot = std::exchange(item.point, plan.order[item.point]);
    detail::Stencil<T, Degree, false> stencils[Rank];
    auto verdict = detail::Verdict::kCompute;
    std::int64_t offset = 0;
#pragma unroll
    for (int a = 0, row = 0; a < Rank; ++a) {
      int cell = plan.cell(a, slot);
      if (a == 0) verdict = PlannedPoints::take_verdict(cell, this->axes[a].grid.cells);
      offset += cell * this->axes[a].cell_stride;
      if (Degree == 1 && this->nearest >> a & 1) {
        stencils[a] = {{1}, {}};
      } else {
        plan.read(row, Degree + 1, slot, stencils[a].weights);
        row += PlannedPoints::rows(Degree + 1);
      }
    }
    this->template serve<T>(item, offset, stencils, verdict);
  }
};

}  // namespace

void sample_planned(const SampleProblem& problem, Stream stream) {
  const auto run = [&](const auto& task) { for_each(task.items(), task, stream); };
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    dispatch_int<1, 2, 3, 4>(problem.rank, [&]<int Rank>(Int<Rank>) {
      problem.is_multilinear() ? run(SamplePlanned<T, Rank, 1>(problem))
                               : run(SamplePlanned<T, Rank, 3>(problem));
    });
  });
}

}  // namespace knotwork::cuda
