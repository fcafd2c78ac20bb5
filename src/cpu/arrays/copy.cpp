// A copy goes tile by tile over two of its loops. A tile stays in the cache, so it can be walked
// along its longer side, and a padded one can be filled first and then overwritten with the
// source's items.
#include "core/arrays/copy.h"

#include <cstring>
#include <utility>

#include "core/dispatch.h"
#include "core/views.h"
#include "cpu/arrays/cast.h"
#include "cpu/backend.h"
#include "cpu/threads.h"
#include "cpu/vectorized.h"

namespace knotwork::cpu {

namespace {

struct Side {
  std::int64_t count, source_stride, destination_stride;
};

struct Tile {
  const void* source;
  void* destination;
  Side run, rows;

  /// Calls `visit(source, destination, run)` for each row, or for each column if rows are short.
  template <typename Visit>
  void for_each_line(int source_bytes, int destination_bytes, Visit visit) const {
    constexpr int kShort = 8;
    const bool by_column = run.count < kShort && run.count < rows.count;
    const Side line = by_column ? rows : run, lines = by_column ? run : rows;
    const auto* from = static_cast<const std::byte*>(source);
    auto* to = static_cast<std::byte*>(destination);
    for (std::int64_t i = 0; i < lines.count; ++i) {
      visit(from + i * lines.source_stride * source_bytes,
            to + i * lines.destination_stride * destination_bytes, line);
    }
  }
};

template <typename Word>
void move_line(const Word* from, Word* to, Side line) {
  const auto [count, from_stride, to_stride] = line;
  const std::size_t bytes = count * sizeof(Word);
  const bool is_long = bytes >= 16384;
  // On Zen, memcpy is slower on short lines. Before Zen 4, it can be six times slower on long ones.
  const bool avoids_memcpy = is_amd() && (is_long ? !is_zen4_or_later() : bytes < 1024);
  if (to_stride == 1 && from_stride == 1 && !avoids_memcpy) {
    std::memcpy(to, from, bytes);
  } else if (to_stride == 1 && from_stride >= -1 && from_stride <= 3) {
    dispatch_int<-1, 0, 1, 2, 3>(int(from_stride), [&]<int Stride>(Int<Stride>) {
      // Two long streams keep more memory in flight than one.
      const std::int64_t half = is_long ? line.count / 2 : 0;
#pragma omp simd
      for (std::int64_t i = 0; i < half; ++i) {
        to[i] = from[i * Stride];
        to[half + i] = from[(half + i) * Stride];
      }
#pragma omp simd
      for (std::int64_t i = 2 * half; i < line.count; ++i) to[i] = from[i * Stride];
    });
  } else {
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; ++i) to[i * to_stride] = from[i * from_stride];
  }
}

template <typename Word>
void move_tile(const Tile& tile, const CopyProblem& /*problem*/) {
  vectorized([&] {
    tile.for_each_line(sizeof(Word), sizeof(Word), [](const void* from, void* to, Side line) {
      move_line(static_cast<const Word*>(from), static_cast<Word*>(to), line);
    });
  });
}

template <typename Working>
void cast_tile(const Tile& tile, const CopyProblem& problem) {
  const DType from_dtype = problem.source_dtype, to_dtype = problem.destination_dtype;
  tile.for_each_line(from_dtype.bytes, to_dtype.bytes, [&](const void* from, void* to, Side line) {
    constexpr int kRun = 256;
    Working buffer[kRun], sums[kRun];
    for_each_run(0, line.count, line.count, kRun, [&](std::int64_t first, int count) {
      void* const target = advance(to, to_dtype, first * line.destination_stride);
      const Working* values = load_run(advance(from, from_dtype, first * line.source_stride),
                                       from_dtype, line.source_stride, count, buffer);
      if (problem.adds) {
        const Working* old = load_run(target, to_dtype, line.destination_stride, count, sums);
        for (int i = 0; i < count; ++i) sums[i] = plus(old[i], values[i]);
        values = sums;
      }
      store_run(values, count, target, to_dtype, line.destination_stride);
    });
  });
}

class TiledCopy {
 public:
  explicit TiledCopy(const CopyProblem& problem) : problem_(problem), levels_(problem.levels) {
    constexpr std::int64_t kTileBytes = 16 << 10, kTransposedWidth = 32;
    if (levels_.size() == 1) levels_.push_back({1, 0, 0, 0, 1, 1});
    const int partner = problem.transposed_level();
    if (partner > 1) std::swap(levels_[1], levels_[partner]);
    const std::int64_t area = kTileBytes / problem.destination_dtype.bytes;
    // memcpy streams a long line past the cache, but only if it is given enough of it.
    const std::int64_t longest = std::max(16 * area, ceil_div(levels_[0].extent, thread_count()));
    sides_[0] = std::min(levels_[0].extent, partner               ? kTransposedWidth
                                            : problem.is_padded() ? area
                                                                  : longest);
    sides_[1] = std::min(levels_[1].extent, ceil_div(area, sides_[0]));

    if (problem.moves_words()) {
      visit_word(problem.source_dtype.bytes, [&]<typename T>(Type<T>) { write_ = move_tile<T>; });
    } else {
      visit_working(working_dtype(problem.source_dtype, problem.destination_dtype),
                    [&]<typename T>(Type<T>) { write_ = cast_tile<T>; });
    }
  }

  void run() const {
    Dims tiles;
    for (int level = 0; level < levels_.size(); ++level) {
      tiles.push_back(ceil_div(levels_[level].extent, level < 2 ? sides_[level] : 1));
    }
    const double cost = double(sides_[0] * sides_[1] * problem_.destination_dtype.bytes) / 4;
    parallel_for(element_count(tiles), grain_for(cost), [&](std::int64_t begin, std::int64_t end) {
      Dims index;
      for (std::int64_t rest = begin; const std::int64_t count : tiles) {
        index.push_back(rest % count);
        rest /= count;
      }
      for (std::int64_t tile = begin; tile < end; ++tile) {
        copy_tile(index);
        for (int k = 0; k < tiles.size() && ++index[k] == tiles[k]; ++k) index[k] = 0;
      }
    });
  }

 private:
  void copy_tile(const Dims& index) const {
    Side all[2], copied[2];
    std::int64_t corner = 0, source = 0, destination = 0, places = 1, items = 1;
    for (int k = 0; k < levels_.size(); ++k) {
      const CopyLevel& level = levels_[k];
      const std::int64_t side = k < 2 ? sides_[k] : 1, start = index[k] * side;
      const std::int64_t extent = std::min(side, level.extent - start);
      const std::int64_t skipped = level.items_before(start);
      const std::int64_t count = level.items_before(start + extent) - skipped;
      corner += start * level.destination_stride;
      source += skipped * level.source_stride;
      destination += (level.first + skipped * level.step) * level.destination_stride;
      places *= extent;
      items *= count;
      if (k >= 2) continue;
      all[k] = {extent, 0, level.destination_stride};
      copied[k] = {count, level.source_stride, level.step * level.destination_stride};
    }
    if (items < places) fill(corner, all[0], all[1]);
    if (items == 0) return;
    write_({advance(problem_.source, problem_.source_dtype, source), target(destination), copied[0],
            copied[1]},
           problem_);
  }

  void fill(std::int64_t corner, Side run, Side rows) const {
    if (rows.destination_stride == run.count * run.destination_stride) {
      run.count *= std::exchange(rows.count, 1);
    }
    const Word16 bits{problem_.fill, problem_.fill};
    write_({&bits, target(corner), run, rows}, problem_);
  }

  void* target(std::int64_t offset) const {
    return advance(problem_.destination, problem_.destination_dtype, offset);
  }

  const CopyProblem& problem_;
  CopyProblem::Levels levels_;
  std::int64_t sides_[2];
  void (*write_)(const Tile&, const CopyProblem&) = nullptr;
};

}  // namespace

template <>
void run(const CopyProblem& problem) {
  TiledCopy(problem).run();
}

}  // namespace knotwork::cpu
