#pragma once

#include <string_view>

#include "knotwork/warp.h"

namespace knotwork {

/// `warp`, with errors that start with another name.
void warp_as(std::string_view call, const ArrayView& input, const Mapping& mapping,
             const MutableArrayView& out, const WarpOptions& options, const Context& context);

}  // namespace knotwork
