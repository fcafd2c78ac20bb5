// An axis too long for a table, a block of outputs at a time. A block's taps are listed once, and
// then applied to every line.
#include <vector>

#include "core/resample_element.h"
#include "cpu/backend.h"
#include "cpu/threads.h"

namespace knotwork::cpu {

namespace {

constexpr double kBlockTaps = 1 << 13, kMostListedTaps = 1 << 16;

struct Tap {
  /// An index of the input, or `kFillTap`; and one of the block.
  std::int64_t source, target;
  double weight;
};

class Block {
 public:
  explicit Block(const FormulaColumns& problem) : problem_(problem), rule_(problem.columns) {}

  void make(std::int64_t begin, std::int64_t end) {
    taps_.clear();
    if (!(rule_.is_transposed && list_from_forward(begin, end))) {
      for (std::int64_t j = begin; j < end; ++j) {
        problem_.for_each(j, [&](std::int64_t source, double weight) {
          taps_.push_back({source, j - begin, weight});
        });
      }
    }
    const ResampleProblem& arrays = problem_.arrays;
    for (std::int64_t line = 0; line < arrays.planes.size * arrays.channels; ++line) {
      const auto plane = arrays.planes.offsets(line / arrays.channels);
      const std::int64_t channel = line % arrays.channels, stride = arrays.columns.output_stride;
      sums_.assign(end - begin, 0);
      add_line(plane.of[0] + channel);
      for (std::int64_t j = begin; j < end; ++j) {
        store_real(arrays.output, arrays.output_dtype, plane.of[1] + channel + j * stride,
                   sums_[j - begin]);
      }
    }
  }

 private:
  /// Away from the ends no sample folds onto the block, so its taps are among those of the nearby
  /// forward outputs. That is far quicker than a search for each index.
  bool list_from_forward(std::int64_t begin, std::int64_t end) {
    const double start = double(rule_.start) / rule_.pitch, step = double(rule_.step) / rule_.pitch;
    const double reach = rule_.radius() / rule_.pitch + 2, last = double(rule_.outputs - 1);
    const double overhang =
        reach + std::max({-start, start + last * step - double(rule_.inputs), 0.0});
    if (step == 0 || double(begin) < overhang || double(end) + overhang > double(rule_.inputs))
      return false;
    const double low = std::clamp((double(begin) - reach - start) / step, 0.0, last);
    const double high = std::clamp((double(end) + reach - start) / step, 0.0, last);
    for (auto j = std::int64_t(low); j <= std::int64_t(high); ++j) {
      FormulaTaps{rule_}.for_each(j, [&](std::int64_t index, double weight) {
        if (index >= begin && index < end) taps_.push_back({j, index - begin, weight});
      });
    }
    return true;
  }

  void add_line(std::int64_t offset) {
    const ResampleProblem& arrays = problem_.arrays;
    visit_real(arrays.input_dtype, [&]<typename T>(Type<T>) {
      const T* line = static_cast<const T*>(arrays.input) + offset;
      const std::int64_t stride = arrays.columns.input_stride;
      for (const Tap& tap : taps_) {
        sums_[tap.target] +=
            tap.weight * (tap.source == kFillTap ? arrays.fill : double(line[tap.source * stride]));
      }
    });
  }

  const FormulaColumns& problem_;
  const TapRule& rule_;
  std::vector<Tap> taps_;
  std::vector<double> sums_;
};

}  // namespace

void run(const FormulaProblem& problem) {
  const FormulaColumns formula{problem};
  const ResampleProblem& arrays = problem.arrays;
  const TapRule& rule = problem.columns;
  const auto footprint = double(rule.most_taps());
  const double taps = rule.is_transposed ? footprint * rule.pitch / double(rule.step) : footprint;
  if (arrays.copies || std::max(footprint, taps) > kMostListedTaps) {
    return for_each(arrays.size(), 20 * footprint, formula);
  }
  // A transposed block works out whole footprints, so it should not be shorter than one.
  const auto length = std::int64_t(
      std::clamp(kBlockTaps / taps, rule.is_transposed ? footprint : 1, kMostListedTaps));
  const std::int64_t outputs = arrays.columns.outputs;
  parallel_for(ceil_div(outputs, length), 1, [&](std::int64_t begin, std::int64_t end) {
    Block block(formula);
    for (std::int64_t k = begin; k < end; ++k)
      block.make(k * length, std::min((k + 1) * length, outputs));
  });
}

void run(const SumWeights& routine) {
  for_each(routine.rule.outputs, 10.0 * double(routine.rule.most_taps()), routine);
}

}  // namespace knotwork::cpu
