// The backward pass of the "rows" kernel.
#include "cpu/warp/pairs.h"

namespace knotwork::cpu {

namespace {

template <typename Real, int Rank, int Taps>
class WarpBack {
 public:
  static Reach visit_run(const WarpBackProblem& problem, const PointRun& run, bool writes_slopes,
                         Reach owned) {
    return WarpBack(problem).visit(run, writes_slopes, owned);
  }

 private:
  using Block = WarpBlock<Real, Rank, Taps, true>;
  using Stencil = typename Block::Stencil;
  static constexpr int kSize = PointRun::kLongest;

  explicit WarpBack(const WarpBackProblem& problem)
      : problem_(problem), has_pairs_(Taps == 2 && has_dense_rows(problem)) {}

  KNOTWORK_WARP_LOOP Reach visit(const PointRun& run, bool writes_slopes, Reach owned) const {
    const Block block(problem_, run, 0);
    const Reach reached = owned.is_everything() ? owned : reach_of(block);
    const bool adds = owned.meets(reached), owns_all = owned.covers(reached);
    Real slopes[Rank][kSize] = {}, given[kSize];
    Pairs<Real, Rank> pairs;
    for (std::int64_t c = 0; c < problem_.channels; ++c) {
      const Real* const cotangent = static_cast<const Real*>(problem_.output.data) + run.output +
                                    c * problem_.output.channel_stride;
      for (int p = 0; p < run.count; ++p)
        given[p] = cotangent[p * problem_.points[2].output_stride];
      if (Taps > 1 && writes_slopes) {
        const Real* const image = static_cast<const Real*>(problem_.input.data) +
                                  problem_.input.offset(run.first.batch, c);
        block.prefetch_ahead(image);
        if constexpr (Taps == 2) {
          if (has_pairs_) add_slopes(block, pairs, image, given, run.count, slopes);
        }
        block.for_each(
            [&](int p, const Stencil& stencil, int base) {
              const auto terms = stencil.differentiate(image + base);
              for (int a = 0; a < Rank; ++a) slopes[a][p] += weighted_slope(given[p], terms.of[a]);
            },
            has_pairs_);
      }
      if (!adds) continue;
      Real* const sums =
          static_cast<Real*>(problem_.sums.data) + problem_.sums.offset(run.first.batch, c);
      block.prefetch_ahead(sums);
      // Either way, an element gets the same terms in the same order.
      const auto add = [&](auto is_owned, bool border_alone) {
        block.for_each(
            [&](int p, const Stencil& stencil, int base) {
              stencil.scatter(given[p], [&](int offset, Real term) {
                if (is_owned(base + offset)) sums[base + offset] += term;
              });
            },
            border_alone);
      };
      if constexpr (Taps == 2) {
        if (owns_all && has_pairs_) pairs.scatter(block, given, run.count, sums);
      }
      owns_all ? add([](int) { return true; }, has_pairs_)
               : add([&](int at) { return owned.holds(at); }, false);
    }
    if (writes_slopes) write_slopes(run, slopes);
    return reached;
  }

  static void add_slopes(const Block& block, Pairs<Real, Rank>& pairs, const Real* image,
                         const Real* given, int count, Real (&slopes)[Rank][kSize]) {
    pairs.load(block, image, count);
    [&]<int... Axes>(std::integer_sequence<int, Axes...>) {
      for (int p = 0; p < count; ++p) {
        const Real terms[] = {weighted_slope(given[p], pairs.template contract<Axes>(block, p))...};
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

  void write_slopes(const PointRun& run, const Real (&slopes)[Rank][kSize]) const {
    const std::int64_t stride = problem_.points[2].slope_stride;
    for (int a = 0; a < Rank; ++a) {
      Real* const to = static_cast<Real*>(problem_.slopes.data) +
                       problem_.slopes.offset(run.first.batch, a) +
                       run.first.offset(problem_, &PointAxis::slope_stride);
      const Real unit = problem_.unit<Real>(a);
      for (int p = 0; p < run.count; ++p) to[p * stride] = slopes[a][p] * unit;
    }
  }

  const WarpBackProblem& problem_;
  bool has_pairs_;
};

}  // namespace

void warp_back_rows(const WarpBackProblem& problem) {
  dispatch_warp_back(problem, [&]<typename Real, int Rank, int Taps>() {
    share_out_backwards(problem, WarpBack<Real, Rank, Taps>::visit_run);
  });
}

}  // namespace knotwork::cpu
