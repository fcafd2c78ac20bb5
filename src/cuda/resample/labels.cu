// The kernels that resample labels. In "cells", a thread walks down a column of outputs, each of
// which reads the corners of one cell.
#include "core/resample/all_axes.h"
#include "cuda/backend.h"
#include "cuda/divider.cuh"
#include "cuda/launch.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kCellRows = 8;

/// The two taps of an output on one axis. A single tap counts twice.
struct TapPair {
  int first, second, offsets[2];

  __device__ __forceinline__ TapPair(const LabelProblem& problem, int a, int j) {
    const SparseTaps<double> taps = problem.taps(a);
    first = __ldg(taps.starts + j), second = __ldg(taps.starts + j + 1) - 1;
    offsets[0] = __ldg(taps.indices + first) * int(problem.axes[a].input_stride);
    offsets[1] = __ldg(taps.indices + second) * int(problem.axes[a].input_stride);
  }

  __device__ __forceinline__ double weight(const LabelProblem& problem, int a, int k) const {
    return first == second ? 0.5 : __ldg(problem.taps(a).weights + first + k);
  }
};

template <typename Word>
struct LabelCells : LabelProblem {
  Divider columns, bands, layers;

  __device__ void operator()(std::int64_t index) const {
    auto rest = unsigned(index);
    const int x = int(columns.take(rest)), top = int(bands.take(rest)) * kCellRows;
    const int z = int(layers.take(rest));
    const auto plane = planes.offsets(rest);
    const Word* const from = static_cast<const Word*>(input) + plane.of[0];
    Word* const to = static_cast<Word*>(output) + plane.of[1] + z * axes[0].output_stride +
                     x * axes[2].output_stride;
    const TapPair deep(*this, 0, z), across(*this, 2, x);
    const Word flip = sign_flip<Word>(input_dtype);
#pragma unroll 1
    for (int y = top; y < min(top + kCellRows, int(axes[1].outputs)); ++y) {
      const TapPair down(*this, 1, y);
      Word labels[8];
      bool is_flat = true;
#pragma unroll
      for (int k = 0; k < 8; ++k) {
        labels[k] =
            __ldg(from + (deep.offsets[k / 4] + across.offsets[k % 2] + down.offsets[k / 2 % 2]));
        is_flat &= labels[k] == labels[0];
      }
      if (!is_flat) {
        double weights[8];
#pragma unroll
        for (int k = 0; k < 8; ++k) {
          weights[k] = deep.weight(*this, 0, k / 4) * down.weight(*this, 1, k / 2 % 2) *
                       across.weight(*this, 2, k % 2);
        }
        labels[0] = flip ^ heaviest_label<Word>([&](auto visit) {
#pragma unroll
                      for (int k = 0; k < 8; ++k) visit(flip ^ labels[k], weights[k]);
                    });
      }
      to[y * axes[1].output_stride] = labels[0];
    }
  }
};

std::int64_t cell_threads(const LabelProblem& problem) {
  return problem.size() / problem.axes[1].outputs * ceil_div(problem.axes[1].outputs, kCellRows);
}

bool cells_serve(const LabelProblem& problem) {
  std::int64_t span = 0;
  for (const ResampleAxis& axis : std::span(problem.axes, problem.rank))
    span += axis.inputs * std::abs(axis.input_stride);
  return problem.rank == problem.kTunedRank && problem.most_taps <= 2 && !problem.reads_fill &&
         std::max(span, cell_threads(problem)) <= INT32_MAX;
}

void run_cells(const LabelProblem& problem, Stream stream) {
  visit_unsigned(problem.input_dtype.bytes, [&]<typename Word>(Type<Word>) {
    const ResampleAxis* const axes = problem.axes;
    for_each(
        cell_threads(problem),
        LabelCells<Word>{problem, Divider(axes[2].outputs),
                         Divider(ceil_div(axes[1].outputs, kCellRows)), Divider(axes[0].outputs)},
        stream);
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
