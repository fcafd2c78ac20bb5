// The tuned backward pass of a warp. An element of the sums belongs to one thread, and gets its
// terms in the order of the points, so the bits do not depend on the thread count.
#include <vector>

#include "cpu/vectorized.h"
#include "cpu/warp.h"

namespace knotwork::cpu {

namespace {

/// Offsets within an image, both ends included.
struct Reach {
  int low = INT32_MAX, high = INT32_MIN;
};

template <typename Real, int Rank, int Taps>
class WarpBack {
 public:
  explicit WarpBack(const WarpBackProblem& problem)
      : problem_(problem), runs_(PointRun::per_batch(problem)) {}

  void run() const {
    const std::int64_t grain = PointRun::grain(problem_), all_runs = problem_.batches * runs_;
    const std::int64_t threads = std::min<std::int64_t>(thread_count(), all_runs / grain);
    if (problem_.wants_sums && problem_.batches >= threads) {
      parallel_for(problem_.batches, ceil_div(grain, runs_),
                   [&](std::int64_t begin, std::int64_t end) {
                     for (std::int64_t flat = begin * runs_; flat < end * runs_; ++flat)
                       visit(flat, problem_.wants_slopes, {0, INT32_MAX});
                   });
      return;
    }
    // Few images are cut into slabs. A first pass finds which of those each run reaches.
    std::vector<Reach> reaches(all_runs);
    parallel_for(all_runs, grain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t flat = begin; flat < end; ++flat)
        reaches[flat] = visit(flat, problem_.wants_slopes, {});
    });
    if (!problem_.wants_sums) return;
    std::int64_t span = 1;
    for (int a = 0; a < Rank; ++a)
      span += (problem_.axes[a].folding.length() - 1) * problem_.axes[a].stride;
    const std::int64_t slabs = ceil_div(2 * threads, problem_.batches);
    parallel_for(problem_.batches * slabs, 1, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t task = begin; task < end; ++task) {
        const std::int64_t batch = task / slabs, slab = task % slabs;
        const Reach own{int(span * slab / slabs), int(span * (slab + 1) / slabs) - 1};
        for (std::int64_t flat = batch * runs_; flat < (batch + 1) * runs_; ++flat) {
          if (reaches[flat].low <= own.high && reaches[flat].high >= own.low)
            visit(flat, false, own);
        }
      }
    });
  }

 private:
  using Stencil = WarpStencil<Real, Rank, Taps, true>;

  /// Adds a run's terms to the sums within `owned`, and returns what the run reaches.
  [[gnu::noinline]] Reach visit(std::int64_t flat, bool writes_slopes, Reach owned) const {
    return vectorized([&] {
      const PointRun run(problem_, flat);
      const std::int64_t slope = run.first.offset(problem_, &PointAxis::slope_stride);
      Reach reached;
      for (int p = 0; p < run.count; ++p) {
        const auto stencil = run.stencil<Stencil>(problem_, p);
        const Real* const given = static_cast<const Real*>(problem_.output.data) + run.output +
                                  p * problem_.points[2].output_stride;
        if (writes_slopes)
          write_slopes(stencil, run.batch, given, slope + p * problem_.points[2].slope_stride);
        if (!stencil.has_taps()) continue;
        const Reach own = reach_of(stencil);
        reached = {std::min(reached.low, own.low), std::max(reached.high, own.high)};
        if (own.low <= owned.high && own.high >= owned.low) add(stencil, run.batch, given, owned);
      }
      return reached;
    });
  }

  static Reach reach_of(const Stencil& stencil) {
    Reach reach{0, 0};
    for (const auto& offsets : stencil.offsets) {
      reach.low += std::ranges::min(offsets);
      reach.high += std::ranges::max(offsets);
    }
    return reach;
  }

  void write_slopes(const Stencil& stencil, std::int64_t batch, const Real* given,
                    std::int64_t offset) const {
    Real slopes[Rank] = {};
    for (std::int64_t c = 0; c < problem_.channels && stencil.has_taps(); ++c) {
      const auto terms = stencil.differentiate(static_cast<const Real*>(problem_.input.data) +
                                               problem_.input.offset(batch, c));
      for (int a = 0; a < Rank; ++a)
        slopes[a] += given[c * problem_.output.channel_stride] * terms.of[a];
    }
    stencil.write_slopes(
        problem_,
        static_cast<Real*>(problem_.slopes.data) + problem_.slopes.offset(batch, 0) + offset,
        slopes);
  }

  void add(const Stencil& stencil, std::int64_t batch, const Real* given, Reach owned) const {
    for (std::int64_t c = 0; c < problem_.channels; ++c) {
      Real* const sums = static_cast<Real*>(problem_.sums.data) + problem_.sums.offset(batch, c);
      stencil.scatter(given[c * problem_.output.channel_stride], [&](int offset, Real term) {
        if (unsigned(offset - owned.low) <= unsigned(owned.high - owned.low)) sums[offset] += term;
      });
    }
  }

  const WarpBackProblem& problem_;
  std::int64_t runs_;
};

}  // namespace

void warp_back_rows(const WarpBackProblem& problem) {
  dispatch_warp_back(problem, [&]<typename Real, int Rank, int Taps>() {
    WarpBack<Real, Rank, Taps>(problem).run();
  });
}

}  // namespace knotwork::cpu
