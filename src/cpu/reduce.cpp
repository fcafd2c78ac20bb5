// A task makes a group of neighbouring results from one part of what they reduce. Groups and parts
// follow from the shape alone, so the thread count never changes a result.
#include "core/reduce.h"

#include <vector>

#include "core/views.h"
#include "cpu/backend.h"
#include "cpu/cast.h"
#include "cpu/threads.h"
#include "cpu/vectorized.h"

namespace knotwork::cpu {

namespace {

/// The most values that are read at once, and the most results in a group.
constexpr int kRun = 1024;
constexpr int kRows = 4;

template <typename Monoid>
using StateOf = typename Monoid::State;

/// Folds element `i` of `Rows` rows into state `i`.
template <int Rows, typename Monoid, typename T>
void fold_rows(Monoid monoid, StateOf<Monoid>* __restrict states, int count, const T* const* rows,
               const std::int64_t* indices) {
  const auto at = [&](int row, int i) { return monoid.lift(rows[row][i], indices[row]); };
  for (int i = 0; i < count; ++i) {
    if constexpr (Rows == 1) {
      states[i] = monoid.combine(states[i], at(0, i));
    } else {
      states[i] = monoid.combine(states[i], monoid.combine(monoid.combine(at(0, i), at(1, i)),
                                                           monoid.combine(at(2, i), at(3, i))));
    }
  }
}

/// Folds a run into a state. Value `i` has index `index + i * step`.
template <typename Monoid, typename T>
StateOf<Monoid> fold_run(Monoid monoid, StateOf<Monoid> state, const T* values, int count,
                         std::int64_t /*index*/, std::int64_t /*step*/) {
  constexpr int kLanes = 64 / sizeof(T);
  constexpr std::int64_t kNoIndices[kRows] = {};
  int done = 0;
  if (count >= 2 * kLanes) {
    StateOf<Monoid> lanes[kLanes];
    std::ranges::fill(lanes, monoid.identity());
    for (; done + kRows * kLanes <= count; done += kRows * kLanes) {
      const T* const first = values + done;
      const T* const rows[] = {first, first + kLanes, first + 2 * kLanes, first + 3 * kLanes};
      __builtin_prefetch(first + 512);
      fold_rows<kRows>(monoid, lanes, kLanes, rows, kNoIndices);
    }
    for (; done + kLanes <= count; done += kLanes) {
      const T* const row = values + done;
      fold_rows<1>(monoid, lanes, kLanes, &row, kNoIndices);
    }
#pragma GCC unroll 4
    for (int half = kLanes / 2; half > 0; half /= 2) {
      for (int i = 0; i < half; ++i) lanes[i] = monoid.combine(lanes[i], lanes[i + half]);
    }
    state = monoid.combine(state, lanes[0]);
  }
  for (; done < count; ++done) state = monoid.combine(state, monoid.lift(values[done], 0));
  return state;
}

/// The positions of the values that pass a test, with no branch on the data.
template <typename T, typename Test>
Bounds find(const T* values, int count, Test test) {
  int first = count, last = -1;
  for (int i = 0; i < count; ++i) {
    const int fails = int(test(values[i])) - 1;
    first = std::min(first, i | (fails & INT32_MAX));
    last = std::max(last, i | fails);
  }
  return {first, last};
}

template <typename T>
auto fold_run(IndexOfLargest<T> monoid, StateOf<IndexOfLargest<T>> state, const T* values,
              int count, std::int64_t index, std::int64_t step) {
  const Largest<T> largest = monoid.largest;
  const T best = fold_run(largest, largest.identity(), values, count, 0, 0);
  if (!monoid.wins({best, index}, state)) return state;
  const Bounds ties =
      find(values, count, [&](T x) { return !largest.beats(best, largest.lift(x, 0)); });
  return monoid.combine(state, {best, index + ties.first * step});
}

template <typename T>
Bounds fold_run(NonzeroBounds<T> monoid, Bounds state, const T* values, int count,
                std::int64_t index, std::int64_t step) {
  const auto [first, last] = find(values, count, [&](T x) { return monoid.is_nonzero(x); });
  return last < 0 ? state : monoid.combine(state, {index + first * step, index + last * step});
}

/// How the work is cut up, whatever the monoid.
struct Tasks {
  /// Whether vectors run along what is reduced, or else across the results of a group.
  bool goes_along;
  std::int64_t width, groups_per_row, groups, parts, part_size;

  explicit Tasks(const ReduceProblem& problem) {
    constexpr std::int64_t kShort = 16, kTaskSize = 1 << 17, kEnoughTasks = 128;
    const std::int64_t row = problem.kept.extents[0], run = problem.reduced.extents[0];
    const std::int64_t size = std::max<std::int64_t>(problem.reduced.size, 1);
    const bool is_fastest = problem.reduces_fastest_axis();
    goes_along = is_fastest ? run >= std::min(kShort, row) : row < std::min(kShort, run);
    width = std::min<std::int64_t>(row, kRun);
    // Rows that are far apart gain nothing from being read in turns.
    if (goes_along && is_fastest && run > kRun) width = 1;
    groups_per_row = ceil_div(row, width);
    groups = groups_per_row * (problem.kept.size / row);
    parts = std::clamp<std::int64_t>(width * size / kTaskSize, 1, ceil_div(kEnoughTasks, groups));
    part_size = ceil_div(size, parts);
  }

  struct Group {
    LoopNest<2>::Offsets start;
    int count;
  };

  Group group(const LoopNest<2>& kept, std::int64_t index) const {
    const std::int64_t row = index / groups_per_row, first = index % groups_per_row * width;
    return {kept.offsets(row * kept.extents[0] + first),
            int(std::min(width, kept.extents[0] - first))};
  }
};

template <typename Monoid>
class Reducer {
  using Value = typename Monoid::Value;
  using State = StateOf<Monoid>;

 public:
  Reducer(const ReduceProblem& problem, Monoid monoid)
      : problem_(problem), monoid_(monoid), tasks_(problem) {}

  void run() const {
    const std::int64_t parts = tasks_.parts, width = tasks_.width;
    std::vector<State> partial(parts > 1 ? tasks_.groups * parts * width : 0);
    const std::int64_t grain = grain_for(double(width * tasks_.part_size));
    parallel_for(tasks_.groups * parts, grain, [&](std::int64_t begin, std::int64_t end) {
      State own[kRun];
      for (std::int64_t task = begin; task < end; ++task) {
        const Tasks::Group group = tasks_.group(problem_.kept, task / parts);
        State* const states = parts > 1 ? &partial[task * width] : own;
        std::fill_n(states, group.count, monoid_.identity());
        const std::int64_t first = task % parts * tasks_.part_size;
        const std::int64_t last = std::min(first + tasks_.part_size, problem_.reduced.size);
        if (first < last) {
          tasks_.goes_along ? along(group, first, last, states)
                            : across(group, first, last, states);
        }
        if (parts == 1) store(group, states);
      }
    });
    for (std::int64_t index = 0; parts > 1 && index < tasks_.groups; ++index) {
      const Tasks::Group group = tasks_.group(problem_.kept, index);
      State* const states = &partial[index * parts * width];
      for (std::int64_t half = 1; half < parts; half *= 2) {
        for (std::int64_t part = 0; part + half < parts; part += 2 * half) {
          State* const left = states + part * width;
          for (int i = 0; i < group.count; ++i)
            left[i] = monoid_.combine(left[i], left[half * width + i]);
        }
      }
      store(group, states);
    }
  }

 private:
  const Value* load(std::int64_t offset, std::int64_t stride, int count, Value* buffer) const {
    const DType dtype = problem_.input_dtype;
    return load_run(advance(problem_.input, dtype, offset), dtype, stride, count, buffer);
  }

  void along(const Tasks::Group& group, std::int64_t begin, std::int64_t end, State* states) const {
    const LoopNest<2>& reduced = problem_.reduced;
    const auto step = reduced.strides[0];
    Value buffer[kRun];
    for_each_run(begin, end, reduced.extents[0], kRun, [&](std::int64_t first, int count) {
      const auto start = reduced.offsets(first);
      for (int i = 0; i < group.count; ++i) {
        const std::int64_t offset = group.start.of[0] + i * problem_.kept.strides[0].of[0];
        const Value* values = load(offset + start.of[0], step.of[0], count, buffer);
        states[i] = vectorized(
            [&] { return fold_run(monoid_, states[i], values, count, start.of[1], step.of[1]); });
      }
    });
  }

  void across(const Tasks::Group& group, std::int64_t begin, std::int64_t end,
              State* states) const {
    Value buffers[kRows][kRun];
    while (begin < end) {
      const int count = end - begin >= kRows ? kRows : 1;
      const Value* rows[kRows];
      std::int64_t indices[kRows];
      for (int row = 0; row < count; ++row) {
        const auto start = problem_.reduced.offsets(begin++);
        rows[row] = load(group.start.of[0] + start.of[0], problem_.kept.strides[0].of[0],
                         group.count, buffers[row]);
        indices[row] = start.of[1];
      }
      vectorized([&] {
        count == 1 ? fold_rows<1>(monoid_, states, group.count, rows, indices)
                   : fold_rows<kRows>(monoid_, states, group.count, rows, indices);
      });
    }
  }

  void store(const Tasks::Group& group, const State* states) const {
    void* const output = advance(problem_.output, problem_.output_dtype, group.start.of[1]);
    if constexpr (std::is_same_v<State, Bounds>) {
      *static_cast<Bounds*>(output) = states[0];
    } else {
      typename Monoid::Result results[kRun];
      for (int i = 0; i < group.count; ++i) results[i] = monoid_.finish(states[i]);
      store_run(results, group.count, output, problem_.output_dtype,
                problem_.kept.strides[0].of[1]);
    }
  }

  const ReduceProblem& problem_;
  Monoid monoid_;
  Tasks tasks_;
};

}  // namespace

void run(const ReduceProblem& problem) {
  problem.visit_monoid([&](auto monoid) { Reducer(problem, monoid).run(); });
}

}  // namespace knotwork::cpu
