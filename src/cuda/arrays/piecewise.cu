#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "core/arrays/piecewise.h"
#include "cuda/backend.h"
#include "cuda/elements.cuh"
#include "cuda/launch.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kPacksPerThread = 4;

/// Makes `packs` packs of `Count` elements, from element `first` on.
template <typename Word, int Count>
__global__ void __launch_bounds__(kThreads)
    piecewise_kernel(const __grid_constant__ PiecewiseProblem problem, std::int64_t first,
                     std::int64_t packs) {
  using Conditions = Samples<std::uint8_t, Count>;
  const std::int64_t own = std::int64_t{blockIdx.x} * kThreads * kPacksPerThread + threadIdx.x;
  auto* const out =
      reinterpret_cast<Pack<Word, Count>*>(static_cast<Word*>(problem.output) + first);
  const auto exists = [&](int p) { return own + p * kThreads < packs; };

  Pack<Word, Count> results[kPacksPerThread];
#pragma unroll
  for (int p = 0; p < kPacksPerThread; ++p) {
    for (Word& result : results[p].of) result = low_word<Word>(problem.otherwise);
    if (problem.keeps && exists(p)) results[p] = out[own + p * kThreads];
  }
#pragma unroll 2
  for (int piece = 0; piece < problem.pieces; ++piece) {
    const std::uint8_t* const condition = problem.conditions[piece] + first + own * Count;
    Word value = low_word<Word>(problem.values[piece]);
    if (problem.sources[piece]) value = *static_cast<const Word*>(problem.sources[piece]);
#pragma unroll
    for (int p = 0; p < kPacksPerThread; ++p) {
      const Conditions holds =
          exists(p) ? Conditions::load(condition + p * kThreads * Count) : Conditions{};
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        if (holds.template at<bool>(i)) results[p].of[i] = value;
      }
    }
  }
#pragma unroll
  for (int p = 0; p < kPacksPerThread; ++p) {
    if (exists(p)) out[own + p * kThreads] = results[p];
  }
}

template <typename Word, int Count>
void launch_packs(const PiecewiseProblem& problem, std::int64_t first, std::int64_t packs,
                  Stream stream) {
  if (packs == 0) return;
  const dim3 blocks(unsigned(ceil_div(packs, kThreads * kPacksPerThread)));
  launch(piecewise_kernel<Word, Count>, {blocks}, stream, problem, first, packs);
}

/// A block to a segment, here and below.
__global__ void __launch_bounds__(kThreads) count_kernel(const CountTrue problem) {
  using BlockReduce = cub::BlockReduce<std::int64_t, kThreads>;
  __shared__ typename BlockReduce::TempStorage storage;
  const Segments& segments = problem.segments;
  const std::int64_t end = segments.end_of(blockIdx.x);
  std::int64_t found = 0;
#pragma unroll 8
  for (std::int64_t i = blockIdx.x * segments.length + threadIdx.x; i < end; i += kThreads) {
    found += segments.mask[i] != 0;
  }
  found = BlockReduce(storage).Sum(found);
  if (threadIdx.x == 0) problem.counts[blockIdx.x] = found;
}

template <typename Word>
__global__ void __launch_bounds__(kThreads) masked_move_kernel(const MaskedMove move) {
  // One scan counts four rows of the block's elements, each in 16 bits.
  constexpr int kRows = 4;
  using BlockScan = cub::BlockScan<std::uint64_t, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename BlockScan::TempStorage storage;
  const auto* __restrict__ const from = static_cast<const Word*>(move.source);
  auto* __restrict__ const to = static_cast<Word*>(move.destination);
  const std::int64_t end = move.segments.end_of(blockIdx.x),
                     last_item = move.starts[blockIdx.x + 1];
  std::int64_t item = move.starts[blockIdx.x];
  for (std::int64_t first = blockIdx.x * move.segments.length; first < end && item < last_item;
       first += kRows * kThreads) {
    const auto place = [&](int row) { return first + row * kThreads + threadIdx.x; };
    std::uint64_t flags = 0, before, totals;
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      flags |= std::uint64_t(place(row) < end && move.segments.mask[place(row)]) << 16 * row;
    }
    BlockScan(storage).ExclusiveSum(flags, before, totals);
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const std::int64_t own = item + std::uint16_t(before >> 16 * row);
      if (flags >> 16 * row & 1)
        to[move.packs ? own : place(row)] = from[move.packs ? place(row) : own];
      item += std::uint16_t(totals >> 16 * row);
    }
    __syncthreads();
  }
}

}  // namespace

template <>
void run(const PiecewiseProblem& problem, Stream stream) {
  visit_word(problem.bytes, [&]<typename Word>(Type<Word>) {
    constexpr int kCount = 16 / sizeof(Word);
    const std::int64_t packs = problem.size / kCount;
    launch_packs<Word, kCount>(problem, 0, packs, stream);
    launch_packs<Word, 1>(problem, packs * kCount, problem.size % kCount, stream);
  });
}

template <>
void run(const CountTrue& problem, Stream stream) {
  launch(count_kernel, {dim3(unsigned(problem.segments.count))}, stream, problem);
}

template <>
void run(const MaskedMove& problem, Stream stream) {
  visit_word(problem.bytes, [&]<typename Word>(Type<Word>) {
    launch(masked_move_kernel<Word>, {dim3(unsigned(problem.segments.count))}, stream, problem);
  });
}

}  // namespace knotwork::cuda
