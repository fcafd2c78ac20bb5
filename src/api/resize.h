#pragma once

#include "core/excerpt.h"
#include "knotwork/resize.h"

namespace knotwork {

/// What a piece of a resize reads. Neither the piece nor the input may be empty.
Excerpts resize_excerpts(const ResultPiece& piece, const ResizeOptions& options);

/// Makes a piece of a resize from `resize_excerpts` of the input. An empty one only checks.
void resize_piece(const ArrayView& excerpts, const MutableArrayView& out, const ResultPiece& piece,
                  const ResizeOptions& options, const Context& context);

}  // namespace knotwork
