#pragma once

#include "api/fitting/vectors.h"

namespace knotwork {

/// Writes the sparse triangular G for which GᵀG is near the inverse of `matrix`, and its transpose.
void invert_patches(Executor& executor, const FitBases& bases, const StencilMatrix& matrix,
                    const StencilMatrix& factor, const StencilMatrix& transpose);

}  // namespace knotwork
