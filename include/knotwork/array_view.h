#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <stdexcept>
#include <type_traits>

#include "knotwork/config.h"
#include "knotwork/context.h"
#include "knotwork/detail/fixed_vector.h"
#include "knotwork/dtype.h"

namespace knotwork {

/// A shape or strides. The spare slot lets the library see a complex number as two reals.
using Dims = detail::FixedVector<std::int64_t, kMaxArrayRank + 1>;

/// Throws if an extent is negative or the array could not be addressed.
std::int64_t element_count(const Dims& shape);
/// The strides of a dense array whose last axis is fastest.
Dims dense_strides(const Dims& shape);

namespace detail {

template <typename Container>
using ElementOf = std::remove_pointer_t<decltype(std::data(std::declval<Container&>()))>;

template <typename T, typename Void>
concept ViewableAs = Number<T> && std::is_convertible_v<T*, Void*>;

/// A strided array in memory that someone else owns. Strides count elements and may be negative.
template <typename Void>
struct BasicView {
  Void* data = nullptr;
  DType dtype;
  Dims shape;
  Dims strides;
  Device device;

  BasicView() {}  // NOLINT(modernize-use-equals-default): as for FixedVector
  BasicView(Void* first, DType type, const Dims& extents, const Dims& steps, Device where = {})
      : data(first), dtype(type), shape(extents), strides(steps), device(where) {
    if (shape.size() != strides.size()) {
      throw std::invalid_argument("ArrayView: shape and strides must have the same length");
    }
  }

  /// A dense array at a pointer.
  template <ViewableAs<Void> T>
  BasicView(T* first, const Dims& extents, Device where = {})
      : BasicView(first, dtype_of<T>(), extents, dense_strides(extents), where) {}

  /// A `std::vector`, array or span, as one axis.
  template <typename Container>
    requires ViewableAs<ElementOf<Container>, Void>
  BasicView(Container&& items)
      : BasicView(std::data(items), {static_cast<std::int64_t>(std::size(items))}) {}

  /// A `std::vector`, array or span, as a dense array of the given shape.
  template <typename Container>
    requires ViewableAs<ElementOf<Container>, Void>
  BasicView(Container&& items, const Dims& extents) : BasicView(std::data(items), extents) {
    if (size() != static_cast<std::int64_t>(std::size(items))) {
      throw std::invalid_argument("ArrayView: the shape holds " + std::to_string(size()) +
                                  " elements, but the container has " +
                                  std::to_string(std::size(items)));
    }
  }

  /// A `DLTensor`. Being a template spares those who have none from needing dlpack.h.
  template <typename Tensor>
    requires requires(Tensor tensor) { tensor.byte_offset, tensor.dtype.lanes; }
  BasicView(const Tensor& tensor)
      : data(static_cast<std::byte*>(tensor.data) + tensor.byte_offset),
        dtype{DType::Kind(tensor.dtype.code), std::uint8_t(tensor.dtype.bits / 8)} {
    constexpr int kCpu = 1, kCuda = 2, kPinned = 3, kManaged = 13;
    const int place = tensor.device.device_type;
    if (place == kCuda || place == kManaged) {
      device = Device::cuda(tensor.device.device_id);
    } else if (place != kCpu && place != kPinned) {
      throw std::invalid_argument("ArrayView: a DLTensor must be on the CPU or a CUDA device");
    }
    if (tensor.dtype.lanes != 1) {
      throw std::invalid_argument("ArrayView: a DLTensor must have one lane per element");
    }
    for (int axis = 0; axis < tensor.ndim; ++axis) {
      shape.push_back(tensor.shape[axis]);
      if (tensor.strides) strides.push_back(tensor.strides[axis]);
    }
    if (!tensor.strides) strides = dense_strides(shape);
  }

  /// A mutable view serves wherever a read-only one does.
  template <typename Other>
    requires(std::is_const_v<Void> && !std::is_const_v<Other>)
  BasicView(const BasicView<Other>& other)
      : BasicView(other.data, other.dtype, other.shape, other.strides, other.device) {}

  int rank() const { return shape.size(); }
  std::int64_t size() const { return element_count(shape); }
};

}  // namespace detail

using ArrayView = detail::BasicView<const void>;
using MutableArrayView = detail::BasicView<void>;

/// Copies between views of one shape, with any strides, on the host or one GPU. They may overlap.
/// Equal dtypes are moved bit for bit; others are cast as in NumPy, but never from complex to real.
/// A copy from a GPU to the host waits for the stream.
void copy(const ArrayView& source, const MutableArrayView& destination,
          const Context& context = {});

}  // namespace knotwork
