#include "core/error.h"

#include <charconv>

#include "core/numbers.h"

namespace knotwork {

void print(std::ostream& stream, const Dims& dims) {
  stream << '(';
  for (int i = 0; i < dims.size(); ++i) stream << (i > 0 ? ", " : "") << dims[i];
  stream << (dims.size() == 1 ? ",)" : ")");
}

void print(std::ostream& stream, double number) {
  char text[32];  // the shortest text that reads back as the same number
  stream.write(text, std::to_chars(text, text + sizeof(text), number).ptr - text);
}

void check_number(std::string_view call, std::string_view what, DType dtype) {
  if (!is_number(dtype)) fail<DTypeError>(call, what, " must hold numbers, but has dtype ", dtype);
}

}  // namespace knotwork
