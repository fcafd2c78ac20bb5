#include "core/arrays/copy.h"

#include <algorithm>
#include <bit>
#include <span>

#include "core/error.h"
#include "core/loop_nest.h"
#include "core/views.h"

namespace knotwork {

namespace {

constexpr CopyLevel whole(std::int64_t extent, std::int64_t to_stride, std::int64_t from_stride) {
  return {extent, to_stride, from_stride, 0, 1, extent};
}

/// Runs a loop in the opposite order, which makes a negative destination stride positive.
void reverse_level(CopyProblem& problem, CopyLevel& level) {
  problem.destination = advance(problem.destination, problem.destination_dtype,
                                (level.extent - 1) * level.destination_stride);
  problem.source =
      advance(problem.source, problem.source_dtype, (level.count - 1) * level.source_stride);
  level.first = level.extent - 1 - (level.first + (level.count - 1) * level.step);
  level.destination_stride = -level.destination_stride;
  level.source_stride = -level.source_stride;
}

/// Makes each element a loop over its bytes.
void split_into_bytes(CopyProblem& problem) {
  const int bytes = problem.source_dtype.bytes;
  for (CopyLevel& level : problem.levels) {
    level.destination_stride *= bytes;
    level.source_stride *= bytes;
  }
  problem.levels.push_back(whole(bytes, 1, 1));
  problem.source_dtype = problem.destination_dtype = {DType::kUInt, 1};
}

void sort_and_merge(CopyProblem::Levels& levels) {
  std::ranges::sort(levels, {}, &CopyLevel::destination_stride);
  CopyProblem::Levels merged;
  for (const CopyLevel& outer : levels) {
    if (outer.extent == 1) continue;
    CopyLevel* const inner = merged.empty() ? nullptr : merged.end() - 1;
    if (inner && inner->is_whole() && outer.step == 1 &&
        outer.destination_stride == inner->destination_stride * inner->extent &&
        (outer.count == 1 || outer.source_stride == inner->source_stride * inner->extent)) {
      inner->first = outer.first * inner->extent;
      inner->count *= outer.count;
      inner->extent *= outer.extent;
    } else {
      merged.push_back(outer);
    }
  }
  if (merged.empty()) merged.push_back(whole(1, 1, 1));
  levels = merged;
}

/// Turns a run of adjacent bytes into fewer, wider words, of at most `widest` bytes.
void widen(CopyProblem& problem, int widest) {
  CopyLevel& run = problem.levels[0];
  if (run.destination_stride != 1 || run.source_stride != 1 || run.step != 1) return;
  std::uint64_t multiples = widest | reinterpret_cast<std::uintptr_t>(problem.source) |
                            reinterpret_cast<std::uintptr_t>(problem.destination) | run.extent |
                            run.first | run.count;
  const std::span outer(problem.levels.begin() + 1, problem.levels.end());
  for (const CopyLevel& level : outer) multiples |= level.destination_stride | level.source_stride;
  const int shift = std::countr_zero(multiples);
  for (std::int64_t* length : {&run.extent, &run.first, &run.count}) *length >>= shift;
  for (CopyLevel& level : outer) {
    level.destination_stride >>= shift;
    level.source_stride >>= shift;
  }
  problem.source_dtype.bytes = problem.destination_dtype.bytes = std::uint8_t(1 << shift);
  if (run.extent == 1 && !outer.empty()) problem.levels.erase(0);
}

void simplify(CopyProblem& problem, int widest) {
  for (CopyLevel& level : problem.levels) {
    if (level.destination_stride < 0) reverse_level(problem, level);
  }
  if (problem.moves_words()) split_into_bytes(problem);
  sort_and_merge(problem.levels);
  if (problem.moves_words()) widen(problem, widest);
}

CopyProblem unsimplified(const ArrayView& source, const MutableArrayView& destination) {
  if (source.dtype.bytes == 0) fail<DTypeError>("copy", "an element must have at least one byte");
  CopyProblem problem{source.data, destination.data, source.dtype, destination.dtype, {}};
  for (int a = 0; a < source.rank(); ++a) {
    problem.levels.push_back(
        {destination.shape[a], destination.strides[a], source.strides[a], 0, 1, source.shape[a]});
  }
  return problem;
}

}  // namespace

std::int64_t CopyLevel::items_before(std::int64_t place) const {
  const std::int64_t distance = std::max<std::int64_t>(place - first, 0);
  return std::min(count, step == 1 ? distance : ceil_div(distance, step));
}

CopyProblem CopyProblem::between(const ArrayView& source, const MutableArrayView& destination,
                                 bool adds) {
  CopyProblem problem = unsimplified(source, destination);
  problem.adds = adds;
  simplify(problem, 16);
  return problem;
}

CopyProblem CopyProblem::padded(const ArrayView& source, const MutableArrayView& destination,
                                const Dims& first, const Dims& step) {
  CopyProblem problem = unsimplified(source, destination);
  for (int a = 0; a < source.rank(); ++a) {
    CopyLevel& level = problem.levels[a];
    level.first = first[a];
    level.step = std::abs(step[a]);
    if (step[a] < 0) {
      level.first += (level.count - 1) * step[a];
      problem.source =
          advance(problem.source, source.dtype, (level.count - 1) * level.source_stride);
      level.source_stride = -level.source_stride;
    }
  }
  simplify(problem, problem.is_padded() ? sizeof(fill) : 16);
  return problem;
}

CopyProblem CopyProblem::filled(const MutableArrayView& destination, std::uint64_t bits) {
  CopyProblem problem = unsimplified(destination, destination);
  for (int bytes = destination.dtype.bytes; bytes < 8; bytes *= 2) bits |= bits << 8 * bytes;
  problem.fill = bits;
  return problem.blanked();
}

CopyProblem CopyProblem::blanked() const {
  // This is simplified as a copy of the destination onto itself.
  CopyProblem problem = *this;
  problem.source = destination;
  for (CopyLevel& level : problem.levels) {
    level = whole(level.extent, level.destination_stride, level.destination_stride);
  }
  simplify(problem, sizeof(fill));
  problem.levels[0].count = 0;
  return problem;
}

CopyProblem CopyProblem::unpadded() const {
  CopyProblem problem = *this;
  for (CopyLevel& level : problem.levels) {
    problem.destination =
        advance(problem.destination, destination_dtype, level.first * level.destination_stride);
    level = whole(level.count, level.step * level.destination_stride, level.source_stride);
  }
  return problem;
}

bool CopyProblem::is_padded() const { return !std::ranges::all_of(levels, &CopyLevel::is_whole); }

std::int64_t CopyProblem::size() const {
  std::int64_t places = 1;
  for (const CopyLevel& level : levels) places *= level.extent;
  return places;
}

int CopyProblem::transposed_level() const {
  constexpr int kSector = 32;
  const auto source_step = [&](int level) { return std::abs(levels[level].source_stride); };
  if (source_step(0) * source_dtype.bytes < kSector) return 0;
  int fastest = 0;
  for (int level = 1; level < levels.size(); ++level) {
    if (source_step(level) > 0 && source_step(level) < source_step(fastest)) fastest = level;
  }
  return fastest;
}

CopyProblem CopyProblem::narrowed(int level, std::int64_t start, std::int64_t extent) const {
  CopyProblem part = *this;
  CopyLevel& loop = part.levels[level];
  const std::int64_t skipped = loop.items_before(start);
  part.destination = advance(destination, destination_dtype, start * loop.destination_stride);
  part.source = advance(source, source_dtype, skipped * loop.source_stride);
  loop.count = loop.items_before(start + extent) - skipped;
  loop.first = loop.count > 0 ? loop.first + skipped * loop.step - start : 0;
  if (loop.count <= 1) loop.step = 1;
  loop.extent = extent;
  return part;
}

}  // namespace knotwork
