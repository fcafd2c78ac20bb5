#pragma once

#include "api/storage.h"

namespace knotwork::python {

/// Some of the library's own memory, on its way to an array library.
struct OwnedArray {
  std::shared_ptr<const Storage> storage;
  MutableArrayView view;
};

}  // namespace knotwork::python
