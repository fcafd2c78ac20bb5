#pragma once

#include "core/warp/axis.h"

// Checks and settles the options of a warp.
namespace knotwork {

/// With `method` turned into a degree, which is one less than the taps, and with no option set that
/// has no effect. Only Lanczos and nearest keep their `method`.
WarpOptions settled(std::string_view call, WarpOptions options);

/// For settled options.
WarpBasis basis_of(const WarpOptions& options, const Mapping& mapping);
/// The rule for taps beyond the input.
Edge edge_of(const WarpOptions& options);
/// Whether the filter is a B-spline that does not pass through its coefficients.
bool is_smoothing(const WarpOptions& options);

}  // namespace knotwork
