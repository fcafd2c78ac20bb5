#pragma once

#include "api/packed_cubic.h"
#include "api/sample.h"
#include "api/spline_grid.h"

namespace knotwork {

/// Coefficients on a grid: all that an interpolator is.
struct SplineTable {
  /// `lender` is null, or the options under which the array may be borrowed.
  SplineTable(Queue& queue, std::shared_ptr<const SplineGrid> shared_grid, const ArrayView& array,
              Given given, const InterpolatorOptions* lender);
  /// A copy on the queue's device, with coefficients of dtype `stored`.
  SplineTable(Queue& queue, const SplineTable& other, DType stored);

  const SplineSpace& space() const { return *grid->space; }
  int leading_axes() const { return space().first_axis(coefficients.rank()); }
  Query query(const Points& points) const;

  void evaluate(const Points& points, const Orders& nu, const MutableArrayView& value,
                const MutableArrayView* gradient, const Context& context) const;

  std::shared_ptr<const SplineGrid> grid;
  std::shared_ptr<Storage> storage;
  /// In kernel order.
  ArrayView coefficients;
  /// Of results. The coefficients may be wider.
  DType dtype;
  /// Under `Strays::kZero`, no point is refused either.
  Strays strays = Strays::kMarked;

 private:
  void store(const Queue& queue, const ArrayView& source, DType stored);
  void fit(const Queue& queue, const ArrayView& values, DType stored);
  void check_derivative(const Orders& nu) const;
  SampleRequest request(const Query& query, const MutableArrayView& value,
                        const MutableArrayView* gradient) const;
  void run(SampleRequest request, const Orders& nu, const Context& context) const;

  bool is_borrowed_ = false;
  PackedCubic packed_;
};

}  // namespace knotwork
