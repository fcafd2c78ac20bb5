#pragma once

#include "core/interpolator/one_shot.h"

namespace knotwork::cpu {

/// Answers a query point by point, on the caller's thread.
void run(const OneShotTable& table, const OneShotQuery& query);

/// The value of the first channel at one point.
using PointFunction = double (*)(const OneShotTable* table, const double* point);
PointFunction point_function(int degree, int rank, DType dtype);

}  // namespace knotwork::cpu
