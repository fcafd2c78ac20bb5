// The "labels" warp kernel. It locates a run of points as "rows" does, and weighs the labels of
// each cell whose corners differ.
#include "cpu/warp/block.h"

namespace knotwork::cpu {

namespace {

template <typename Word, int Rank>
KNOTWORK_WARP_LOOP void write_labels(const WarpProblem& problem, const PointRun& run,
                                     const WarpBlock<double, Rank, 2, false>& block) {
  const std::int64_t batch = run.first.batch, stride = problem.points[2].output_stride;
  const Word flip = sign_flip<Word>(problem.input.dtype);
  for (std::int64_t channel = 0; channel < problem.channels; ++channel) {
    const Word* const image =
        static_cast<const Word*>(problem.input.data) + problem.input.offset(batch, channel);
    Word* const to = static_cast<Word*>(problem.output.data) + run.output +
                     channel * problem.output.channel_stride;
    const Word fill = problem.fill_label<Word>(batch, channel);
    for (int p = 0; p < run.count && block.inside_count < run.count; ++p) to[p * stride] = fill;
    block.for_each([&](int p, const auto& stencil, int base) {
      to[p * stride] = stencil.label(image + base, fill, flip);
    });
  }
}

}  // namespace

void warp_labels(const WarpProblem& problem) {
  dispatch_int<2, 3>(problem.rank, [&]<int Rank>(Int<Rank>) {
    parallel_for(problem.batches * PointRun::per_batch(problem), PointRun::grain(problem),
                 [&](std::int64_t begin, std::int64_t end) {
                   for (PointRun run(problem, begin); begin < end; run.step_to(problem, ++begin)) {
                     const WarpBlock<double, Rank, 2, false> block(problem, run, 0);
                     visit_unsigned(problem.input.dtype.bytes, [&]<typename Word>(Type<Word>) {
                       write_labels<Word>(problem, run, block);
                     });
                   }
                 });
  });
}

}  // namespace knotwork::cpu
