#pragma once

#include "api/interpolator/coefficient_table.h"
#include "core/interpolator/axis_taps.h"
#include "knotwork/interpolator.h"

namespace knotwork {

/// Checks the number of limits. Coefficients, in the order given, lose the axes that have any.
Dims shape_of_integral(const GridSpec& spec, Interpolator::Limits limits, Dims coefficients);

/// The integral of any table on a grid, over those axes that have limits. It is a row of taps on
/// each, and a constant for the part of the box where the table is the fill value.
class Integral {
 public:
  /// `nu` is as in `LinearMaps::integrate`. Waits for limits that are on a GPU.
  Integral(const GridSpec& spec, Interpolator::Limits limits, std::span<const int> nu,
           const Context& context);

  /// The size of the box, which is negative if an odd number of limits descend.
  double volume() const { return volume_; }

  void apply(const CoefficientTable& table, const MutableArrayView& out,
             const Context& context) const;
  /// `out` has coefficients in the order given.
  void transpose(const ArrayView& cotangent, const MutableArrayView& out,
                 const Context& context) const;

 private:
  struct Row {
    int axis;
    Quadrature rule;
    /// The rule weighs this derivative.
    int order;
  };

  Row row_of(int a, double low, double high);
  /// With axes of length 1 for those that are integrated.
  template <typename View>
  View in_kernel_order(View result) const;
  void apply_rows(Executor& executor, const CoefficientTable& table,
                  const MutableArrayView& out) const;
  void apply_to_pchip(Executor& executor, const CoefficientTable& table,
                      const MutableArrayView& out) const;

  const GridSpec& spec_;
  Interpolator::Limits limits_;
  std::vector<Row> rows_;
  double volume_ = 1, volume_with_values_ = 1;
};

}  // namespace knotwork
