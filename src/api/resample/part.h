#pragma once

#include <functional>

#include "api/resample/resample.h"
#include "core/resample/chunk.h"
#include "core/views.h"

// Parts of a forward resample, each of which reads only part of the input.
namespace knotwork {

/// The samples that `count` outputs from `first` depend on, through any prefilter in `dtype`. If
/// it `fills_beyond`, the caller will leave out the outputs that lie beyond the input.
AxisChunk read_by(const TapRule& rule, std::int64_t first, std::int64_t count, DType dtype,
                  bool fills_beyond = false);

/// Steps, and the axes whose outputs they make in reverse order.
struct FlippedSteps {
  ResampleSteps steps;
  AxisList<int> flipped;

  /// The outputs, in the order of the steps.
  template <typename View>
  View unflipped(View outputs) const {
    for (const int axis : flipped) outputs = flip(outputs, axis);
    return outputs;
  }

  AxisChunks reads_of(const OutputChunk& chunk, bool fills_beyond = false) const;
  /// Makes the steps give only the chunk, from only those samples.
  void narrow_to(const OutputChunk& chunk, const AxisChunks& reads);

 private:
  std::int64_t first_of(const OutputChunk& chunk, int axis) const;
};

struct ResamplePart {
  ArrayView input;
  MutableArrayView output;
  ResampleSteps steps;
  /// The index at which the input starts in the one that the part was cut from.
  Dims origin = Dims::filled(input.rank(), 0);

  /// Keeps some outputs of one axis, and the samples that they depend on.
  ResamplePart narrowed(int axis, std::int64_t first, std::int64_t count) const;
  /// Drops the samples that no output depends on.
  ResamplePart cropped() const;

  /// Halves the part until it `fits`, or has one output, and visits the pieces.
  void split(const std::function<bool(const ResamplePart&)>& fits,
             const std::function<void(const ResamplePart&)>& visit) const;

  /// The bytes of a piece that keep a device busy, and stay in its cache.
  static std::int64_t roomy_bytes(Device device);

 private:
  int axis_to_halve() const;
};

}  // namespace knotwork
