#pragma once

#include "api/interpolator/device_grid.h"
#include "api/sample/packed_cubic.h"
#include "api/sample/sample.h"

namespace knotwork {

/// Coefficients on a grid: all that an interpolator is.
struct CoefficientTable {
  /// `borrow_options` is null, or the options under which the array may be borrowed.
  CoefficientTable(Executor& executor, std::shared_ptr<const DeviceGrid> shared_grid,
                   const ArrayView& array, Given given, const InterpolatorOptions* borrow_options);
  /// A copy on the executor's device, with coefficients of dtype `stored`.
  CoefficientTable(Executor& executor, const CoefficientTable& other, DType stored);

  const GridSpec& spec() const { return *grid->spec; }
  int leading_axes() const { return spec().first_axis(coefficients.rank()); }
  Query query(const Points& points) const;
  Dims result_shape(const Points& points) const;

  void evaluate(const Points& points, const Orders& nu, const MutableArrayView& value,
                const MutableArrayView* gradient, const Context& context) const;
  void hessian(const Points& points, const MutableArrayView& out, const Context& context) const;

  std::shared_ptr<const DeviceGrid> grid;
  std::shared_ptr<Storage> storage;
  /// In kernel order.
  ArrayView coefficients;
  /// The dtype of the results. The coefficients may be wider.
  DType dtype;
  /// Under `InvalidPoints::kZero` no point throws, even with `Outside::kError`.
  InvalidPoints invalid_points = InvalidPoints::kMarked;
  /// If so, borrowed coefficients cannot change under a packed copy.
  bool serves_one_call = false;

 private:
  void store(const Executor& executor, const ArrayView& source, DType stored);
  void fit(const Executor& executor, const ArrayView& values, DType stored);
  SampleRequest request(const Query& query, const MutableArrayView& value,
                        const MutableArrayView* gradient) const;
  bool has_hessian_pass() const;
  /// `out` has each Hessian along its last axis.
  void flat_hessian(const Points& points, const MutableArrayView& out,
                    const Context& context) const;
  void serve(const SampleRequest& own, const Orders& nu, const Context& context) const;
  void run(SampleRequest request, const Orders& nu, const Context& context) const;

  bool is_borrowed_ = false;
  PackedCubic packed_;
};

}  // namespace knotwork
