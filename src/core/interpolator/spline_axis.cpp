#include "core/interpolator/spline_axis.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/error.h"
#include "core/huge_pages.h"
#include "core/numbers.h"
#include "core/sample/even_axis.h"
#include "knotwork/detail/bspline.h"

namespace knotwork {

namespace {

constexpr std::int64_t kMaxNodes = (std::int64_t{1} << 31) - 64;
constexpr std::int64_t kBucketsPerCell = 4;
constexpr std::int64_t kMaxBuckets = 1 << 24;

void check_node_count(std::int64_t count, std::string_view name) {
  if (count < 1) fail(name, "an axis needs at least 1 node, but this has ", count);
  if (count > kMaxNodes) fail(name, "an axis has at most ", kMaxNodes, " nodes, not ", count);
}

double rounding_near(double a, double b, DType dtype = kFloat64) {
  return 4 * ulp(std::max(std::abs(a), std::abs(b)), dtype);
}

/// The least coordinate whose nearest node is `high`. It bisects on the rounded fraction of the
/// step, since that is what decides.
double nearest_threshold(double low, double high, bool tie_goes_up) {
  const double middle = std::midpoint(low, high), tolerance = rounding_near(low, high);
  double below = std::max(middle - tolerance, low), above = std::min(middle + tolerance, high);
  for (;;) {
    const double x = std::midpoint(below, above), fraction = (x - low) / (high - low);
    if (x == below || x == above) return above;
    (fraction > 0.5 || (fraction == 0.5 && tie_goes_up) ? above : below) = x;
  }
}

/// A cubic's weights at a knot, which are most of the work of a long fit. This takes half the
/// divisions of the general recurrence.
void cubic_weights_at_knot(const double* t, double* weights) {
  const double middle = 1 / (t[1] - t[-1]), before = t[0] - t[-1], after = t[1] - t[0];
  const double left = after * middle / (t[1] - t[-2]), right = before * middle / (t[2] - t[-1]);
  weights[0] = left * after;
  weights[1] = left * (t[0] - t[-2]) + right * (t[2] - t[0]);
  weights[2] = right * before;
  weights[3] = 0;
}

/// Whether the steps under the B-splines at either end differ widely. Pickles depend on this rule.
bool has_rough_end(std::span<const double> nodes, int degree) {
  constexpr double kMostRatio = 6;
  const std::size_t count = std::min<std::size_t>(degree + 2, nodes.size());
  return std::ranges::any_of(std::array{nodes.first(count), nodes.last(count)}, [](auto end) {
    double least = HUGE_VAL, greatest = 0;
    for (std::size_t i = 1; i < end.size(); ++i) {
      least = std::min(least, end[i] - end[i - 1]);
      greatest = std::max(greatest, end[i] - end[i - 1]);
    }
    return greatest > kMostRatio * least;
  });
}

}  // namespace

SplineAxis::SplineAxis(const Uniform& uniform, const AxisSettings& settings, std::string_view name)
    : settings_(settings), reversed_(uniform.count > 1 && uniform.last < uniform.first) {
  check_node_count(uniform.count, name);
  if (!std::isfinite(uniform.first) || !std::isfinite(uniform.last) ||
      (uniform.first == uniform.last && uniform.count > 1)) {
    fail(name, "the ends of a Uniform axis must be finite and distinct, but are ", uniform.first,
         " and ", uniform.last);
  }
  const double far_end = uniform.count > 1 ? uniform.last : uniform.first;
  set_span(std::min(uniform.first, far_end), std::max(uniform.first, far_end), uniform.count,
           kFloat64, name);
  if (uniform.log) {
    if (axis_.first <= 0)
      fail(name, "the ends of a log axis must be positive, but one is ", axis_.first);
    if (settings.period != 0) fail(name, "a log axis cannot have a period");
    axis_.is_log = true;
    axis_.first = std::log(axis_.first);
    axis_.last = std::log(axis_.last);
    // Ways to compute a node, such as numpy.geomspace, differ by this much.
    axis_.snap = 8 * DBL_EPSILON * std::max({1.0, -axis_.first, axis_.last});
    axis_.low = axis_.first - axis_.snap;
    axis_.high = axis_.last + axis_.snap;
  }
  if (intervals_ == 0) return;

  set_step();
  if (!std::isfinite(axis_.scale) ||
      axis_.step < std::max(ulp(std::max(-axis_.first, axis_.last), kFloat64), 2 * axis_.snap)) {
    fail(name, "a step of ", axis_.step, " is too small to tell nodes near ", uniform.first,
         " apart");
  }

  const double last = axis_.last;
  close_seam(axis_.step, kFloat64, name);
  // A uniform axis gets explicit knots where arithmetic would not be exact: for nearest's ties, and
  // under a period, for a closing cell of another width or a last node that the step does not
  // reproduce.
  const bool stays_uniform =
      intervals_ < node_count_ ||
      (std::abs(axis_.last - last - axis_.step) <= rounding_near(axis_.first, axis_.last) &&
       (degree_ > 1 || detail::uniform_node(axis_, node_count_ - 1) == last));
  axis_.bucket_count = axis_.cells;
  if (stays_uniform && degree_ > 0) return;
  std::vector<double> nodes(node_count_);
  for (int i = 0; i < node_count_; ++i) nodes[i] = detail::uniform_node(axis_, i);
  nodes.front() = axis_.first;
  nodes.back() = last;
  build_knots(std::move(nodes));
}

SplineAxis::SplineAxis(GivenNodes given, const AxisSettings& settings, std::string_view name)
    : settings_(settings) {
  std::vector<double>& nodes = given.nodes;
  const std::int64_t count = std::ssize(nodes);
  check_node_count(count, name);
  axis_.epoch = given.epoch;
  reversed_ = count > 1 && nodes[1] < nodes[0];
  for (std::int64_t i = 0; i < count; ++i) {
    if (!std::isfinite(nodes[i]))
      fail(name, "nodes must be finite, but node ", i, " is ", nodes[i]);
    if (i > 0 && !(reversed_ ? nodes[i] < nodes[i - 1] : nodes[i] > nodes[i - 1])) {
      fail(name, "nodes must be strictly monotone, but node ", i, " is ", nodes[i] + given.epoch,
           " after ", nodes[i - 1] + given.epoch);
    }
  }
  if (reversed_) std::ranges::reverse(nodes);
  set_span(nodes.front(), nodes.back(), count, given.dtype, name);
  if (intervals_ == 0) return;
  close_seam(std::min(nodes[1] - nodes[0], nodes[count - 1] - nodes[count - 2]), given.dtype, name);
  // Nearest keeps its knots even then, to break ties.
  adopt_step(nodes) && degree_ > 0 ? keep_edges(std::move(nodes)) : build_knots(std::move(nodes));
}

void SplineAxis::set_step() {
  axis_.step = mean_step();
  axis_.scale = intervals_ / (axis_.last - axis_.first);
  axis_.origin = reversed_ ? axis_.last : axis_.first;
  axis_.origin_index = reversed_ ? intervals_ : 0;
  axis_.lead = degree_ % 2 == 0 ? 0.5 : 0;
}

/// Makes the axis uniform if no node would then move by more than locating a point rounds anyway.
/// Nodes that their own dtype or a large offset has rounded coarsely are uneven.
bool SplineAxis::adopt_step(std::span<const double> nodes) {
  // SciPy's linear tables keep its rounding, which is the same for any part of an axis.
  if (!is_ordinary_step(mean_step()) || (settings_.like_scipy && degree_ == 1)) return false;
  const detail::Axis uneven = axis_;
  set_step();
  const double tolerance = std::max(kEvenTolerance, 4 * DBL_EPSILON * intervals_);
  for (int i = 0; i < node_count_; ++i) {
    if (std::abs((nodes[i] - axis_.first) * axis_.scale - i) > tolerance) {
      axis_ = uneven;
      return false;
    }
  }
  axis_.bucket_count = axis_.cells;
  return true;
}

void SplineAxis::keep_edges(std::vector<double> nodes) {
  if (intervals_ == node_count_) nodes.push_back(axis_.last);
  if (degree_ % 2 == 0) {
    nodes.push_back(axis_.last + axis_.step / 2);
    for (int i = intervals_; i > 0; --i) nodes[i] = std::midpoint(nodes[i - 1], nodes[i]);
    nodes.front() -= axis_.step / 2;
  }
  for (int i = 1; i < axis_.cells; ++i) {
    if (nodes[i] == detail::uniform_node(axis_, i - axis_.lead)) continue;
    edges_ = std::move(nodes);
    return;
  }
}

void SplineAxis::set_span(double first, double last, std::int64_t count, DType dtype,
                          std::string_view name) {
  const double period = settings_.period;
  if (!std::isfinite(last - first)) fail(name, "the span from ", first, " to ", last, " overflows");
  if (!(period >= 0 && std::isfinite(first + period))) {
    fail(name, "a period must be positive and finite, but is ", period);
  }
  node_count_ = static_cast<int>(count);
  intervals_ = node_count_ - 1;
  degree_ = count == 1 ? 0 : settings_.degree;
  axis_.bucket_count = axis_.cells = intervals_ + (degree_ % 2 == 0);
  axis_.first = first;
  axis_.last = last;
  axis_.low = first - (settings_.like_scipy ? 0 : ulp(first, dtype));
  axis_.high = last + (settings_.like_scipy ? 0 : ulp(last, dtype));
  reach_ = {axis_.low, axis_.high};
  ends_ = {first + axis_.epoch, last + axis_.epoch};
  const bool continues =
      settings_.outside == Outside::kLinear || settings_.outside == Outside::kExtend;
  axis_.outside = period > 0 || (continues && degree_ == 0) ? Outside::kClamp : settings_.outside;
}

void SplineAxis::close_seam(double end_step, DType dtype, std::string_view name) {
  const double period = settings_.period, span = axis_.last - axis_.first;
  if (period == 0) return;
  // A period within rounding of the span is taken to equal it: nodes from numpy.arange drift by an
  // ulp each, and a sliver of a closing cell would ruin a spline.
  const double drift = node_count_ * rounding_near(axis_.first, axis_.last, dtype) / 4;
  const double tolerance = std::clamp(drift, end_step / 1024, end_step / 4);
  if (period < span - tolerance) {
    fail(name, "a period of ", period, " is shorter than the axis, which spans ", span);
  }
  axis_.period = period;
  if (period <= span + tolerance) return;
  axis_.high = axis_.last = axis_.first + period;
  ++intervals_;
  ++axis_.cells;
}

void SplineAxis::build_knots(std::vector<double> nodes) {
  if (intervals_ == node_count_) nodes.push_back(axis_.last);
  const auto node = [&](int i) {
    const int end = std::clamp(i, 0, intervals_), inward = i < 0 ? 1 : -1;
    if (i == end) return nodes[i];
    if (!is_periodic()) return nodes[end] + std::abs(i - end) * (nodes[end] - nodes[end + inward]);
    const int inside = (i % intervals_ + intervals_) % intervals_,
              periods = (i - inside) / intervals_;
    return nodes[inside] + periods * (axis_.last - axis_.first);
  };
  const bool tie_goes_up = !reversed_ && !settings_.like_scipy;
  reserve_in_huge_pages(knots_, std::int64_t{axis_.cells} + 1 + std::int64_t{2} * degree_);
  for (int i = -degree_; i <= axis_.cells + degree_; ++i) {
    if (degree_ % 2 == 1) {
      knots_.push_back(node(i));
    } else if (degree_ == 0 && i > 0 && i < axis_.cells) {
      knots_.push_back(nearest_threshold(nodes[i - 1], nodes[i], tie_goes_up));
    } else {
      knots_.push_back(std::midpoint(node(i - 1), node(i)));
    }
  }
  has_rough_end_ = degree_ > 1 && !is_periodic() && has_rough_end(nodes, degree_);
  if (settings_.fitted && has_rough_end_) clamp_knots();
  if (is_clamped_ || degree_ % 2 == 0) nodes_ = std::move(nodes);
  build_buckets();
}

void SplineAxis::clamp_knots() {
  is_clamped_ = true;
  // With too few nodes for these ends, no fit will be made.
  if (settings_.fitted == Ends::kNotAKnot && node_count_ > degree_) unused_knots_ = degree_ / 2;
  knots_.erase(knots_.end() - unused_knots_, knots_.end());
  knots_.erase(knots_.begin(), knots_.begin() + unused_knots_);
  axis_.cells -= 2 * unused_knots_;
  std::fill_n(knots_.begin(), degree_ + 1, axis_.first);
  std::fill_n(knots_.rbegin(), degree_ + 1, axis_.last);
}

SplineAxis SplineAxis::with_knots(std::optional<Ends> fitted) const {
  SplineAxis other = *this;
  if (!has_two_bases()) return other;
  std::vector<double> nodes(node_count_);
  for (int i = 0; i < node_count_; ++i) nodes[i] = position(i);
  other.settings_.fitted = fitted;
  other.axis_.cells += 2 * std::exchange(other.unused_knots_, 0);
  other.is_clamped_ = false;
  other.knots_.clear(), other.nodes_.clear();
  other.build_knots(std::move(nodes));
  return other;
}

double SplineAxis::position(int node) const {
  if (intervals_ == 0) return axis_.first;
  if (!knots_.empty()) return nodes_.empty() ? knots_[degree_ + node] : nodes_[node];
  if (!edges_.empty() && degree_ % 2 == 1) return edges_[node];
  return node == 0            ? axis_.first
         : node == intervals_ ? axis_.last
                              : detail::uniform_node(axis_, node);
}

double SplineAxis::coordinate(int node) const {
  if (!axis_.is_log) return position(node);
  return node == 0 ? ends_.first : node == intervals_ ? ends_.second : std::exp(position(node));
}

std::vector<double> SplineAxis::given_nodes() const {
  std::vector<double> nodes(node_count_);
  for (int i = 0; i < node_count_; ++i) nodes[i] = coordinate(i) + axis_.epoch;
  if (reversed_) std::ranges::reverse(nodes);
  return nodes;
}

void SplineAxis::build_buckets() {
  axis_.bucket_count = static_cast<int>(std::min(kBucketsPerCell * axis_.cells, kMaxBuckets));
  axis_.scale = axis_.bucket_count / (axis_.last - axis_.first);
  // Rounding cannot mislead a query: it goes through the same monotone `bucket_of` as the nodes.
  reserve_in_huge_pages(buckets_, axis_.bucket_count + 1);
  buckets_.assign(axis_.bucket_count + 1, 0);
  int most = 0;
  for (int node = 1; node < axis_.cells; ++node) {
    most = std::max(most, ++buckets_[detail::bucket_of(axis_, knots_[degree_ + node]) + 1]);
  }
  axis_.widest_bucket = 1 + most;
  std::partial_sum(buckets_.begin(), buckets_.end(), buckets_.begin());
}

double SplineAxis::distance(int from, int to) const {
  return knots_.empty() ? to - from : (position(to) - position(from)) / mean_step();
}

void SplineAxis::weights_at(int cell, int node, int order, double* weights) const {
  if (knots_.empty()) {
    const auto knot = [&](int i) { return cell + i - node - axis_.lead; };
    return detail::bspline_weights(knot, 0.0, degree_, order, weights);
  }
  const double* const knots = &knots_[degree_ + cell];
  const double x = position(node), unit = mean_step();
  if (degree_ == 3 && order == 0 && x == knots[0]) return cubic_weights_at_knot(knots, weights);
  detail::bspline_weights([&](int i) { return (knots[i] - x) / unit; }, 0.0, degree_, order,
                          weights);
}

}  // namespace knotwork
