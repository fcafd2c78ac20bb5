#pragma once

#include "core/bare_table.h"

namespace knotwork::cpu {

/// Answers a query point by point, on the caller's thread.
void run(const BareTable& table, const BareQuery& query);

/// The value of the first channel at one point.
using PointFunction = double (*)(const BareTable* table, const double* point);
PointFunction point_function(int degree, int rank, DType dtype);

}  // namespace knotwork::cpu
