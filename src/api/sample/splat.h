#pragma once

#include <span>

#include "api/executor.h"
#include "api/sample/query.h"
#include "core/sample/splat.h"

// The splat engine, for callers that have checked their arguments. A cotangent has the points' axes
// and then any value axes. Sums are dense, with those value axes last.
namespace knotwork {

/// About how many points' results fit in the device's cache.
inline std::int64_t cached_points(Device device) { return device.is_cuda() ? 1 << 20 : 1 << 16; }

/// Splats one window of sorted points. The order of the sums is fixed if the context is
/// `deterministic`.
void splat(const Executor& executor, const SplatProblem& problem);

/// The transpose of sampling at points that have no plan. Along each axis, the sums are for its
/// B-splines, or else, piece after piece, for the powers that the derivative leaves. They are made
/// in `out`, which has their shape, if that suits.
Scratch splat_points(const Executor& executor, Basis basis, std::span<const SampleAxis> axes,
                     const Query& query, const ArrayView& cotangent,
                     const MutableArrayView* out = nullptr);

/// Returns the cotangent with the points first, which must follow its `leading` value axes.
ArrayView by_point(std::string_view call, const ArrayView& cotangent, const Query& query,
                   int leading, Device device);

}  // namespace knotwork
