// Highway compiles the "frames" warp kernel here, once per target.
#include "core/views.h"
#include "cpu/simd_targets.h"
#include "cpu/warp/warp.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/warp/frames_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/warp/frames-inl.h"

#if HWY_ONCE
namespace knotwork::cpu {

HWY_EXPORT(has_frames);
HWY_EXPORT(run_frames);

bool frames_serve(const WarpProblem& problem) {
  if (!is_frame_warp(problem)) return false;
  const WarpBasis& basis = problem.basis;
  const DType dtype = problem.input.dtype;
  const int channels = pixel_channels(problem);
  const bool has_dense_rows = problem.axes[1].stride == channels && channels != 2 && channels <= 4;
  // It folds taps and not coordinates, which shows under this edge, and at SciPy's ties.
  const bool folds_alike =
      basis.boundary != Boundary::kLoop &&
      (basis.taps > 1 || basis.rounds_first || basis.boundary <= Boundary::kClamp);
  const bool can_copy = dtype == problem.output.dtype && dtype.bytes <= 4 &&
                        problem.points[2].output_stride == channels &&
                        (channels == 1 || problem.output.channel_stride == 1);
  const bool can_sum = !problem.is_double &&
                       (basis.taps == 2 || basis.taps == 4 || basis.is_lanczos) &&
                       (dtype == kFloat32 || (dtype.kind == DType::kUInt && dtype.bytes <= 2));
  return has_dense_rows && folds_alike && (basis.taps == 1 ? can_copy : can_sum) && has_vectors() &&
         HWY_DYNAMIC_DISPATCH(has_frames)();
}

void warp_frames(const WarpProblem& problem) { HWY_DYNAMIC_DISPATCH(run_frames)(problem); }

}  // namespace knotwork::cpu
#endif
