// The tuned backward pass of a warp. An element of the sums belongs to one thread, and gets its
// terms in the order of the points, so the bits do not depend on the thread count.
#include <vector>

#include "cpu/warp_pairs.h"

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
      : problem_(problem),
        runs_(PointRun::per_batch(problem)),
        has_pairs_(Taps == 2 && has_dense_rows(problem)) {}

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
    const std::int64_t slabs =
        std::min(ceil_div(2 * threads, problem_.batches), span);  // none is empty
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
  using Block = WarpBlock<Real, Rank, Taps, true>;
  using Stencil = Block::Stencil;
  static constexpr int kSize = PointRun::kLongest;

  /// Adds a run's terms to the sums within `owned`, and returns what the run reaches.
  KNOTWORK_WARP_LOOP Reach visit(std::int64_t flat, bool writes_slopes, Reach owned) const {
    check_interrupt(flat);
    const PointRun run(problem_, flat);
    const Block block(problem_, run, 0);
    const Reach reached = owned.high == INT32_MAX ? owned : reach_of(block);
    const bool adds = reached.low <= owned.high && reached.high >= owned.low;
    const bool owns_all = reached.low >= owned.low && reached.high <= owned.high;
    Real slopes[Rank][kSize] = {}, given[kSize];
    Pairs<Real, Rank> pairs;
    for (std::int64_t c = 0; c < problem_.channels; ++c) {
      const Real* const cotangent = static_cast<const Real*>(problem_.output.data) + run.output +
                                    c * problem_.output.channel_stride;
      for (int p = 0; p < run.count; ++p)
        given[p] = cotangent[p * problem_.points[2].output_stride];
      if (Taps > 1 && writes_slopes) {
        const Real* const image =
            static_cast<const Real*>(problem_.input.data) + problem_.input.offset(run.batch, c);
        block.prefetch_ahead(image);
        if constexpr (Taps == 2) {
          if (has_pairs_) add_slopes(block, pairs, image, given, run.count, slopes);
        }
        block.for_each(
            [&](int p, const Stencil& stencil, int base) {
              const auto terms = stencil.differentiate(image + base);
              for (int a = 0; a < Rank; ++a) slopes[a][p] += given[p] * terms.of[a];
            },
            has_pairs_);
      }
      if (!adds) continue;
      Real* const sums =
          static_cast<Real*>(problem_.sums.data) + problem_.sums.offset(run.batch, c);
      block.prefetch_ahead(sums);
      // Either way, an element gets the same terms in the same order.
      const auto add = [&](auto is_owned, bool rim_alone) {
        block.for_each(
            [&](int p, const Stencil& stencil, int base) {
              stencil.scatter(given[p], [&](int offset, Real term) {
                if (is_owned(base + offset)) sums[base + offset] += term;
              });
            },
            rim_alone);
      };
      if constexpr (Taps == 2) {
        if (owns_all && has_pairs_) pairs.scatter(block, given, run.count, sums);
      }
      owns_all ? add([](int) { return true; }, has_pairs_)
               : add(
                     [&](int at) {
                       return unsigned(at - owned.low) <= unsigned(owned.high - owned.low);
                     },
                     false);
    }
    if (writes_slopes) write_slopes(run, block, slopes);
    return reached;
  }

  static void add_slopes(const Block& block, Pairs<Real, Rank>& pairs, const Real* image,
                         const Real* given, int count, Real (&slopes)[Rank][kSize]) {
    pairs.load(block, image, count);
    [&]<int... Axes>(std::integer_sequence<int, Axes...>) {
      for (int p = 0; p < count; ++p) {
        const Real terms[] = {given[p] * pairs.template contract<Axes>(block, p)...};
        ((slopes[Axes][p] += block.zones[p] == RunPlaces::kInside ? terms[Axes] : 0), ...);
      }
    }(std::make_integer_sequence<int, Rank>{});
  }

  static Reach reach_of(const Block& block) {
    Reach reached;
    block.for_each([&](int /*p*/, const Stencil& stencil, int base) {
      Reach own{base, base};
      for (const auto& offsets : stencil.offsets) {
        own.low += std::ranges::min(offsets);
        own.high += std::ranges::max(offsets);
      }
      reached = {std::min(reached.low, own.low), std::max(reached.high, own.high)};
    });
    return reached;
  }

  void write_slopes(const PointRun& run, const Block& block,
                    const Real (&slopes)[Rank][kSize]) const {
    const std::int64_t stride = problem_.points[2].slope_stride;
    for (int a = 0; a < Rank; ++a) {
      Real* const to = static_cast<Real*>(problem_.slopes.data) +
                       problem_.slopes.offset(run.batch, a) +
                       run.first.offset(problem_, &PointAxis::slope_stride);
      const Real unit = problem_.unit<Real>(a);
      for (int p = 0; p < run.count; ++p) to[p * stride] = slopes[a][p] * unit;
      for (int i = 0; i < block.rim_count; ++i) {
        if (block.rim_stencils[i].verdict == detail::Verdict::kNaN) to[block.rim[i] * stride] = NAN;
      }
    }
  }

  const WarpBackProblem& problem_;
  std::int64_t runs_;
  bool has_pairs_;
};

}  // namespace

void warp_back_rows(const WarpBackProblem& problem) {
  dispatch_warp_back(problem, [&]<typename Real, int Rank, int Taps>() {
    WarpBack<Real, Rank, Taps>(problem).run();
  });
}

}  // namespace knotwork::cpu
