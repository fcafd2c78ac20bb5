// The "pick" resample kernel: nearest, as a copy of the widest words that the pixels and their
// alignment allow.
#include <bit>

#include "core/resample/element.h"
#include "cuda/resample/resample.cuh"
#include "cuda/resample/strips.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kRuns = 4;

template <typename Word>
__global__ void __launch_bounds__(Strips::kBlock)
    pick(const Images images, const int* rows, const int* columns, const Strips strips) {
  let_next_kernel_start();
  const auto [plane, first, gap, top, bottom] = strips.place(images);
  if (plane >= images.planes) return;
  const auto origin = images.offsets(plane);
  const int channels = images.channels, length = images.output_width * channels;
  int sources[kRuns];
#pragma unroll
  for (int r = 0; r < kRuns; ++r) {
    const int element = min(first + r * gap, length - 1), x = element / channels;
    sources[r] = element + (columns[x] - x) * channels;
  }

  wait_for_previous_kernel();
  Word words[kRuns];
  for (int y = top, loaded = -1; y < bottom; ++y) {
    if (rows[y] != loaded) {
      loaded = rows[y];
      const Word* row =
          static_cast<const Word*>(images.input) + origin.of[0] + loaded * images.input_pitch;
#pragma unroll
      for (int r = 0; r < kRuns; ++r) words[r] = row[sources[r]];
    }
    Word* out = static_cast<Word*>(images.output) + origin.of[1] + y * images.output_pitch;
#pragma unroll
    for (int r = 0; r < kRuns; ++r) {
      if (first + r * gap < length) out[first + r * gap] = words[r];
    }
  }
}

/// The same images, counted in words of `count` elements.
Images in_words(Images images, int count) {
  images.channels /= count;
  for (std::int64_t* stride :
       {&images.input_pitch, &images.output_pitch, &images.inner_stride.of[0],
        &images.inner_stride.of[1], &images.outer_stride.of[0], &images.outer_stride.of[1]}) {
    *stride /= count;
  }
  return images;
}

}  // namespace

bool pick_serves(const ResampleProblem& problem) {
  return problem.copies && problem.has_dense_rows();
}

void resample_pick(const ResampleProblem& problem, Stream stream) {
  const Images elements(problem);
  const int bytes = problem.input_dtype.bytes;
  int count = std::min(16 / bytes, 1 << std::countr_zero(unsigned(elements.channels)));
  while (!elements.input_is_aligned(count, bytes) || !elements.output_is_aligned(count)) count /= 2;
  const Images images = in_words(elements, count);
  Strips strips(images.output_width * images.channels, kRuns);
  strips.cut_for(images, 4096, 16);
  const auto run = [&]<typename Word>(Type<Word>) {
    launch(pick<Word>, strips.shape(images), stream, images, picked_samples(problem.rows),
           picked_samples(problem.columns), strips);
  };
  const int word_bytes = count * bytes;
  word_bytes == 16 ? run(Type<uint4>{}) : visit_unsigned(word_bytes, run);
}

}  // namespace knotwork::cuda
