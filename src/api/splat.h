#pragma once

#include <span>

#include "api/query.h"
#include "api/queue.h"
#include "core/splat.h"

// The splat engine, for callers that have checked their arguments. A cotangent has the points' axes
// and then any value axes. Sums are dense, in float64 or complex128, with those value axes last.
namespace knotwork {

/// As many points as have their results in the cache.
inline std::int64_t cached_points(Device device) { return device.is_cuda() ? 1 << 20 : 1 << 16; }

/// Runs one window, in a fixed order unless the queue's context allows any.
void splat(const Queue& queue, const SplatProblem& problem);

/// The transpose of sampling at points that have no plan. Along each axis, the sums are for its
/// B-splines, or else for each piece's surviving powers, piece after piece.
Scratch splat_points(const Queue& queue, Basis basis, std::span<const SampleAxis> axes,
                     const Query& query, const ArrayView& cotangent);

/// Returns the cotangent with the points first, which must follow its `leading` value axes.
ArrayView by_point(std::string_view call, const ArrayView& cotangent, const Query& query,
                   int leading, Device device);

}  // namespace knotwork
