#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "knotwork/interpolator.h"

// An interpolator one point at a time, for a JIT compiler, which learns its type only at run time.
// In both, `result` is the interpolator's dtype, or a narrower floating one.
namespace knotwork {

/// A `VectorView` of all the fields or, where a node has a scalar, a `SplineView`.
struct ViewBytes {
  /// Throws `DTypeError` if there is no such view. Waits for the fit, so any stream may use it.
  ViewBytes(const Interpolator& spline, DType result, const Context& context = {});

  std::vector<std::byte> bytes;
  Orders degrees;
  Dims field_shape;
};

/// Any interpolator on the host, behind C functions. Those take the reader's `address()`, and then
/// an array of doubles: a point, whose coordinates are measured from their axes' epochs.
class PointReader {
 public:
  PointReader(const Interpolator& spline, DType result);

  /// It holds three functions `void (address, point, out)`. For each field they write the value;
  /// that and the gradient; or those and the lower triangle of the Hessian.
  const void* address() const;
  /// Two more by name, which return bool. `(address, point, int64 orders, out)` writes a derivative
  /// to any `out`, and says if the orders are allowed. `(address, point)` says if `Outside::kError`
  /// refuses the point. What is refused gives NaN.
  static std::vector<std::pair<std::string, const void*>> entry_points();

  DType dtype() const;
  const Dims& field_shape() const;
  double epoch(int axis) const;

 private:
  std::shared_ptr<const class PointSource> source_;
};

}  // namespace knotwork
