// The kernels that resample labels. In "cells", a thread walks down a column of outputs, each of
// which reads the corners of one cell.
#include "core/resample/all_axes.h"
#include "cuda/backend.h"
#include "cuda/divider.cuh"
#include "cuda/launch.cuh"
#include "cuda/resample/tap_pair.cuh"

namespace knotwork::cuda {

namespace {

/// A block takes a band of rows, in columns that run on through the layers and the planes.
struct LabelBands {
  static constexpr int kRows = 32;

  Divider columns, layers, groups;
  std::int64_t all_columns, blocks;

  explicit LabelBands(const LabelProblem& problem)
      : columns(problem.axes[2].outputs),
        layers(problem.axes[0].outputs),
        all_columns(problem.size() / problem.axes[1].outputs),
        blocks(ceil_div(all_columns, kThreads) * ceil_div(problem.axes[1].outputs, kRows)) {
    groups = Divider(ceil_div(all_columns, kThreads));
  }
};

template <typename Word>
__global__ void __launch_bounds__(kThreads)
    label_cells(const __grid_constant__ LabelProblem problem,
                const __grid_constant__ LabelBands bands) {
  // Narrower labels would be widened again at every step.
  using Key = std::conditional_t<sizeof(Word) < 4, unsigned, Word>;
  __shared__ TapPair<double> row_taps[LabelBands::kRows];
  const ResampleAxis* const axes = problem.axes;
  unsigned band = blockIdx.x, rest = bands.groups.take(band) * kThreads + threadIdx.x;
  const int top = int(band) * LabelBands::kRows,
            height = min(LabelBands::kRows, int(axes[1].outputs) - top);
  if (threadIdx.x < height)
    row_taps[threadIdx.x] =
        TapPair<double>(axes[1], top + int(threadIdx.x)).from(0, int(axes[1].input_stride));
  __syncthreads();
  if (rest >= bands.all_columns) return;

  const int x = int(bands.columns.take(rest)), z = int(bands.layers.take(rest));
  const auto plane = problem.planes.offsets(rest);
  const TapPair<double> deep(axes[0], z), across(axes[2], x);
  const Word* corners[4];
  double shares[4];
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    corners[k] = static_cast<const Word*>(problem.input) + plane.of[0] +
                 deep.indices[k / 2] * axes[0].input_stride +
                 across.indices[k % 2] * axes[2].input_stride;
    shares[k] = deep.weights[k / 2] * across.weights[k % 2];
  }
  Word* to = static_cast<Word*>(problem.output) + plane.of[1] + z * axes[0].output_stride +
             top * axes[1].output_stride + x * axes[2].output_stride;
  const Key flip = sign_flip<Word>(problem.input_dtype);
  Key labels[8], lowest = 0, highest = 0;
  int held[2] = {};
#pragma unroll 1
  for (int r = 0; r < height; ++r, to += axes[1].output_stride) {
    const TapPair<double>& down = row_taps[r];
    // Most outputs of an enlargement lie in the same cell as the one above.
    if (r == 0 || down.indices[0] != held[0] || down.indices[1] != held[1]) {
      held[0] = down.indices[0], held[1] = down.indices[1];
#pragma unroll
      for (int k = 0; k < 8; ++k) {
        labels[k] = flip ^ __ldg(corners[k % 4] + held[k / 4]);
        lowest = k == 0 ? labels[0] : std::min(lowest, labels[k]),
        highest = k == 0 ? labels[0] : std::max(highest, labels[k]);
      }
    }
    *to = Word(flip ^ heaviest_label<Key>(lowest, highest, [&](auto visit) {
#pragma unroll
                 for (int k = 0; k < 8; ++k) visit(labels[k], shares[k % 4] * down.weights[k / 4]);
               }));
  }
}

bool cells_serve(const LabelProblem& problem) {
  if (problem.rank != problem.kTunedRank || problem.most_taps > 2 || problem.reads_fill)
    return false;
  const std::int64_t span = problem.axes[1].inputs * std::abs(problem.axes[1].input_stride);
  return std::max(span, problem.size() / problem.axes[1].outputs) < INT32_MAX / 2 &&
         LabelBands(problem).blocks <= INT32_MAX;
}

void run_cells(const LabelProblem& problem, Stream stream) {
  const LabelBands bands(problem);
  visit_unsigned(problem.input_dtype.bytes, [&]<typename Word>(Type<Word>) {
    launch(label_cells<Word>, {dim3(unsigned(bands.blocks))}, stream, problem, bands);
  });
}

void run_labels_portably(const LabelProblem& problem, Stream stream) {
  visit_unsigned(problem.input_dtype.bytes, [&]<typename Word>(Type<Word>) {
    for_each(problem.size(), LabelElement<Word>{problem}, stream);
  });
}

constexpr LabelKernel kLabelKernels[] = {
    {"cells", "labels with two taps on each of up to 3 axes", cells_serve, nullptr, run_cells},
    {"portable", "nothing", [](const LabelProblem&) { return true; }, nullptr, run_labels_portably},
};

}  // namespace

std::span<const LabelKernel> label_kernels() { return kLabelKernels; }

}  // namespace knotwork::cuda
