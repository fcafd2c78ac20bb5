// Resamples an axis that is too long for a tap table, a block of outputs at a time. A block's taps
// are listed once and applied to every line, unless they are so simple that each line can walk
// through them.
#include <optional>
#include <vector>

#include "core/resample/element.h"
#include "core/resample/tap_walk.h"
#include "cpu/backend.h"
#include "cpu/threads.h"

namespace knotwork::cpu {

namespace {

constexpr double kBlockTaps = 1 << 13, kMostListedTaps = 1 << 16;

struct Range {
  std::int64_t begin, end;

  std::int64_t size() const { return end - begin; }
};

struct Tap {
  /// `source` is an index of the input, or `kFillTap`. `target` is one within the block.
  std::int64_t source, target;
  double weight;
};

class Block {
 public:
  explicit Block(const FormulaColumns& problem)
      : problem_(problem),
        arrays_(problem.arrays),
        rule_(problem.columns),
        runs_(rule_.is_transposed ? walk_of_runs(rule_) : std::nullopt) {}

  void make(Range block) {
    const std::optional<Range> forward = forward_outputs(block);
    const bool walks = forward && TapWalk::serves(rule_) && arrays_.gain == 1;
    if (!walks) list_taps(block, forward);
    for (std::int64_t line = 0; line < arrays_.planes.size * arrays_.channels; ++line) {
      check_interrupt(line);
      auto start = arrays_.planes.offsets(line / arrays_.channels);
      for (std::int64_t& offset : start.of) offset += line % arrays_.channels;
      start.of[1] += block.begin * arrays_.columns.output_stride;
      if (arrays_.copies) {
        copy_line(start, block, walks);
        continue;
      }
      sums_.assign(block.size(), 0);
      if (!walks) extremes_.assign(block.size(), {});
      visit_real(arrays_.input_dtype, [&]<typename T>(Type<T>) {
        const T* const input = static_cast<const T*>(arrays_.input) + start.of[0];
        walks ? add_by_walking(input, block, *forward) : add_listed(input);
      });
      visit_real(arrays_.output_dtype, [&]<typename T>(Type<T>) {
        T* const output = static_cast<T*>(arrays_.output) + start.of[1];
        const std::int64_t stride = arrays_.columns.output_stride;
        for (std::int64_t k = 0; k < block.size(); ++k)
          output[k * stride] = rounded_to<T>(sums_[k]);
      });
    }
  }

 private:
  /// The forward outputs whose taps include all of the block's, if none of them meets an end.
  std::optional<Range> forward_outputs(Range block) const {
    const double start = double(rule_.start) / rule_.pitch, step = double(rule_.step) / rule_.pitch;
    const double reach = rule_.radius() / rule_.pitch + 2, last = double(rule_.outputs - 1);
    if (step == 0) return std::nullopt;
    Range outputs = block;
    if (rule_.is_transposed) {
      const double overhang =
          reach + std::max({-start, start + last * step - double(rule_.inputs), 0.0});
      if (double(block.begin) < overhang || double(block.end) + overhang > double(rule_.inputs))
        return std::nullopt;
      const auto output_at = [&](double x) {
        return std::int64_t(std::clamp((x - start) / step, 0.0, last));
      };
      outputs = {output_at(double(block.begin) - reach), output_at(double(block.end) + reach) + 1};
    }
    const bool is_inside = start + double(outputs.begin) * step >= reach &&
                           start + double(outputs.end - 1) * step + reach <= double(rule_.inputs);
    return is_inside ? std::optional(outputs) : std::nullopt;
  }

  void list_taps(Range block, const std::optional<Range>& forward) {
    taps_.clear();
    if (rule_.is_transposed && forward) {
      // Transposing the forward taps is far quicker than a search for each index.
      for (std::int64_t j = forward->begin; j < forward->end; ++j) {
        FormulaTaps{rule_}.for_each(j, [&](std::int64_t index, double weight) {
          if (index >= block.begin && index < block.end)
            taps_.push_back({j, index - block.begin, weight});
        });
      }
      return;
    }
    for (std::int64_t j = block.begin; j < block.end; ++j) {
      problem_.for_each(j, [&](std::int64_t source, double weight) {
        taps_.push_back({source, j - block.begin, weight});
      });
    }
  }

  template <typename T>
  void add_listed(const T* input) {
    const std::int64_t stride = arrays_.columns.input_stride;
    for (const Tap& tap : taps_) {
      const double sample =
          tap.source == kFillTap ? arrays_.fill : double(input[tap.source * stride]);
      sums_[tap.target] += tap.weight * sample;
      extremes_[tap.target].add(sample);
    }
    for (std::size_t k = 0; k < sums_.size(); ++k)
      sums_[k] = arrays_.finish(sums_[k], extremes_[k]);
  }

  /// Out of line, so that its loops have the registers to themselves.
  template <typename T>
  [[gnu::noinline]] void add_by_walking(const T* input, Range block, Range forward) {
    const std::int64_t stride = arrays_.columns.input_stride;
    double* const sums = sums_.data();
    if (runs_) {
      TapWalk runs = runs_->from(block.begin);
      std::int64_t j = std::max(runs.pick(), forward.begin);
      for (std::int64_t k = 0; k < block.size(); ++k) {
        double sum = 0;
        for (const std::int64_t end = std::min(runs.pick(), forward.end); j < end; ++j)
          sum += double(input[j * stride]);
        sums[k] = sum;
      }
      return;
    }
    TapWalk walk = TapWalk(rule_).from(forward.begin);
    if (rule_.is_transposed) {
      for (std::int64_t j = forward.begin; j < forward.end; ++j) {
        const auto given = double(input[j * stride]);
        walk.take([&](std::int64_t index, double weight) {
          if (std::uint64_t(index - block.begin) < std::uint64_t(block.size()))
            sums[index - block.begin] += weight * given;
        });
      }
      return;
    }
    for (std::int64_t k = 0; k < block.size(); ++k) {
      double sum = 0;
      Extremes<double> extremes;
      walk.take([&](std::int64_t index, double weight) {
        const auto sample = double(input[index * stride]);
        sum += weight * sample;
        extremes.add(sample);
      });
      // Only float64 needs the clamp: a narrower result rounds the error away.
      sums[k] = arrays_.is_double ? extremes.clamp(sum) : sum;
    }
  }

  void copy_line(LoopNest<2>::Offsets start, Range block, bool walks) const {
    visit_unsigned(arrays_.input_dtype.bytes, [&]<typename Word>(Type<Word>) {
      const Word* const input = static_cast<const Word*>(arrays_.input) + start.of[0];
      Word* const output = static_cast<Word*>(arrays_.output) + start.of[1];
      const std::int64_t from = arrays_.columns.input_stride, to = arrays_.columns.output_stride;
      if (walks) {
        TapWalk walk = TapWalk(rule_).from(block.begin);
        for (std::int64_t k = 0; k < block.size(); ++k) output[k * to] = input[walk.pick() * from];
        return;
      }
      for (const Tap& tap : taps_) {
        output[tap.target * to] =
            tap.source == kFillTap ? Word(arrays_.fill_bits) : input[tap.source * from];
      }
    });
  }

  const FormulaColumns& problem_;
  const ResampleProblem& arrays_;
  const TapRule& rule_;
  std::optional<TapWalk> runs_;
  std::vector<Tap> taps_;
  std::vector<double> sums_;
  std::vector<Extremes<double>> extremes_;
};

}  // namespace

template <>
void run(const FormulaProblem& problem) {
  const FormulaColumns formula{problem};
  const ResampleProblem& arrays = problem.arrays;
  const TapRule& rule = problem.columns;
  const auto footprint = double(rule.most_taps());
  const double taps = rule.is_transposed ? footprint * rule.pitch / double(rule.step) : footprint;
  if (std::max(footprint, taps) > kMostListedTaps) {
    return for_each(arrays.size(), 20 * footprint, formula);
  }
  // A transposed block works out whole footprints, so it should not be shorter than one.
  const auto length = std::int64_t(
      std::clamp(kBlockTaps / taps, rule.is_transposed ? footprint : 1, kMostListedTaps));
  const std::int64_t outputs = arrays.columns.outputs;
  parallel_for(ceil_div(outputs, length), Grain{1}, [&](std::int64_t begin, std::int64_t end) {
    Block block(formula);
    for (std::int64_t k = begin; k < end; ++k) {
      check_interrupt();
      block.make({k * length, std::min((k + 1) * length, outputs)});
    }
  });
}

template <>
void run(const SumWeights& routine) {
  for_each(routine.rule.outputs, 10.0 * double(routine.rule.most_taps()), routine);
}

}  // namespace knotwork::cpu
