// The handler through which XLA, and so JAX, runs a step. It never touches Python.
#include "bindings.h"

#ifdef KNOTWORK_HAS_XLA
#include <xla/ffi/api/c_api.h>

#include <new>

#include "steps/step.h"

namespace knotwork::python {

namespace {

/// XLA refuses a handler of a later version than its own. This one uses nothing that came after
/// 0.1, and says so whichever header it was built with.
constexpr int kXlaMinorVersion = 1;

DType dtype_in(const XLA_FFI_Buffer& buffer) {
  constexpr std::pair<XLA_FFI_DataType, DType> kTypes[] = {
      {XLA_FFI_DataType_F32, kFloat32},          {XLA_FFI_DataType_F64, kFloat64},
      {XLA_FFI_DataType_F16, kFloat16},          {XLA_FFI_DataType_BF16, kBFloat16},
      {XLA_FFI_DataType_C64, kComplex64},        {XLA_FFI_DataType_C128, kComplex128},
      {XLA_FFI_DataType_U8, {DType::kUInt, 1}},  {XLA_FFI_DataType_U16, {DType::kUInt, 2}},
      {XLA_FFI_DataType_U32, {DType::kUInt, 4}}, {XLA_FFI_DataType_U64, {DType::kUInt, 8}},
      {XLA_FFI_DataType_S8, {DType::kInt, 1}},   {XLA_FFI_DataType_S16, {DType::kInt, 2}},
      {XLA_FFI_DataType_S32, {DType::kInt, 4}},  {XLA_FFI_DataType_S64, {DType::kInt, 8}},
      {XLA_FFI_DataType_PRED, {DType::kBool, 1}}};
  for (const auto& [code, dtype] : kTypes) {
    if (code == buffer.dtype) return dtype;
  }
  fail<DTypeError>("knotwork", "an array has a dtype that kernels cannot read; convert it first");
}

MutableArrayView view_of(const void* given, Device device) {
  const auto& buffer = *static_cast<const XLA_FFI_Buffer*>(given);
  Dims shape;
  for (std::int64_t a = 0; a < buffer.rank; ++a) shape.push_back(buffer.dims[a]);
  return {buffer.data, dtype_in(buffer), shape, dense_strides(shape), device};
}

/// The services of one call. XLA has reserved most of a GPU's memory, so scratch comes from there.
class XlaRuntime : public Allocator {
 public:
  explicit XlaRuntime(const XLA_FFI_CallFrame& frame) : api_(*frame.api), context_(frame.ctx) {}

  Device gpu() const {
    XLA_FFI_DeviceOrdinal_Get_Args asked{XLA_FFI_DeviceOrdinal_Get_Args_STRUCT_SIZE, nullptr,
                                         context_, 0};
    if (has_failed(api_.XLA_FFI_DeviceOrdinal_Get(&asked))) fail("knotwork", "XLA names no device");
    return Device::cuda(asked.device_ordinal);
  }

  Stream stream() const {
    XLA_FFI_Stream_Get_Args asked{XLA_FFI_Stream_Get_Args_STRUCT_SIZE, nullptr, context_, nullptr};
    if (has_failed(api_.XLA_FFI_Stream_Get(&asked))) fail("knotwork", "XLA names no stream");
    return static_cast<Stream>(asked.stream);
  }

  void* allocate(std::size_t bytes, Device device, Stream) override {
    if (!device.is_cuda()) return operator new(bytes, std::align_val_t{kAlignment}, std::nothrow);
    XLA_FFI_DeviceMemory_Allocate_Args asked{XLA_FFI_DeviceMemory_Allocate_Args_STRUCT_SIZE,
                                             nullptr,
                                             context_,
                                             bytes,
                                             kLeastAlignment,
                                             nullptr};
    return has_failed(api_.XLA_FFI_DeviceMemory_Allocate(&asked)) ? nullptr : asked.data;
  }

  void deallocate(void* data, std::size_t bytes, Device device, Stream) noexcept override {
    if (!device.is_cuda()) return operator delete(data, std::align_val_t{kAlignment});
    XLA_FFI_DeviceMemory_Free_Args asked{XLA_FFI_DeviceMemory_Free_Args_STRUCT_SIZE, nullptr,
                                         context_, bytes, data};
    has_failed(api_.XLA_FFI_DeviceMemory_Free(&asked));
  }

  XLA_FFI_Error* error(XLA_FFI_Error_Code code, const char* message) const {
    XLA_FFI_Error_Create_Args asked{XLA_FFI_Error_Create_Args_STRUCT_SIZE, nullptr, message, code};
    return api_.XLA_FFI_Error_Create(&asked);
  }

 private:
  static constexpr std::size_t kAlignment = 256;
  /// XLA refuses to be asked for more, but its GPU allocators all give `kAlignment`.
  static constexpr std::size_t kLeastAlignment = 16;

  bool has_failed(XLA_FFI_Error* found) const {
    XLA_FFI_Error_Destroy_Args asked{XLA_FFI_Error_Destroy_Args_STRUCT_SIZE, nullptr, found};
    if (found) api_.XLA_FFI_Error_Destroy(&asked);
    return found != nullptr;
  }

  const XLA_FFI_Api& api_;
  XLA_FFI_ExecutionContext* context_;
};

Step step_in(const XLA_FFI_CallFrame& frame, Device device) {
  const auto text = [](const void* span) {
    const auto& bytes = *static_cast<const XLA_FFI_ByteSpan*>(span);
    return std::string_view(bytes.ptr, bytes.len);
  };
  Step step;
  for (std::int64_t k = 0; k < frame.attrs.size; ++k) {
    const std::string_view name = text(frame.attrs.names[k]);
    if (frame.attrs.types[k] == XLA_FFI_AttrType_STRING) {
      (name == "kernel" ? step.kernel : step.call) = text(frame.attrs.attrs[k]);
    } else {
      const auto& array = *static_cast<const XLA_FFI_Array*>(frame.attrs.attrs[k]);
      step.attributes.add(name, {static_cast<const double*>(array.data), array.size});
    }
  }
  step.operands.reserve(frame.args.size);
  for (std::int64_t k = 0; k < frame.args.size; ++k)
    step.operands.emplace_back(view_of(frame.args.args[k], device));
  for (std::int64_t k = 0; k < frame.rets.size; ++k)
    step.results.push_back(view_of(frame.rets.rets[k], device));
  return step;
}

template <bool OnGpu>
XLA_FFI_Error* handle(XLA_FFI_CallFrame* frame) {
  if (XLA_FFI_Extension_Base* const query = frame->extension_start;
      query && query->type == XLA_FFI_Extension_Metadata) {
    XLA_FFI_Metadata& metadata = *reinterpret_cast<XLA_FFI_Metadata_Extension*>(query)->metadata;
    metadata.api_version = {XLA_FFI_Api_Version_STRUCT_SIZE, nullptr, 0, kXlaMinorVersion};
    metadata.traits = 0;  // a step may wait or allocate, so it cannot be replayed as a CUDA graph
    return nullptr;
  }
  XlaRuntime runtime(*frame);
  try {
    Step step = step_in(*frame, OnGpu ? runtime.gpu() : Device::cpu());
    if (OnGpu)
      step.context = {.stream = runtime.stream(),
                      .deterministic = step.attributes.get<bool>("is_repeatable"),
                      .allocator = &runtime};
    run(step);
    return nullptr;
  } catch (const std::bad_alloc& error) {
    return runtime.error(XLA_FFI_Error_Code_RESOURCE_EXHAUSTED, error.what());
  } catch (const std::exception& error) {
    return runtime.error(XLA_FFI_Error_Code_FAILED_PRECONDITION, error.what());
  }
}

}  // namespace

}  // namespace knotwork::python
#endif

void knotwork::python::bind_xla(nb::module_& module) {
  nb::dict handlers;
#ifdef KNOTWORK_HAS_XLA
  handlers["cpu"] = nb::capsule(reinterpret_cast<void*>(handle<false>));
  handlers["CUDA"] = nb::capsule(reinterpret_cast<void*>(handle<true>));
#endif
  module.attr("xla_handlers") = handlers;
}
