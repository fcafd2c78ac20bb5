#include "core/views.h"

#include <utility>

#include "core/error.h"

namespace knotwork {

std::string DType::name() const {
  const std::string bits = std::to_string(8 * bytes);
  switch (kind) {
    case kInt: return "int" + bits;
    case kUInt: return "uint" + bits;
    case kFloat: return "float" + bits;
    case kBFloat: return "bfloat" + bits;
    case kComplex: return "complex" + bits;
    case kBool: return "bool";
  }
  return "DLPack code " + std::to_string(kind);
}

std::int64_t checked_count(std::string_view call, const Dims& shape) {
  constexpr std::int64_t kLimit = std::int64_t{1} << 58;  // times 16 bytes, this still fits
  std::int64_t nonzero = 1;
  bool empty = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail(call, "shape ", shape, " has a negative extent");
    empty |= extent == 0;
    if (extent > 0 && (__builtin_mul_overflow(nonzero, extent, &nonzero) || nonzero > kLimit)) {
      fail<std::length_error>(call, "an array of shape ", shape, " is too large to address");
    }
  }
  return empty ? 0 : nonzero;
}

std::int64_t element_count(const Dims& shape) { return checked_count("knotwork", shape); }

Dims dense_strides(const Dims& shape) {
  element_count(shape);
  Dims strides = shape;
  std::int64_t stride = 1;
  for (int a = shape.size() - 1; a >= 0; --a) {
    strides[a] = stride;
    stride *= std::max<std::int64_t>(shape[a], 1);
  }
  return strides;
}

Dims unravel(std::int64_t flat, const Dims& shape) {
  Dims index = shape;
  for (int a = shape.size() - 1; a >= 0; --a) {
    index[a] = flat % shape[a];
    flat /= shape[a];
  }
  return index;
}

std::optional<std::int64_t> merged_stride(const ArrayView& view, int first, int last) {
  std::int64_t stride = 1, count = 1;
  for (int a = last - 1; a >= first; --a) {
    if (view.shape[a] <= 1) continue;
    if (count == 1) stride = view.strides[a];
    if (view.strides[a] != stride * count) return std::nullopt;
    count *= view.shape[a];
  }
  return stride;
}

bool is_dense(const ArrayView& view) { return merged_stride(view, 0, view.rank()) == 1; }

std::optional<Dims> broadcast_shape(const Dims& a, const Dims& b) {
  if (a.size() < b.size()) return broadcast_shape(b, a);
  Dims shape = a;
  for (int k = 0; k < b.size(); ++k) {
    std::int64_t& extent = shape[a.size() - b.size() + k];
    if (extent == 1) extent = b[k];
    if (b[k] != 1 && b[k] != extent) return std::nullopt;
  }
  return shape;
}

namespace {

std::pair<std::uintptr_t, std::uintptr_t> address_range(const ArrayView& view) {
  auto low = reinterpret_cast<std::uintptr_t>(view.data);
  std::uintptr_t high = low + view.dtype.bytes;
  for (int a = 0; a < view.rank(); ++a) {
    if (view.shape[a] == 0) return {0, 0};
    (view.strides[a] < 0 ? low : high) += (view.shape[a] - 1) * view.strides[a] * view.dtype.bytes;
  }
  return {low, high};
}

}  // namespace

bool may_overlap(const ArrayView& a, const ArrayView& b) {
  const auto [a_low, a_high] = address_range(a);
  const auto [b_low, b_high] = address_range(b);
  return a.device == b.device && a_low < b_high && b_low < a_high;
}

bool shares_elements(const ArrayView& a, const ArrayView& b) {
  if (!may_overlap(a, b)) return false;
  // Two views are apart if, modulo some stride, each keeps to its own arc of addresses.
  const auto arc = [](const ArrayView& view, std::int64_t period) {
    std::int64_t length = view.dtype.bytes;
    for (int axis = 0; axis < view.rank(); ++axis) {
      const std::int64_t step = std::abs(view.strides[axis]) * view.dtype.bytes;
      if (step % period != 0) length += (view.shape[axis] - 1) * step;
    }
    return std::pair(std::int64_t(address_range(view).first % period), length);
  };
  return std::ranges::none_of(a.strides, [&](std::int64_t stride) {
    const std::int64_t period = std::abs(stride) * a.dtype.bytes;
    if (period == 0) return false;
    const auto [a_start, a_length] = arc(a, period);
    const auto [b_start, b_length] = arc(b, period);
    const std::int64_t gap = (b_start - a_start + period) % period;
    return a_length <= gap && gap + b_length <= period;
  });
}

Dims memory_order(const ArrayView& view) {
  const auto pace = [&](std::int64_t axis) {
    return view.shape[int(axis)] > 1 ? std::abs(view.strides[int(axis)]) : 0;
  };
  Dims order;
  for (int a = 0; a < view.rank(); ++a) order.push_back(a);
  for (int a = 0; a < view.rank(); ++a) {
    for (int b = a + 1; b < view.rank() && pace(order[a]) > 0; ++b) {
      if (pace(order[b]) > pace(order[a])) std::swap(order[a], order[b]);
    }
  }
  return order;
}

}  // namespace knotwork
