#include "core/interpolator/axis_fit.h"

#include <algorithm>
#include <array>

namespace knotwork {

namespace {

using Row = std::array<double, kMaxBand + 1>;

class AxisFit {
 public:
  explicit AxisFit(const SplineAxis& axis)
      : axis_(axis),
        degree_(axis.degree()),
        conditions_(degree_ / 2),
        width_(2 * conditions_ + 1) {}

  BandedFactors between(Ends ends) {
    const int steady = axis_.is_uniform() ? BandedFactors::repeatable(axis_.intervals()) : 0;
    factors_.reserve(axis_.coefficient_count() - steady, width_);
    // Values alone make a totally positive matrix, which needs no pivoting. Nor do evenly spaced
    // nodes.
    const bool has_conditions = !(axis_.is_clamped() && ends == Ends::kNotAKnot);
    const int end_nodes = has_conditions && axis_.is_clamped() ? 2 * degree_ : 0;
    for (int node = 0; node <= axis_.intervals(); ++node) {
      if (node == BandedFactors::kSettlingRows && steady > 0) {
        factors_.repeat(steady);
        node += steady;
      }
      if (node == end_nodes) add_with_pivoting(factors_, waiting_);
      is_pivoting_ = node < end_nodes || node > axis_.intervals() - end_nodes;
      if (has_conditions && node == axis_.intervals()) add_end(ends, false);
      add_value(node);
      if (has_conditions && node == 0) add_end(ends, true);
    }
    add_with_pivoting(factors_, waiting_);
    return std::move(factors_);
  }

  BandedFactors around() const {
    const auto entries = [&](int node, double* written) {
      Row row;
      std::ranges::copy(at_node(node, 0, row), written);
    };
    BandedFactors factors = factorise_cyclic(
        {axis_.intervals(), 0, width_, axis_.coefficient_count(), entries, axis_.is_uniform()});
    // A last node that repeats the first is not used, so the transpose must write a zero there.
    if (axis_.intervals() < axis_.node_count()) {
      factors.add_row(factors.size(), std::array{1.0}, axis_.intervals(), -1);
    }
    return factors;
  }

 private:
  /// A derivative at a node, in terms of the coefficients from the node's own index on.
  std::span<const double> at_node(int node, int order, Row& row) const {
    const int cell = std::min(node, axis_.cells() - 1);
    axis_.weights_at(cell, node, order, row.data());
    return std::span(row).subspan(node - cell, width_);
  }

  void add(int first_column, std::span<const double> entries, int source) {
    if (!is_pivoting_) return factors_.add_row(first_column, entries, source);
    waiting_.push_back({first_column, source, int(entries.size()), {}});
    std::ranges::copy(entries, waiting_.back().weights);
  }

  void add_value(int node) {
    Row row;
    const int cell = axis_.cell_of(node);
    axis_.weights_at(cell, node, 0, row.data());
    // At a knot, the B-spline that starts there is zero, and so is one that ends there.
    const int skipped = node == axis_.intervals() ? degree_ % 2 : 0;
    add(cell + skipped,
        std::span(row).subspan(skipped, degree_ + 1 - skipped - (row[degree_] == 0)), node);
  }

  void add_end(Ends ends, bool at_start) {
    const int node = at_start ? 0 : axis_.intervals();
    for (int i = 0; i < conditions_; ++i) {
      const int depth = at_start ? i : conditions_ - 1 - i;
      switch (ends) {
        case Ends::kNotAKnot: add_no_jump(at_start ? 1 + depth : axis_.cells() - 1 - depth); break;
        case Ends::kNatural:
          axis_.is_clamped() ? add_zero_difference(node, node + i)
                             : add_zero(node, 2 * conditions_ - depth, 0);
          break;
        case Ends::kFlat: add_zero(node, 1 + depth, 0); break;
        case Ends::kMirror: add_zero(node, 1 + 2 * depth, 0); break;
        case Ends::kReflect:
          add_zero(node, 1 + 2 * depth, axis_.distance(at_start ? 1 : node - 1, node) / 2);
          break;
      }
    }
  }

  /// Adds the condition that a derivative is zero at `shift` from an end node, as a Taylor series
  /// about that node. The series stops at an even order: under an odd degree another piece starts
  /// at the node, and symmetry zeroes its last term.
  void add_zero(int node, int order, double shift) {
    Row sum{}, row;
    double factor = 1;
    for (int k = order; k < width_ && factor != 0; ++k) {
      const auto term = at_node(node, k, row);
      for (int j = 0; j < width_; ++j) sum[j] += factor * term[j];
      factor *= shift / (k + 1 - order);
    }
    add(node, std::span(sum).first(width_), -1);
  }

  /// A natural end on clamped knots, where several derivatives are to be zero. That is the same as
  /// zeroing the outer B-spline coefficients of the lowest of them, and this adds the condition for
  /// the one from `first` on. Conditions on the higher derivatives would lose it to rounding errors
  /// beside a short cell.
  void add_zero_difference(int node, int first) {
    const int order = conditions_ + 1;
    const std::vector<double>& knots = axis_.knots();
    Row row{};
    double* const weights = &row[first - node];
    weights[0] = 1;
    for (int k = order; k > 0; --k) {
      for (int j = order - k; j >= 0; --j) {
        const double span = knots[first + j + degree_ + 1] - knots[first + j + k];
        const double share = weights[j] * ((knots.back() - knots.front()) / span);
        weights[j + 1] += share;
        weights[j] = -share;
      }
    }
    add(node, std::span(row).first(width_), -1);
  }

  /// Adds a not-a-knot condition: the highest derivative is the same in `cell` as in the one
  /// before.
  void add_no_jump(int cell) {
    Row jump{}, after;
    axis_.weights_at(cell - 1, cell, degree_, jump.data());
    axis_.weights_at(cell, cell, degree_, after.data());
    for (int j = 0; j <= degree_; ++j) jump[j + 1] -= after[j];
    add(cell - 1, std::span(jump).first(degree_ + 2), -1);
  }

  const SplineAxis& axis_;
  /// `conditions_` counts those at each end, and `width_` the B-splines that are not zero at a
  /// node.
  const int degree_, conditions_, width_;
  BandedFactors factors_;
  /// Near the ends of an uneven axis, equations wait here until pivoting orders them.
  std::vector<Equation> waiting_;
  bool is_pivoting_ = false;
};

}  // namespace

int least_nodes(const SplineAxis& axis, Ends ends) {
  if (axis.is_periodic()) return 2;
  if (ends == Ends::kNotAKnot) return axis.degree() + 1;
  return ends == Ends::kNatural ? axis.degree() / 2 + 1 : 2;
}

BandedFactors factorise(const SplineAxis& axis, Ends ends) {
  return axis.is_periodic() ? AxisFit(axis).around() : AxisFit(axis).between(ends);
}

}  // namespace knotwork
