#include "call.h"

#include <algorithm>

#include "knotwork/gpu.h"
#include "knotwork/runtime.h"
#include "tensor.h"

namespace knotwork::python {

Placement Placement::of(const Operand& main, std::span<const Operand> others) {
  if (main.kind) return {main.kind, main.view.device};
  for (const Operand& other : others) {
    if (other.view.device.is_cuda()) return {other.kind, other.view.device};
  }
  return {nb::borrow(array_hooks.numpy_kind), Device::cpu()};
}

Placement Placement::among(std::span<const Operand> operands) {
  const Placement found = of({}, operands);
  const auto first =
      std::ranges::find_if(operands, [](const Operand& operand) { return bool(operand.kind); });
  return found.device.is_cuda() || first == operands.end() ? found : of(*first, {});
}

void Placement::borrow(nb::handle argument, const Operand& operand, const char* what) {
  if (is_tensor_kind(operand.kind)) loans.push_back(operand.kind.attr("loan")(argument, what));
}

void Placement::check_loans(const char* call) const {
  for (const nb::object& loan : loans) call_python(loan.attr("check"), call);
}

std::string& current_strategy() {
  thread_local std::string strategy = "auto";
  return strategy;
}

Call::~Call() {
  if (!stream_) return;
  Stream stream = *stream_;
  try {
    publish_own_arrays();
    for (Stream other : other_streams_) order_streams(stream_device_, other, stream);
    if (must_finish_) {
      const ReleasedGil released;
      finish_stream(stream_device_, stream);
      return;
    }
    for (nb::object& source : held_inputs_)
      keep_alive(share(std::move(source)), stream_device_, stream);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // Only a broken CUDA context gets here, and the next call reports that.
  }
}

void Call::join_stream(const Operand& operand) {
  const Device device = operand.view.device;
  if (!device.is_cuda() || (placement_.device.is_cuda() && device != placement_.device)) return;
  if (!stream_) {
    stream_ = operand.stream;
    stream_device_ = device;
  } else if (operand.stream != *stream_ && device == stream_device_) {
    order_streams(device, *stream_, operand.stream);
    other_streams_.push_back(operand.stream);
  }
}

void Call::join(const Operand& operand) {
  join_stream(operand);
  if (operand.view.device.is_cuda() && !nb::isinstance<nb::tuple>(operand.source) &&
      !is_tensor_kind(operand.kind) && !nb::cast<bool>(operand.kind.attr("allocates"))) {
    held_inputs_.push_back(operand.source);
    must_finish_ |= nb::cast<bool>(operand.kind.attr("donates"));
  }
}

void Call::raise_out_of_memory() const {
  const nb::object type = placement_.kind.attr("memory_error");
  PyErr_Format(type.ptr(), "%s: the GPU is out of memory", name_);
  throw nb::python_error();
}

Context Call::context() {
  if (!stream_ && placement_.device.is_cuda()) {
    stream_ = to_stream(call_python(placement_.kind.attr("stream"), placement_.device.index()));
    stream_device_ = placement_.device;
  }
  return {stream_.value_or(nullptr), current_strategy()};
}

ArrayView Call::read_in_place(const Operand& operand) {
  join(operand);
  sources_.push_back(operand.source);
  return operand.view;
}

ArrayView Call::read(const Operand& operand) {
  if (!result_kind_ && operand.kind && operand.view.device == placement_.device)
    result_kind_ = operand.kind;
  if (operand.kind || operand.view.rank() == 0 || !placement_.device.is_cuda())
    return read_in_place(operand);
  check_usable(name_, placement_.device);
  return own_arrays_.emplace_back(Array::upload(operand.view, placement_.device, context())).view();
}

ArrayView Call::read(nb::handle argument, const char* what) {
  return read(import_for_one_read(argument, name_, what));
}

void Call::note_parameter(nb::handle argument) {
  if (const nb::handle kind = kind_of_parameter(argument)) result_kind_ = nb::borrow(kind);
}

void Call::publish_own_arrays() {
  for (const Array& array : own_arrays_) array.publish();
  own_arrays_.clear();
}

Points Call::read_points(nb::handle points) {
  if (!nb::isinstance<nb::tuple>(points)) return read(points, "points");
  Points::Arrays coordinates;
  for (const nb::handle item : nb::borrow<nb::tuple>(points)) {
    coordinates.push_back(read(item, "points"));
    note_parameter(item);
  }
  return Points::per_axis(coordinates);
}

Operand Call::allocate_as(const nb::object& kind, const Dims& shape, DType dtype,
                          const Dims& order) {
  if (shape.size() > kMaxArrayRank) {
    fail(name_, "the result would have ", shape.size(), " axes, but the limit is ", kMaxArrayRank);
  }
  checked_count(name_, shape);
  const bool is_permuted = !std::ranges::is_sorted(order);
  if (kind.is(array_hooks.numpy_kind) && (dtype == kFloat64 || dtype == kFloat32) && !is_permuted)
    return allocate_numpy(shape, dtype);
  Dims strides = dense_strides(shape);
  for (std::int64_t k = order.size() - 1, stride = 1; k >= 0; --k) {
    const int axis = int(order[int(k)]);
    strides[axis] = std::exchange(stride, stride * std::max<std::int64_t>(shape[axis], 1));
  }
  if (Operand tensor;
      allocate_tensor(kind, {nullptr, dtype, shape, strides, placement_.device}, tensor)) {
    join_stream(tensor);
    return tensor;
  }
  const nb::object made =
      call_python(kind.attr("empty"), to_tuple(shape), to_tuple(strides), is_permuted,
                  dtype.name().c_str(), to_index(placement_.device));
  if (made.is_none()) {
    check_usable(name_, placement_.device);
    const Array& owned = own_arrays_.emplace_back(shape, dtype, placement_.device, context());
    return {kind, nb::cast(owned, nb::rv_policy::copy), owned.view()};
  }
  if (!nb::isinstance<nb::tuple>(made)) return import(made, "the result");
  const auto fields = nb::borrow<nb::tuple>(made);
  Operand result{kind,
                 fields[0],
                 {PyLong_AsVoidPtr(fields[1].ptr()), dtype, shape, strides, placement_.device},
                 to_stream(fields[2])};
  join_stream(result);
  return result;
}

Operand Call::allocate(const Dims& shape, DType dtype, const Dims& order) {
  return allocate_as(result_kind_ ? result_kind_ : placement_.kind, shape, dtype, order);
}

Operand Call::allocate_as_own(const Dims& shape, DType dtype) {
  return allocate_as(placement_.kind, shape, dtype, {});
}

Operand Call::output(nb::handle out, const Dims& shape, DType dtype) {
  if (out.is_none()) return allocate(shape, dtype);
  return write(import_operand(out, name_, "out", Access::kWrite), out);
}

Operand Call::write(Operand operand, nb::handle argument) {
  join(operand);
  sources_.push_back(std::exchange(operand.source, nb::borrow(argument)));
  if (operand.is_stand_in) stand_in_ = sources_.back();
  return operand;
}

nb::object Call::finish(const Operand& result) {
  if (stand_in_) result.source[nb::ellipsis()] = stand_in_;
  if (result.kind.is(array_hooks.numpy_kind) || !nb::isinstance<Array>(result.source))
    return result.source;
  publish_own_arrays();
  return call_python(result.kind.attr("wrap"), result.source);
}

}  // namespace knotwork::python
