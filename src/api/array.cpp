#include "knotwork/array.h"

#include "api/executor.h"

namespace knotwork {

namespace {

constexpr std::string_view kArray = "Array";

}  // namespace

Array::Array(const Dims& shape, DType dtype, Device device, const Context& context) {
  checked_count(kArray, shape);
  Executor executor(kArray, device, context);
  const auto storage = executor.new_storage();
  view_ = storage->allocate(shape, dtype);
  storage_ = storage;
}

Array Array::upload(const ArrayView& source, Device device, const Context& context) {
  if (source.device.is_cuda()) fail(kArray, "an upload comes from the host, not ", source.device);
  if (!device.is_cuda() || source.size() == 0) {
    const Array result(source.shape, source.dtype, device, context);
    copy(source, result.view(), context);
    return result;
  }
  const Scratch dense = Executor(kArray, Device::cpu(), {}).copy_of(source, source.dtype);
  Executor executor(kArray, device, context);
  const auto storage = executor.new_storage();
  return Storage::as_array(storage, storage->place(dense.view));
}

void Array::publish() const {
  Executor(kArray, view_.device, {storage_->stream()}).republish(storage_);
}

const MutableArrayView& Array::lend(const Context& context) const {
  Executor(kArray, view_.device, context).lend(storage_);
  return view_;
}

}  // namespace knotwork
