#include "api/arrays/copy.h"
#include "api/arrays/mask.h"
#include "api/checks.h"
#include "core/views.h"
#include "knotwork/routines.h"

namespace knotwork {

namespace {

bool is_host_number(const ArrayView& values) {
  return values.rank() == 0 && !values.device.is_cuda();
}

/// A piece that has passed its checks. If its values are an array it has a `mask`, and if they are
/// one number, only the condition's `bools`.
struct ReadyPiece {
  Input bools, number;
  std::optional<Mask> mask;

  ReadyPiece(const Executor& executor, const Piece& piece, const ArrayView& out) {
    check_castable(executor.call(), "a piece", piece.values.dtype, out.dtype);
    const bool is_on_host = is_host_number(piece.values);
    if (!is_on_host) check_device(executor.call(), "a piece", piece.values.device, out.device);
    if (piece.values.rank() == 0) {
      bools = spread_condition(executor, piece.condition, out.shape);
      if (!is_on_host)
        number = executor.input(piece.values, out.dtype, is_dense_and_aligned(piece.values));
      return;
    }
    const Dims& selected = mask.emplace(executor, piece.condition, out.shape).selected_shape();
    if (broadcast_shape(piece.values.shape, selected) != selected) {
      fail(executor.call(), "a piece must broadcast to the shape that its condition selects, ",
           selected, ", but has shape ", piece.values.shape);
    }
  }
};

}  // namespace

void piecewise(std::span<const Piece> pieces, const ArrayView& otherwise,
               const MutableArrayView& out, const Context& context) {
  const Executor executor("piecewise", out.device, context);
  check_number(executor.call(), "out", out.dtype);
  check_writable(executor.call(), "out", out, out.device);
  check_castable(executor.call(), "the default", otherwise.dtype, out.dtype);
  if (!is_host_number(otherwise))
    fail(executor.call(), "the default must be one number on the host");
  std::vector<ReadyPiece> ready;
  ready.reserve(pieces.size());
  bool overlaps = false;
  for (const Piece& piece : pieces) {
    ready.emplace_back(executor, piece, out);
    overlaps |= may_overlap(piece.condition, out) || may_overlap(piece.values, out);
  }
  if (out.size() == 0) return;

  const Staging result(executor, out, out.dtype, is_dense_and_aligned(out) && !overlaps);
  // Consecutive pieces that are single numbers are collected here, and written in one pass.
  PiecewiseProblem pass{result.view().data, out.dtype.bytes, out.size(), false,
                        bits_as(out.dtype, otherwise)};
  const auto flush = [&] {
    if (pass.pieces > 0 || !pass.keeps) executor.run(pass);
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
