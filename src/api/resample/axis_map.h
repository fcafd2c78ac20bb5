#pragma once

#include <span>
#include <vector>

#include "api/resample/resample.h"

namespace knotwork {

/// A table of taps that an object keeps, in the form that the resample engine is fastest with.
class AxisMap {
 public:
  /// With `marks_empty`, an output that has no taps is NaN, and not zero.
  AxisMap(const TapTable& table, bool marks_empty);

  /// A run of outputs whose taps advance, and the inputs that it reads.
  struct Part {
    std::int64_t first_input, first_output;
    TapTable table;
    std::uint64_t table_id;
  };

  /// All the outputs in their own order, from all the inputs.
  const Part& whole() const { return whole_; }

  /// Applies one map to each axis from `first` on, of real arrays that do not overlap.
  static void apply(Executor& executor, std::span<const AxisMap> maps, int first,
                    const ArrayView& input, const MutableArrayView& output,
                    const ResampleSteps& steps = {});

 private:
  Part whole_;
  /// Whether the parts count the outputs from the last, which then lets their taps advance.
  bool is_flipped_ = false;
  /// Two if the outputs cross a seam of the inputs.
  std::vector<Part> parts_;
};

}  // namespace knotwork
