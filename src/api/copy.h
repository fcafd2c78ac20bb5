#pragma once

#include "api/queue.h"

namespace knotwork {

void fill_with_zeros(const Queue& queue, const MutableArrayView& destination);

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
