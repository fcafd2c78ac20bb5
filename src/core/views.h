#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>

#include "knotwork/array_view.h"

// Rearrangements of a view. None touches the data.
namespace knotwork {

inline Dims concat(Dims head, const Dims& tail) {
  head.append(tail);
  return head;
}

/// The index of a dense array's `flat`-th element.
Dims unravel(std::int64_t flat, const Dims& shape);

/// The one stride that walks axes [first, last) in order, if there is one.
std::optional<std::int64_t> merged_stride(const ArrayView& view, int first, int last);

bool is_dense(const ArrayView& view);

/// Dense, and starting on a 16-byte boundary.
inline bool is_dense_and_aligned(const ArrayView& view) {
  return is_dense(view) && reinterpret_cast<std::uintptr_t>(view.data) % 16 == 0;
}

/// The shape that two broadcast to, if there is one.
std::optional<Dims> broadcast_shape(const Dims& a, const Dims& b);

/// Whether the address ranges of two views meet.
bool may_overlap(const ArrayView& a, const ArrayView& b);

/// Like `may_overlap`, but false for views that interleave, such as two halves of an image's rows.
bool shares_elements(const ArrayView& a, const ArrayView& b);

/// The axes from the slowest in memory to the fastest. Those that have no real stride stay in
/// place.
Dims memory_order(const ArrayView& view);

inline DType real_dtype(DType dtype) {
  return dtype.is_complex() ? DType{DType::kFloat, std::uint8_t(dtype.bytes / 2)} : dtype;
}

template <typename Void>
Void* advance(Void* data, DType dtype, std::int64_t elements) {
  using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
  return static_cast<Byte*>(data) + elements * dtype.bytes;
}

template <typename View>
View narrow(View view, int axis, std::int64_t start, std::int64_t count) {
  view.data = advance(view.data, view.dtype, start * view.strides[axis]);
  view.shape[axis] = count;
  return view;
}

/// Fixes one axis at `index`, and drops it.
template <typename View>
View select(const View& view, int axis, std::int64_t index) {
  View result = narrow(view, axis, index, 1);
  result.shape.erase(axis);
  result.strides.erase(axis);
  return result;
}

/// The axes from `first` on, with the earlier ones fixed at 0.
inline ArrayView trailing_axes(const ArrayView& view, int first) {
  return {view.data, view.dtype, view.shape.slice(first, view.rank()),
          view.strides.slice(first, view.rank()), view.device};
}

template <typename View>
View flip(View view, int axis) {
  view.data = advance(view.data, view.dtype, (view.shape[axis] - 1) * view.strides[axis]);
  view.strides[axis] = -view.strides[axis];
  return view;
}

/// Swaps the runs of axes [first, middle) and [middle, last).
template <typename View>
View rotate_axes(View view, int first, int middle, int last) {
  for (Dims* dims : {&view.shape, &view.strides}) {
    std::rotate(dims->begin() + first, dims->begin() + middle, dims->begin() + last);
  }
  return view;
}

/// Inserts an axis of length 1.
template <typename View>
View with_unit_axis(View view, int axis) {
  view.shape.push_back(1);
  view.strides.push_back(0);
  return rotate_axes(view, axis, view.rank() - 1, view.rank());
}

/// Axis `a` of the result is axis `order[a]` of the view.
template <typename View>
View permute(const View& view, const Dims& order) {
  View result = view;
  for (int a = 0; a < order.size(); ++a) {
    result.shape[a] = view.shape[int(order[a])];
    result.strides[a] = view.strides[int(order[a])];
  }
  return result;
}

/// Makes two axes of one, whose length `inner` must divide.
template <typename View>
View split_axis(View view, int axis, std::int64_t inner) {
  view.shape.push_back(view.shape[axis] / inner);
  view.strides.push_back(view.strides[axis] * inner);
  view.shape[axis] = inner;
  return rotate_axes(view, axis, view.rank() - 1, view.rank());
}

/// NumPy's broadcast to a shape that the caller has checked.
inline ArrayView broadcast(const ArrayView& view, const Dims& shape) {
  Dims strides = Dims::filled(shape.size() - view.rank(), 0);
  for (int a = 0; a < view.rank(); ++a) strides.push_back(view.shape[a] == 1 ? 0 : view.strides[a]);
  return {view.data, view.dtype, shape, strides, view.device};
}

/// A complex view as reals, with a last axis of two. A real view is unchanged.
template <typename View>
View as_reals(View view) {
  if (view.dtype.is_complex()) {
    view.dtype = real_dtype(view.dtype);
    for (std::int64_t& stride : view.strides) stride *= 2;
    view.shape.push_back(2);
    view.strides.push_back(1);
  }
  return view;
}

/// Part 0 is the real part, and part 1 the imaginary part of a complex view.
template <typename View>
View complex_part(const View& view, int part) {
  return view.dtype.is_complex() ? select(as_reals(view), view.rank(), part) : view;
}

}  // namespace knotwork
