#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "knotwork/resize.h"
#include "knotwork/warp.h"

// Resizes and warps of arrays that do not fit in memory. Any box of the output needs only a chunk
// of the input, and has the taps and weights that it has in the whole.
namespace knotwork {

/// A box of an output.
struct OutputChunk {
  /// The shapes of the whole arrays.
  Dims input_shape, output_shape;
  /// The index at which the box starts, and its own shape.
  Dims first, shape;
};

/// For each axis of the input, the runs [begin, end) to read and join. There is one, or two where
/// the axis wraps.
using InputChunk = std::vector<std::vector<std::pair<std::int64_t, std::int64_t>>>;

/// What a box of a resize reads. Neither the box nor the input may be empty.
InputChunk resize_input_chunk(const OutputChunk& chunk, const ResizeOptions& options = {});
/// Makes the box from those samples. An empty box only checks the options and the dtypes.
void resize_chunk(const ArrayView& input, const MutableArrayView& out, const OutputChunk& chunk,
                  const ResizeOptions& options = {}, const Context& context = {});

/// Likewise for a warp, whose mapping must not be stored coordinates, or a matrix on a GPU.
InputChunk warp_input_chunk(const OutputChunk& chunk, const Mapping& mapping,
                            const WarpOptions& options = {});
void warp_chunk(const ArrayView& input, const Mapping& mapping, const MutableArrayView& out,
                const OutputChunk& chunk, const WarpOptions& options = {},
                const Context& context = {});

}  // namespace knotwork
