// Locates and weighs runs of points, for the "rows" and "nested" warp kernels.
#include "cpu/warp/block.h"

namespace knotwork::cpu {

namespace {

constexpr int kSize = PointRun::kLongest;

/// A linear axis that is clamped or padded with zeros needs no per-point stencils at its border. A
/// point beyond it takes the outermost cell, with weights to suit.
template <typename Position, typename Real>
void weigh_without_border(const WarpProblem& problem, const WarpAxis& axis, const Position* x,
                          int count, bool with_slopes, RunWeights<Real, 2>& out,
                          RunPlaces& places) {
  using Wider = decltype(Real{} + Position{});
  const Position last = axis.scale<Position>().high;
  const bool has_zeros = problem.basis.boundary == Boundary::kConstant;
  // The options become factors and thresholds, since branches would keep the loop from vectorising.
  constexpr Position kNever = INFINITY;
  const Position fading = has_zeros, fill_above = has_zeros ? last + 1 : kNever;
  // At exactly -1 the value is zero, but the slope still depends on the first sample.
  const Position fill_below = !has_zeros    ? -kNever
                              : with_slopes ? -1
                                            : std::nextafter(Position(-1), Position(0));
  // Slopes read both taps. Beyond the ends, one of them is not really the point's, and could be
  // NaN, so those points do go to the border.
  const Position border_below = with_slopes ? 0 : -kNever,
                 border_above = with_slopes ? last : kNever;
  const Real first_slope = has_zeros || !problem.basis.like_torch;
  const int stride = int(axis.stride);
  for (int p = 0; p < count; ++p) {
    const bool is_finite = std::fabs(x[p]) <= std::numeric_limits<Position>::max();
    const Position own = is_finite ? x[p] : 0;
    const Position cell = std::floor(std::min(std::max(own, Position(0)), last - 1));
    const Real t = complementable(Real(Wider(own) - Wider(cell)));
    const Real faded = Real(1 - Wider(fading * std::max(-own, own - last)));
    out.weights[0][p] = own < 0 ? faded : own >= last ? 0 : 1 - t;
    out.weights[1][p] = own < 0 ? 0 : own >= last ? faded : t;
    const Real slope = own == 0 ? first_slope : 1;
    out.slopes[0][p] = -slope, out.slopes[1][p] = slope;
    places.bases[p] += int(cell) * stride;
    int zone =
        ((own < border_below) | (own >= border_above)) ? RunPlaces::kBorder : RunPlaces::kInside;
    zone = ((own < fill_below) | (own >= fill_above)) ? RunPlaces::kFilled : zone;
    places.zones[p] = std::max(places.zones[p], is_finite ? zone : RunPlaces::kBorder);
  }
}

template <typename Position, typename Real, int Taps>
KNOTWORK_WARP_LOOP void weigh_as(const WarpProblem& problem, int a, const Position* __restrict x,
                                 int points, int overrun, bool with_slopes,
                                 RunWeights<Real, Taps>& __restrict out,
                                 RunPlaces& __restrict places) {
  const int count = (points + 7) & -8;
  const WarpAxis axis = problem.axes[a];
  const Position low = axis.scale<Position>().low, high = axis.scale<Position>().high;
  const Boundary boundary = problem.basis.boundary;
  if constexpr (Taps == 2) {
    const bool is_clamped_or_zero =
        boundary == Boundary::kClamp ||
        (boundary == Boundary::kConstant && problem.fills_with_zeros() && !problem.labels);
    if (is_clamped_or_zero && high >= 1 && high < 0x1p24)
      return weigh_without_border(problem, axis, x, count, with_slopes, out, places);
  }
  const Position top = overrun ? std::nextafter(high, low) - Position(overrun) : high;
  // A finite coordinate beyond these certainly gives the fill value. They leave room for rounding.
  constexpr Position kLargest = std::numeric_limits<Position>::max();
  const Position reach = boundary == Boundary::kFill ? Position(Taps - 1) / 2
                         : boundary == Boundary::kPixelFill
                             ? Position((Taps - 1) >> 1) + Position(0.75)
                         : boundary == Boundary::kConstant ? Taps
                                                           : INFINITY;
  const Position far_low = low - reach, far_high = (high + reach) * Position(1 + 0x1p-20);
  const int stride = int(axis.stride);

  // Each choice of the basis gets loops of its own, with no branch left in them.
  const auto weigh = [&](bool is_torch_or_keys) {
    WarpBasis basis = problem.basis;
    basis.like_torch = basis.is_keys = is_torch_or_keys;
    Real offsets[kSize];
    for (int p = 0; p < count; ++p) {
      const bool is_within = (x[p] > low) & (x[p] < top);
      const bool is_filled = ((x[p] < far_low) | (x[p] > far_high)) & (std::fabs(x[p]) <= kLargest);
      const int zone = is_within   ? RunPlaces::kInside
                       : is_filled ? RunPlaces::kFilled
                                   : RunPlaces::kBorder;
      places.zones[p] = std::max(places.zones[p], zone);
      const auto cell = axis.cell_at<Real, int>(basis, Taps, is_within ? x[p] : Position(0));
      places.bases[p] += cell.first * stride;
      offsets[p] = cell.t;
    }
    const auto store = [&](int order, Real(&rows)[Taps][kSize]) {
      for (int p = 0; p < count; ++p) {
        Real own[Taps];
        basis.weigh(Taps, order, offsets[p], own);
        KNOTWORK_UNROLL_ALL
        for (int k = 0; k < Taps; ++k) rows[k][p] = own[k];
      }
    };
    store(0, out.weights);
    if (with_slopes) store(1, out.slopes);
  };
  const bool is_torch_or_keys =
      Taps == 1 ? problem.basis.like_torch : Taps == 4 && problem.basis.is_keys;
  is_torch_or_keys ? weigh(true) : weigh(false);
}

}  // namespace

template <typename Real, int Taps>
void RunWeights<Real, Taps>::weigh(const WarpProblem& problem, const PointRun& run, int a,
                                   int overrun, bool with_slopes, RunPlaces& places) {
  dispatch_float(problem.source.is_stored() ? problem.source.field.dtype : kFloat64,
                 [&]<typename Position>(Type<Position>) {
                   Position x[kSize];
                   std::fill_n(x + ((run.count - 1) & -8), 8, Position(0));
                   read_coordinates(problem, run, a, x);
                   weigh_as(problem, a, x, run.count, overrun, with_slopes, *this, places);
                 });
}

template <typename Real, int Taps>
void RunWeights<Real, Taps>::weigh(const WarpProblem& problem, int a, const double* x, int count,
                                   RunPlaces& places) {
  weigh_as(problem, a, x, count, 0, false, *this, places);
}

template struct RunWeights<float, 1>;
template struct RunWeights<float, 2>;
template struct RunWeights<float, 3>;
template struct RunWeights<float, 4>;
template struct RunWeights<float, 5>;
template struct RunWeights<float, 6>;
template struct RunWeights<double, 1>;
template struct RunWeights<double, 2>;
template struct RunWeights<double, 3>;
template struct RunWeights<double, 4>;
template struct RunWeights<double, 5>;
template struct RunWeights<double, 6>;

}  // namespace knotwork::cpu
