#include <cub/block/block_scan.cuh>

#include "core/splines/routines.h"
#include "cuda/backend.h"
#include "cuda/launch.cuh"

namespace knotwork::cuda {

namespace {

template <typename Routine>
void run_routine(const Routine& routine, Stream stream) {
  for_each(routine.items(), routine, stream);
}

template <typename Routine>
struct SumShortLine {
  Routine routine;
  __device__ void operator()(std::int64_t line) const { sum_line(routine, line); }
};

constexpr int kScanThreads = 1024;

/// A block for each line. Unlike a device-wide scan, it always adds in the same order.
template <typename Routine>
__global__ void __launch_bounds__(kScanThreads)
    sum_long_lines(const __grid_constant__ Routine routine) {
  using Scan = cub::BlockScan<double, kScanThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Scan::TempStorage storage;
  const auto line = routine.lines.offsets(blockIdx.x);
  const PieceRange range = routine.range();
  double carried = 0;
  for (std::int64_t first = range.begin; first < range.end; first += kScanThreads) {
    const bool active = first + threadIdx.x < range.end;
    const int piece = static_cast<int>(first + threadIdx.x);
    double before, total;
    Scan(storage).ExclusiveSum(active ? routine.term(line, piece) : 0.0, before, total);
    if (active) routine.visit(line, piece, carried + before);
    carried += total;
    __syncthreads();
  }
  if (threadIdx.x == 0) routine.finish(line, carried);
}

template <RunningSum Routine>
void run_routine(const Routine& routine, Stream stream) {
  constexpr int kLongLine = 256, kManyLines = 1 << 14;
  const std::int64_t lines = routine.lines.size;
  if (routine.length() < kLongLine || lines > kManyLines || lines == 0) {
    for_each(lines, SumShortLine<Routine>{routine}, stream);
  } else {
    launch(sum_long_lines<Routine>, {dim3(unsigned(lines)), kScanThreads}, stream, routine);
  }
}

}  // namespace

template <>
void run(const SplineRoutine& problem, Stream stream) {
  std::visit([&](const auto& routine) { run_routine(routine, stream); }, problem);
}

}  // namespace knotwork::cuda
