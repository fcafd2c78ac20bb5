// An axis too long for a table, a thread to a result.
#include "core/resample_element.h"
#include "core/tap_walk.h"
#include "cuda/divider.cuh"
#include "cuda/resample.cuh"

namespace knotwork::cuda {

namespace {

/// Walks wherever the ends of the axis play no part, and leaves the rest to the formula.
class Walker {
 public:
  static bool serves(const FormulaProblem& problem) {
    const ResampleProblem& arrays = problem.arrays;
    return TapWalk::serves(problem.columns) && problem.columns.step > 0 &&
           arrays.columns.outputs * arrays.channels < INT32_MAX;
  }

  explicit Walker(const FormulaProblem& problem)
      : formula_{problem}, walk_(problem.columns), channels_(problem.arrays.channels) {
    const TapRule& rule = problem.columns;
    const double start = double(rule.start) / rule.pitch, step = double(rule.step) / rule.pitch;
    const double reach = std::max(rule.radius() / rule.pitch, 1.0), inputs = double(rule.inputs);
    const auto held = [](double x) { return int(std::clamp<double>(x, 0, INT32_MAX)); };
    if (rule.is_transposed) {
      const double overhang = std::max({-start, start + double(rule.outputs) * step - inputs, 0.0});
      const double margin = overhang + 2 * (reach + step + 2);
      begin_ = held(margin), end_ = held(inputs - margin);
      pace_ = 1 / step, earliest_ = -(start + reach) * pace_, readers_ = 2 * reach * pace_ + 1;
    } else {
      begin_ = held((reach + 2 - start) / step + 1),
      end_ = held((inputs - reach - 2 - start) / step);
    }
  }

  __device__ void make_lines() const {
    const ResampleProblem& arrays = formula_.arrays;
    unsigned x = blockIdx.x * kThreads + threadIdx.x;
    if (x >= arrays.columns.outputs * arrays.channels) return;
    const unsigned channel = channels_.take(x);
#pragma unroll 1
    for (std::int64_t plane = blockIdx.y; plane < arrays.planes.size; plane += gridDim.y) {
      if (int(x) < begin_ || int(x) >= end_) {
        use_formula((plane * arrays.columns.outputs + x) * arrays.channels + channel);
      } else {
        const auto line = arrays.planes.offsets(plane);
        make(x, line.of[0] + channel, line.of[1] + channel + x * arrays.columns.output_stride);
      }
    }
  }

 private:
  __device__ __noinline__ void use_formula(std::int64_t flat) const { formula_(flat); }

  __device__ void make(std::int64_t x, std::int64_t line, std::int64_t target) const {
    const ResampleProblem& arrays = formula_.arrays;
    const auto source = [&](std::int64_t i) { return line + i * arrays.columns.input_stride; };
    if (arrays.copies) {
      const std::int64_t from = source(walk_.from(x).pick());
      return visit_unsigned(arrays.input_dtype.bytes, [&]<typename Word>(Type<Word>) {
        static_cast<Word*>(arrays.output)[target] = static_cast<const Word*>(arrays.input)[from];
      });
    }
    const bool is_single = arrays.input_dtype == kFloat32 && arrays.output_dtype == kFloat32;
    if (is_single) {
      const auto* const input = static_cast<const float*>(arrays.input);
      static_cast<float*>(arrays.output)[target] =
          float(sum(x, [&](std::int64_t i) { return __ldg(input + source(i)); }));
    } else {
      store_real(arrays.output, arrays.output_dtype, target, sum(x, [&](std::int64_t i) {
                   return load_real(arrays.input, arrays.input_dtype, source(i));
                 }));
    }
  }

  template <typename Read>
  __device__ double sum(std::int64_t x, Read read) const {
    if (!formula_.columns.is_transposed) {
      double total = -0.0;  // the only start that keeps the sign of a zero
      walk_.from(x).take([&](std::int64_t i, double weight) { total += weight * read(i); });
      return total;
    }
    const double first = std::floor(earliest_ + double(x) * pace_);
    const auto last = std::int64_t(min(first + readers_, double(formula_.columns.outputs - 1)));
    auto j = std::int64_t(max(first, 0.0));
    double total = 0;
    for (TapWalk walk = walk_.from(j); j <= last; ++j) {
      walk.take([&](std::int64_t i, double weight) {
        if (i == x) total += weight * read(j);
      });
    }
    return total;
  }

  FormulaColumns formula_;
  TapWalk walk_;
  Divider channels_;
  /// The results that are walked to.
  int begin_, end_;
  /// Sample `x` is read by no outputs but the `readers_` from `earliest_ + x * pace_` on.
  double earliest_ = 0, pace_ = 0, readers_ = 0;
};

__global__ void __launch_bounds__(kThreads, 6) walk(const __grid_constant__ Walker walker) {
  walker.make_lines();
}

}  // namespace

void run(const FormulaProblem& problem, Stream stream) {
  const ResampleProblem& arrays = problem.arrays;
  if (arrays.size() == 0 || !Walker::serves(problem))
    return for_each(arrays.size(), FormulaColumns{problem}, stream);
  constexpr std::int64_t kTallest = 65535;
  const dim3 blocks(unsigned(ceil_div(arrays.columns.outputs * arrays.channels, kThreads)),
                    unsigned(std::min(arrays.planes.size, kTallest)));
  launch(walk, {blocks}, stream, Walker(problem));
}

void run(const SumWeights& routine, Stream stream) {
  for_each(routine.rule.outputs, routine, stream);
}

}  // namespace knotwork::cuda
