#pragma once

#include "api/executor.h"

// The copy engine, for callers that have checked their arguments. All arrays are on the executor's
// device, and may overlap.
namespace knotwork {

/// Overwrites the destination, or adds to it. A source with no axes is repeated.
void copy(const Executor& executor, const ArrayView& source, const MutableArrayView& destination,
          bool adds = false);

/// Item `k` of each axis lands at `first + k * step`, and the rest of the destination is zeroed.
void copy_among_zeros(const Executor& executor, const ArrayView& source,
                      const MutableArrayView& destination, const Dims& first, const Dims& step);

/// The bits that a number on the host has once it is cast.
Word16 bits_as(DType dtype, const ArrayView& number);
void fill(const Executor& executor, const MutableArrayView& destination, Word16 bits);
inline void fill_with_zeros(const Executor& executor, const MutableArrayView& destination) {
  fill(executor, destination, {});
}

/// Where a kernel should write what belongs in `target`: the target itself, or a dense temporary on
/// the executor's device that `deliver` copies out.
class Staging {
 public:
  Staging(const Executor& executor, const MutableArrayView& target, DType dtype, bool layout_suits);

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
