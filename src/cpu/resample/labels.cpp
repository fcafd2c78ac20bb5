// The "runs" kernel for labels. A map of labels is mostly flat, so it finds the runs of columns
// where all the rows that an output row reads agree, and weighs taps only between those.
#include <cstring>
#include <map>
#include <vector>

#include "core/dispatch.h"
#include "core/resample/all_axes.h"
#include "cpu/backend.h"
#include "cpu/threads.h"

namespace knotwork::cpu {

namespace {

/// The samples that each column reads, as bounds that never fall from one column to the next.
struct ColumnSpans {
  /// For each sample, the first column that reads nothing before it, and one past the last column
  /// that reads nothing from it on.
  std::vector<int> first_from, end_before;

  explicit ColumnSpans(const LabelProblem& problem) {
    const ResampleAxis& axis = problem.axes[problem.rank - 1];
    const SparseTaps<double> taps = problem.taps(problem.rank - 1);
    const auto lowest = [&](int j) { return taps.indices[taps.starts[j]]; };
    const auto highest = [&](int j) { return taps.indices[taps.starts[j + 1] - 1]; };
    first_from.resize(axis.inputs + 1), end_before.resize(axis.inputs + 1);
    for (int sample = int(axis.inputs), j = axis.interior.end; sample >= 0; --sample) {
      while (j > axis.interior.begin && lowest(j - 1) >= sample) --j;
      first_from[sample] = j;
    }
    for (int sample = 0, j = axis.interior.begin; sample <= axis.inputs; ++sample) {
      while (j < axis.interior.end && highest(j) < sample) ++j;
      end_before[sample] = j;
    }
  }
};

template <typename Word>
class LabelRows {
 public:
  LabelRows(const LabelProblem& problem, const ColumnSpans& spans)
      : problem_(problem),
        spans_(spans),
        columns_(problem.axes[problem.rank - 1]),
        taps_(columns_),
        flip_(sign_flip<Word>(problem.input_dtype)),
        breaks_(columns_.inputs + kWordBytes) {}

  void write(std::int64_t row) {
    int index[kMaxGridRank + 1];
    const auto offsets = problem_.locate(row, problem_.rank - 1, index);
    const Word* const plane = static_cast<const Word*>(problem_.input) + offsets.of[0];
    to_ = static_cast<Word*>(problem_.output) + offsets.of[1];
    rows_.clear(), fill_weight_ = 0;
    problem_.for_each_tap(
        index, problem_.rank - 1, [&](std::int64_t offset, double weight, bool is_fill) {
          is_fill ? void(fill_weight_ += weight) : rows_.push_back({plane + offset, weight});
        });
    int done = 0;
    if (fill_weight_ == 0) {
      columns_.input_stride == 1 ? find_breaks(Int<1>{}) : find_breaks(columns_.input_stride);
      for (int begin = 0; begin < columns_.inputs;) {
        if (breaks_[begin] & kMixed) {
          ++begin;
          continue;
        }
        const int end = next_break(begin + 1);
        const int first = spans_.first_from[begin], last = spans_.end_before[end];
        if (first < last) {
          weigh(done, first);
          fill(first, done = last, rows_[0].samples[begin * columns_.input_stride]);
        }
        begin = end;
      }
    }
    weigh(done, int(columns_.outputs));
  }

 private:
  static constexpr int kWordBytes = 8;
  /// The rows differ at a column, or the first row differs from the column before.
  static constexpr std::uint8_t kMixed = 1, kChanged = 2;

  struct Row {
    const Word* samples;
    double weight;
  };

  template <typename Stride>
  void find_breaks(Stride stride) {
    const std::int64_t count = columns_.inputs;
    std::uint8_t* __restrict const breaks = breaks_.data();
    const Word* const first = rows_[0].samples;
    breaks[0] = 0, breaks[count] = kChanged;
    for (std::int64_t i = 1; i < count; ++i)
      breaks[i] = first[i * stride] != first[(i - 1) * stride] ? kChanged : 0;
    for (const Row& row : std::span(rows_).subspan(1)) {
      const Word* const other = row.samples;
      for (std::int64_t i = 0; i < count; ++i) breaks[i] |= other[i * stride] != first[i * stride];
    }
  }

  int next_break(int from) const {
    for (std::uint64_t word = 0;; from += kWordBytes) {
      std::memcpy(&word, &breaks_[from], kWordBytes);
      if (word != 0) return from + std::countr_zero(word) / 8;
    }
  }

  void fill(int first, int last, Word label) const {
    if (columns_.output_stride == 1) return std::fill(to_ + first, to_ + last, label);
    for (int j = first; j < last; ++j) to_[j * columns_.output_stride] = label;
  }

  void weigh(int first, int last) const {
    const bool is_plain = !problem_.reads_fill;
    for (int j = first; j < last; ++j) {
      const bool has_pair = is_plain && taps_.starts[j + 1] - taps_.starts[j] <= 2;
      to_[j * columns_.output_stride] = flip_ ^ (has_pair && rows_.size() == 4   ? of_pairs<4>(j)
                                                 : has_pair && rows_.size() == 2 ? of_pairs<2>(j)
                                                                                 : of_any_taps(j));
    }
  }

  /// With their number known, the taps stay in registers.
  template <int Rows>
  Word of_pairs(int j) const {
    const int places[] = {taps_.starts[j], taps_.starts[j + 1] - 1};
    Word labels[2 * Rows];
    double weights[2 * Rows];
    KNOTWORK_UNROLL_ALL
    for (int k = 0; k < 2 * Rows; ++k) {
      const Row& row = rows_[k / 2];
      labels[k] = flip_ ^ row.samples[taps_.indices[places[k % 2]] * columns_.input_stride];
      weights[k] = row.weight * (places[0] == places[1] ? 0.5 : taps_.weights[places[k % 2]]);
    }
    return heaviest_label<Word>([&](auto visit) {
      KNOTWORK_UNROLL_ALL
      for (int k = 0; k < 2 * Rows; ++k) visit(labels[k], weights[k]);
    });
  }

  [[gnu::noinline]] Word of_any_taps(int j) const {
    const auto for_each_tap = [&](auto visit) {
      const Word fill = flip_ ^ Word(problem_.fill_bits);
      if (fill_weight_ != 0) visit(fill, fill_weight_);
      for (const Row& row : rows_) {
        taps_.for_each(j, [&](std::int64_t i, double weight) {
          visit(i == kFillTap ? fill : Word(flip_ ^ row.samples[i * columns_.input_stride]),
                row.weight * weight);
        });
      }
    };
    if (problem_.most_products <= problem_.kMostUnsortedTaps)
      return heaviest_label<Word>(for_each_tap);
    check_interrupt();
    std::map<Word, double> sums;
    for_each_tap([&](Word label, double weight) { sums[label] += weight; });
    auto winner = sums.begin();
    for (auto own = winner; own != sums.end(); ++own) {
      if (own->second > winner->second + kTiedWeights) winner = own;
    }
    return winner->first;
  }

  const LabelProblem& problem_;
  const ColumnSpans& spans_;
  const ResampleAxis& columns_;
  SparseTaps<double> taps_;
  Word flip_;
  std::vector<std::uint8_t> breaks_;
  /// Those that the current output row reads, and the weight of those that are the fill value.
  std::vector<Row> rows_;
  double fill_weight_ = 0;
  Word* to_ = nullptr;
};

void run_in_runs(const LabelProblem& problem) {
  const ColumnSpans spans(problem);
  const std::int64_t width = problem.axes[problem.rank - 1].outputs;
  visit_unsigned(problem.input_dtype.bytes, [&]<typename Word>(Type<Word>) {
    parallel_for(problem.size() / width, grain_for(double(width) * problem.most_products),
                 [&](std::int64_t begin, std::int64_t end) {
                   LabelRows<Word> rows(problem, spans);
                   for (std::int64_t row = begin; row < end; ++row) rows.write(row);
                 });
  });
}

void run_portably(const LabelProblem& problem) {
  visit_unsigned(problem.input_dtype.bytes, [&]<typename Word>(Type<Word>) {
    for_each(problem.size(), 16 * problem.most_products, LabelElement<Word>{problem});
  });
}

bool serves_all(const LabelProblem& /*problem*/) { return true; }

constexpr LabelKernel kKernels[] = {
    {"runs", "nothing", serves_all, nullptr, run_in_runs},
    {"portable", "nothing", serves_all, nullptr, run_portably},
};

}  // namespace

std::span<const LabelKernel> label_kernels() { return kKernels; }

}  // namespace knotwork::cpu
