#include "api/resample/nonlinear.h"

#include "api/arrays/copy.h"
#include "api/kernel_choice.h"
#include "api/resample/tap_cache.h"
#include "api/warp/prefilter.h"
#include "core/fill.h"
#include "core/interpolator/table_routines.h"
#include "core/resample/all_axes.h"
#include "knotwork/routines.h"

namespace knotwork {

namespace {

constexpr double kMostTableEntries = 1 << 20;

bool has_small_tables(const ResamplePart& part) {
  return std::ranges::all_of(part.steps, [](const ResampleStep& step) {
    const TapRule& rule = step.rule;
    return std::max(double(rule.outputs) * double(rule.most_taps()), double(rule.inputs)) <=
           kMostTableEntries;
  });
}

/// A part's tables, for as long as a problem needs them.
class Tables {
 public:
  explicit Tables(const ResamplePart& part) : others_(part.input.shape) {
    constexpr std::int64_t kLongRun = 16;
    const Dims order = memory_order(part.input);
    for (const std::int64_t place : order) {
      const int a = int(place);
      const auto* const step = std::ranges::find(part.steps, a, &ResampleStep::axis);
      // Kernels run along their last axis, so a long innermost one is taken even if it is
      // unchanged.
      const bool is_long_run =
          a == order.back() && others_[a] >= kLongRun && double(others_[a]) <= kMostTableEntries;
      if (step == part.steps.end() && !is_long_run) continue;
      add(step == part.steps.end() ? TapRule::identity(others_[a]) : step->rule,
          part.input.strides[a], part.output.strides[a]);
      others_[a] = 1;
    }
    while (std::ssize(axes_) < AllAxesProblem::kTunedRank) {
      add(TapRule::identity(1), 0, 0);
      std::ranges::rotate(axes_, axes_.end() - 1);
    }
  }

  /// It lacks its taps until `place` is called.
  AllAxesProblem describe(const ResamplePart& part) const {
    AllAxesProblem problem{part.input.data,
                           part.output.data,
                           part.input.dtype,
                           part.output.dtype,
                           int(axes_.size()),
                           {},
                           LoopNest<2>(others_, part.input.strides, part.output.strides),
                           false,
                           true,
                           1,
                           1};
    for (int a = 0; a < problem.rank; ++a) {
      const TapTable& table = *axes_[a].table;
      problem.axes[a] = axes_[a].described;
      problem.reads_fill |= axes_[a].rule.fills_beyond || axes_[a].rule.edge == Edge::kConstant;
      int most = 1;
      const auto starts = table.starts(), indices = table.indices();
      for (int j = 0; j < table.outputs(); ++j) {
        most = std::max(most, starts[j + 1] - starts[j]);
        problem.has_rising_taps &= indices[starts[j]] >= indices[starts[std::max(j - 1, 0)]];
      }
      problem.has_rising_taps &= table.interior().size() == table.outputs();
      problem.most_taps = std::max(problem.most_taps, most), problem.most_products *= most;
    }
    return problem;
  }

  void place(Executor& executor, AllAxesProblem& problem, bool is_double) {
    for (int a = 0; a < problem.rank; ++a) {
      Axis& axis = axes_[a];
      axis.placed = cached_taps(executor, axis.rule, *axis.table, {.is_double = is_double});
      problem.axes[a].taps = axis.placed.taps;
    }
  }

 private:
  struct Axis {
    TapRule rule;
    std::shared_ptr<const TapTable> table;
    ResampleAxis described;
    PlacedTaps placed = {};
  };

  void add(const TapRule& rule, std::int64_t input_stride, std::int64_t output_stride) {
    const auto table = tap_table(rule);
    axes_.push_back({rule,
                     table,
                     {rule.inputs, rule.outputs, input_stride, output_stride, 0, table->outputs(),
                      table->interior()}});
  }

  std::vector<Axis> axes_;
  Dims others_;
};

void run_labels(Executor& executor, const ResamplePart& part, const Fill& fill) {
  for (const ResampleStep& step : part.steps) {
    if (step.rule.inputs > INT32_MAX)
      fail(executor.call(), "labels cannot be shrunk by 2^31 or more along an axis");
  }
  Tables tables(part);
  LabelProblem problem{tables.describe(part), fill_bits(fill, part.input.dtype)};
  if (!executor.device().is_cuda()) {
    tables.place(executor, problem, true);
    choose_kernel(executor, cpu::label_kernels(), problem).launch(problem);
  } else if (executor.wants_reference() || problem.most_products > problem.kMostUnsortedTaps) {
    Executor host(executor.call(), Device::cpu(), executor.context());
    const Scratch input = host.copy_of(part.input, part.input.dtype);
    const Staging staging(host, part.output, part.output.dtype, false);
    run_labels(host, {input.view, staging.view(), part.steps}, fill);
    staging.deliver();
  } else if constexpr (kHasCuda) {
    tables.place(executor, problem, true);
    choose_kernel(executor, cuda::label_kernels(), problem)
        .launch(problem, executor.context().stream);
  }
}

/// Returns false, having done nothing, unless a GPU's kernel serves.
bool run_fused_argmax([[maybe_unused]] Executor& executor, [[maybe_unused]] ResamplePart part,
                      [[maybe_unused]] int axis) {
  if constexpr (kHasCuda) {
    if (!executor.device().is_cuda() || !has_small_tables(part)) return false;
    const std::int64_t classes = part.input.shape[axis], stride = part.input.strides[axis];
    part.input = narrow(part.input, axis, 0, 1);
    Tables tables(part);
    ArgmaxProblem problem{tables.describe(part), classes, stride};
    const cuda::ArgmaxKernel& kernel = cuda::argmax_kernel();
    if (!find_kernel(executor, std::span(&kernel, 1), problem)) return false;
    tables.place(executor, problem, false);
    kernel.launch(problem, executor.context().stream);
    return true;
  }
  return false;
}

/// Two dense arrays, one after the other, whose axes lie in memory in `order`.
struct SumsAndWeights {
  Scratch both;
  MutableArrayView sums, weights;

  SumsAndWeights(const Executor& executor, const Dims& shape, DType dtype, const Dims& order) {
    Dims ordered{2};
    for (const std::int64_t axis : order) ordered.push_back(shape[int(axis)]);
    both = executor.scratch(ordered, dtype);
    sums = unpermute(select(both.view, 0, 0), order);
    weights = unpermute(select(both.view, 0, 1), order);
  }

  SumAndWeight flat() const { return {sums.data, sums.dtype == kFloat32, sums.size()}; }
};

}  // namespace

void resample_labels(Executor& executor, const ResamplePart& part, const Fill& fill) {
  part.split(has_small_tables, [&](const ResamplePart& own) { run_labels(executor, own, fill); });
}

void resample_skipping_nan(Executor& executor, const ResamplePart& part, double fill,
                           double least_weight) {
  const DType dtype = precision_of(part.input.dtype, part.output.dtype);
  const Dims order = memory_order(part.input);
  const auto fits = [&](const ResamplePart& own) {
    // Halving the outputs saves nothing once they all read the same samples.
    constexpr std::int64_t kFewOutputs = 64;
    const std::int64_t bytes = 2 * (own.input.size() + own.output.size()) * dtype.bytes;
    return bytes <= ResamplePart::roomy_bytes(executor.device()) || own.output.size() < kFewOutputs;
  };
  part.cropped().split(fits, [&](const ResamplePart& own) {
    const SumsAndWeights from(executor, own.input.shape, dtype, order);
    const SumsAndWeights to(executor, own.output.shape, dtype, order);
    copy(executor, own.input, from.sums);
    executor.run<TableRoutine>(SplitHoles{from.flat()});
    resample(executor, from.sums, to.sums, own.steps, {std::isnan(fill) ? 0 : fill});
    resample(executor, from.weights, to.weights, own.steps, {std::isnan(fill) ? 0 : 1});
    executor.run<TableRoutine>(Renormalise{to.flat(), least_weight});
    copy(executor, to.sums, own.output);
  });
}

void resample_argmax(Executor& executor, const ResamplePart& part, int axis, DType dtype,
                     bool is_plain_sum,
                     const std::function<void(const ResamplePart&)>& resample_part) {
  if (is_plain_sum && dtype == part.input.dtype && run_fused_argmax(executor, part, axis)) return;
  const std::int64_t classes = part.input.shape[axis];
  const auto fits = [&](const ResamplePart& own) {
    return own.output.size() <=
           ResamplePart::roomy_bytes(executor.device()) / dtype.bytes / classes;
  };
  part.split(fits, [&](const ResamplePart& own) {
    Dims shape = own.output.shape;
    shape[axis] = classes;
    const Scratch values = scratch_in_order(executor, shape, dtype, memory_order(part.input));
    resample_part({own.input, values.view, own.steps});
    reduce(Reduction::kArgMax, values.view, own.output, {.axes = Dims{axis}, .keepdims = true},
           executor.context());
  });
}

}  // namespace knotwork
