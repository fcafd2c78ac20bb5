#pragma once

#include "api/interpolator/lent_table.h"
#include "cpu/point_jets.h"

namespace knotwork {

/// Any interpolator on the host, one point at a time, for code that a JIT compiler made. What has
/// no view goes to the portable kernel. Coordinates are measured from their axes' epochs.
class PointReader : public cpu::PointTable {
 public:
  /// `result` is the interpolator's dtype, or a narrower floating one.
  PointReader(Interpolator spline, DType result);

  /// The C functions that take its address, by name.
  static std::vector<std::pair<std::string, const void*>> entry_points();

  DType dtype() const { return lent_.dtype; }
  const Dims& field_shape() const { return lent_.fields.shape; }
  double epoch(int axis) const { return lent_.axes[axis].epoch; }

 private:
  template <int Derivatives>
  static void portable_jets(const PointTable* table, const double* point, void* out);
  /// Returns false for orders that the interpolator refuses.
  static bool derivative(const PointTable* table, const double* point, const std::int64_t* orders,
                         void* out);
  /// Whether a coordinate is outside an axis that has `Outside::kError`.
  static bool refuses(const PointTable* table, const double* point);

  /// Writes each field's result, `spacing` results apart.
  void write(const double* point, const Orders& nu, void* out, int spacing) const;

  Interpolator spline_;
  LentTable lent_;
  LoopNest<1> field_offsets_;
};

}  // namespace knotwork
