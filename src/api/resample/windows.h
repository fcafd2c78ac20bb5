#pragma once

#include "api/executor.h"
#include "core/resample/resize_rules.h"

// Resizes with `ResizeOptions::windows`, a window for each item of the first axis.
namespace knotwork {

/// Checks all but the windows' values. `array` is either of the call's.
void check_windows(std::string_view call, const ResizeRules& rules, const ResizeOptions& options,
                   const ArrayView& array);

/// Makes all items in one pass. Returns false, having done nothing, unless a GPU's kernel serves.
bool crop_on_gpu(Executor& executor, const ResizeRules& rules, const ResizeOptions& options,
                 const ArrayView& input, const MutableArrayView& out);

/// `function` is `resize` or its adjoint. It waits for windows that are on a GPU.
void resize_each_item(const Executor& executor, const ResizeRules& rules,
                      const ResizeOptions& options, const ArrayView& input,
                      const MutableArrayView& out, decltype(resize)& function);

}  // namespace knotwork
