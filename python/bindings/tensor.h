#pragma once

#include "operand.h"

// A way in and out for plain PyTorch tensors that runs no Python. Each function returns false where
// the kind's own methods have to convert or refuse something, or before PyTorch has been seen.
namespace knotwork::python {

bool is_tensor_kind(nb::handle kind);

/// For a read that keeps nothing once its work is queued.
bool view_tensor(nb::handle argument, Operand& operand);

/// `import_operand` for such a read, by the quick way if that is open.
inline Operand import_for_one_read(nb::handle argument, const char* call, const char* what) {
  Operand operand;
  if (!view_tensor(argument, operand)) operand = import_operand(argument, call, what);
  return operand;
}

/// A new tensor with the dtype, shape, strides and device of `layout`.
bool allocate_tensor(nb::handle kind, const MutableArrayView& layout, Operand& result);

}  // namespace knotwork::python
