// The "spread" resample kernel, for when few rows have any tap, as in the adjoint of a steep
// shrink. A block takes a stretch of one row, and most of them have only to clear it.
#include "core/resample/element.h"
#include "cuda/divider.cuh"
#include "cuda/resample/resample.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kStretch = 8 * kThreads;

struct Stretches {
  Divider per_row, rows, channels;
  int row_length;
};

std::int64_t row_length(const ResampleProblem& problem) {
  return problem.columns.outputs * problem.channels;
}

std::int64_t count_stretches(const ResampleProblem& problem) {
  return problem.planes.size * problem.rows.outputs * ceil_div(row_length(problem), kStretch);
}

__global__ void __launch_bounds__(kThreads)
    spread(const __grid_constant__ ResampleProblem problem, const Stretches stretches) {
  unsigned plane = blockIdx.x;
  const int begin = int(stretches.per_row.take(plane)) * kStretch, y = stretches.rows.take(plane);
  const int end = min(begin + kStretch, stretches.row_length);
  const auto start = problem.planes.offsets(plane);
  const std::int64_t target = start.of[1] + y * problem.rows.output_stride;
  const SparseTaps<double> down(problem.rows), across(problem.columns);
  if (down.starts[y] == down.starts[y + 1]) {
    return visit_unsigned(problem.output_dtype.bytes, [&]<typename Word>(Type<Word>) {
      for (int e = begin + threadIdx.x; e < end; e += kThreads)
        static_cast<Word*>(problem.output)[target + e] = Word{};
    });
  }
#pragma unroll 1
  for (int e = begin + threadIdx.x; e < end; e += kThreads) {
    unsigned x = e;
    const std::int64_t line = start.of[0] + stretches.channels.take(x);
    // -0 is the only start that keeps the sign of a zero.
    double sum = across.starts[x] < across.starts[x + 1] ? -0.0 : 0.0;
    across.for_each(x, [&](std::int64_t column, double column_weight) {
      down.for_each(y, [&](std::int64_t row, double row_weight) {
        const std::int64_t source =
            line + row * problem.rows.input_stride + column * problem.columns.input_stride;
        sum += row_weight * column_weight * load_real(problem.input, problem.input_dtype, source);
      });
    });
    store_real(problem.output, problem.output_dtype, target + e, sum);
  }
}

}  // namespace

bool spread_serves(const ResampleProblem& problem) {
  return !problem.copies && problem.gain == 1 && problem.has_dense_rows() &&
         count_stretches(problem) < INT32_MAX && problem.rows.interior.width == 1 &&
         problem.columns.interior.width == 1;
}

bool spread_pays(const ResampleProblem& problem) {
  constexpr double kMostRows = 1.0 / 8, kMostPixels = 1.0 / 32;
  const double rows = problem.rows.share_with_taps();
  return row_length(problem) >= 4 * kThreads && rows <= kMostRows &&
         rows * problem.columns.share_with_taps() <= kMostPixels;
}

void resample_spread(const ResampleProblem& problem, Stream stream) {
  const Stretches stretches{Divider(ceil_div(row_length(problem), kStretch)),
                            Divider(problem.rows.outputs), Divider(problem.channels),
                            int(row_length(problem))};
  launch(spread, {dim3(unsigned(count_stretches(problem)))}, stream, problem, stretches);
}

}  // namespace knotwork::cuda
