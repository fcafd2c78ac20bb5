#pragma once

#include "api/query.h"
#include "api/queue.h"
#include "knotwork/fill.h"

namespace knotwork {

/// What a point gives if it is outside under a rule that fills, or has a NaN coordinate.
enum class Strays : std::uint8_t {
  kMarked,  ///< the fill value, or NaN
  kZero,    ///< zero, which makes sampling linear in the coefficients
};

/// What to sample, and where to put it.
struct SampleRequest {
  const Query& query;
  /// The coefficients, with the value axes last, and those axes alone.
  const ArrayView& table;
  ArrayView components;
  /// How many value axes precede the points in the results.
  int leading;
  const MutableArrayView& value;
  /// Null unless wanted.
  const MutableArrayView* gradient;
  /// `problem.fill` has its real part.
  Fill fill = 0;
  Strays strays = Strays::kMarked;
};

/// The coordinates less `epoch`, in float64. For an epoch of zero, they stay as they are.
Input measure_since(const Queue& queue, double epoch, const ArrayView& coordinates);

/// Reads one coordinate in place if one stride walks it, and else makes a copy in `copies`.
Column make_column(const Queue& queue, const Query& query, int axis, double epoch,
                   std::vector<Input>& copies);

/// Checks the outputs of a request whose coefficients are on `device`.
void check_outputs(std::string_view call, const SampleRequest& request, Device device);

/// Completes a problem of which the basis, rank, fill and axes are set, and runs it. Points and
/// outputs are converted, or moved to and from the queue's device, where that is needed.
void sample(const Queue& queue, SampleProblem& problem, const SampleRequest& request);

}  // namespace knotwork
