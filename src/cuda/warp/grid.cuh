#pragma once

#include "cuda/warp/warp.cuh"

// The "grid" kernel, for the commonest warps in training: PyTorch's linear and nearest, in float32.
// The general stencil takes twice its instructions, which is what bounds these kernels.
namespace knotwork::cuda {

/// Makes stencils for such a warp. It treats every point alike, with no branch on where it is.
template <int Rank, int Taps>
class GridRule {
 public:
  static constexpr int kTaps = Taps;
  static constexpr bool kIsLean = true;

  explicit GridRule(const WarpProblem& problem)
      : one_(problem.source.is_normalised() ? 1 : 0),
        middle_(problem.basis.boundary == Boundary::kReflect ? 0.5F : 0),
        low_(problem.basis.boundary == Boundary::kConstant ? -1 : 0),
        reflects_(problem.basis.boundary >= Boundary::kMirror),
        coordinate_stride_(int(problem.source.field.channel_stride)) {
    for (int a = 0; a < Rank; ++a) {
      const WarpAxis& axis = problem.axes[a];
      const int last = int(axis.folding.length()) - 1;
      axes_[a] = {axis.scale32.factor, axis.scale32.shift, float(last) - low_, last,
                  int(axis.stride)};
    }
  }

  template <bool WithSlopes, typename Visit>
  __device__ __forceinline__ void march(const WarpProblem& problem, const Tiles& tiles,
                                        Tiles::Item item, Visit visit) const {
    if (item.count <= 0) return;
    const float* field = opaque(static_cast<const float*>(problem.source.field.data) + item.field);
    Point next = load(field);
#pragma unroll 1
    for (; item.count > 0; item = tiles.moved(item, 1)) {
      const auto made = stencil<WithSlopes>(next);
      if (item.count > 1) next = load(field += tiles.advance.field_stride);
      visit(item, made);
    }
  }

 private:
  struct Point {
    float of[Rank];
  };
  struct Axis {
    float factor, shift, high;
    int last, stride;
  };

  __device__ __forceinline__ Point load(const float* at) const {
    Point point;
#pragma unroll
    for (int a = 0; a < Rank; ++a) point.of[a] = __ldg(a == 0 ? at : at + a * coordinate_stride_);
    return point;
  }

  template <bool WithSlopes>
  __device__ __forceinline__ WarpStencil<float, Rank, Taps, WithSlopes> stencil(Point point) const {
    float rates[Rank];
#pragma unroll
    for (int a = 0; a < Rank; ++a)
      point.of[a] = (point.of[a] + one_) * axes_[a].factor + axes_[a].shift, rates[a] = 1;
    if (reflects_) {
#pragma unroll
      for (int a = 0; a < Rank; ++a) fold(axes_[a].high, point.of[a], rates[a]);
    }
    WarpStencil<float, Rank, Taps, WithSlopes> made;
    bool is_nan = false, is_outside = false;
#pragma unroll
    for (int a = 0; a < Rank; ++a) {
      const Axis& axis = axes_[a];
      const float x = point.of[a], held = fminf(fmaxf(x, low_), axis.high);
      const int first = Taps == 1 ? __float2int_rn(held) : __float2int_rd(held);
      const float t = Taps == 1 ? 0 : complementable(held - float(first));
      const bool is_flat = (held != x) | ((low_ == 0) & ((x == 0) | (x == axis.high)));
      const float rate = is_flat ? 0 : rates[a];
      is_nan |= x != x;
      is_outside |= held != x;
#pragma unroll
      for (int k = 0; k < Taps; ++k) {
        const int index = int(min(unsigned(first + k), unsigned(axis.last)));
        const bool exists = index == first + k;
        const float weight = k == 0 ? 1 - t : t, slope = k == 0 ? -rate : rate;
        made.weights[a][k] = exists ? weight : 0;
        if constexpr (WithSlopes) made.slopes[a][k] = exists ? slope : 0;
        made.indices[a][k] = k == 0 && first < 0 ? 0 : index;
        made.offsets[a][k] = made.indices[a][k] * axis.stride;
      }
    }
    made.fill_weight = 0;
    // The weights of a point outside are zero, which is all that a value needs.
    const bool is_filled = WithSlopes & is_outside & (low_ < 0);
    made.verdict = is_nan      ? detail::Verdict::kNaN
                   : is_filled ? detail::Verdict::kFill
                               : detail::Verdict::kCompute;
    return made;
  }

  /// Reflects `x` about both ends until it is between them.
  __device__ __forceinline__ void fold(float last, float& x, float& rate) const {
    if (x >= 0 && x <= last) return;
    const float span = fmaxf(last + 2 * middle_, 1), distance = fabsf(x + middle_);
    const float rest = fmaf(-2 * span, floorf(__fdividef(distance, 2 * span)), distance);
    rate = (rest > span) != (x + middle_ < 0) ? -1 : 1;
    x = (rest > span ? 2 * span - rest : rest) - middle_;
  }

  Axis axes_[Rank];
  float one_, middle_, low_;
  bool reflects_;
  int coordinate_stride_;
};

/// Calls `visit.operator()<Rank, Taps>()`.
template <typename Visit>
void dispatch_grid(const WarpProblem& problem, Visit visit) {
  dispatch_int<2, 3>(problem.rank, [&]<int Rank>(Int<Rank>) {
    dispatch_int<1, 2>(problem.basis.taps,
                       [&]<int Taps>(Int<Taps>) { visit.template operator()<Rank, Taps>(); });
  });
}

}  // namespace knotwork::cuda
