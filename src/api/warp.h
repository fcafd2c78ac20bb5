#pragma once

#include <string_view>

#include "core/excerpt.h"
#include "knotwork/warp.h"

namespace knotwork {

/// `warp`, with errors that start with another name. If there is a `piece`, the input is its
/// `warp_excerpts`, and `out` is that piece. An empty one only checks.
void warp_as(std::string_view call, const ArrayView& input, const Mapping& mapping,
             const MutableArrayView& out, const WarpOptions& options, const Context& context,
             const ResultPiece* piece = nullptr);

/// What a piece of a warp reads. It must not be empty, and its coordinates must not be stored.
Excerpts warp_excerpts(std::string_view call, const ResultPiece& piece, const Mapping& mapping,
                       const WarpOptions& options);

}  // namespace knotwork
