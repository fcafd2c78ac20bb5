#pragma once

#include <sstream>
#include <stdexcept>
#include <string_view>

#include "knotwork/array_view.h"
#include "knotwork/errors.h"

namespace knotwork {

void print(std::ostream& stream, const Dims& dims);
void print(std::ostream& stream, double number);
inline void print(std::ostream& stream, DType dtype) { stream << dtype.name(); }
inline void print(std::ostream& stream, Device device) { stream << device.name(); }
template <typename T>
void print(std::ostream& stream, const T& part) {
  stream << part;
}

template <typename... Parts>
std::string join(const Parts&... parts) {
  std::ostringstream text;
  (print(text, parts), ...);
  return text.str();
}

/// Throws "call: parts...".
template <typename Error = std::invalid_argument, typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(std::string_view call, const Parts&... parts) {
  throw Error(join(call, ": ", parts...));
}

/// Throws unless kernels can compute with this dtype. `what` names the argument.
void check_number(std::string_view call, std::string_view what, DType dtype);

/// `element_count`, with errors that name the call.
std::int64_t checked_count(std::string_view call, const Dims& shape);

/// An axis that may count from the back, as one that counts from the front.
inline int checked_axis(std::string_view call, std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail<AxisError>(call, "axis ", axis, " is out of range for an array with ", rank, " axes");
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace knotwork
