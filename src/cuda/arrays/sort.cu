// A merge sort. Blocks sort tiles in shared memory, and then each pass merges pairs of sorted runs.
// CUB's merge sort cannot sort many rows at once, and its radix sorts would take 16 passes over a
// complex128.
#include <bit>

#include "core/arrays/cast.h"
#include "core/arrays/sort.h"
#include "cuda/backend.h"
#include "cuda/launch.cuh"
#include "cuda/runtime/memory.h"

namespace knotwork::cuda {

namespace {

/// The keys of a thread. An odd number keeps threads in different banks; 7 and 11 are 5 to 8%
/// slower on an H200.
constexpr int kKeys = 9;
constexpr int kTile = kThreads * kKeys;

template <typename T>
struct alignas(sizeof(T)) Key {
  T number;

  __device__ bool operator<(const Key& other) const { return comes_before(number, other.number); }
};

/// Chooses the real and imaginary parts separately, since a choice between whole structs would move
/// them out of registers.
template <typename T>
__device__ Key<T> choose(bool first, Key<T> a, Key<T> b) {
  if constexpr (kIsComplex<T>) {
    return {{first ? a.number.real : b.number.real, first ? a.number.imag : b.number.imag}};
  } else {
    return {first ? a.number : b.number};
  }
}

/// How many of the first `diagonal` merged keys come from `a`. Ties go to `a`.
template <typename T, typename Index>
__device__ Index merge_path(const Key<T>* a, Index a_count, const Key<T>* b, Index b_count,
                            Index diagonal) {
  Index low = max(diagonal - b_count, Index{0}), high = min(diagonal, a_count);
  while (low < high) {
    const Index middle = (low + high) >> 1;
    const Key<T> from_a = a[middle], from_b = b[diagonal - 1 - middle];
    if (from_b < from_a) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

/// Takes a thread's keys from the merge of [begin, middle) and [middle, end) of a tile. It looks at
/// up to `kKeys` places past the end, and keys past the end are garbage.
template <typename T>
__device__ void merge(const Key<T>* tile, int begin, int middle, int end, int diagonal,
                      Key<T> (&keys)[kKeys]) {
  int a = begin + merge_path(tile + begin, middle - begin, tile + middle, end - middle, diagonal);
  int b = middle + diagonal - (a - begin);
  Key<T> from_a = tile[a], from_b = tile[b];
#pragma unroll
  for (int i = 0; i < kKeys; ++i) {
    const bool takes_b = (b < end) & ((a >= middle) | (from_b < from_a));
    keys[i] = choose(takes_b, from_b, from_a);
    if (takes_b) from_b = tile[++b];
    if (!takes_b) from_a = tile[++a];
  }
}

template <typename T>
__device__ void put_back(const Key<T> (&keys)[kKeys], Key<T>* tile) {
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kKeys; ++i) tile[threadIdx.x * kKeys + i] = keys[i];
  __syncthreads();
}

struct Tiling {
  std::int64_t rows, length, tiles_per_row;
  /// Threads to a row of a tile. Rows that are short share a tile.
  int threads;
};

template <typename T>
__global__ void __launch_bounds__(kThreads)
    sort_tiles(const Key<T>* __restrict__ input, Key<T>* __restrict__ output, const Tiling tiling) {
  __shared__ Key<T> tile[kTile + kKeys];
  const int thread = threadIdx.x, member = thread & (tiling.threads - 1);
  const std::int64_t row =
      blockIdx.x / tiling.tiles_per_row * (kThreads / tiling.threads) + thread / tiling.threads;
  const std::int64_t column = blockIdx.x % tiling.tiles_per_row * kTile;
  const int count = row < tiling.rows ? int(min(tiling.length - column, std::int64_t{kTile})) : 0;
  const std::int64_t first = row * tiling.length + column;

  // Padding sorts last. Which thread starts with which key does not matter.
  Key<T> keys[kKeys];
#pragma unroll
  for (int i = 0; i < kKeys; ++i) {
    const int place = i * tiling.threads + member;
    keys[i] = {T(NAN) * T(NAN)};
    if (place < count) keys[i] = input[first + place];
  }
#pragma unroll
  for (int round = 0; round < kKeys; ++round) {
#pragma unroll
    for (int i = 0; i + 1 < kKeys; ++i) {
      if (i % 2 != round % 2) continue;
      const Key<T> left = keys[i], right = keys[i + 1];
      const bool swaps = right < left;
      keys[i] = choose(swaps, right, left);
      keys[i + 1] = choose(swaps, left, right);
    }
  }
  put_back(keys, tile);
  for (int half = 1; half < tiling.threads; half *= 2) {
    const int begin = (thread & -2 * half) * kKeys;
    merge(tile, begin, begin + half * kKeys, begin + 2 * half * kKeys, thread * kKeys - begin,
          keys);
    put_back(keys, tile);
  }
#pragma unroll
  for (int i = 0; i < kKeys; ++i) {
    const int place = i * tiling.threads + member;
    if (place < count) output[first + place] = tile[(thread - member) * kKeys + place];
  }
}

/// The two runs that a tile of a pass is merged from, and the tile's place in their merge.
struct RunPair {
  std::int64_t first, a_count, b_count, diagonal;

  __device__ RunPair(const Tiling& tiling, int level, std::int64_t tile) {
    const std::int64_t row = tile / tiling.tiles_per_row,
                       in_row = tile - row * tiling.tiles_per_row;
    const std::int64_t column = (in_row >> level + 1 << level + 1) * kTile,
                       run = std::int64_t{kTile} << level;
    first = row * tiling.length + column;
    a_count = min(run, tiling.length - column);
    b_count = min(run, tiling.length - column - a_count);
    diagonal = in_row * kTile - column;
  }
};

template <typename T>
struct FindSplit {
  const Key<T>* input;
  std::int64_t* splits;
  Tiling tiling;
  int level;

  __device__ void operator()(std::int64_t tile) const {
    const RunPair runs(tiling, level, tile);
    const Key<T>* const a = input + runs.first;
    splits[tile] = merge_path(a, runs.a_count, a + runs.a_count, runs.b_count, runs.diagonal);
  }
};

template <typename T>
__global__ void __launch_bounds__(kThreads)
    merge_tiles(const FindSplit<T> pass, Key<T>* __restrict__ output) {
  __shared__ Key<T> tile[kTile + kKeys];
  const RunPair runs(pass.tiling, pass.level, blockIdx.x);
  const std::int64_t left = runs.a_count + runs.b_count - runs.diagonal;
  const std::int64_t a_first = pass.splits[blockIdx.x];
  const int count = int(min(left, std::int64_t{kTile}));
  const int a_count = int((left > kTile ? pass.splits[blockIdx.x + 1] : runs.a_count) - a_first);
  const Key<T>* __restrict__ const a = pass.input + runs.first + a_first;
  const std::int64_t gap = runs.a_count + runs.diagonal - 2 * a_first - a_count;

  Key<T> keys[kKeys];
#pragma unroll
  for (int i = 0; i < kKeys; ++i) {
    const int place = min(i * kThreads + int(threadIdx.x), count - 1);
    keys[i] = a[place + (place < a_count ? 0 : gap)];
  }
#pragma unroll
  for (int i = 0; i < kKeys; ++i) tile[i * kThreads + threadIdx.x] = keys[i];
  __syncthreads();
  merge(tile, 0, a_count, count, min(int(threadIdx.x) * kKeys, count), keys);
  put_back(keys, tile);
#pragma unroll
  for (int i = 0; i < kKeys; ++i) {
    const int place = i * kThreads + threadIdx.x;
    if (place < count) output[runs.first + runs.diagonal + place] = tile[place];
  }
}

template <typename T>
void merge_sort(const SortProblem& problem, Stream stream) {
  const auto wanted = std::bit_ceil(std::uint64_t(ceil_div(problem.length, kKeys)));
  const Tiling tiling{problem.rows, problem.length, ceil_div(problem.length, kTile),
                      int(std::min<std::uint64_t>(wanted, kThreads))};
  const std::int64_t tiles =
      ceil_div(tiling.rows, kThreads / tiling.threads) * tiling.tiles_per_row;
  const int passes = std::bit_width(std::uint64_t(tiling.tiles_per_row - 1));
  auto *sorted = static_cast<Key<T>*>(problem.output), *spare = static_cast<Key<T>*>(problem.spare);
  if (passes % 2) std::swap(sorted, spare);
  const LaunchShape shape{dim3(unsigned(tiles))};
  launch(sort_tiles<T>, shape, stream, static_cast<const Key<T>*>(problem.input), sorted, tiling);
  if (passes == 0) return;
  const auto splits = allocate_scratch(tiles * sizeof(std::int64_t), stream);
  for (int level = 0; level < passes; ++level) {
    const FindSplit<T> pass{sorted, static_cast<std::int64_t*>(splits.get()), tiling, level};
    for_each(tiles, pass, stream);
    launch(merge_tiles<T>, shape, stream, pass, spare);
    std::swap(sorted, spare);
  }
}

}  // namespace

template <>
void run(const SortProblem& problem, Stream stream) {
  visit_inexact(problem.dtype, [&]<typename T>(Type<T>) { merge_sort<T>(problem, stream); });
}

}  // namespace knotwork::cuda
