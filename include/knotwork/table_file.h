#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "knotwork/array.h"
#include "knotwork/interpolator.h"

namespace knotwork {

/// What a table file holds, on the host. `Interpolator::save` and `load` go through it.
struct TableFile {
  /// Waits for the GPU.
  static TableFile of(const Interpolator& spline, const Context& context);
  /// Checks all that an `Interpolator` would, before it reads the coefficients.
  static TableFile read(const std::filesystem::path& path);
  void write(const std::filesystem::path& path) const;

  Grid grid;
  InterpolatorOptions options;
  KnotRule knot_rule;
  /// As `Interpolator::copy_stored` writes them.
  ArrayView coefficients;
  /// Of the results. It may be narrower than that of the coefficients.
  DType dtype;
  /// JSON that only Python reads, or nothing.
  std::string labels = {};
  /// Any memory that the views above need.
  std::vector<Array> arrays = {};
};

}  // namespace knotwork
