// One line is a chain of dependent steps, so a bundle of them is filtered side by side, in float64.
// Few long lines make a bundle out of their segments.
#include "core/prefilter.h"

#include <vector>

#include "core/dispatch.h"
#include "cpu/backend.h"
#include "cpu/threads.h"
#include "cpu/vectorized.h"

namespace knotwork::cpu {

namespace {

constexpr int kWidth = 16, kLongestSegment = 512;

struct alignas(64) Lanes {
  double of[kWidth];
};

template <typename T>
class Bundle {
 public:
  Bundle(const PrefilterProblem& problem, int rows)
      : problem_(problem),
        rows_(rows),
        reach_(problem.response.reach),
        samples_(rows + 2 * reach_),
        results_(rows) {}

  /// Tasks count lines, then segments, then planes. Any past `last` repeat that one.
  void filter(std::int64_t first, std::int64_t last) {
    const std::int64_t pitch = problem_.inner, segments = ceil_div(problem_.length(), rows_);
    const bool are_adjacent = first % pitch + kWidth <= pitch;
    for (int k = 0; k < (are_adjacent ? 1 : kWidth); ++k) {
      const std::int64_t task = std::min(first + k, last), plane = task / pitch / segments;
      from_[k] = static_cast<const T*>(problem_.source) + plane * problem_.source_length() * pitch +
                 task % pitch;
      to_[k] =
          static_cast<T*>(problem_.destination) + plane * problem_.length() * pitch + task % pitch;
      first_[k] = task / pitch % segments * rows_;
    }
    are_adjacent ? load<kWidth>() : load<1>();
    sweep<false>(0);
    if (problem_.response.count == 2) sweep<true>(1);
    are_adjacent ? store<kWidth>() : store<1>();
  }

 private:
  /// Takes `Run` adjacent lines at a time.
  template <int Run>
  void load() {
    const std::int64_t pitch = problem_.inner, margin = problem_.margin;
    const int count = rows_ + 2 * reach_;
    for (int k = 0; k < kWidth; k += Run) {
      const std::int64_t start = first_[k] - reach_;
      const auto load_folded = [&](int i) {
        const T* const row = from_[k] + problem_.source_row(start + i) * pitch;
        for (int j = 0; j < Run; ++j) samples_[i].of[k + j] = row[j];
        for (int j = 0; j < Run && problem_.alters_samples(); ++j)
          samples_[i].of[k + j] = problem_.sample(start + i, double(row[j]));
      };
      const auto held = [&](std::int64_t row) {
        return int(std::clamp<std::int64_t>(row - start, 0, count));
      };
      const int plain = held(margin + 1),
                end = std::max(held(problem_.length() - margin - 1), plain);
      for (int i = 0; i < plain; ++i) load_folded(i);
      for (int i = plain; i < end; ++i) {
        const T* const row = from_[k] + (start + i - margin) * pitch;
        // Rows that lie far apart defeat the processor's prefetcher.
        if constexpr (Run > 1) prefetch(row, 2 * sizeof(T) * kWidth);
        for (int j = 0; j < Run; ++j) samples_[i].of[k + j] = row[j];
      }
      for (int i = end; i < count; ++i) load_folded(i);
    }
  }

  template <bool Adds>
  void sweep(int p) {
    const double pole = problem_.response.poles[p], gain = problem_.response.gains[p];
    const Lanes* const __restrict samples = samples_.data() + reach_;
    Lanes* const __restrict results = results_.data();
    Lanes sum{};
    const auto take = [&](int i) {
      for (int k = 0; k < kWidth; ++k) sum.of[k] = sum.of[k] * pole + samples[i].of[k];
    };
    for (int i = -reach_; i < 0; ++i) take(i);
    for (int i = 0; i < rows_; ++i) {
      take(i);
      for (int k = 0; k < kWidth; ++k)
        results[i].of[k] = Adds ? results[i].of[k] + gain * sum.of[k] : gain * sum.of[k];
    }
    sum = {};
    for (int i = rows_ + reach_ - 1; i >= rows_; --i) take(i);
    for (int i = rows_ - 1; i >= 0; --i) {
      for (int k = 0; k < kWidth; ++k) results[i].of[k] += gain * pole * sum.of[k];
      take(i);
    }
  }

  template <int Run>
  void store() {
    const std::int64_t pitch = problem_.inner;
    for (int k = 0; k < kWidth; k += Run) {
      const auto count = int(std::min<std::int64_t>(rows_, problem_.length() - first_[k]));
      for (int j = k; j < k + Run; ++j) {
        if (first_[k] == 0) results_[0].of[j] /= problem_.end_weight;
        if (first_[k] + count == problem_.length())
          results_[count - 1].of[j] /= problem_.end_weight;
      }
      for (int i = 0; i < count; ++i) {
        T* const row = to_[k] + (first_[k] + i) * pitch;
        if constexpr (Run > 1) prefetch(row, 2 * sizeof(T) * kWidth);
        for (int j = 0; j < Run; ++j) row[j] = T(results_[i].of[k + j]);
      }
    }
  }

  const PrefilterProblem problem_;
  const int rows_, reach_;
  std::vector<Lanes> samples_, results_;
  const T* from_[kWidth];
  T* to_[kWidth];
  std::int64_t first_[kWidth];
};

}  // namespace

void run(const PrefilterProblem& problem) {
  const auto rows = int(ceil_div(problem.length(), ceil_div(problem.length(), kLongestSegment)));
  const std::int64_t tasks = problem.outer * ceil_div(problem.length(), rows) * problem.inner;
  const std::int64_t grain = grain_for(2.0 * kWidth * (rows + problem.response.reach));
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    parallel_for(ceil_div(tasks, kWidth), grain, [&](std::int64_t begin, std::int64_t end) {
      Bundle<T> bundle(problem, rows);
      vectorized([&] {
        for (std::int64_t i = begin; i < end; ++i) bundle.filter(i * kWidth, tasks - 1);
      });
    });
  });
}

}  // namespace knotwork::cpu
