#pragma once

#include <cfloat>

#include "core/interpolator/along.h"
#include "knotwork/detail/pchip.h"

namespace knotwork {

/// A column under any options. It also finds cells and faults.
template <typename Node, typename Index = std::int64_t>
class GeneralColumn : public AlongColumn<Node, Index> {
  using Base = AlongColumn<Node, Index>;
  using Base::direction_, Base::high_, Base::low_, Base::problem_;

 public:
  using Base::node;

  template <typename... Place>
  KNOTWORK_INLINE GeneralColumn(const AlongProblem& problem, const AlongProblem::Offsets& column,
                                Place... copy)
      : Base(problem, column, copy...) {
    if (problem.crossing) direction_ = 1;
    if (problem.extremes) extremes_ = problem.extremes + column.of[AlongProblem::kExtremes];
  }

  template <typename T>
  KNOTWORK_INLINE T value_at(double x, const T* values, Index stride) const {
    if (!has_answer(x)) return T(problem_->nan);
    const Place at = place_of(x);
    if (at.rule == Outside::kFill) return T(problem_->fill[at.is_above]);
    if (at.is_node) return values[at.index * stride];
    const double share = fraction(at.index, x);
    const double t = at.is_outside ? share : std::fmin(std::fmax(share, 0), 1),
                 weights[] = {1 - t, t};
    const auto value = [&](int j) { return double(values[(at.index + j) * stride]); };
    return T(problem_->method == Method::kPchip && t != 0 && t != 1
                 ? pchip(at, t, value)
                 : detail::weighted_sum(weights, value));
  }

  /// As `locate_along` gives it.
  KNOTWORK_INLINE int locate(double x) const {
    if (!has_answer(x)) return -1;
    const Place at = place_of(x);
    return at.rule == Outside::kFill ? -1 : at.is_node ? -2 - at.index : at.index;
  }

  KNOTWORK_INLINE bool refuses(double x) const {
    return has_answer(x) && place_of(x).rule == Outside::kError;
  }

  KNOTWORK_INLINE bool is_disordered(int i) const {
    const double x = node(i);
    if (i < low_ || i > high_) return !std::isnan(x);
    if (std::isinf(x) || (problem_->log && direction_ * x <= 0)) return true;
    return i > low_ && (problem_->crossing ? std::isnan(x) : !(x > node(i - 1)));
  }

  KNOTWORK_INLINE bool has_disorder(int begin, int end, int step) const {
    bool wrong = is_disordered(low_) || is_disordered(high_);
    if (!problem_->crossing) return wrong || Base::has_disorder(begin, end, step);
    for (int i = begin; i < end; i += step) wrong |= is_disordered(i);
    return wrong;
  }

  /// Writes this column of `AlongProblem::extremes`.
  KNOTWORK_INLINE void find_extremes(int* out, std::int64_t stride) const {
    int least = nth(0), greatest = least;
    for (int k = 0; k <= high_ - low_; ++k) {
      if (node(nth(k)) < node(least)) least = nth(k);
      if (node(nth(k)) > node(greatest)) greatest = nth(k);
      out[k * stride] = least, out[k * stride + 1] = greatest;
    }
  }

 private:
  struct Place {
    /// A cell, or a node whose value is taken alone.
    int index;
    bool is_node, is_above, is_outside;
    /// `kExtend` for a target that is inside.
    Outside rule;
  };

  KNOTWORK_INLINE bool has_answer(double x) const {
    return !std::isnan(x) && !std::isnan(node(low_)) && !(problem_->log && direction_ * x <= 0);
  }

  KNOTWORK_INLINE Place place_of(double x) const {
    const bool rises = x > node(nth(0));
    const int end = problem_->crossing ? furthest_towards(x, rises) : rises ? high_ : low_;
    const double gap = rises ? x - node(end) : node(end) - x;
    const bool is_above = rises == (direction_ > 0), is_outside = this->is_past(node(end), gap);
    const Outside rule = is_outside ? problem_->outside[is_above] : Outside::kExtend;
    const bool extrapolates = !problem_->crossing && problem_->method != Method::kNearest &&
                              (rule == Outside::kLinear || rule == Outside::kExtend);
    if (low_ == high_ || (is_outside && !extrapolates))
      return {end, true, is_above, is_outside, rule};
    const int cell = problem_->crossing ? cell_before(end) : this->cell_of(Base::comparable(x));
    if (node(cell) == node(cell + 1)) return {end, true, is_above, is_outside, rule};
    if (problem_->method != Method::kNearest) return {cell, false, is_above, is_outside, rule};
    return {cell + (fraction(cell, x) >= 0.5), true, is_above, is_outside, rule};
  }

  /// Counts nodes in the order in which crossings are sought.
  KNOTWORK_INLINE int nth(int k) const {
    return problem_->crossing == Crossing::kLast ? high_ - k : low_ + k;
  }

  /// The cell through which that search reaches a node, or leaves the first.
  KNOTWORK_INLINE int cell_before(int i) const {
    return problem_->crossing == Crossing::kLast ? std::min(i, high_ - 1) : std::max(i - 1, low_);
  }

  /// The first node that is at or past `x`, or else the one that comes nearest.
  KNOTWORK_INLINE int furthest_towards(double x, bool rises) const {
    const double sign = rises ? 1 : -1;
    const auto is_short = [&](int i) { return sign * node(i) < sign * x; };
    if (extremes_) {
      const auto furthest = [&](int k) {
        return extremes_[k * problem_->strides[AlongProblem::kExtremes] + rises];
      };
      return furthest(
          detail::bisect(0, high_ - low_, [&](int k) { return is_short(furthest(k - 1)); }));
    }
    int furthest = nth(0);
    for (int k = 1; k <= high_ - low_ && is_short(furthest); ++k) {
      if (sign * node(nth(k)) > sign * node(furthest)) furthest = nth(k);
    }
    return furthest;
  }

  KNOTWORK_INLINE double distance(double from, double to) const {
    if (!problem_->log) return to - from;
    const double ratio = to / from;
    return ratio >= DBL_MIN && ratio <= DBL_MAX
               ? std::log(ratio)
               : std::log(std::fabs(to)) - std::log(std::fabs(from));
  }

  KNOTWORK_INLINE double fraction(int cell, double x) const {
    return distance(node(cell), x) / distance(node(cell), node(cell + 1));
  }

  /// The nodes around the cell make an axis of their own, which a NaN value ends.
  template <typename Value>
  KNOTWORK_INLINE double pchip(const Place& at, double t, Value value) const {
    const int cell = at.index;
    const bool has_before = cell > low_ && !std::isnan(value(-1)),
               has_after = cell + 1 < high_ && !std::isnan(value(2));
    const double nodes[] = {has_before ? fraction(cell, node(cell - 1)) : 0, 0, 1,
                            has_after ? fraction(cell, node(cell + 2)) : 1},
                 values[] = {value(has_before ? -1 : 0), value(0), value(1),
                             value(has_after ? 2 : 1)};
    detail::Axis axis{};
    axis.nodes = nodes + !has_before, axis.cells = 1 + has_before + has_after;
    axis.outside = at.rule;
    const double within = at.rule == Outside::kLinear ? double(t > 0) : t;
    const detail::Location location{has_before, within, t - within, {}, 1};
    return detail::PchipCell(axis, location, 1, 0).interpolate(values, {});
  }

  const int* extremes_ = nullptr;
};

/// Writes result `j` from the problem's own arrays: a `T`, which may be a flag or a cell.
template <typename T, typename Column>
KNOTWORK_INLINE void write_along(const AlongProblem& problem, const Column& column,
                                 const AlongProblem::Offsets& offsets, std::int64_t j) {
  T& out = static_cast<T*>(problem.out)[problem.offset(offsets, AlongProblem::kOut, j)];
  if constexpr (std::is_same_v<T, bool>) {
    out = problem.task == AlongProblem::kFlagOutside ? column.refuses(column.target(offsets, j))
                                                     : column.is_disordered(int(j));
  } else if constexpr (std::is_same_v<T, int>) {
    if (problem.task == AlongProblem::kFindExtremes)
      return column.find_extremes(&out, problem.strides[AlongProblem::kOut]);
    out = column.locate(column.target(offsets, j));
  } else {
    out = column.value_at(column.target(offsets, j),
                          static_cast<const T*>(problem.values) + offsets.of[AlongProblem::kValues],
                          problem.strides[AlongProblem::kValues]);
  }
}

template <bool IsPlain, typename Node, typename Index = std::int64_t>
using ColumnFor = std::conditional_t<IsPlain, AlongColumn<Node, Index>, GeneralColumn<Node, Index>>;

/// Calls `visit(Type<T>, Type<Node>, bool_constant<IsPlain>)`, for `write_along` and `ColumnFor`.
template <typename Visit>
void dispatch_along(const AlongProblem& problem, Visit visit) {
  const auto with_nodes = [&]<typename T>(Type<T> result) {
    if (problem.node_dtype != kFloat32 && problem.node_dtype != kFloat64)
      return visit(result, Type<void>{}, std::false_type{});
    dispatch_float(problem.node_dtype, [&](auto node) {
      if constexpr (std::is_floating_point_v<T>) {
        if (problem.method == Method::kLinear && !problem.log && !problem.crossing)
          return visit(result, node, std::true_type{});
      }
      visit(result, node, std::false_type{});
    });
  };
  if (problem.task == AlongProblem::kLocate || problem.task == AlongProblem::kFindExtremes)
    return with_nodes(Type<int>{});
  problem.task == AlongProblem::kInterpolate ? dispatch_float(problem.value_dtype, with_nodes)
                                             : with_nodes(Type<bool>{});
}

}  // namespace knotwork
