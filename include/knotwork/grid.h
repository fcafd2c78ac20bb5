#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "knotwork/array_view.h"
#include "knotwork/fill.h"
#include "knotwork/options.h"

namespace knotwork {

/// `count` evenly spaced nodes, both ends included, at `numpy.linspace`'s values.
struct Uniform {
  double first;
  double last;
  std::int64_t count;
  /// Spaces the nodes and interpolates in log x. Coordinates and derivatives are still in x.
  bool log = false;

  std::vector<double> nodes() const;
};

/// Each axis is uniform, or a strictly monotone 1-d array. Arrays may always be on the host.
using Grid = std::vector<std::variant<Uniform, ArrayView>>;

/// One setting for all axes, or one for each.
template <typename T>
class PerAxis {
 public:
  PerAxis(T shared) : values_{shared} {}
  PerAxis(std::initializer_list<T> each) : values_(each) {}
  explicit PerAxis(std::vector<T> each) : values_(std::move(each)) {}

  /// How many settings were given.
  int size() const { return static_cast<int>(values_.size()); }
  T operator[](int axis) const { return values_[values_.size() == 1 ? 0 : axis]; }

 private:
  std::vector<T> values_;
};

struct InterpolatorOptions {
  PerAxis<Method> method = Method::kLinear;
  PerAxis<Ends> ends = Ends::kNotAKnot;
  PerAxis<Outside> outside = Outside::kFill;
  /// Integers that stay integers have no NaN, so with this default they refuse a point that has no
  /// value.
  Fill fill = std::numeric_limits<double>::quiet_NaN();
  /// Zero for none. A period overrides `ends` and `outside` on its axis.
  PerAxis<double> period = 0.0;
  /// If set, nearest and linear axes drop corners that are NaN, and renormalise. The result is NaN
  /// if the weight that is left is zero, or less than this.
  std::optional<double> skipna = {};
  /// The axis of the values at which the grid starts. The other axes stay in place.
  int axis = 0;
  /// If false, values that need neither a fit nor a change of dtype are borrowed.
  bool copy = true;
  /// If false, a fit trusts that the values are finite, far from overflow, and equal across the
  /// seam of a period, and so does not wait for the GPU.
  bool check = true;
  /// Kept alive for as long as borrowed values may still be read.
  std::shared_ptr<const void> owner = nullptr;
  /// SciPy's rules: a tie goes to the lower coordinate, an end reaches no further than its node,
  /// and `Outside::kError` refuses NaN too.
  bool like_scipy = false;
};

}  // namespace knotwork
