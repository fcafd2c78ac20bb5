// A warp's B-spline prefilter. One line is a chain of dependent steps, so a bundle of them is
// filtered side by side. If lines are few and long, their segments make up the bundle.
#include "core/warp/prefilter.h"

#include <cstring>
#include <vector>

#include "core/dispatch.h"
#include "cpu/backend.h"
#include "cpu/threads.h"
#include "cpu/vectorized.h"

namespace knotwork::cpu {

namespace {

constexpr int kLongestSegment = 512, kRowsAhead = 6;

template <typename T>
class Bundle {
 public:
  static constexpr int kWidth = 128 / sizeof(T);
  Bundle(const PrefilterProblem& problem, int rows)
      : problem_(problem),
        rows_(rows),
        reach_(problem.response.reach),
        samples_(rows + 2 * reach_),
        results_(rows) {
    for (int i = 0; i < 2 * reach_ && rows == problem.length(); ++i)
      originals_.push_back(reach_ + problem.folding(i < reach_ ? i - reach_ : rows + i - reach_));
  }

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
    if (segments == 1) {
      // With whole lines, the rows beyond the ends are copies of rows that are already loaded.
      are_adjacent ? load<kWidth>(reach_, reach_ + rows_) : load<1>(reach_, reach_ + rows_);
      for (int i = 0; i < 2 * reach_; ++i)
        samples_[i < reach_ ? i : rows_ + i] = samples_[originals_[i]];
    } else {
      are_adjacent ? load<kWidth>(0, rows_ + 2 * reach_) : load<1>(0, rows_ + 2 * reach_);
    }
    if (const auto damping = T(problem_.damping); damping != 1) {
      for (Lanes& row : samples_) {
        for (T& sample : row.of) sample *= damping;
      }
    }
    sweep<false>(0);
    if (problem_.response.count == 2) sweep<true>(1);
    if (const auto gain = T(problem_.gain); gain != 1) {
      for (Lanes& row : results_) {
        for (T& result : row.of) result = restored(result, gain);
      }
    }
    are_adjacent ? store<kWidth>() : store<1>();
  }

 private:
  using Part [[gnu::vector_size(32)]] = T;
  static constexpr int kParts = kWidth * sizeof(T) / sizeof(Part);
  /// A number for each line.
  struct alignas(64) Lanes {
    T of[kWidth];
  };

  /// Fills samples [begin, count), taking `Run` adjacent lines at a time.
  template <int Run>
  void load(int begin, int count) {
    const std::int64_t pitch = problem_.inner, margin = problem_.margin;
    Lanes* const samples = samples_.data();

    for (int k = 0; k < kWidth; k += Run) {
      const T* const from = from_[k];
      const std::int64_t start = first_[k] - reach_;
      const auto load_folded = [&](int i) {
        const T* const row = from + problem_.source_row(start + i) * pitch;
        std::memcpy(samples[i].of + k, row, Run * sizeof(T));
        for (int j = 0; j < Run && problem_.alters_samples(); ++j)
          samples[i].of[k + j] = problem_.sample(start + i, row[j]);
      };
      const auto held = [&](std::int64_t row) {
        return int(std::clamp<std::int64_t>(row - start, begin, count));
      };
      const int unfolded = held(margin + 1),
                end = std::max(held(problem_.length() - margin - 1), unfolded);
      for (int i = begin; i < unfolded; ++i) load_folded(i);
      for (int i = unfolded; i < end; ++i) {
        const T* const row = from + (start + i - margin) * pitch;
        // Rows that lie far apart defeat the processor's prefetcher.
        if constexpr (Run > 1) prefetch(row, kRowsAhead * pitch * sizeof(T));
        std::memcpy(samples[i].of + k, row, Run * sizeof(T));
      }
      for (int i = end; i < count; ++i) load_folded(i);
    }
  }

  template <bool Adds>
  void sweep(int p) {
    const T pole = T(problem_.response.poles[p]), gain = T(problem_.response.gains[p]);
    const Lanes* const samples = samples_.data() + reach_;
    Lanes* const results = results_.data();
    const int rows = rows_, reach = reach_;
    Part sums[kParts] = {};
    const auto take = [&](int i) {
#pragma GCC unroll 4
      for (int k = 0; k < kParts; ++k)
        sums[k] = sums[k] * pole + reinterpret_cast<const Part*>(samples[i].of)[k];
    };
    const auto give = [&](int i, T weight, bool adds) {
      Part* const to = reinterpret_cast<Part*>(results[i].of);
#pragma GCC unroll 4
      for (int k = 0; k < kParts; ++k) to[k] = adds ? to[k] + weight * sums[k] : weight * sums[k];
    };
    for (int i = -reach; i < 0; ++i) take(i);
    for (int i = 0; i < rows; ++i) take(i), give(i, gain, Adds);
    for (Part& sum : sums) sum = Part{};
    for (int i = rows + reach - 1; i >= rows; --i) take(i);
    for (int i = rows - 1; i >= 0; --i) give(i, gain * pole, true), take(i);
  }

  template <int Run>
  void store() {
    const std::int64_t pitch = problem_.inner;
    for (int k = 0; k < kWidth; k += Run) {
      T* const to = to_[k] + first_[k] * pitch;
      const Lanes* const results = results_.data();
      const auto count = int(std::min<std::int64_t>(rows_, problem_.length() - first_[k]));
      for (int j = k; j < k + Run; ++j) {
        if (first_[k] == 0) results_[0].of[j] /= T(problem_.end_weight);
        if (first_[k] + count == problem_.length())
          results_[count - 1].of[j] /= T(problem_.end_weight);
      }
      for (int i = 0; i < count; ++i) {
        T* const row = to + i * pitch;
        if constexpr (Run > 1) prefetch(row, kRowsAhead * pitch * sizeof(T));
        std::memcpy(row, results[i].of + k, Run * sizeof(T));
      }
    }
  }

  const PrefilterProblem problem_;
  const int rows_, reach_;
  std::vector<Lanes> samples_, results_;
  std::vector<int> originals_;
  const T* from_[kWidth];
  T* to_[kWidth];
  std::int64_t first_[kWidth];
};

}  // namespace

template <>
void run(const PrefilterProblem& problem) {
  const auto rows = int(ceil_div(problem.length(), ceil_div(problem.length(), kLongestSegment)));
  const std::int64_t tasks = problem.outer * ceil_div(problem.length(), rows) * problem.inner;
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    if (problem.length() <= ShortPrefilter<T>::kLongest)
      return for_each(problem.outer * problem.inner, rows * rows, ShortPrefilter<T>(problem));
    constexpr int kWidth = Bundle<T>::kWidth;
    const Grain grain = grain_for(2.0 * kWidth * (rows + problem.response.reach));
    parallel_for(ceil_div(tasks, kWidth), grain, [&](std::int64_t begin, std::int64_t end) {
      Bundle<T> bundle(problem, rows);
      vectorized([&] {
        for (std::int64_t i = begin; i < end; ++i) bundle.filter(i * kWidth, tasks - 1);
      });
    });
  });
}

}  // namespace knotwork::cpu
