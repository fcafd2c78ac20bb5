

#include "core/arrays/cast.h"
#include "cuda/arrays/copy.cuh"
#include "cuda/backend.h"

namespace knotwork::cuda {

namespace {

template <typename Word>
constexpr int kWordsPerThread = sizeof(Word) == 16 ? 2
                                : sizeof(Word) < 4 ? 8
                                                   : 4;

/// With no source, it writes `fill`.
template <typename Word>
__global__ void __launch_bounds__(kThreads)
    move_kernel(const Word* __restrict__ source, Word* __restrict__ destination, unsigned size,
                Word fill, const __grid_constant__ Loops loops) {
  constexpr int kCount = kWordsPerThread<Word>;
  unsigned indices[kCount];
  Place places[kCount];
  Word words[kCount];
#pragma unroll
  for (int i = 0; i < kCount; ++i) indices[i] = min(item_index<kCount>(i), size - 1);
  loops.locate<false>(indices, places);
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    words[i] = fill;
    if (source) words[i] = source[int(places[i].source)];
  }
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    if (item_index<kCount>(i) < size) destination[places[i].destination] = words[i];
  }
}

void move_words(const CopyProblem& problem, const void* source, Stream stream) {
  const auto size = unsigned(problem.size());
  if (size == 0) return;
  visit_word(problem.source_dtype.bytes, [&]<typename Word>(Type<Word>) {
    launch(move_kernel<Word>, items_per_thread(size, kWordsPerThread<Word>), stream,
           static_cast<const Word*>(source), static_cast<Word*>(problem.destination), size,
           low_word<Word>({problem.fill, 0}), Loops(problem.levels, 0));
  });
}

template <typename Working>
constexpr int kCastsPerThread = 32 / sizeof(Working);

template <typename Working>
__global__ void __launch_bounds__(kThreads)
    cast_kernel(const void* source, DType source_dtype, void* destination, DType destination_dtype,
                bool adds, unsigned size, const __grid_constant__ Loops loops) {
  constexpr int kCount = kCastsPerThread<Working>;
  unsigned indices[kCount];
  Place places[kCount];
  Working values[kCount] = {};
#pragma unroll
  for (int i = 0; i < kCount; ++i) indices[i] = min(item_index<kCount>(i), size - 1);
  loops.locate<false>(indices, places);
  visit_stored<Working>(source_dtype, [&]<typename T>(Type<T>) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      values[i] = cast<Working>(static_cast<const T*>(source)[int(places[i].source)]);
    }
  });
  visit_stored<Working>(destination_dtype, [&]<typename T>(Type<T>) {
    T* const to = static_cast<T*>(destination);
    if (adds) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        values[i] = plus(cast<Working>(to[places[i].destination]), values[i]);
      }
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (item_index<kCount>(i) < size) to[places[i].destination] = cast<T>(values[i]);
    }
  });
}

void copy_portable(const CopyProblem& problem, Stream stream) {
  if (problem.is_padded()) {
    move_words(problem.blanked(), nullptr, stream);
    const CopyProblem items = problem.unpadded();
    return move_words(items, items.source, stream);
  }
  if (problem.moves_words()) return move_words(problem, problem.source, stream);
  const DType from = problem.source_dtype, to = problem.destination_dtype;
  const auto size = unsigned(problem.size());
  visit_working(working_dtype(from, to), [&]<typename Working>(Type<Working>) {
    launch(cast_kernel<Working>, items_per_thread(size, kCastsPerThread<Working>), stream,
           problem.source, from, problem.destination, to, problem.adds, size,
           Loops(problem.levels, 0));
  });
}

template <typename Word>
constexpr int kSquare = sizeof(Word) <= 4 ? 64 : 32;

/// A block reads a square along `down`, and writes it along `across`.
template <typename Word>
__global__ void __launch_bounds__(kThreads)
    transpose_kernel(const Word* __restrict__ source, Word* __restrict__ destination, Loop across,
                     Loop down, const __grid_constant__ Loops outer) {
  constexpr int kSide = kSquare<Word>, kLines = kThreads / kSide;
  // The padding moves each line on by one bank.
  __shared__ Word square[kSide][kSide + (sizeof(Word) + 3) / sizeof(Word)];
  unsigned index[] = {blockIdx.x};
  const unsigned left = across.extent.take(index[0]) * kSide;
  const unsigned top = down.extent.take(index[0]) * kSide;
  Place corner[1];
  outer.locate<false>(index, corner);
  const int lane = threadIdx.x % kSide, first_line = threadIdx.x / kSide;
#pragma unroll
  for (int k = 0; k < kSide / kLines; ++k) {
    const unsigned line = first_line + k * kLines;
    const unsigned x = min(left + line, across.count - 1), y = min(top + lane, down.count - 1);
    square[line][lane] =
        source[int(corner[0].source + x * across.source_stride + y * down.source_stride)];
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < kSide / kLines; ++k) {
    const unsigned line = first_line + k * kLines, x = left + lane, y = top + line;
    if (x >= across.count || y >= down.count) return;
    destination[corner[0].destination + x * across.destination_stride +
                y * down.destination_stride] = square[lane][line];
  }
}

bool transpose_serves(const CopyProblem& problem) {
  return problem.moves_words() && !problem.is_padded() && problem.transposed_level() > 0;
}

bool transpose_pays(const CopyProblem& problem) {
  constexpr int kLeastSide = 16;
  return problem.levels[0].extent >= kLeastSide &&
         problem.levels[problem.transposed_level()].extent >= kLeastSide;
}

void copy_transposed(const CopyProblem& problem, Stream stream) {
  // A part that `in_32_bits` has cut from a larger copy may have no transposed level. Any other
  // level is then still correct.
  CopyProblem::Levels levels = problem.levels;
  std::swap(levels[1], levels[std::max(problem.transposed_level(), 1)]);
  visit_word(problem.source_dtype.bytes, [&]<typename Word>(Type<Word>) {
    // Here `extent` counts squares, while `count` still counts words.
    std::int64_t blocks = 1;
    for (int k = 0; k < levels.size(); ++k) {
      if (k < 2) levels[k].extent = ceil_div(levels[k].extent, kSquare<Word>);
      blocks *= levels[k].extent;
    }
    launch(transpose_kernel<Word>, {dim3(unsigned(blocks))}, stream,
           static_cast<const Word*>(problem.source), static_cast<Word*>(problem.destination),
           Loop(levels[0]), Loop(levels[1]), Loops(levels, 2));
  });
}

/// Halves the widest loop until every offset and index fits an int, with room to spare.
template <void Copy(const CopyProblem&, Stream)>
void in_32_bits(const CopyProblem& problem, Stream stream) {
  constexpr std::int64_t kLimit = std::int64_t{1} << 30;
  const auto reach = [](const CopyLevel& level) {
    return std::max((level.extent - 1) * level.destination_stride,
                    (level.count - 1) * std::abs(level.source_stride));
  };
  std::int64_t total = 0;
  for (const CopyLevel& level : problem.levels) total += reach(level);
  if (std::max(total, problem.size()) <= kLimit) return Copy(problem, stream);

  const CopyLevel* widest = std::ranges::max_element(problem.levels, {}, reach);
  const int level = int(widest - problem.levels.begin());
  const std::int64_t half = widest->extent / 2;
  in_32_bits<Copy>(problem.narrowed(level, 0, half), stream);
  in_32_bits<Copy>(problem.narrowed(level, half, widest->extent - half), stream);
}

constexpr CopyKernel kKernels[] = {
    {"transpose", "one dtype, and arrays whose fastest axes differ", transpose_serves,
     transpose_pays, in_32_bits<copy_transposed>},
    {"packs", "one dtype, dense rows to write, and words under 16 bytes", packs_serve, packs_pay,
     in_32_bits<copy_packs>},
    {"portable", "nothing", [](const CopyProblem&) { return true; }, nullptr,
     in_32_bits<copy_portable>},
};

}  // namespace

std::span<const CopyKernel> copy_kernels() { return kKernels; }

}  // namespace knotwork::cuda
