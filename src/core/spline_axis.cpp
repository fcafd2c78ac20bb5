#include "core/spline_axis.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "knotwork/detail/bspline.h"

namespace knotwork {

namespace {

constexpr std::int64_t kMaxNodes = (std::int64_t{1} << 31) - 64;
constexpr std::int64_t kBucketsPerCell = 4;
constexpr std::int64_t kMaxBuckets = 1 << 24;

void check_node_count(std::int64_t count, std::string_view name) {
  if (count < 2) fail(name, "an axis needs at least 2 nodes, but this has ", count);
  if (count > kMaxNodes) fail(name, "an axis has at most ", kMaxNodes, " nodes, not ", count);
}

/// The spacing of `dtype`'s numbers just above |x|. Integers are exact.
double ulp(double x, DType dtype) {
  if (!dtype.is_inexact() || x == 0) return 0;
  const int fraction_bits = dtype == kFloat64   ? 52
                            : dtype == kFloat32 ? 23
                            : dtype == kFloat16 ? 10
                                                : 7;
  return std::ldexp(1.0, std::ilogb(x) - fraction_bits);
}

}  // namespace

SplineAxis::SplineAxis(const Uniform& uniform, int degree, std::string_view name)
    : degree_(degree), reversed_(uniform.last < uniform.first) {
  check_node_count(uniform.count, name);
  if (!std::isfinite(uniform.first) || !std::isfinite(uniform.last) ||
      uniform.first == uniform.last) {
    fail(name, "the ends of a Uniform axis must be finite and distinct, but are ", uniform.first,
         " and ", uniform.last);
  }
  set_span(std::min(uniform.first, uniform.last), std::max(uniform.first, uniform.last),
           uniform.count, kFloat64, name);
  axis_.step = (axis_.last - axis_.first) / axis_.cells;
  axis_.scale = axis_.cells / (axis_.last - axis_.first);
  axis_.bucket_count = axis_.cells;
  axis_.origin = uniform.first;
  axis_.origin_index = reversed_ ? axis_.cells : 0;
  if (!std::isfinite(axis_.scale) ||
      axis_.step < ulp(std::max(-axis_.first, axis_.last), kFloat64)) {
    fail(name, "a step of ", axis_.step, " is too small to tell nodes near ", uniform.first,
         " apart");
  }
}

SplineAxis::SplineAxis(std::vector<double> nodes, DType dtype, int degree, std::string_view name)
    : degree_(degree) {
  const std::int64_t count = std::ssize(nodes);
  check_node_count(count, name);
  reversed_ = nodes[1] < nodes[0];
  for (std::int64_t i = 0; i < count; ++i) {
    if (!std::isfinite(nodes[i]))
      fail(name, "nodes must be finite, but node ", i, " is ", nodes[i]);
    if (i > 0 && !(reversed_ ? nodes[i] < nodes[i - 1] : nodes[i] > nodes[i - 1])) {
      fail(name, "nodes must be strictly monotone, but node ", i, " is ", nodes[i], " after ",
           nodes[i - 1]);
    }
  }
  if (reversed_) std::reverse(nodes.begin(), nodes.end());
  set_span(nodes.front(), nodes.back(), count, dtype, name);

  const double first_step = nodes[1] - nodes[0], last_step = nodes[count - 1] - nodes[count - 2];
  knots_.reserve(count + std::int64_t{2} * degree);
  for (int j = degree; j > 0; --j) knots_.push_back(axis_.first - j * first_step);
  knots_.insert(knots_.end(), nodes.begin(), nodes.end());
  for (int j = 1; j <= degree; ++j) knots_.push_back(axis_.last + j * last_step);
  build_buckets();
}

void SplineAxis::set_span(double first, double last, std::int64_t count, DType dtype,
                          std::string_view name) {
  if (!std::isfinite(last - first)) fail(name, "the span from ", first, " to ", last, " overflows");
  axis_.first = first;
  axis_.last = last;
  axis_.low = first - ulp(first, dtype);
  axis_.high = last + ulp(last, dtype);
  axis_.cells = static_cast<int>(count - 1);
}

void SplineAxis::build_buckets() {
  axis_.bucket_count = static_cast<int>(std::min(kBucketsPerCell * axis_.cells, kMaxBuckets));
  axis_.scale = axis_.bucket_count / (axis_.last - axis_.first);
  // Rounding cannot mislead a query: it goes through the same monotone `bucket_of` as the nodes.
  buckets_.assign(axis_.bucket_count + 1, 0);
  for (int node = 1; node < axis_.cells; ++node) {
    ++buckets_[detail::bucket_of(axis_, knots_[degree_ + node]) + 1];
  }
  axis_.widest_bucket = 1 + *std::max_element(buckets_.begin(), buckets_.end());
  std::partial_sum(buckets_.begin(), buckets_.end(), buckets_.begin());
}

detail::Axis SplineAxis::for_kernel(const double* knots, const int* buckets,
                                    Outside outside) const {
  detail::Axis axis = axis_;
  axis.nodes = knots_.empty() ? nullptr : knots + degree_;
  axis.buckets = buckets;
  axis.outside = outside;
  return axis;
}

int SplineAxis::least_nodes(Ends ends) const {
  return std::max(2, ends == Ends::kNotAKnot ? degree_ + 1 : (degree_ + 1) / 2);
}

void SplineAxis::weights_at(int cell, int node, int order, double* weights) const {
  // Measured from the node in mean steps, so that high derivatives neither overflow nor vanish.
  const double unit = (axis_.last - axis_.first) / axis_.cells;
  const auto knot = [&](int i) {
    return knots_.empty() ? cell + i - node
                          : (knots_[degree_ + cell + i] - knots_[degree_ + node]) / unit;
  };
  detail::bspline_weights(knot, 0.0, degree_, order, weights);
}

void SplineAxis::add_end_conditions(BandedFactors& factors, Ends ends, bool at_start) const {
  const int conditions = (degree_ - 1) / 2;
  const auto taps = static_cast<std::size_t>(degree_);
  for (int i = 0; i < conditions; ++i) {
    const int depth = at_start ? i : conditions - 1 - i;
    double row[kMaxBand + 1] = {}, right[kMaxBand];
    if (ends == Ends::kNatural) {
      const int node = at_start ? 0 : axis_.cells;
      const int cell = at_start ? 0 : node - 1;
      weights_at(cell, node, degree_ - 1 - depth, row);
      factors.add_row(node, {row + (node - cell), taps}, -1);
    } else {
      // The highest derivative does not jump at this inner node.
      const int node = at_start ? 1 + depth : axis_.cells - 1 - depth;
      weights_at(node - 1, node, degree_, row);
      weights_at(node, node, degree_, right);
      for (int j = 0; j <= degree_; ++j) row[j + 1] -= right[j];
      factors.add_row(node - 1, {row, taps + 2}, -1);
    }
  }
}

BandedFactors SplineAxis::factorise(Ends ends) const {
  BandedFactors factors;
  // The end nodes come outermost, so they are matched to rounding however uneven the axis is.
  for (int node = 0; node <= axis_.cells; ++node) {
    if (node == axis_.cells) add_end_conditions(factors, ends, false);
    const int cell = std::min(node, axis_.cells - 1);
    double row[kMaxBand];
    weights_at(cell, node, 0, row);
    factors.add_row(node, {row + (node - cell), static_cast<std::size_t>(degree_)}, node);
    if (node == 0) add_end_conditions(factors, ends, true);
  }
  return factors;
}

}  // namespace knotwork
