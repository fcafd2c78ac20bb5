#pragma once

#include "operand.h"

// A fast path that views and allocates ordinary PyTorch tensors without going through their `Kind`.
// Each function returns false where the kind's own methods have to convert or refuse something, or
// before PyTorch has been seen.
namespace knotwork::python {

bool is_tensor_kind(nb::handle kind);

/// PyTorch's kind if this is a tensor that requires a gradient, in any grad mode. Else null.
nb::handle kind_of_parameter(nb::handle argument);

/// Views a tensor that needs neither autograd nor the dispatcher, for a read that keeps nothing
/// once its work is queued.
bool view_tensor(nb::handle argument, Operand& operand);

/// `import_operand` for such a read, by the fast path where that applies.
inline Operand import_for_one_read(nb::handle argument, const char* call, const char* what) {
  if (Operand operand; view_tensor(argument, operand)) return operand;
  return import_operand(argument, call, what);
}

/// A new tensor with the dtype, shape, strides and device of `layout`.
bool allocate_tensor(nb::handle kind, const MutableArrayView& layout, Operand& result);

}  // namespace knotwork::python
