#include "core/arrays/piecewise.h"

#include <algorithm>

#include "cpu/backend.h"
#include "cpu/threads.h"
#include "cpu/vectorized.h"

namespace knotwork::cpu {

namespace {

/// `first ? a : b` without a branch, which a random condition would mispredict half the time.
template <typename Word>
Word choose(bool first, Word a, Word b) {
  if constexpr (std::is_same_v<Word, Word16>) {
    return {choose(first, a.low, b.low), choose(first, a.high, b.high)};
  } else {
    return Word(b ^ ((a ^ b) & -Word(first)));
  }
}

template <typename Word>
void choose_run(const PiecewiseProblem& problem, std::int64_t first, int count) {
  Word* __restrict const out = static_cast<Word*>(problem.output) + first;
  if (!problem.keeps) std::fill_n(out, count, low_word<Word>(problem.otherwise));
  for (int piece = 0; piece < problem.pieces; ++piece) {
    const std::uint8_t* const condition = problem.conditions[piece] + first;
    const Word value = low_word<Word>(problem.values[piece]);
    for (int i = 0; i < count; ++i) out[i] = choose(condition[i] != 0, value, out[i]);
  }
}

template <typename Word>
void move_segment(const MaskedMove& move, std::int64_t segment) {
  const auto* const from = static_cast<const Word*>(move.source);
  auto* const to = static_cast<Word*>(move.destination);
  const std::uint8_t* const mask = move.segments.mask;
  const std::int64_t end = move.starts[segment + 1];
  std::int64_t place = segment * move.segments.length, item = move.starts[segment];
  if (end - item == move.segments.end_of(segment) - place) {
    std::copy_n(from + (move.packs ? place : item), end - item, to + (move.packs ? item : place));
  } else if (move.packs) {
    for (; item < end; item += mask[place++] != 0) to[item] = from[place];
  } else {
    for (; item < end; item += mask[place++] != 0)
      to[place] = choose(mask[place], from[item], to[place]);
  }
}

}  // namespace

template <>
void run(const PiecewiseProblem& problem) {
  constexpr int kRun = 1024;
  visit_word(problem.bytes, [&]<typename Word>(Type<Word>) {
    parallel_for(problem.size, grain_for(1), [&](std::int64_t begin, std::int64_t end) {
      for_each_run(begin, end, problem.size, kRun, [&](std::int64_t first, int count) {
        vectorized([&] { choose_run<Word>(problem, first, count); });
      });
    });
  });
}

template <>
void run(const CountTrue& problem) {
  const Segments& segments = problem.segments;
  for_each(segments.count, double(segments.length) / 8, [&](std::int64_t segment) {
    // A byte holds the count of a run this short, and bytes are summed 32 at a time.
    constexpr int kRun = 224;
    std::int64_t total = 0;
    vectorized([&] {
      for_each_run(segment * segments.length, segments.end_of(segment), segments.size, kRun,
                   [&](std::int64_t first, int count) {
                     std::uint8_t found = 0;
                     for (int i = 0; i < count; ++i) found += segments.mask[first + i] != 0;
                     total += found;
                   });
    });
    problem.counts[segment] = total;
  });
}

template <>
void run(const MaskedMove& problem) {
  visit_word(problem.bytes, [&]<typename Word>(Type<Word>) {
    for_each(problem.segments.count, double(problem.segments.length),
             [&](std::int64_t segment) { move_segment<Word>(problem, segment); });
  });
}

}  // namespace knotwork::cpu
