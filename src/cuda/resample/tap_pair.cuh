#pragma once

#include "core/resample/element.h"

namespace knotwork::cuda {

/// The taps of an output that has one or two, from a table in the sparse layout. A single tap
/// counts twice, with half its weight, so that no weight of zero can meet an infinity.
template <typename Real>
struct alignas(16) TapPair {
  int indices[2];
  Real weights[2];

  TapPair() = default;
  /// An output past the last stands for that.
  __device__ __forceinline__ TapPair(const ResampleAxis& axis, int output) {
    const SparseTaps<Real> taps(axis);
    const int j = min(output, int(axis.outputs) - 1);
    const int places[] = {__ldg(taps.starts + j), __ldg(taps.starts + j + 1) - 1};
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      indices[k] = __ldg(taps.indices + places[k]);
      weights[k] = places[0] == places[1] ? Real(0.5) : __ldg(taps.weights + places[k]);
    }
  }

  /// With offsets from sample `origin`, in place of indices.
  __device__ __forceinline__ TapPair from(int origin, int stride) const {
    TapPair moved = *this;
#pragma unroll
    for (int& index : moved.indices) index = (index - origin) * stride;
    return moved;
  }
};

}  // namespace knotwork::cuda
