#include "api/arrays/copy.h"
#include "api/interpolator/lent_table.h"
#include "core/fill.h"
#include "knotwork/table_file.h"

namespace knotwork {

namespace {

/// In the dtype that they were given in, which settles how far the ends reach.
Array array_of(const GivenNodes& given) {
  Array array({std::ssize(given.nodes)}, given.dtype, Device::cpu());
  if (given.epoch == 0) {
    copy(given.nodes, array.view());
    return array;
  }
  std::ranges::transform(
      given.nodes, static_cast<std::uint64_t*>(array.view().data), [&](double x) {
        const Wide most = given.dtype.kind == DType::kInt ? INT64_MAX : UINT64_MAX;
        return std::uint64_t(std::min(Wide(given.epoch) + Wide(x), most));
      });
  return array;
}

}  // namespace

TableFile TableFile::of(const Interpolator& spline, const Context& context) {
  const Array stored(spline.stored_shape(), spline.coefficient_dtype(), Device::cpu());
  spline.copy_stored(stored.view(), context);
  TableFile file{{}, spline.options(), spline.knot_rule(), stored.view(), spline.dtype(),
                 {}, {stored}};
  for (const auto& axis : coefficients_of(spline).spec().given_axes) {
    if (const auto* uniform = std::get_if<Uniform>(axis.get())) {
      file.grid.emplace_back(*uniform);
    } else {
      file.grid.emplace_back(
          file.arrays.emplace_back(array_of(std::get<GivenNodes>(*axis))).view());
    }
  }
  return file;
}

void Interpolator::save(const std::filesystem::path& path, const Context& context) const {
  TableFile::of(*this, context).write(path);
}

}  // namespace knotwork
