#include "cpu/resample/resample.h"

#include <cstring>

#include "core/dispatch.h"
#include "core/resample/element.h"
#include "cpu/backend.h"
#include "cpu/resample/blend_tiles.h"
#include "cpu/threads.h"

namespace knotwork::cpu {

namespace {

void resample_portable(const ResampleProblem& problem) {
  const double pairs = double(problem.rows.interior.width) * problem.columns.interior.width;
  for_each(problem.size(), 20 + 4 * pairs, TabulatedElement{problem});
}

/// A copy of a size that the compiler knows is a move or two. `Bytes` is 0 for the other sizes.
template <int Bytes>
void pick_row(const PickedRow& row) {
  const auto [input, output, sources, inputs, outputs, pixel_bytes] = row;
  const std::size_t bytes = Bytes > 0 ? Bytes : pixel_bytes;
#pragma GCC unroll 8
  for (std::int64_t x = 0; x < outputs; ++x) {
    std::memcpy(output + x * bytes, input + sources[x] * bytes, bytes);
  }
}

auto row_picker([[maybe_unused]] const ResampleAxis& columns, std::int64_t pixel_bytes) {
  auto picker = pick_row<0>;
  dispatch_int<1, 2, 3, 4, 6, 8, 12, 16>(int(std::min<std::int64_t>(pixel_bytes, 17)),
                                         [&]<int Bytes>(Int<Bytes>) { picker = pick_row<Bytes>; });
#ifdef KNOTWORK_HAS_HIGHWAY
  if (pixel_bytes == 4 && columns.interior.width == 1 && columns.interior.slope <= 1 &&
      std::min(columns.inputs, columns.outputs) >= kLeastStretched && has_blend_kernel()) {
    picker = stretch_row;
  }
#endif
  return picker;
}

bool pick_serves(const ResampleProblem& problem) {
  return problem.copies && problem.has_dense_rows();
}

/// Whether the arrays have the dtype of the arithmetic, and an int can index a plane of the input.
bool is_uncast_and_int_indexed(const ResampleProblem& problem) {
  const ResampleAxis &rows = problem.rows, &columns = problem.columns;
  const DType real = problem.is_double ? kFloat64 : kFloat32;
  return problem.is_tunable() && problem.input_dtype == real && problem.output_dtype == real &&
         rows.inputs * std::abs(rows.input_stride) + columns.inputs * problem.channels < INT32_MAX;
}

bool spread_serves(const ResampleProblem& problem) {
  return is_uncast_and_int_indexed(problem) && problem.gain == 1 &&
         problem.rows.interior.width == 1 && problem.columns.interior.width == 1;
}

bool spread_pays(const ResampleProblem& problem) {
  // In nanoseconds: for a tap, and what "blend" spends on an element beyond writing it.
  constexpr double kWrite = 1, kWritePixel = 1.8, kBlend = 0.35;
  constexpr int kEnoughPlanes = 32;
  const double tap = problem.channels > 1 ? kWritePixel : kWrite;
  return (problem.rows.inputs * problem.columns.inputs == 1 &&
          problem.planes.size >= kEnoughPlanes) ||
         problem.rows.share_with_taps() * problem.columns.share_with_taps() * tap <
             kBlend * double(problem.channels);
}

#ifdef KNOTWORK_HAS_HIGHWAY
bool blend_serves(const ResampleProblem& problem) {
  constexpr int kMostTaps = 1 << 13;  // bounds a thread's buffers
  return problem.is_tunable() && problem.columns.interior.width <= kMostTaps && has_blend_kernel();
}

bool stack_serves(const ResampleProblem& problem) {
  constexpr std::int64_t kLargestPlane = 1 << 12;
  const ResampleAxis &rows = problem.rows, &columns = problem.columns;
  return blend_serves(problem) && problem.channels == 1 && problem.planes.levels == 1 &&
         plane_elements(problem) <= kLargestPlane &&
         (rows.inputs == 1 || rows.input_stride == columns.inputs) &&
         (rows.outputs == 1 || rows.output_stride == columns.outputs);
}

bool stack_pays(const ResampleProblem& problem) {
  constexpr int kEnoughPlanes = 12, kLargestPlane = 1100;
  return problem.planes.size >= kEnoughPlanes && plane_elements(problem) <= kLargestPlane;
}

bool once_serves(const ResampleProblem& problem) {
  constexpr double kMostPairs = 1 << 20;  // of a row, which bounds a thread's buffers
  const ResampleAxis &rows = problem.rows, &columns = problem.columns;
  return blend_serves(problem) && is_uncast_and_int_indexed(problem) &&
         double(columns.outputs) * columns.interior.width * rows.interior.width <= kMostPairs;
}

/// Whether 1-d rows take less time in "once" than transposed in "blend".
bool untransposed_rows_pay(const ResampleProblem& problem) {
  // In nanoseconds: for a row, an output and a tap; and for transposing a byte of input and of
  // output.
  constexpr double kRow = 20, kOutput = 0.4, kTap = 0.37, kTransposeInput = 0.075,
                   kTransposeOutput = 0.175;
  const ResampleAxis &rows = problem.rows, &columns = problem.columns;
  if (problem.channels > 1 || rows.interior.width > 1 || rows.inputs != rows.outputs) return false;
  const std::int64_t bytes = problem.input_dtype.bytes;
  const double alone = kRow / double(columns.outputs) + kOutput + kTap * columns.interior.width;
  const double transposed = kTransposeInput * columns.interior.slope + kTransposeOutput;
  return double(ceil_div(rows.outputs, kRowsAtOnce) * kRowsAtOnce) * alone <
         double(ceil_div(rows.outputs * bytes, kBandBytes) * kBandBytes) * transposed;
}

bool once_pays(const ResampleProblem& problem) {
  constexpr int kManyChannels = 64, kFewPairs = 4, kSparseRow = 32;
  const TapTable::Interior &rows = problem.rows.interior, &columns = problem.columns.interior;
  // "blend" would weigh all of a row, however few of its pixels are read.
  return (problem.channels >= kManyChannels && rows.width * columns.width <= kFewPairs) ||
         columns.slope >= kSparseRow * columns.width || untransposed_rows_pay(problem);
}
#endif

constexpr ResampleKernel kKernels[] = {
    {{"pick", "a nearest resize that keeps its dtype", pick_serves, nullptr, resample_pick},
     sparse_layouts},
    {{"spread", "undamped sums of float32 or float64, and at most one tap for each result",
      spread_serves, spread_pays, resample_spread},
     working_layouts},
#ifdef KNOTWORK_HAS_HIGHWAY
    {{"stack", "what 'blend' does, and dense planes of one channel and at most 4096 elements",
      stack_serves, stack_pays, resample_stack},
     working_layouts},
    {{"once", "what 'blend' does, float32 or float64 throughout, and at most 2^20 taps to a row",
      once_serves, once_pays, resample_once},
     working_layouts},
    {{"blend", "a tuned dtype, at most 8192 taps along a row, and AVX2 or NEON", blend_serves,
      nullptr, resample_blend},
     working_layouts},
#endif
    {{"portable", "nothing", [](const ResampleProblem&) { return true; }, nullptr,
      resample_portable},
     sparse_layouts},
};

}  // namespace

void resample_pick(const ResampleProblem& problem) {
  const ResampleAxis &rows = problem.rows, &columns = problem.columns;
  const int* const source_rows = picked_samples(rows);
  const std::int64_t size = problem.input_dtype.bytes, pixel = problem.channels * size;
  const auto pick = row_picker(columns, pixel);
  const auto pick_rows = [&](std::int64_t begin, std::int64_t end) {
    const int* const sources = picked_samples(columns);
    for_each_run(begin, end, rows.outputs, INT32_MAX, [&](std::int64_t first, int count) {
      const auto plane = problem.planes.offsets(first / rows.outputs);
      const std::int64_t top = first % rows.outputs, pitch = rows.output_stride * size;
      const auto* const input = static_cast<const std::byte*>(problem.input) + plane.of[0] * size;
      auto* out = static_cast<std::byte*>(problem.output) + plane.of[1] * size + top * pitch;
      for (std::int64_t y = top; y < top + count; ++y, out += pitch) {
        if (y > top && source_rows[y] == source_rows[y - 1]) {
          std::memcpy(out, out - pitch, columns.outputs * pixel);
        } else {
          pick({input + source_rows[y] * rows.input_stride * size, out, sources,
                int(columns.inputs), int(columns.outputs), std::size_t(pixel)});
        }
      }
    });
  };
  parallel_for(problem.planes.size * rows.outputs,
               grain_for(double(columns.outputs * ceil_div(pixel, 8))), pick_rows);
}

std::span<const ResampleKernel> resample_kernels() { return kKernels; }

}  // namespace knotwork::cpu
