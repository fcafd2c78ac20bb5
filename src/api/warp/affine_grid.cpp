#include "core/warp/affine_grid.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "core/views.h"
#include "knotwork/warp.h"

namespace knotwork {

void affine_grid(const ArrayView& theta, const MutableArrayView& grid, Align align,
                 const Context& context) {
  constexpr std::string_view kCall = "affine_grid";
  const Executor executor(kCall, grid.device, context);
  const int rank = grid.rank() - 2;
  if ((rank != 2 && rank != 3) || grid.shape.back() != rank)
    fail(kCall, "the grid must have shape (N, H, W, 2) or (N, D, H, W, 3), not ", grid.shape);
  const Dims expected{grid.shape[0], rank, rank + 1};
  if (theta.shape != expected)
    fail(kCall, "theta must have shape ", expected, ", but has ", theta.shape);
  if (align != Align::kCenters && align != Align::kCorners)
    fail(kCall, "a grid is aligned by centres or by corners");
  check_real(kCall, "theta", theta.dtype);
  check_real(kCall, "the grid", grid.dtype);
  check_output(kCall, "the grid", grid, grid.shape, kFloat64, grid.device);
  if (theta.device.is_cuda()) check_device(kCall, "theta", theta.device, grid.device);
  if (grid.size() == 0) return;

  const DType dtype = needs_double(grid.dtype) ? kFloat64 : kFloat32;
  const Input matrices =
      executor.input(theta, theta.dtype, is_dense(theta) && !may_overlap(theta, grid));
  const Staging staging(executor, grid, dtype, is_dense(grid));
  const auto axis = [&](int a) -> AffineGrid::Axis {
    const std::int64_t extent = a > 0 ? grid.shape[a] : 1;
    return {extent, 1 / double(std::max<std::int64_t>(extent - (align == Align::kCorners), 1))};
  };
  executor.run(AffineGrid{matrices.view.data, theta.dtype, staging.view().data, dtype, rank,
                          grid.shape[0], axis(rank), axis(rank - 1), axis(rank - 2)});
  staging.deliver();
}

}  // namespace knotwork
