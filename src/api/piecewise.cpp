#include "api/checks.h"
#include "api/copy.h"
#include "api/mask.h"
#include "core/views.h"
#include "knotwork/routines.h"

namespace knotwork {

namespace {

bool is_host_number(const ArrayView& values) {
  return values.rank() == 0 && !values.device.is_cuda();
}

/// A piece that has passed its checks. An array needs the mask, and a number only the bools.
struct ReadyPiece {
  Input bools, number;
  std::optional<Mask> mask;

  ReadyPiece(const Queue& queue, const Piece& piece, const ArrayView& out) {
    check_castable(queue.call(), "a piece", piece.values.dtype, out.dtype);
    const bool is_on_host = is_host_number(piece.values);
    if (!is_on_host) check_device(queue.call(), "a piece", piece.values.device, out.device);
    if (piece.values.rank() == 0) {
      bools = spread_condition(queue, piece.condition, out.shape);
      if (!is_on_host)
        number = queue.input(piece.values, out.dtype, is_dense_and_aligned(piece.values));
      return;
    }
    const Dims& selected = mask.emplace(queue, piece.condition, out.shape).selected_shape();
    if (broadcast_shape(piece.values.shape, selected) != selected) {
      fail(queue.call(), "a piece must broadcast to the shape that its condition selects, ",
           selected, ", but has shape ", piece.values.shape);
    }
  }
};

}  // namespace

void piecewise(std::span<const Piece> pieces, const ArrayView& otherwise,
               const MutableArrayView& out, const Context& context) {
  const Queue queue("piecewise", out.device, context);
  check_number(queue.call(), "out", out.dtype);
  check_writable(queue.call(), "out", out, out.device);
  check_castable(queue.call(), "the default", otherwise.dtype, out.dtype);
  if (!is_host_number(otherwise)) fail(queue.call(), "the default must be one number on the host");
  std::vector<ReadyPiece> ready;
  ready.reserve(pieces.size());
  bool overlaps = false;
  for (const Piece& piece : pieces) {
    ready.emplace_back(queue, piece, out);
    overlaps |= may_overlap(piece.condition, out) || may_overlap(piece.values, out);
  }
  if (out.size() == 0) return;

  const Staging result(queue, out, out.dtype, is_dense_and_aligned(out) && !overlaps);
  // Numbers gather here, so that a run of them takes one pass.
  PiecewiseProblem pass{result.view().data, out.dtype.bytes, out.size(), false,
                        bits_as(out.dtype, otherwise)};
  const auto flush = [&] {
    if (pass.pieces > 0 || !pass.keeps) queue.run(pass);
    pass.pieces = 0;
    pass.keeps = true;
  };
  for (std::size_t k = 0; k < pieces.size(); ++k) {
    const auto& [bools, number, mask] = ready[k];
    if (mask || pass.pieces == PiecewiseProblem::kMostPieces) flush();
    if (mask) {
      mask->place(pieces[k].values, result.view());
    } else {
      pass.conditions[pass.pieces] = static_cast<const std::uint8_t*>(bools.view.data);
      pass.sources[pass.pieces] = number.view.data;
      if (!number.view.data) pass.values[pass.pieces] = bits_as(out.dtype, pieces[k].values);
      ++pass.pieces;
    }
  }
  flush();
  result.deliver();
}

}  // namespace knotwork
