#pragma once

#include <string_view>
#include <vector>

#include "core/banded.h"
#include "knotwork/detail/axis.h"
#include "knotwork/interpolator.h"

namespace knotwork {

/// A checked grid axis and the tables that locate points on it, on the host. It always ascends.
class SplineAxis {
 public:
  /// `name` starts any error message.
  SplineAxis(const Uniform& uniform, int degree, std::string_view name);
  /// `dtype` is the one that the nodes were given in.
  SplineAxis(std::vector<double> nodes, DType dtype, int degree, std::string_view name);

  int degree() const { return degree_; }
  int node_count() const { return axis_.cells + 1; }
  int coefficient_count() const { return axis_.cells + degree_; }
  /// Whether the nodes were given in descending order.
  bool is_reversed() const { return reversed_; }

  /// Both are empty on a uniform axis.
  const std::vector<double>& knots() const { return knots_; }
  const std::vector<int>& buckets() const { return buckets_; }
  /// The axis for a kernel that finds those two tables at the given addresses.
  detail::Axis for_kernel(const double* knots, const int* buckets, Outside outside) const;

  /// The fewest nodes that determine a spline with these ends.
  int least_nodes(Ends ends) const;
  /// Factors the system that turns values into coefficients.
  BandedFactors factorise(Ends ends) const;

 private:
  void set_span(double first, double last, std::int64_t count, DType dtype, std::string_view name);
  void build_buckets();
  /// Adds the rows that settle the free coefficients at one end.
  void add_end_conditions(BandedFactors& factors, Ends ends, bool at_start) const;
  /// The derivative of each B-spline of `cell` at one of its two nodes, in any consistent unit.
  void weights_at(int cell, int node, int order, double* weights) const;

  detail::Axis axis_{};
  int degree_;
  bool reversed_ = false;
  std::vector<double> knots_;
  std::vector<int> buckets_;
};

}  // namespace knotwork
