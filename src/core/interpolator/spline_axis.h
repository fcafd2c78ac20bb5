#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "knotwork/detail/axis.h"
#include "knotwork/grid.h"

namespace knotwork {

struct AxisSettings {
  int degree;
  Outside outside = Outside::kFill;
  double period = 0;
  bool like_scipy = false;
  /// If set, an uneven axis gets the knots that suit a fit with these ends.
  std::optional<Ends> fitted = {};
};

/// Whether float32 can hold a step, and its inverse, with room to spare.
inline bool is_ordinary_step(double step) { return step >= 0x1p-40 && step <= 0x1p100; }

/// The nodes of an axis that was given as an array.
struct GivenNodes {
  /// Measured from the epoch.
  std::vector<double> nodes;
  DType dtype = kFloat64;
  double epoch = 0;
};

/// A checked grid axis and the tables that locate points on it, on the host. It always ascends. A
/// period that is longer than the axis adds a closing node, which repeats the first.
///
/// The coefficients that users see are for knots that continue past the ends at the end spacings.
/// Where the steps near an end differ widely (a rough end), that basis needs huge coefficients,
/// which cancel. So a fit then uses clamped knots, which repeat the end node, and not-a-knot ends
/// leave out the knots that they would not use.
class SplineAxis {
 public:
  /// `name` starts any error message.
  SplineAxis(const Uniform& uniform, const AxisSettings& settings, std::string_view name);
  SplineAxis(GivenNodes given, const AxisSettings& settings, std::string_view name);

  /// The same axis with the knots for a fit, or else with those that users see.
  SplineAxis with_knots(std::optional<Ends> fitted) const;
  /// Whether the knots for a fit differ from those that users see.
  bool has_two_bases() const { return has_rough_end_; }
  bool is_clamped() const { return is_clamped_; }

  /// Zero for a single node, whatever was asked for.
  int degree() const { return degree_; }
  /// Without a closing node.
  int node_count() const { return node_count_; }
  /// The steps from node to node, the one to a closing node included.
  int intervals() const { return intervals_; }
  int cells() const { return axis_.cells; }
  int coefficient_count() const { return axis_.cells + degree_; }
  /// The same, for the knots that users see.
  int continued_count() const { return coefficient_count() + 2 * unused_knots_; }
  /// Whether the coefficients differ from the values.
  bool needs_fit() const { return degree_ > 1 || coefficient_count() != node_count_; }
  /// Whether the nodes were given in descending order.
  bool is_reversed() const { return reversed_; }
  bool is_periodic() const { return axis_.period != 0; }
  bool refuses_outside() const { return axis_.outside == Outside::kError; }
  double epoch() const { return axis_.epoch; }
  /// The coordinates that count as inside, measured from the epoch.
  std::pair<double, double> reach() const { return reach_; }
  /// The first and last nodes, as a caller would write them.
  std::pair<double, double> ends() const { return ends_; }
  /// The same, but under a period the end of that.
  std::pair<double, double> bounds() const {
    return {ends_.first, is_periodic() ? ends_.first + axis_.period : ends_.second};
  }

  /// Whether points are located by arithmetic alone. Evenly spaced arrays qualify too.
  bool is_uniform() const { return knots_.empty(); }
  /// Empty on a uniform axis.
  const std::vector<double>& knots() const { return knots_; }
  /// The axis for a kernel. `place(table)` returns the address at which that finds a vector.
  template <typename Place>
  detail::Axis for_kernel(Place place) const {
    detail::Axis axis = axis_;
    axis.nodes = knots_.empty() ? nullptr : place(knots_) + degree_;
    axis.buckets = place(buckets_);
    axis.edges = edges_.empty() ? nullptr : place(edges_);
    return axis;
  }
  detail::Axis on_host() const {
    return for_kernel([](const auto& table) { return table.data(); });
  }

  /// Where a node is, measured from the epoch, or its logarithm.
  double position(int node) const;
  /// The same, as a coordinate that is measured from the epoch.
  double coordinate(int node) const;
  /// The nodes as a caller would write them, to rounding.
  std::vector<double> given_nodes() const;
  int cell_of(int node) const { return std::clamp(node - unused_knots_, 0, axis_.cells - 1); }
  /// The derivative of each B-spline of `cell` at a node, with the mean step as the unit.
  void weights_at(int cell, int node, int order, double* weights) const;
  /// From one node to another, in that unit.
  double distance(int from, int to) const;

 private:
  void set_span(double first, double last, std::int64_t count, DType dtype, std::string_view name);
  void set_step();
  bool adopt_step(std::span<const double> nodes);
  void keep_edges(std::vector<double> nodes);
  void close_seam(double end_step, DType dtype, std::string_view name);
  void build_knots(std::vector<double> nodes);
  void clamp_knots();
  void build_buckets();
  double mean_step() const { return (axis_.last - axis_.first) / intervals_; }

  detail::Axis axis_{};
  AxisSettings settings_;
  int degree_ = 0, node_count_ = 0, intervals_ = 0;
  /// The knots that are left out at each end.
  int unused_knots_ = 0;
  bool reversed_ = false, is_clamped_ = false, has_rough_end_ = false;
  std::pair<double, double> reach_, ends_;
  std::vector<double> knots_;
  /// Kept only where they are not among the knots.
  std::vector<double> nodes_;
  std::vector<int> buckets_;
  /// See `detail::Axis::edges`.
  std::vector<double> edges_;
};

}  // namespace knotwork
