#pragma once

#include <string_view>

#include "core/resample/positions.h"
#include "knotwork/resize.h"

// Turns the options of a resize, and the conventions of the library that it follows, into tap
// rules.
namespace knotwork {

/// The options' axes, checked and counted from the front. Also checks that the other lists match.
AxisList<int> resized_axes(std::string_view call, const ResizeOptions& options, int rank);

/// The size that a scale factor gives the `k`-th resized axis.
std::int64_t scaled_size(std::string_view call, const ResizeOptions& options, int k,
                         std::int64_t size);

/// Checks the parameters of a cubic, a Lanczos window and a spline.
void check_filter(std::string_view call, double a, int lobes, int degree);

/// Whether every axis has the nearest filter, once defaults are applied.
bool is_nearest(const ResizeOptions& options);

/// A resize between two shapes, with every option settled. `k` counts the resized axes.
class ResizeRules {
 public:
  ResizeRules(std::string_view call, const ResizeOptions& options, const Dims& from,
              const Dims& to);

  const AxisList<int>& axes() const { return axes_; }
  Filter::Kind kind(int k) const { return settings(k).kind; }
  /// Whether integers are rounded after every axis, and not once.
  bool rounds_each_axis() const;

  /// For these two, neither shape may be empty.
  AxisRule axis_rule(int k) const;
  /// A window that descends gives the rule of the one that ascends.
  TapRule rule(int k, std::optional<Window> window) const;

 private:
  struct Settings {
    Filter::Kind kind;
    bool antialias;
    Align align;
    Edge edge;
    Tie tie;
    double a;
    int lobes, degree;
  };

  Settings settings(int k) const;
  void check(const Settings& settings) const;
  void check_shapes() const;
  void set_shape(TapRule& rule, int k) const;
  bool keeps_scale(int k) const;
  bool is_like(Like library) const { return options_.like == library; }

  std::string_view call_;
  const ResizeOptions& options_;
  const Dims& from_;
  const Dims& to_;
  AxisList<int> axes_;
};

}  // namespace knotwork
