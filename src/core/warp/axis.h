#pragma once

#include <algorithm>
#include <cmath>

#include "core/extremes.h"
#include "core/inlining.h"
#include "core/warp/folding.h"
#include "core/warp/lanczos.h"
#include "knotwork/detail/bspline.h"
#include "knotwork/warp.h"

// How a coordinate becomes the taps and weights of one axis of a warp.
namespace knotwork {

inline constexpr int kMaxWarpTaps = 2 * kMostLanczosLobes;

/// The first tap of a coordinate, which may lie beyond the axis, and its offset in its cell.
template <typename Real, typename Index>
struct WarpCell {
  Index first;
  Real t;
  /// The derivative of the folded coordinate by the given one.
  Real rate;
  detail::Verdict verdict;
  /// Whether no tap needs folding.
  bool is_inside;
};

/// What all axes of a warp share. Methods take the number of taps as an argument too, so that a
/// kernel can pass a compile-time constant.
struct WarpBasis {
  int taps;
  Boundary boundary;
  bool like_torch, is_keys;
  double keys;
  /// What the weights of Keys's cubic and of Lanczos are multiplied by. See core/headroom.h.
  float damping = 1;
  /// Whether a coordinate that would give NaN gives the fill value, as it must for integers.
  bool fills_nan = false;
  bool is_lanczos = false;
  /// Whether nearest finds its sample and then folds that, as a resize does. SciPy folds first, so
  /// that a mirror turns its ties round.
  bool rounds_first = false;
  /// From this offset in a cell on, nearest takes the next sample. The default gives SciPy's
  /// floor(x + 1/2).
  double rounds_up_from = 0.5 - 0x1p-54;
  /// A coordinate this close to the edge of `kPixelFill` counts as on it.
  double slack = 0;

  template <typename Position>
  KNOTWORK_INLINE double nearest(Position x) const {
    if (like_torch) return std::rint(x);
    const double cell = std::floor(x);
    return cell + (x - cell >= rounds_up_from ? 1 : 0);
  }

  /// The weights of the `order`-th derivative at offset `t`, leftmost first, of any basis.
  KNOTWORK_OUT_OF_LINE void weigh_any(int order, double t, double* w) const {
    if (!is_lanczos) return weigh(taps, order, t, w);
    lanczos_weights(taps / 2, order, t, w);
    for (int k = 0; k < taps; ++k) w[k] *= damping;
  }

  /// Likewise, of any but Lanczos.
  template <typename Real>
  KNOTWORK_INLINE void weigh(int count, int order, Real t, Real* w) const {
    if (count == 4 && is_keys) return weigh_keys(order, t, w);
    if (count == 4 && order <= 1) return detail::uniform_cubic_weights(t, order, Real(1), w);
    detail::uniform_weights(count == 2 ? complementable(t) : t, count - 1, order, w);
  }

 private:
  /// The two taps on the right mirror the two on the left.
  template <typename Real>
  KNOTWORK_INLINE void weigh_keys(int order, Real t, Real* w) const {
    const Real a = Real(keys), b = a + 2, c = a + 3;
    KNOTWORK_UNROLL_ALL
    for (int side = 0; side < 2; ++side) {
      const Real u = side == 0 ? t : 1 - t,
                 scale = side == 1 && order % 2 == 1 ? -damping : damping;
      const Real outer = order == 0   ? u * (u - 1) * (u - 1)
                         : order == 1 ? (3 * u - 1) * (u - 1)
                         : order == 2 ? 6 * u - 4
                                      : Real(order == 3 ? 6 : 0);
      const Real inner = order == 0   ? (u - 1) * ((b * u - 1) * u - 1)
                         : order == 1 ? (3 * b * u - 2 * c) * u
                         : order == 2 ? 6 * b * u - 2 * c
                                      : b * Real(order == 3 ? 6 : 0);
      w[side == 0 ? 0 : 3] = scale * a * outer;
      w[1 + side] = scale * inner;
    }
  }
};

/// What an axis does to coordinates of one precision.
template <typename Position>
struct WarpScale {
  /// A normalised coordinate `g` is at `(g + 1) * factor + shift`.
  Position factor, shift;
  /// No tap of a coordinate strictly between these needs folding.
  Position low, high;
  /// If only part of the input is at hand, the coordinate in the whole at which that starts.
  Position origin;
};

struct WarpAxis {
  /// Of the stored samples, which start `margin` before coordinate 0.
  Folding folding;
  int margin;
  int order;
  std::int64_t stride;
  WarpScale<float> scale32;
  WarpScale<double> scale64;

  template <typename Position>
  KNOTWORK_INLINE const WarpScale<Position>& scale() const {
    if constexpr (sizeof(Position) == 4) {
      return scale32;
    } else {
      return scale64;
    }
  }

  template <typename Position>
  KNOTWORK_INLINE Position unnormalised(Position g) const {
    return (g + 1) * scale<Position>().factor + scale<Position>().shift;
  }

  template <typename Position>
  KNOTWORK_INLINE bool is_inside(Position x) const {
    return (x > scale<Position>().low) & (x < scale<Position>().high);
  }

  template <typename Real, typename Index, typename Position>
  KNOTWORK_INLINE WarpCell<Real, Index> locate(const WarpBasis& basis, int taps, Position x) const {
    if (is_inside(x)) return cell_at<Real, Index>(basis, taps, x);
    const Folded folded = fold(basis, double(x));
    WarpCell<Real, Index> cell = cell_at<Real, Index>(basis, taps, folded.x);
    // These edges have no cell after the last sample, so a point on it takes the cell before, and
    // that cell's slope.
    const bool stops = basis.boundary == Boundary::kFill || basis.boundary == Boundary::kLoop;
    if (taps == 2 && stops && cell.first > 0 && cell.first == Index(folding.length() - 1))
      --cell.first, cell.t = 1;
    return {cell.first, cell.t, Real(folded.rate), folded.verdict, false};
  }

  /// For a coordinate that is on the axis, or within a stencil of it.
  template <typename Real, typename Index, typename Position>
  KNOTWORK_INLINE WarpCell<Real, Index> cell_at(const WarpBasis& basis, int taps,
                                                Position x) const {
    const auto cell = [&](auto whole, auto t) -> WarpCell<Real, Index> {
      return {Index(whole) + (margin - (taps - 1) / 2), Real(t), 1, detail::Verdict::kCompute,
              true};
    };
    using Wider = decltype(Real{} + x);
    if (taps % 2 == 0) return cell(std::floor(x), Wider(x) - Wider(std::floor(x)));
    if (taps == 1) return cell(basis.nearest(x), 0);
    const double centred = double(x) + 0.5;
    return cell(std::floor(centred), centred - std::floor(centred));
  }

 private:
  struct Folded {
    double x;
    float rate;
    detail::Verdict verdict = detail::Verdict::kCompute;
  };

  /// Brings any coordinate to within a stencil of the samples.
  KNOTWORK_OUT_OF_LINE Folded fold(const WarpBasis& basis, double x) const {
    const double first = -margin, last = double(folding.length() - 1 - margin);
    const double nudged = x + basis.slack;
    if (basis.boundary == Boundary::kPixelFill && !(nudged >= -0.5 && nudged < last + 0.5))
      return {0, 0, detail::Verdict::kFill};
    if (basis.rounds_first) x = basis.nearest(x);
    const bool has_flat_ends =
        basis.like_torch && basis.taps == 2 && basis.boundary != Boundary::kConstant;
    Folded folded = x >= first && x <= last ? Folded{x, 1} : fold_outside(basis, x, first, last);
    if (has_flat_ends && (folded.x == first || folded.x == last)) folded.rate = 0;
    return folded;
  }

  KNOTWORK_INLINE static Folded fold_outside(const WarpBasis& basis, double x, double first,
                                             double last) {
    constexpr Folded kFilled{0, 0, detail::Verdict::kFill}, kNaN{0, 0, detail::Verdict::kNaN};
    const Boundary boundary = basis.boundary;
    if (boundary == Boundary::kFill) return kFilled;
    const bool repeats = boundary >= Boundary::kMirror && boundary <= Boundary::kLoop;
    if (std::isnan(x) || (std::isinf(x) && (repeats || !basis.like_torch)))
      return basis.fills_nan ? kFilled : kNaN;
    if (!repeats) {
      const double reach =
          boundary != Boundary::kConstant && basis.taps <= 2 ? 0 : basis.taps / 2.0;
      if (x >= first - reach && x <= last + reach) return {x, 1};
      if (boundary == Boundary::kConstant) return kFilled;
      return {x < first ? first - reach : last + reach, 0};
    }
    if (last == 0) return {0, 0};

    const double middle = boundary == Boundary::kReflect ? 0.5 : 0;
    const bool reflects = boundary == Boundary::kMirror || boundary == Boundary::kReflect;
    const double span = boundary == Boundary::kWrap ? last + 1 : last + 2 * middle;
    const double period = reflects ? 2 * span : span, distance = std::fabs(x + middle);
    // The clamp is for coordinates so large that they have no digits left to fold.
    const double rest = std::clamp(distance - period * std::floor(distance / period), 0.0, period);
    const bool is_before = x + middle < 0;
    if (!reflects) return {is_before ? period - rest : rest, 1};
    // A coordinate in the cell just after the last sample is not reflected: its taps are folded
    // instead. SciPy does the same, which shows in how ties round.
    const bool is_reflected = is_before ? rest > span : rest >= last + 1 + middle;
    return {(is_reflected ? period - rest : rest) - middle,
            is_reflected != is_before ? -1.0F : 1.0F};
  }
};

}  // namespace knotwork
