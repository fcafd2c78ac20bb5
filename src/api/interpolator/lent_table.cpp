#include "api/interpolator/lent_table.h"

#include "knotwork/gpu.h"
#include "knotwork/jit.h"

namespace knotwork {

LentTable::LentTable(const CoefficientTable& source, DType result, const Context& context)
    : dtype(result),
      fields(trailing_axes(source.coefficients, source.spec().rank())),
      axes(source.grid->axes) {
  const GridSpec& spec = source.spec();
  const bool narrows =
      (result == kFloat32 || result == kComplex64) && widened(result) == fields.dtype;
  if (result != fields.dtype && !narrows)
    fail<DTypeError>(spec.call, "coefficients of ", fields.dtype, " cannot give ", result);
  for (int a = 0; a < spec.rank(); ++a) {
    // A single node is read as every tap, so any degree suits it.
    const bool is_single = spec.axes[a].node_count() == 1;
    const int degree = int(spec.options.method[a]);
    degrees.push_back(!is_single ? degree : spec.has_pchip() ? kPchip : degree % kPchip);
    strides.push_back(is_single ? 0 : source.coefficients.strides[a]);
  }
  table = {.signature = detail::signature_of(dtype.bytes, fields.rank() > 0 ? fields.size() : 0,
                                             spec.rank(), &degrees[0]),
           .coefficients = fields.data,
           .field_stride = merged_stride(fields, 0, fields.rank()).value_or(0),
           .fill = spec.options.fill.real(),
           .least_weight = spec.options.skipna.value_or(0),
           .skips_nan = spec.skips_nan(),
           .is_widened = fields.dtype != dtype};
  Executor(spec.call, fields.device, context).lend(source.storage);
}

std::string LentTable::obstacle() const {
  if (dtype != kFloat32 && dtype != kFloat64)
    return join("a view needs real floating values, but these have dtype ", dtype);
  if (const auto pchip = std::ranges::count(degrees, kPchip); pchip > 0 && pchip < degrees.size())
    return "a view cannot mix PCHIP with other methods";
  if (table.is_widened && std::ranges::max(degrees) <= 1)
    return join("a view cannot give ", dtype, " from linear coefficients of ", fields.dtype);
  if (fields.size() == 0) return "there are no values at a node";
  if (!merged_stride(fields, 0, fields.rank()))
    return "the borrowed values at a node are not evenly strided; let the interpolator copy them";
  return {};
}

std::vector<std::byte> LentTable::bytes() const {
  using Example = detail::ViewSampler<double, 1, 1>;
  static_assert(sizeof(Example) == sizeof(table) + sizeof(axes[0]) + sizeof(strides[0]));
  std::vector<std::byte> all;
  for (const auto part : {std::as_bytes(std::span(&table, 1)), std::as_bytes(std::span(axes)),
                          std::as_bytes(std::span(&strides[0], axes.size()))})
    all.insert(all.end(), part.begin(), part.end());
  return all;
}

ViewBytes::ViewBytes(const Interpolator& spline, DType result, const Context& context) {
  LentTable lent(coefficients_of(spline), result, context);
  if (const std::string obstacle = lent.obstacle(); !obstacle.empty())
    fail<DTypeError>("Interpolator", obstacle);
  if (spline.device().is_cuda()) {
    finish_stream(spline.device(), context.stream);
  } else {
    lent.table.signature = 0;  // so that a kernel never reads the host
  }
  bytes = lent.bytes(), degrees = lent.degrees, field_shape = lent.fields.shape;
}

detail::Table Interpolator::lend(const Request& request, detail::Axis* axes, std::int64_t* strides,
                                 const Context& context) const {
  constexpr std::string_view kView = "Interpolator::view";
  if (request.dtype != dtype() || request.rank != rank()) {
    fail(kView, "asked for ", request.dtype, " and rank ", request.rank, ", but this has ", dtype(),
         " and rank ", rank());
  }
  const CoefficientTable& source = coefficients_of(*this);
  LentTable lent(source, dtype(), context);
  const auto name = [](int degree) { return degree == kPchip ? "PCHIP" : join("degree ", degree); };
  for (int a = 0; a < rank(); ++a) {
    const int asked = request.degrees[request.degrees.size() == 1 ? 0 : a];
    if (asked != lent.degrees[a] && source.spec().axes[a].node_count() > 1)
      fail(kView, "asked for ", name(asked), ", but axis ", a, " has ", name(lent.degrees[a]));
  }
  std::ranges::copy(lent.axes, axes);
  std::ranges::copy(lent.strides, strides);
  const ArrayView& fields = lent.fields;
  if (request.component == kAll) {
    if (fields.size() != std::max(request.fields, 1)) {
      fail(kView, "the values have shape ", fields.shape,
           " at each node; use component_view, or a vector_view of that many");
    }
    if (const std::string obstacle = lent.obstacle(); !obstacle.empty()) fail(kView, obstacle);
    return lent.table;
  }
  if (request.component < 0 || request.component >= fields.size()) {
    fail(kView, "component ", request.component, " is not among the ", fields.size(),
         " at each node");
  }
  const auto offset = LoopNest<1>(fields.shape, fields.strides).offsets(request.component).of[0];
  lent.table.coefficients = advance(fields.data, fields.dtype, offset);
  return lent.table;
}

}  // namespace knotwork
