#pragma once

#include <cstdint>
#include <optional>

#include "knotwork/array_view.h"

namespace knotwork {

/// Python's `begin:end:step`. A negative bound counts from the back, and bounds are clamped.
struct Range {
  std::optional<std::int64_t> begin = {};
  std::optional<std::int64_t> end = {};
  std::int64_t step = 1;
};

/// A range for each leading axis. The other axes are taken whole.
using Selection = detail::FixedVector<Range, kMaxArrayRank>;

/// Python's `slice_axis`: `begin:end` along one axis. Unless the axis is empty, the range must lie
/// inside it and hold something.
Selection along_axis(const Dims& shape, int axis, std::int64_t begin,
                     std::optional<std::int64_t> end = {});

/// Python's `slice_like`: `0:like[a]` on each of `axes`, or on every axis if there are none.
Selection shaped_like(const Dims& shape, const Dims& like, const Dims& axes = {});

Dims sliced_shape(const Dims& shape, const Selection& selection);

struct SliceOptions {
  /// Add to `out`, rather than overwrite it.
  bool accumulate = false;
};

// In all three calls the arrays may overlap, and equal dtypes are moved bit for bit.

/// `out = x[selection]`.
void slice(const ArrayView& x, const Selection& selection, const MutableArrayView& out,
           const SliceOptions& options = {}, const Context& context = {});

/// `x[selection] = value`. The value has the selection's shape, or else no axes, in which case it
/// may be on the host.
void slice_assign(const MutableArrayView& x, const Selection& selection, const ArrayView& value,
                  const Context& context = {});

/// The transpose of `slice`: `out[selection] = cotangent`, with zeros elsewhere.
void slice_backward(const ArrayView& cotangent, const Selection& selection,
                    const MutableArrayView& out, const SliceOptions& options = {},
                    const Context& context = {});

}  // namespace knotwork
