// Resamples an axis that is too long for a tap table, a few results to a thread.
#include "core/resample/element.h"
#include "core/resample/tap_walk.h"
#include "cuda/divider.cuh"
#include "cuda/resample/resample.cuh"

namespace knotwork::cuda {

namespace {

/// A thread takes this many, if that leaves enough threads.
constexpr int kResults = 4, kManyResults = 1 << 19;

/// The transpose of a nearest or linear rule. A sample's readers are the forward outputs that have
/// it as a tap. This serves the samples that are far enough from the ends to have all of theirs.
class Readers {
 public:
  explicit Readers(const TapRule& rule)
      : walk_(TapRule{}), is_linear_(rule.shape == TapRule::kLinear) {
    if (!rule.is_transposed || rule.shape == TapRule::kPool) return;
    const auto walk = walk_of_readers(rule, is_linear_ ? rule.unit - 1 : rule.nearest_lead());
    if (!walk) return;
    walk_ = *walk, share_ = is_linear_ ? 1 / rule.pitch : 1;
    step_ = std::uint64_t(rule.step),
    span_ = std::uint64_t(is_linear_ ? 2 * rule.unit : rule.unit + 1);
    const auto sample = [&](Wide units) {
      return std::clamp<Wide>(units / rule.unit, 0, rule.inputs);
    };
    begin_ = int(sample(rule.start + 2 * rule.unit) + 1);
    end_ = int(sample(rule.start + (rule.outputs - 1) * rule.step) - 1);
    most_readers_ = (span_ + step_ - 2) / step_;
  }

  __device__ bool serve(std::int64_t x) const { return x >= begin_ && x < end_; }

  /// Sums `read(k, output)` for each of the samples `xs[k]`, so that their loads are in flight
  /// together.
  template <int Count, typename Read>
  __device__ __forceinline__ void sum(const std::int64_t (&xs)[Count], Read read,
                                      double (&totals)[Count]) const {
    std::int64_t firsts[Count];
    std::uint64_t places[Count];
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      TapWalk walk = walk_.from(xs[k]);
      places[k] = walk.gap(), firsts[k] = walk.pick(), totals[k] = 0;
    }
#pragma unroll(Count == 1 ? 4 : 1)
    for (std::int64_t reader = 0; reader < most_readers_; ++reader) {
      decltype(read(0, 0)) values[Count];
#pragma unroll
      for (int k = 0; k < Count; ++k)
        values[k] = places[k] < span_ ? read(k, firsts[k] + reader) : 0;
#pragma unroll
      for (int k = 0; k < Count; ++k) {
        totals[k] += (is_linear_ ? double(min(places[k], span_ - places[k])) : 1) * values[k];
        places[k] += step_;
      }
    }
#pragma unroll
    for (double& total : totals) total *= share_;
  }

 private:
  TapWalk walk_;
  bool is_linear_;
  int begin_ = 0, end_ = 0;
  /// A sample's readers have places between 0 and `span_` units, `step_` apart.
  std::uint64_t step_ = 0, span_ = 0;
  std::int64_t most_readers_ = 0;
  double share_ = 1;
};

/// Uses a `TapWalk` wherever the edge rule plays no part or merely clamps, and leaves the rest to
/// the formula.
class Walker {
 public:
  static bool serves(const FormulaProblem& problem) {
    const ResampleProblem& arrays = problem.arrays;
    return TapWalk::serves(problem.columns) && problem.columns.step > 0 &&
           arrays.columns.outputs * arrays.channels < INT32_MAX;
  }

  explicit Walker(const FormulaProblem& problem)
      : formula_{problem},
        walk_(problem.columns),
        readers_(problem.columns),
        channels_(problem.arrays.channels),
        count_(unsigned(problem.arrays.columns.outputs * problem.arrays.channels)),
        per_thread_(problem.arrays.size() >= kManyResults ? kResults : 1) {
    const TapRule& rule = problem.columns;
    const double start = double(rule.start) / rule.pitch, step = double(rule.step) / rule.pitch;
    const double reach = std::max(rule.radius() / rule.pitch, 1.0), inputs = double(rule.inputs);
    const auto held = [](double x) { return int(std::clamp<double>(x, 0, INT32_MAX)); };
    if (rule.is_transposed) {
      const double overhang = std::max({-start, start + double(rule.outputs) * step - inputs, 0.0});
      const double margin = overhang + 2 * (reach + step + 2);
      const bool walks_ends = is_held_to_axis(rule) && rule.shape != TapRule::kPool;
      begin_ = walks_ends ? 0 : held(margin), end_ = held(walks_ends ? inputs : inputs - margin);
      if (const auto runs = walk_of_runs(rule)) walk_ = *runs, walks_runs_ = true;
      inverse_step_ = 1 / step, earliest_ = -(start + reach) * inverse_step_,
      spread_ = 2 * reach * inverse_step_ + 1;
    } else {
      begin_ = held((reach + 2 - start) / step + 1),
      end_ = held((inputs - reach - 2 - start) / step);
    }
  }

  dim3 blocks() const {
    return {unsigned(ceil_div(count_, kThreads * per_thread_)),
            unsigned(std::min(formula_.arrays.planes.size, kTallestGrid))};
  }

  __device__ void make_lines() const {
    const LoopNest<2>& planes = formula_.arrays.planes;
    // Both ends of the axis are slow, so the blocks are rotated by one to start the last one first.
    const unsigned block = (blockIdx.x > 0 ? blockIdx.x : gridDim.x) - 1;
    const unsigned first = block * kThreads * per_thread_ + threadIdx.x;
    const unsigned last = first + (per_thread_ - 1) * kThreads;
#pragma unroll 1
    for (std::int64_t plane = blockIdx.y; plane < planes.size; plane += gridDim.y) {
      const auto line = planes.offsets(plane);
      if (per_thread_ == kResults && last < count_ && is_walked(first) && is_walked(last) &&
          make<kResults>(first, line)) {
        continue;
      }
#pragma unroll 1
      for (unsigned element = first; element <= last && element < count_; element += kThreads) {
        if (!is_walked(element)) {
          use_formula(plane * count_ + element);
        } else if (!make<1>(element, line)) {
          convert(place(element, line));
        }
      }
    }
  }

 private:
  /// A result's index, and the offsets of its line in the input and of itself in the output.
  struct Place {
    std::int64_t x, line, target;
  };

  __device__ Place place(unsigned element, LoopNest<2>::Offsets line) const {
    const unsigned channel = channels_.take(element);
    return {element, line.of[0] + channel,
            line.of[1] + channel + element * formula_.arrays.columns.output_stride};
  }

  __device__ std::int64_t source(const Place& at, std::int64_t sample) const {
    return at.line + sample * formula_.arrays.columns.input_stride;
  }

  __device__ __noinline__ void use_formula(std::int64_t flat) const { formula_(flat); }

  __device__ bool is_walked(unsigned element) const {
    const int x = int(channels_.quotient(element));
    return x >= begin_ && x < end_;
  }

  /// Returns false, having done nothing, for sums of other dtypes than float32.
  template <int Count>
  __device__ bool make(unsigned first, LoopNest<2>::Offsets line) const {
    const ResampleProblem& arrays = formula_.arrays;
    Place places[Count];
#pragma unroll
    for (int k = 0; k < Count; ++k) places[k] = place(first + k * kThreads, line);
    if (arrays.copies) {
      visit_unsigned(arrays.input_dtype.bytes, [&]<typename Word>(Type<Word>) {
        const auto* const input = static_cast<const Word*>(arrays.input);
        Word words[Count];
#pragma unroll
        for (int k = 0; k < Count; ++k)
          words[k] = input[source(places[k], walk_.from(places[k].x).pick())];
#pragma unroll
        for (int k = 0; k < Count; ++k)
          static_cast<Word*>(arrays.output)[places[k].target] = words[k];
      });
      return true;
    }
    if (arrays.input_dtype != kFloat32 || arrays.output_dtype != kFloat32) return false;
    double totals[Count];
    sum_each(places, totals,
             [input = static_cast<const float*>(arrays.input)](std::int64_t offset) {
               return __ldg(input + offset);
             });
#pragma unroll
    for (int k = 0; k < Count; ++k)
      static_cast<float*>(arrays.output)[places[k].target] = float(totals[k]);
    return true;
  }

  __device__ void convert(const Place& at) const {
    const ResampleProblem& arrays = formula_.arrays;
    double total[1];
    sum_each({at}, total, [&](std::int64_t offset) {
      return load_real(arrays.input, arrays.input_dtype, offset);
    });
    store_real(arrays.output, arrays.output_dtype, at.target, total[0]);
  }

  template <int Count, typename Read>
  __device__ __forceinline__ void sum_each(const Place (&places)[Count], double (&totals)[Count],
                                           Read read) const {
    std::int64_t xs[Count];
#pragma unroll
    for (int k = 0; k < Count; ++k) xs[k] = places[k].x;
    if (readers_.serve(xs[0]) && readers_.serve(xs[Count - 1])) {
      return readers_.sum(
          xs, [&](int k, std::int64_t output) { return read(source(places[k], output)); }, totals);
    }
#pragma unroll
    for (int k = 0; k < Count; ++k) totals[k] = sum(places[k], read);
  }

  template <typename Read>
  __device__ double sum(const Place& at, Read read_offset) const {
    const std::int64_t x = at.x;
    const auto read = [&](std::int64_t sample) { return read_offset(source(at, sample)); };
    if (!formula_.columns.is_transposed) {
      double total = -0.0;  // the only start that keeps the sign of a zero
      Extremes<decltype(read(0))> extremes;
      walk_.from(x).take([&](std::int64_t i, double weight) {
        const auto sample = read(i);
        total += weight * sample;
        extremes.add(sample);
      });
      // Only float64 needs the clamp: a float32 result rounds the error away.
      if constexpr (sizeof(extremes.low) == 8) total = extremes.clamp(total);
      return total;
    }
    const std::int64_t outputs = formula_.columns.outputs;
    // An end sample also gets the taps that were clamped onto it from just beyond.
    const bool is_first = x == 0, is_last = x + 1 == formula_.columns.inputs;
    double total = 0;
    if (walks_runs_) {
      TapWalk runs = walk_.from(x);
      const std::int64_t begin = runs.pick(), end = is_last ? outputs : min(runs.pick(), outputs);
      for (auto j = is_first ? 0 : max(begin, std::int64_t{0}); j < end; ++j) total += read(j);
      return total;
    }
    const double first = std::floor(earliest_ + double(x) * inverse_step_);
    const auto last = std::int64_t(min(first + spread_, double(outputs - 1)));
    auto j = std::int64_t(max(first, 0.0));
    for (TapWalk walk = walk_.from(j); j <= last; ++j) {
      walk.take([&](std::int64_t i, double weight) {
        if (i >= x - is_first && i <= x + is_last) total += weight * read(j);
      });
    }
    return total;
  }

  FormulaColumns formula_;
  TapWalk walk_;
  bool walks_runs_ = false;
  Readers readers_;
  Divider channels_;
  /// The results of a line, with their channels, and how many of them a thread takes.
  unsigned count_;
  int per_thread_;
  /// The range of results that the walk serves.
  int begin_, end_;
  /// Sample `x` is read only by the `spread_` outputs from `earliest_ + x * inverse_step_` on.
  double earliest_ = 0, inverse_step_ = 0, spread_ = 0;
};

__global__ void __launch_bounds__(kThreads, 4) walk(const __grid_constant__ Walker walker) {
  let_next_kernel_start();
  wait_for_previous_kernel();
  walker.make_lines();
}

}  // namespace

template <>
void run(const FormulaProblem& problem, Stream stream) {
  const ResampleProblem& arrays = problem.arrays;
  if (arrays.size() == 0 || arrays.gain != 1 || !Walker::serves(problem))
    return for_each(arrays.size(), FormulaColumns{problem}, stream);
  const Walker walker(problem);
  launch(walk, {walker.blocks(), kThreads, 0, can_start_early()}, stream, walker);
}

template <>
void run(const SumWeights& routine, Stream stream) {
  for_each(routine.rule.outputs, routine, stream);
}

}  // namespace knotwork::cuda
