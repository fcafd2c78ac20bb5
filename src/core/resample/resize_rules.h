#pragma once

#include <string_view>

#include "core/resample/tap_rule.h"
#include "knotwork/resize.h"

// Turns the options of a resize, and the conventions of the library that it follows, into tap
// rules.
namespace knotwork {

/// The options' axes, checked and counted from the front. Also checks that the other lists match.
AxisList<int> resized_axes(std::string_view call, const ResizeOptions& options, int rank);

/// The size that a scale factor gives the `k`-th resized axis.
std::int64_t scaled_size(std::string_view call, const ResizeOptions& options, int k,
                         std::int64_t size);

/// A resize between two shapes, with every option settled.
class ResizeRules {
 public:
  ResizeRules(std::string_view call, const ResizeOptions& options, const Dims& from,
              const Dims& to);

  const AxisList<int>& axes() const { return axes_; }
  bool is_nearest() const { return kind_ == Filter::kNearest; }
  /// Whether integers are rounded after every axis, and not once.
  bool rounds_each_axis() const;
  /// For the `k`-th resized axis. Neither shape may be empty.
  TapRule rule(int k) const;

 private:
  void check_shapes() const;
  void set_shape(TapRule& rule) const;
  void set_positions(TapRule& rule, int k) const;
  bool keeps_scale(int k) const;
  bool is_like(Like library) const { return options_.like == library; }

  std::string_view call_;
  const ResizeOptions& options_;
  const Dims& from_;
  const Dims& to_;
  AxisList<int> axes_;
  Filter::Kind kind_;
  bool antialias_;
  Align align_;
  Edge edge_;
  Tie tie_;
  double a_;
  int lobes_, degree_;
};

/// The filter that the options select, once defaults are applied.
Filter::Kind filter_kind(const ResizeOptions& options);

}  // namespace knotwork
