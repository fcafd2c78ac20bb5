#pragma once

#include <string>

#include "api/interpolator/coefficient_table.h"
#include "knotwork/interpolator.h"

namespace knotwork {

const CoefficientTable& coefficients_of(const Interpolator& spline);

/// The contents of a view, for code that knows its type only at run time.
struct LentTable {
  /// For a view that gives `result`. Work queued later on the context's stream sees the finished
  /// fit.
  LentTable(const CoefficientTable& source, DType result, const Context& context);

  /// Why there is no view of all the fields, or nothing.
  std::string obstacle() const;
  /// Those of the `detail::ViewSampler`.
  std::vector<std::byte> bytes() const;

  DType dtype;
  /// Those of the first node.
  ArrayView fields;
  Orders degrees;
  detail::Table table;
  std::vector<detail::Axis> axes;
  Dims strides;
};

}  // namespace knotwork
