#pragma once

#include <sstream>
#include <stdexcept>
#include <string_view>

#include "knotwork/array_view.h"

namespace knotwork {

/// A dtype that the call cannot take. Python sees a TypeError.
struct DTypeError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// An axis that the array does not have. Python sees NumPy's AxisError.
struct AxisError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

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

/// `element_count`, with errors that name the call.
std::int64_t checked_count(std::string_view call, const Dims& shape);

}  // namespace knotwork
