#pragma once

#include "knotwork/dtype.h"
#include "knotwork/points.h"
#include "knotwork/spline_view.h"

namespace knotwork::cpu {

/// A view that is called through C functions, by code that a JIT compiler made.
struct PointTable {
  /// Writes a `detail::Jet` for each field. Coordinates are measured from their axes' epochs.
  using Jets = void (*)(const PointTable* table, const double* point, void* out);

  /// By the highest order of derivative.
  Jets jets[3];
  std::int64_t fields;
  alignas(double) std::byte sampler[sizeof(detail::ViewSampler<double, kMaxGridRank, 1>)];
};

/// Null unless that is one of the commonest kinds of view.
PointTable::Jets point_jets(DType dtype, const Orders& degrees, int derivatives);

}  // namespace knotwork::cpu
