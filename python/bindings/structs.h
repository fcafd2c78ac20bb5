#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "arguments.h"

// Options cross from Python as the C++ structs themselves.
namespace knotwork::python {

/// Converts a member from and to the `Type` that stands for it in Python.
template <typename T>
struct Converter {
  using Type = T;
  static T read(const Type& given) { return given; }
  static Type write(const T& member) { return member; }
};

template <typename T, int Capacity>
struct Converter<detail::FixedVector<T, Capacity>> {
  using Type = std::vector<T>;
  static detail::FixedVector<T, Capacity> read(const Type& given) { return given; }
  static Type write(const detail::FixedVector<T, Capacity>& list) {
    return {list.begin(), list.end()};
  }
};

template <>
struct Converter<std::optional<Dims>> {
  using Type = std::optional<std::vector<std::int64_t>>;
  static std::optional<Dims> read(const Type& given) { return given; }
  static Type write(const std::optional<Dims>& dims) {
    return dims ? Type(Converter<Dims>::write(*dims)) : std::nullopt;
  }
};

template <>
struct Converter<Fill> {
  using Type = nb::object;
  static Fill read(const Type& number) { return to_fill(number); }
  static Type write(const Fill& fill) { return from_fill(fill); }
};

template <>
struct Converter<std::complex<double>> : Converter<Fill> {};

template <typename Struct, typename T>
struct Field {
  const char* name;
  T Struct::* member;

  typename Converter<T>::Type of(const Struct& self) const {
    return Converter<T>::write(self.*member);
  }
};
template <typename Struct, typename T>
Field(const char*, T Struct::*) -> Field<Struct, T>;

/// Makes an immutable class that pickles. Its constructor takes the fields, in order or by name,
/// and those that are left out are as in `defaults`. `replace` gives a copy with some of them
/// changed.
template <typename Struct, typename... T>
void bind_struct(nb::module_& module, const char* name, const Struct& defaults,
                 Field<Struct, T>... fields) {
  nb::class_<Struct> bound(module, name);
  bound.def(
      "__init__",
      [=](Struct* self, const typename Converter<T>::Type&... given) {
        Struct made = defaults;
        ((made.*fields.member = Converter<T>::read(given)), ...);
        new (self) Struct(std::move(made));
      },
      (nb::arg(fields.name).none() = fields.of(defaults))...);
  (bound.def_prop_ro(fields.name, [=](const Struct& self) { return fields.of(self); }), ...);
  bound.def("__reduce__", [=](const Struct& self) {
    return nb::make_tuple(nb::type<Struct>(), nb::make_tuple(fields.of(self)...));
  });
  bound.def("replace", [=](const Struct& self, const nb::kwargs& changes) {
    nb::dict all;
    ((all[fields.name] = fields.of(self)), ...);
    all.update(changes);
    return nb::type<Struct>()(**all);
  });
}

}  // namespace knotwork::python
