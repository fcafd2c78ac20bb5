// An axis too long for a table, a few results to a thread.
#include "core/resample_element.h"
#include "core/tap_walk.h"
#include "cuda/divider.cuh"
#include "cuda/resample.cuh"

namespace knotwork::cuda {

namespace {

/// A thread takes this many, if that leaves enough threads.
constexpr int kResults = 4, kManyResults = 1 << 19;

/// Walks wherever the edge of the axis plays no part or is plain, and leaves the rest to the
/// formula.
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
        channels_(problem.arrays.channels),
        count_(unsigned(problem.arrays.columns.outputs * problem.arrays.channels)),
        turns_(problem.arrays.size() >= kManyResults ? kResults : 1) {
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
      pace_ = 1 / step, earliest_ = -(start + reach) * pace_, readers_ = 2 * reach * pace_ + 1;
    } else {
      begin_ = held((reach + 2 - start) / step + 1),
      end_ = held((inputs - reach - 2 - start) / step);
    }
  }

  dim3 blocks() const {
    return {unsigned(ceil_div(count_, kThreads * turns_)),
            unsigned(std::min(formula_.arrays.planes.size, kTallestGrid))};
  }

  __device__ void make_lines() const {
    const LoopNest<2>& planes = formula_.arrays.planes;
    // The ends are slow, so the last block goes first too.
    const unsigned block = (blockIdx.x > 0 ? blockIdx.x : gridDim.x) - 1;
    const unsigned first = block * kThreads * turns_ + threadIdx.x;
    const unsigned last = first + (turns_ - 1) * kThreads;
#pragma unroll 1
    for (std::int64_t plane = blockIdx.y; plane < planes.size; plane += gridDim.y) {
      const auto line = planes.offsets(plane);
      if (turns_ == kResults && last < count_ && is_walked(first) && is_walked(last) &&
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

  __device__ void convert(const Place& at) const {
    const ResampleProblem& arrays = formula_.arrays;
    store_real(arrays.output, arrays.output_dtype, at.target, sum(at, [&](std::int64_t offset) {
                 return load_real(arrays.input, arrays.input_dtype, offset);
               }));
  }

  /// Returns false, having done nothing, for sums of other dtypes than float32.
  template <int Count>
  __device__ bool make(unsigned first, LoopNest<2>::Offsets line) const {
    const ResampleProblem& arrays = formula_.arrays;
    const auto make_each = [&]<typename T>(const T* input, auto result) {
      T results[Count];
#pragma unroll
      for (int k = 0; k < Count; ++k) results[k] = result(input, place(first + k * kThreads, line));
#pragma unroll
      for (int k = 0; k < Count; ++k)
        static_cast<T*>(arrays.output)[place(first + k * kThreads, line).target] = results[k];
    };
    if (arrays.copies) {
      visit_unsigned(arrays.input_dtype.bytes, [&]<typename Word>(Type<Word>) {
        make_each(static_cast<const Word*>(arrays.input), [&](const Word* input, const Place& at) {
          return input[source(at, walk_.from(at.x).pick())];
        });
      });
      return true;
    }
    if (arrays.input_dtype != kFloat32 || arrays.output_dtype != kFloat32) return false;
    make_each(static_cast<const float*>(arrays.input), [&](const float* input, const Place& at) {
      return float(sum(at, [&](std::int64_t offset) { return __ldg(input + offset); }));
    });
    return true;
  }

  template <typename Read>
  __device__ double sum(const Place& at, Read read_offset) const {
    const std::int64_t x = at.x;
    const auto read = [&](std::int64_t sample) { return read_offset(source(at, sample)); };
    if (!formula_.columns.is_transposed) {
      double total = -0.0;  // the only start that keeps the sign of a zero
      walk_.from(x).take([&](std::int64_t i, double weight) { total += weight * read(i); });
      return total;
    }
    const std::int64_t outputs = formula_.columns.outputs;
    // An end stands for the sample beyond it too.
    const bool is_first = x == 0, is_last = x + 1 == formula_.columns.inputs;
    double total = 0;
    if (walks_runs_) {
      TapWalk runs = walk_.from(x);
      const std::int64_t begin = runs.pick(), end = is_last ? outputs : min(runs.pick(), outputs);
      for (auto j = is_first ? 0 : max(begin, std::int64_t{0}); j < end; ++j) total += read(j);
      return total;
    }
    const double first = std::floor(earliest_ + double(x) * pace_);
    const auto last = std::int64_t(min(first + readers_, double(outputs - 1)));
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
  Divider channels_;
  /// The results of a line, with their channels, and how many of them a thread takes.
  unsigned count_;
  int turns_;
  /// The results that are walked to.
  int begin_, end_;
  /// Sample `x` is read by no outputs but the `readers_` from `earliest_ + x * pace_` on.
  double earliest_ = 0, pace_ = 0, readers_ = 0;
};

__global__ void __launch_bounds__(kThreads, 4) walk(const __grid_constant__ Walker walker) {
  let_next_kernel_start();
  wait_for_previous_kernel();
  walker.make_lines();
}

}  // namespace

void run(const FormulaProblem& problem, Stream stream) {
  const ResampleProblem& arrays = problem.arrays;
  if (arrays.size() == 0 || !Walker::serves(problem))
    return for_each(arrays.size(), FormulaColumns{problem}, stream);
  const Walker walker(problem);
  launch(walk, {walker.blocks(), kThreads, 0, can_start_early()}, stream, walker);
}

void run(const SumWeights& routine, Stream stream) {
  for_each(routine.rule.outputs, routine, stream);
}

}  // namespace knotwork::cuda
