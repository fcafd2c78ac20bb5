#pragma once

#include "api/executor.h"
#include "api/sample/query.h"
#include "knotwork/fill.h"

namespace knotwork {

/// What a point gives if it is outside under a rule that fills, or has a NaN coordinate.
enum class InvalidPoints : std::uint8_t {
  kMarked,  ///< the fill value, or NaN
  kZero,    ///< zero, which makes sampling linear in the coefficients
};

/// What to sample, and where to put it.
struct SampleRequest {
  const Query& query;
  /// `table` is the coefficients, with the value axes last. `components` is a view of those axes
  /// alone.
  const ArrayView& table;
  ArrayView components;
  /// How many value axes precede the points in the results.
  int leading;
  const MutableArrayView& value;
  /// Null unless wanted.
  const MutableArrayView* gradient;
  /// The caller also sets `problem.fill` to its real part.
  Fill fill = 0;
  InvalidPoints invalid_points = InvalidPoints::kMarked;
  /// Whether `value` is for the Hessian, which is flattened along a last axis.
  bool is_hessian = false;
};

/// The coordinates minus `epoch`, in float64. For an epoch of zero, they stay as they are.
Input measure_since(const Executor& executor, double epoch, const ArrayView& coordinates);

/// Reads one coordinate in place if one stride walks it, and else makes a copy in `copies`.
Column make_column(const Executor& executor, const Query& query, int axis, double epoch,
                   std::vector<Input>& copies);

/// Checks the outputs of a request whose coefficients are on `device`.
void check_outputs(std::string_view call, const SampleRequest& request, Device device);

/// Completes a problem of which the basis, rank, fill and axes are set, and runs it. Points and
/// outputs are converted, or moved to and from the executor's device, where that is needed.
void sample(const Executor& executor, SampleProblem& problem, const SampleRequest& request);

}  // namespace knotwork
