#pragma once

#include <nlohmann/json.hpp>
#include <utility>

#include "core/error.h"

namespace knotwork {

using Json = nlohmann::json;

/// A value that is well-formed, but is not one of those allowed.
struct BadValue : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Unlike `get`, this does not round or wrap.
template <typename Integer>
Integer whole_number(const Json& value) {
  const bool fits =
      value.is_number_unsigned()
          ? std::in_range<Integer>(value.get<std::uint64_t>())
          : value.is_number_integer() && std::in_range<Integer>(value.get<std::int64_t>());
  if (!fits) throw BadValue("a number is not whole, or is out of range");
  return value.get<Integer>();
}

/// The position of a string in a list of names.
template <std::size_t Count>
int index_among(const char* const (&names)[Count], const Json& value) {
  const auto& name = value.get_ref<const std::string&>();
  const auto found = std::ranges::find(names, name);
  if (found == std::end(names)) throw BadValue(join("'", name.substr(0, 40), "' is unknown"));
  return int(found - names);
}

/// Calls `read()`, and `refuse(cause)` if that meets a flaw in some JSON.
template <typename Read, typename Refuse>
void read_json(Read read, Refuse refuse) try {
  read();
} catch (const Json::parse_error& error) {
  refuse(join("it is not valid JSON at byte ", error.byte));  // the message may not be UTF-8
} catch (const Json::exception& error) {
  refuse(error.what());
} catch (const BadValue& error) {
  refuse(error.what());
}

}  // namespace knotwork
