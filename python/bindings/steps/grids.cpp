#include "steps/grids.h"

#include <string>

#include "core/views.h"
#include "steps/cache.h"

namespace knotwork::python {

namespace {

template <typename T>
void append_bytes(std::string& key, std::span<const T> numbers) {
  key.append(reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes());
}

/// The digest covers the options and the constant axes. The others are read, which waits for a GPU.
std::string key_of(const Step& step) {
  const Attributes& given = step.attributes;
  std::string key(step.call);
  for (const char* name : {"digest", "leading", "knots", "is_linear", "check"})
    append_bytes(key, given[name]);
  key += step.device().name();
  const Numbers are_traced = given["are_traced"];
  for (std::size_t k = 0; k < are_traced.size(); ++k) {
    if (are_traced[k] == 0) continue;
    const ArrayView& nodes = step.operands.at(step.operands.size() - are_traced.size() + k);
    std::vector<std::byte> bytes(nodes.size() * nodes.dtype.bytes);
    copy(nodes, {bytes.data(), nodes.dtype, nodes.shape, dense_strides(nodes.shape)}, step.context);
    key += std::to_string(bytes.size()) + nodes.dtype.name();
    append_bytes<std::byte>(key, bytes);
  }
  return key;
}

}  // namespace

/// The attribute "axes" has four numbers for each: those of a `Uniform`, or else a count of 0.
Grid grid_of(const Step& step) {
  const Numbers axes = step.attributes["axes"], kinds = step.attributes["node_kinds"];
  Grid grid;
  std::size_t arrays = 0;
  for (std::size_t i = 0; i + 3 < axes.size(); i += 4) {
    if (axes[i + 2] != 0) {
      grid.emplace_back(Uniform{axes[i], axes[i + 1], std::int64_t(axes[i + 2]), axes[i + 3] != 0});
    } else {
      const ArrayView& nodes = step.operands.at(step.operands.size() - kinds.size() + arrays);
      grid.emplace_back(from_bytes(nodes, kinds[arrays++]));
    }
  }
  return grid;
}

InterpolatorOptions table_options_of(const Attributes& given) {
  return {.method = PerAxis(given.list<std::vector<Method>>("method")),
          .ends = PerAxis(given.list<std::vector<Ends>>("ends")),
          .outside = PerAxis(given.list<std::vector<Outside>>("outside")),
          .fill = given.fill(),
          .period = PerAxis(given.list<std::vector<double>>("period")),
          .skipna = given.find<double>("skipna"),
          .axis = given.get<int>("leading"),
          .check = given.get<bool>("check")};
}

ArrayView from_bytes(const ArrayView& bytes, double kind) {
  if (std::isnan(kind)) return bytes;
  const Dims shape = bytes.shape.slice(0, bytes.rank() - 1);
  if (!is_dense(bytes)) fail("knotwork", "a constant of the graph must be contiguous");
  return {bytes.data, DType{DType::Kind(int(kind)), std::uint8_t(bytes.shape.back())}, shape,
          dense_strides(shape), bytes.device};
}

LinearMaps maps_of(const Step& step) {
  return GridCache<LinearMaps>::get(key_of(step), [&] {
    const Grid grid = grid_of(step);
    const InterpolatorOptions options = table_options_of(step.attributes);
    const auto rule = step.attributes.get<KnotRule>("knots");
    const std::string_view name = step.call == "Plan" ? "Plan" : "Interpolator";
    const LinearMaps maps =
        step.attributes.get<bool>("is_linear")
            ? LinearMaps(grid, options, rule, step.device(), name, step.context)
            : LinearMaps::of_interpolator(grid, options, rule, step.device(), name, step.context);
    std::int64_t nodes = 0;
    for (const std::int64_t count : maps.node_counts()) nodes += count;
    return std::pair(maps, nodes);
  });
}

Regrid regrid_of(const Step& step) {
  const Attributes& given = step.attributes;
  std::string key;
  for (const char* name : {"digest", "period", "latitude", "total", "skipna", "axis", "is_linear"})
    append_bytes(key += name, given[name]);
  return GridCache<Regrid>::get(key, [&] {
    const Numbers kinds = given["node_kinds"];
    Cells cells[2];
    std::int64_t edges = 0;
    for (std::size_t k = 0; k < kinds.size(); ++k)
      edges += cells[2 * k / kinds.size()]
                   .emplace_back(from_bytes(step.operands.at(1 + k), kinds[k]))
                   .size();
    const RegridOptions options{PerAxis(given.list<std::vector<double>>("period")),
                                given.find<int>("latitude"),
                                given.get<bool>("total"),
                                given.find<double>("skipna"),
                                given.get<int>("axis"),
                                !given.get<bool>("is_linear")};
    return std::pair(Regrid(cells[0], cells[1], options, step.context), edges);
  });
}

}  // namespace knotwork::python
