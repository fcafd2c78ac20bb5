// A task makes a group of neighbouring results, or if their elements are many, one part of each.
// Groups and parts follow from the shape alone, so the thread count never changes a result.
#include "core/arrays/reduce.h"

#include <vector>

#include "core/views.h"
#include "cpu/arrays/cast.h"
#include "cpu/backend.h"
#include "cpu/threads.h"
#include "cpu/vectorized.h"

namespace knotwork::cpu {

namespace {

/// The most values that are folded at once. A group has at most half as many results.
template <typename T>
constexpr int kRun = (32 << 10) / sizeof(T);
/// Rows are read four at a time. On Zen 3, that many streams are 25% faster than one.
/// On Zen 4 they are a third slower.
constexpr int kRows = 4;

/// Whether a run is read as four streams. Streams within one page gain nothing.
template <typename T>
bool is_long(int count) {
  return count * sizeof(T) >= kRows * 4096;
}

template <typename Monoid>
using StateOf = typename Monoid::State;

template <typename Monoid, typename State>
State combine_four(Monoid monoid, State a, State b, State c, State d) {
  return monoid.combine(monoid.combine(a, b), monoid.combine(c, d));
}

/// Folds element `i` of `Rows` rows into state `i`.
template <int Rows, typename Monoid, typename T>
void fold_rows(Monoid monoid, StateOf<Monoid>* __restrict states, int count, const T* const* rows,
               const std::int64_t* indices) {
  const auto at = [&](int row, int i) { return monoid.lift(rows[row][i], indices[row]); };
  for (int i = 0; i < count; ++i) {
    if constexpr (Rows == 1) {
      states[i] = monoid.combine(states[i], at(0, i));
    } else {
      states[i] =
          monoid.combine(states[i], combine_four(monoid, at(0, i), at(1, i), at(2, i), at(3, i)));
    }
  }
}

/// Folds a run into a state. Value `i` has index `index + i * step`.
template <typename Monoid, typename T>
StateOf<Monoid> fold_run(Monoid monoid, StateOf<Monoid> state, const T* values, int count,
                         std::int64_t /*index*/, std::int64_t /*step*/) {
  constexpr int kLanes = 8;
  const auto at = [&](std::int64_t i) { return monoid.lift(values[i], 0); };
  StateOf<Monoid> lanes[kLanes];
  for (auto& lane : lanes) lane = monoid.identity();
  std::int64_t done = count - count % (kRows * kLanes);
  const bool is_split = is_long<T>(count) && !is_zen4_or_later();
  const std::int64_t gap = is_split ? done / kRows : kLanes;
  // A Xeon gains 25% from prefetching the next run, and Zen loses as much.
  const bool prefetches = !is_amd();
  for (std::int64_t read = 0; read < done; read += kRows * kLanes) {
    for (int k = 0; prefetches && k < kRows * kLanes; k += 64 / sizeof(T)) {
      __builtin_prefetch(values + kRun<T> + read + k, 0, 1);
    }
    const std::int64_t first = is_split ? read / kRows : read;
#pragma omp simd
    for (int k = 0; k < kLanes; ++k) {
      const std::int64_t i = first + k;
      lanes[k] = monoid.combine(
          lanes[k], combine_four(monoid, at(i), at(i + gap), at(i + 2 * gap), at(i + 3 * gap)));
    }
  }
  for (; done + kLanes <= count; done += kLanes) {
#pragma omp simd
    for (int k = 0; k < kLanes; ++k) lanes[k] = monoid.combine(lanes[k], at(done + k));
  }
  auto rest = monoid.identity();
  for (; done < count; ++done) rest = monoid.combine(rest, at(done));
#pragma omp simd
  for (int k = 0; k < kLanes / 2; ++k) lanes[k] = monoid.combine(lanes[k], lanes[k + kLanes / 2]);
  return monoid.combine(
      state, monoid.combine(rest, combine_four(monoid, lanes[0], lanes[1], lanes[2], lanes[3])));
}

/// The position of the first value that passes a test, or `count`. `Step` is 1 or -1.
template <int Step, typename T, typename Test>
int find(const T* values, int count, Test test) {
  constexpr int kBlock = 64;
  using Flag = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  int position = 0;
  for (; position + kBlock <= count; position += kBlock) {
    const T* const block = values + (Step > 0 ? position : 1 - kBlock - position);
    Flag passes = 0;
#pragma omp simd reduction(| : passes)
    for (int k = 0; k < kBlock; ++k) passes |= -Flag(test(block[k]));
    if (passes) break;
  }
  while (position < count && !test(values[position * Step])) ++position;
  return position;
}

/// The position of the first largest value, among at least `Lanes`, with no branch on the data.
template <int Lanes, typename T>
int position_of_largest(Largest<T> largest, const T* values, int count) {
  using Bits = typename Largest<T>::Bits;
  constexpr int kAheadBytes = 2048;
  const auto at = [&](std::int64_t i) { return largest.lift(values[i], 0); };
  T best[Lanes];
  Bits positions[Lanes], last = count - Lanes;
  for (int k = 0; k < Lanes; ++k) best[k] = at(k), positions[k] = 0;
  for (Bits next = Lanes; next < count; next += Lanes) {
    const Bits first = std::min(next, last);
    prefetch(values + first, kAheadBytes);
#pragma omp simd
    for (int k = 0; k < Lanes; ++k) {
      const T x = at(first + k), old = best[k];
      positions[k] = std::max(positions[k], first & -Bits(!(x <= old) & !is_nan(old)));
      best[k] = largest.combine(x, old);
    }
  }
  T halves[Lanes / 2];
#pragma omp simd
  for (int k = 0; k < Lanes / 2; ++k) halves[k] = largest.combine(best[k], best[k + Lanes / 2]);
#pragma omp simd
  for (int k = 0; k < Lanes / 4; ++k) halves[k] = largest.combine(halves[k], halves[k + Lanes / 4]);
  T top = halves[0];
  for (int k = 1; k < Lanes / 4; ++k) top = largest.combine(top, halves[k]);
  unsigned position = count;
#pragma omp simd reduction(min : position)
  for (int k = 0; k < Lanes; ++k) {
    position = std::min(
        position, unsigned(positions[k] + k) | (unsigned((best[k] == top) | is_nan(best[k])) - 1));
  }
  return int(position);
}

template <typename T>
auto fold_run(IndexOfLargest<T> monoid, StateOf<IndexOfLargest<T>> state, const T* values,
              int count, std::int64_t index, std::int64_t step) {
  constexpr int kLanes = 64 / sizeof(T);
  const Largest<T> largest = monoid.largest;
  const auto at = [&](int i) { return monoid.lift(values[i], index + i * step); };
  if constexpr (!kIsComplex<T>) {
    if (is_long<T>(count) && index > 0) {
      // Finding the largest value is quicker than finding its index, and often shows that this run
      // cannot beat the earlier ones.
      const T best = fold_run(largest, largest.identity(), values, count, 0, 0);
      if (!monoid.wins({best, index}, state)) return state;
      const T wanted = largest.finish(best);
      return monoid.combine(
          state, at(find<1>(values, count, [&](T x) { return (x == wanted) | is_nan(x); })));
    }
    if (count >= kLanes)
      return monoid.combine(state, at(position_of_largest<kLanes>(largest, values, count)));
  }
  for (int i = 0; i < count; ++i) state = monoid.combine(state, at(i));
  return state;
}

template <typename T>
Bounds fold_run(NonzeroBounds<T> monoid, Bounds state, const T* values, int count,
                std::int64_t index, std::int64_t step) {
  const auto is_nonzero = [&](T x) { return monoid.is_nonzero(x); };
  const int first = find<1>(values, count, is_nonzero);
  if (first == count) return state;
  const int last = count - 1 - find<-1>(values + count - 1, count, is_nonzero);
  return monoid.combine(state, {index + first * step, index + last * step});
}

/// Whether vectors run along what is reduced, or else across the results of a group. They take the
/// direction that is dense in memory, unless it is too short to fill them.
bool goes_along(const ReduceProblem& problem) {
  constexpr std::int64_t kShort = 16;
  const std::int64_t row = problem.kept.extents[0], run = problem.reduced.extents[0];
  return problem.reduces_fastest_axis() ? run >= std::min(kShort, row)
                                        : row < std::min(kShort, run);
}

/// How the work is cut up, whatever the monoid.
struct Tasks {
  bool go_along;
  std::int64_t width, groups_per_row, groups, parts, part_size;

  Tasks(const ReduceProblem& problem, std::int64_t widest) : go_along(goes_along(problem)) {
    constexpr std::int64_t kTaskSize = 1 << 17, kEnoughTasks = 128;
    const std::int64_t row = problem.kept.extents[0];
    const std::int64_t size = std::max<std::int64_t>(problem.reduced.size, 1);
    width = std::min(row, widest);
    // Where each result's elements are contiguous, it is better to give a task fewer results than
    // to split each into parts.
    if (go_along && problem.reduces_fastest_axis())
      width = std::clamp<std::int64_t>(kTaskSize / size, 1, width);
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
  static constexpr int kWidest = kRun<Value> / 2;

 public:
  Reducer(const ReduceProblem& problem, Monoid monoid)
      : problem_(problem), monoid_(monoid), tasks_(problem, kWidest) {}

  void run() const {
    const std::int64_t parts = tasks_.parts, width = tasks_.width;
    std::vector<State> partial(parts > 1 ? tasks_.groups * parts * width : 0);
    const Grain grain = grain_for(double(width * tasks_.part_size));
    parallel_for(tasks_.groups * parts, grain, [&](std::int64_t begin, std::int64_t end) {
      State own[kWidest];
      for (std::int64_t task = begin; task < end; ++task) {
        const Tasks::Group group = tasks_.group(problem_.kept, task / parts);
        State* const states = parts > 1 ? &partial[task * width] : own;
        std::fill_n(states, group.count, monoid_.identity());
        const std::int64_t first = task % parts * tasks_.part_size;
        const std::int64_t last = std::min(first + tasks_.part_size, problem_.reduced.size);
        if (first < last) {
          tasks_.go_along ? along(group, first, last, states) : across(group, first, last, states);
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
    // A buffer should stay in the nearest cache.
    Value buffer[kRun<Value> / 4];
    const bool is_direct = step.of[0] == 1 && problem_.input_dtype == problem_.value_dtype;
    const int longest = is_direct ? kRun<Value> : std::ssize(buffer);
    for_each_run(begin, end, reduced.extents[0], longest, [&](std::int64_t first, int count) {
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
    Value buffers[kRows][kWidest];
    // One row from each quarter at a time, and then those that are left.
    const std::int64_t quarter = (end - begin) / kRows;
    for (std::int64_t step = 0; step < end - begin - (kRows - 1) * quarter; ++step) {
      const int count = step < quarter ? kRows : 1;
      const std::int64_t first = begin + step + (kRows - count) * quarter;
      const Value* rows[kRows];
      std::int64_t indices[kRows];
      for (int row = 0; row < count; ++row) {
        const auto start = problem_.reduced.offsets(first + row * quarter);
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
      typename Monoid::Result results[kWidest];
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

template <>
void run(const ReduceProblem& problem) {
  ReduceProblem widened = problem;
  // Across results, a value and its index vectorise only if they are equally wide.
  if (problem.monoid == ReduceProblem::kIndexOfLargest && problem.value_dtype == kFloat32 &&
      !goes_along(problem)) {
    widened.value_dtype = kFloat64;
  }
  widened.visit_monoid([&](auto monoid) { Reducer(widened, monoid).run(); });
}

}  // namespace knotwork::cpu
