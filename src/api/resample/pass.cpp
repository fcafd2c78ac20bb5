#include "api/resample/pass.h"

#include <cstring>

#include "api/arrays/copy.h"
#include "api/kernel_choice.h"
#include "api/resample/tap_cache.h"
#include "core/fill.h"
#include "core/resample/element.h"
#include "core/views.h"

namespace knotwork {

namespace {

using Steps = std::span<const ResampleStep>;

/// Stands for an axis of length 1 that the arrays do not have.
constexpr int kNoAxis = -1;
/// A run of this many elements keeps a kernel busy without a second axis.
constexpr std::int64_t kWideChannels = 16;
/// The longest axis that is given an identity table, so that kernels can take its lines together.
constexpr std::int64_t kMostLines = 4096;

double table_entries(const TapRule& rule) {
  return std::max(double(rule.outputs) * double(rule.most_taps()), double(rule.inputs));
}

/// Narrows a problem to some outputs of one axis.
void select_outputs(ResampleProblem& problem, ResampleAxis& axis, std::int64_t begin,
                    std::int64_t end) {
  problem.output = advance(problem.output, problem.output_dtype,
                           (begin - axis.first_output) * axis.output_stride);
  axis.first_output = begin;
  axis.outputs = end - begin;
}

class Pass {
 public:
  Pass(Executor& executor, const ArrayView& input, const MutableArrayView& output, Steps steps,
       const PassOptions& options)
      : executor_(executor),
        input_(input),
        output_(output),
        steps_(steps),
        options_(options),
        columns_(steps.back()) {
    for (; first_channel_ > columns_.axis + 1; --first_channel_) {
      const int a = first_channel_ - 1;
      if (input.shape[a] > 1 && (input.strides[a] != channels_ || output.strides[a] != channels_))
        break;
      channels_ *= input.shape[a];
    }
  }

  bool run() {
    if (std::ranges::any_of(
            steps_, [&](const ResampleStep& step) { return !step.table && is_long(step.rule); })) {
      if (steps_.size() == 1) run_formula();
      return steps_.size() == 1;
    }
    if (steps_.size() == 3) return run_as_volumes();
    if (steps_.size() == 2) {
      rows_ = steps_[0];
    } else if (channels_ >= kWideChannels) {
      std::swap(rows_, columns_);
    } else if (const int axis = longest_other_axis(); axis != kNoAxis) {
      if (input_.shape[axis] > kMostLines) return run_in_groups(axis);
      rows_ = {axis, TapRule::identity(input_.shape[axis])};
    }

    ResampleProblem problem = describe();
    if (!problem.has_dense_rows() && !(is_dense(input_) && is_dense(output_))) return run_densely();
    if (run_without_tables(problem)) return true;
    row_table_ = tabulate(rows_, problem.rows);
    column_table_ = tabulate(columns_, problem.columns);
    problem.clamps = needs_clamp(rows_, problem.rows) || needs_clamp(columns_, problem.columns);
    if constexpr (kHasCuda) {
      if (executor_.device().is_cuda()) {
        return run_on(cuda::resample_kernels(), problem, executor_.context().stream);
      }
    }
    return run_on(cpu::resample_kernels(), problem);
  }

 private:
  /// Whether a table of taps would be too large to keep, or would take longer to make than a GPU
  /// takes to compute the weights as it goes.
  bool is_long(const TapRule& rule) const {
    constexpr double kMostEntries = 1 << 20, kMostEntriesForFewLines = 1 << 15, kFewLines = 64;
    const double lines = double(input_.size()) / double(input_.shape[columns_.axis]);
    const bool has_few_lines =
        executor_.device().is_cuda() && steps_.size() == 1 && lines <= kFewLines;
    return table_entries(rule) > (has_few_lines ? kMostEntriesForFewLines : kMostEntries);
  }

  /// Whether rounding could push a weighted mean beyond the range of its taps. Two weights from a
  /// rule add up to exactly 1, but a caller's own table keeps its weights as they are.
  bool needs_clamp(const ResampleStep& step, const ResampleAxis& axis) const {
    return options_.is_mean && axis.interior.width > (step.table ? 1 : 2);
  }

  int longest_other_axis() const {
    int longest = kNoAxis;
    for (int a = 0; a < columns_.axis; ++a) {
      if (input_.shape[a] > (longest == kNoAxis ? 1 : input_.shape[longest])) longest = a;
    }
    return longest;
  }

  ResampleAxis describe(int axis) const {
    if (axis == kNoAxis) return {};
    return {input_.shape[axis], output_.shape[axis], input_.strides[axis], output_.strides[axis]};
  }

  ResampleProblem describe() const {
    Dims others = input_.shape.slice(0, first_channel_);
    for (const int axis : {steps_[0].axis, rows_.axis, columns_.axis}) {
      if (axis != kNoAxis) others[axis] = 1;
    }
    return {input_.data,
            output_.data,
            input_.dtype,
            output_.dtype,
            options_.is_double,
            options_.copies,
            options_.is_mean,
            options_.is_mean,
            options_.fill.real(),
            options_.copies ? fill_bits(options_.fill, output_.dtype) : 0,
            options_.gain,
            describe(rows_.axis),
            describe(columns_.axis),
            channels_,
            LoopNest<2>(others, input_.strides, output_.strides)};
  }

  static std::shared_ptr<const TapTable> tabulate(const ResampleStep& step, ResampleAxis& axis) {
    const std::shared_ptr<void> no_owner;
    auto table =
        step.table ? std::shared_ptr<const TapTable>(no_owner, step.table) : tap_table(step.rule);
    axis.table_outputs = table->outputs();
    axis.interior = table->interior();
    return table;
  }

  PlacedTaps place(const ResampleStep& step, const TapTable& table, TapLayout layout) const {
    if (step.table_id) return cached_taps(executor_, step.table_id, table, layout);
    return step.table ? place_taps(executor_, table, layout)
                      : cached_taps(executor_, step.rule, table, layout);
  }

  bool run_part(const ArrayView& input, const MutableArrayView& output, Steps steps) const {
    return Pass(executor_, input, output, steps, options_).run();
  }

  /// Takes a long axis of lines as groups of `kMostLines`, and then the rest.
  bool run_in_groups(int axis) const {
    const std::int64_t rest = input_.shape[axis] % kMostLines, grouped = input_.shape[axis] - rest;
    const ResampleStep step{columns_.axis + 1, columns_.rule, columns_.table, columns_.table_id};
    const auto groups = [&](const auto& view) {
      return split_axis(narrow(view, axis, 0, grouped), axis, kMostLines);
    };
    Pass pass(executor_, groups(input_), groups(output_), {&step, 1}, options_);
    pass.run();
    return rest == 0 || run_part(narrow(input_, axis, grouped, rest),
                                 narrow(output_, axis, grouped, rest), steps_);
  }

  /// Retries with a dense copy of the input or, if that is dense already, of the output.
  bool run_densely() const {
    if (!is_dense(input_)) {
      const Scratch dense = executor_.copy_of(input_, input_.dtype);
      return run_part(dense.view, output_, steps_);
    }
    const Staging staging(executor_, output_, output_.dtype, false);
    if (!run_part(input_, staging.view(), steps_)) return false;
    staging.deliver();
    return true;
  }

  bool run_without_tables([[maybe_unused]] const ResampleProblem& arrays) const {
    if constexpr (kHasCuda) {
      if (!executor_.device().is_cuda() || rows_.table || columns_.table) return false;
      const cuda::FormulaKernel& kernel = cuda::direct_kernel();
      const FormulaProblem problem{arrays, rows_.rule, columns_.rule};
      if (!find_kernel(executor_, std::span(&kernel, 1), problem)) return false;
      kernel.launch(problem, executor_.context().stream);
      return true;
    }
    return false;
  }

  /// A GPU makes small volumes in one launch.
  bool run_as_volumes() {
    if constexpr (kHasCuda) {
      rows_ = steps_[1];
      VolumeProblem problem{describe(), describe(steps_[0].axis)};
      ResampleAxis* const axes[] = {&problem.layers, &problem.arrays.rows, &problem.arrays.columns};
      std::shared_ptr<const TapTable> tables[3];
      problem.arrays.clamps = false;
      for (int k = 0; k < 3; ++k) {
        tables[k] = tabulate(steps_[k], *axes[k]);
        if (axes[k]->interior.size() < axes[k]->outputs) return false;
        problem.arrays.clamps |= needs_clamp(steps_[k], *axes[k]);
      }
      const cuda::VolumeKernel& kernel = cuda::volume_kernel();
      if (!find_kernel(executor_, std::span(&kernel, 1), problem)) return false;
      PlacedTaps placed[3];
      for (int k = 0; k < 3; ++k) {
        placed[k] = place(steps_[k], *tables[k], working_layouts(problem.arrays).rows);
        axes[k]->taps = placed[k].taps;
      }
      kernel.launch(problem, executor_.context().stream);
      return true;
    }
    return false;
  }

  void run_formula() const {
    const TapRule& rule = columns_.rule;
    constexpr int kFewTaps = 8;
    Scratch totals;
    if (rule.is_transposed && rule.most_taps() > kFewTaps) {
      totals = executor_.scratch({rule.outputs}, kFloat64);
      executor_.run(SumWeights{rule, static_cast<double*>(totals.view.data)});
    }
    executor_.run(
        FormulaProblem{describe(), rows_.rule, rule, static_cast<const double*>(totals.view.data)});
  }

  /// The portable kernel, which makes all but `tuned` outputs, weighs every pair of taps. That
  /// beats two passes only if the pairs or its outputs are few.
  bool is_better_split(const ResampleProblem& problem, std::int64_t tuned) const {
    constexpr double kFewPairs = 36;
    const double pairs = double(row_table_->weights().size()) / row_table_->outputs() *
                         double(column_table_->weights().size()) / column_table_->outputs();
    if (tuned == 0) return pairs > kFewPairs;
    return double(problem.size() - tuned) * pairs > double(input_.size() + output_.size());
  }

  template <typename Kernel, typename... Arguments>
  bool run_on(std::span<const Kernel> kernels, const ResampleProblem& whole,
              Arguments... arguments) const {
    const auto launch = [&](const Kernel& kernel, ResampleProblem& problem) {
      if (problem.size() == 0) return;
      const TapLayouts layouts = kernel.layouts(problem);
      const PlacedTaps rows = place(rows_, *row_table_, layouts.rows);
      const PlacedTaps columns = place(columns_, *column_table_, layouts.columns);
      problem.rows.taps = rows.taps;
      problem.columns.taps = columns.taps;
      kernel.launch(problem, arguments...);
    };
    const Kernel& portable = kernels.back();
    const auto launch_portable = [&](int top, int bottom, int left, int right) {
      if (top == bottom || left == right) return;
      ResampleProblem part = whole;
      select_outputs(part, part.rows, top, bottom);
      select_outputs(part, part.columns, left, right);
      launch(portable, part);
    };

    const TapTable::Interior &rows = whole.rows.interior, &columns = whole.columns.interior;
    const int height = whole.rows.table_outputs, width = whole.columns.table_outputs;
    ResampleProblem inside = whole;
    select_outputs(inside, inside.rows, rows.begin, rows.end);
    select_outputs(inside, inside.columns, columns.begin, columns.end);
    const Kernel& kernel =
        inside.size() == 0 ? portable : choose_kernel(executor_, kernels, inside);
    if (steps_.size() == 2 && is_better_split(whole, &kernel == &portable ? 0 : inside.size()))
      return false;
    if (&kernel == &portable) {
      launch_portable(0, height, 0, width);
      return true;
    }
    launch(kernel, inside);
    launch_portable(0, rows.begin, 0, width);
    launch_portable(rows.end, height, 0, width);
    launch_portable(rows.begin, rows.end, 0, columns.begin);
    launch_portable(rows.begin, rows.end, columns.end, width);
    return true;
  }

  Executor& executor_;
  const ArrayView input_;
  const MutableArrayView output_;
  Steps steps_;
  const PassOptions& options_;
  ResampleStep rows_{kNoAxis, TapRule::identity(1)}, columns_;
  int first_channel_ = input_.rank();
  std::int64_t channels_ = 1;
  std::shared_ptr<const TapTable> row_table_, column_table_;
};

}  // namespace

bool resample_pass(Executor& executor, const ArrayView& input, const MutableArrayView& output,
                   Steps steps, const PassOptions& options) {
  return Pass(executor, input, output, steps, options).run();
}

}  // namespace knotwork
