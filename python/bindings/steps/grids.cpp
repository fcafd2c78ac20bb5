#include "steps/grids.h"

#include <algorithm>
#include <mutex>
#include <string>
#include <unordered_map>

#include "core/views.h"

namespace knotwork::python {

namespace {

/// The grids that were used last. A graph whose axes change at every call must not fill the memory.
class GridCache {
 public:
  std::optional<LinearMaps> find(const std::string& key) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(key);
    if (found == entries_.end()) return std::nullopt;
    found->second.last_use = ++clock_;
    return found->second.maps;
  }

  void keep(const std::string& key, const LinearMaps& maps, std::int64_t nodes) {
    const std::lock_guard lock(mutex_);
    if (entries_.emplace(key, Entry{maps, nodes, ++clock_}).second) nodes_ += nodes;
    while (entries_.size() > kMostGrids || (nodes_ > kMostNodes && entries_.size() > kLeastGrids)) {
      const auto oldest = std::ranges::min_element(
          entries_, {}, [](const auto& entry) { return entry.second.last_use; });
      nodes_ -= oldest->second.nodes;
      entries_.erase(oldest);
    }
  }

 private:
  static constexpr std::size_t kLeastGrids = 4, kMostGrids = 256;
  static constexpr std::int64_t kMostNodes = 1 << 20;
  struct Entry {
    LinearMaps maps;
    std::int64_t nodes, last_use;
  };

  std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
  std::int64_t nodes_ = 0, clock_ = 0;
};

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

ArrayView from_bytes(const ArrayView& bytes, double kind) {
  if (std::isnan(kind)) return bytes;
  const Dims shape = bytes.shape.slice(0, bytes.rank() - 1);
  if (!is_dense(bytes)) fail("knotwork", "a constant of the graph must be contiguous");
  return {bytes.data, DType{DType::Kind(int(kind)), std::uint8_t(bytes.shape.back())}, shape,
          dense_strides(shape), bytes.device};
}

LinearMaps maps_of(const Step& step) {
  static GridCache& cache = *new GridCache;  // never destroyed, since CUDA may be gone by then
  const std::string key = key_of(step);
  if (const auto found = cache.find(key)) return *found;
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
  cache.keep(key, maps, nodes);
  return maps;
}

}  // namespace knotwork::python
