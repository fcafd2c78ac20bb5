#pragma once

#include "api/queue.h"

// The copy engine, for callers that have checked their arguments. All arrays are on the queue's
// device, and may overlap.
namespace knotwork {

/// Writes or adds. A source with no axes is repeated.
void copy(const Queue& queue, const ArrayView& source, const MutableArrayView& destination,
          bool adds = false);

/// Item `k` of each axis lands at `first + k * step`, and the rest of the destination is zeroed.
void copy_among_zeros(const Queue& queue, const ArrayView& source,
                      const MutableArrayView& destination, const Dims& first, const Dims& step);

/// The bits that a number on the host has once it is cast.
Word16 bits_as(DType dtype, const ArrayView& number);
void fill(const Queue& queue, const MutableArrayView& destination, Word16 bits);
inline void fill_with_zeros(const Queue& queue, const MutableArrayView& destination) {
  fill(queue, destination, {});
}

/// Where a kernel should write what belongs in `target`: the target itself, or a dense stand-in on
/// the queue's device that `deliver` copies out.
class Staging {
 public:
  Staging(const Queue& queue, const MutableArrayView& target, DType dtype, bool layout_suits);

  const MutableArrayView& view() const { return scratch_.memory ? scratch_.view : target_; }
  void deliver() const {
    if (scratch_.memory) copy(scratch_.view, target_, context_);
  }

 private:
  const MutableArrayView& target_;
  const Context& context_;
  Scratch scratch_;
};

}  // namespace knotwork
