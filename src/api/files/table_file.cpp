#include "knotwork/table_file.h"

#include "api/arrays/copy.h"
#include "api/files/json.h"
#include "api/files/safetensors.h"
#include "api/interpolator/grid_spec.h"
#include "core/fill.h"

namespace knotwork {

namespace {

constexpr int kTableVersion = 1;

// In the order of their enumerations. These are the file's words, and must never change.
constexpr const char* kMethodNames[] = {"nearest", "linear",  "quadratic", "cubic",
                                        "quartic", "quintic", "pchip"};
constexpr const char* kEndsNames[] = {"not-a-knot", "natural", "flat", "mirror", "reflect"};
constexpr const char* kOutsideNames[] = {"fill", "clamp", "linear", "extend", "error"};
constexpr const char* kKnotNames[] = {"continued", "fitted"};

std::string name_of_axis(std::size_t a) { return join("axis.", a); }

/// The container has no complex numbers that every reader knows.
ArrayView as_pairs(const ArrayView& dense) {
  if (!dense.dtype.is_complex()) return dense;
  if (dense.rank() == kMaxArrayRank)
    fail("save", "complex values may have at most ", kMaxArrayRank - 1, " axes");
  const Dims shape = concat(dense.shape, {2});
  return {dense.data, real_dtype(dense.dtype), shape, dense_strides(shape)};
}

Json description_of(const TableFile& table) {
  const InterpolatorOptions& options = table.options;
  Json axes = Json::array();
  for (int a = 0; a < std::ssize(table.grid); ++a) {
    Json& axis = axes.emplace_back(Json{{"method", kMethodNames[int(options.method[a])]},
                                        {"ends", kEndsNames[int(options.ends[a])]},
                                        {"outside", kOutsideNames[int(options.outside[a])]},
                                        {"period", options.period[a]}});
    if (const auto* own = std::get_if<Uniform>(&table.grid[a])) {
      axis["uniform"] = {
          {"first", own->first}, {"last", own->last}, {"count", own->count}, {"log", own->log}};
    }
  }
  return {{"axes", axes},
          {"knots", kKnotNames[int(table.knot_rule)]},
          {"dtype", table.dtype.name()},
          {"skipna", options.skipna ? Json(*options.skipna) : Json()},
          {"axis", options.axis},
          {"check", options.check},
          {"like_scipy", options.like_scipy}};
}

class TableReader {
 public:
  explicit TableReader(const std::filesystem::path& path) : file_(path) {}

  TableFile read() && {
    check_version();
    read_json([&] { read_description(Json::parse(text("table"))); },
              [&](std::string_view cause) { file_.refuse("has a damaged description: ", cause); });
    read_fill();
    check_grid();
    table_.coefficients.data = keep("coefficients").data;
    table_.coefficients.strides = dense_strides(table_.coefficients.shape);
    table_.labels = text("labels");
    return std::move(table_);
  }

 private:
  std::string text(const std::string& key) const {
    const auto found = file_.metadata().find(key);
    return found == file_.metadata().end() ? "" : found->second;
  }

  ArrayView keep(const std::string& name) {
    return table_.arrays.emplace_back(file_.read(name)).view();
  }

  void check_version() const {
    if (text("format") != "knotwork") file_.refuse("holds safetensors, but not a knotwork table");
    if (text("version") != join(kTableVersion)) {
      file_.refuse("has format version '", text("version"), "', and this knotwork reads only ",
                   kTableVersion, "; upgrade knotwork");
    }
  }

  void read_description(const Json& description) {
    InterpolatorOptions& options = table_.options;
    table_.knot_rule = KnotRule(index_among(kKnotNames, description.at("knots")));
    if (const Json& skipna = description.at("skipna"); !skipna.is_null())
      options.skipna = skipna.get<double>();
    options.axis = whole_number<std::int16_t>(description.at("axis"));
    description.at("check").get_to(options.check);
    description.at("like_scipy").get_to(options.like_scipy);
    read_layout(description.at("dtype").get<std::string>());
    read_axes(description.at("axes").get_ref<const Json::array_t&>());
  }

  void read_layout(const std::string& dtype_name) {
    ArrayView& stored = table_.coefficients = file_.layout("coefficients");
    if (dtype_name.starts_with("complex")) {
      if (stored.rank() == 0 || stored.shape.back() != 2 ||
          (stored.dtype != kFloat32 && stored.dtype != kFloat64))
        throw BadValue("complex coefficients must be pairs of floats");
      stored = select(stored, stored.rank() - 1, 0);
      stored.dtype = {DType::kComplex, std::uint8_t(2 * stored.dtype.bytes)};
    }
    std::vector allowed{stored.dtype};
    if (stored.dtype.is_complex()) {
      allowed.push_back(kComplex64);
    } else if (stored.dtype.is_inexact()) {
      allowed.insert(allowed.end(), {kFloat32, kFloat16, kBFloat16});
    }
    const auto found = std::ranges::find(allowed, dtype_name, &DType::name);
    if (found == allowed.end()) throw BadValue("the dtype does not suit that of the coefficients");
    table_.dtype = *found;
  }

  void read_axes(const Json::array_t& axes) {
    const Dims& shape = table_.coefficients.shape;
    const int first = table_.options.axis + (table_.options.axis < 0 ? shape.size() : 0);
    if (axes.empty() || first < 0 || first + std::ssize(axes) > shape.size())
      throw BadValue("the axes are not among those of the coefficients");
    std::vector<Method> methods;
    std::vector<Ends> ends;
    std::vector<Outside> outsides;
    std::vector<double> periods;
    for (int a = 0; const Json& axis : axes) {
      methods.push_back(Method(index_among(kMethodNames, axis.at("method"))));
      ends.push_back(Ends(index_among(kEndsNames, axis.at("ends"))));
      outsides.push_back(Outside(index_among(kOutsideNames, axis.at("outside"))));
      periods.push_back(axis.at("period").get<double>());
      read_nodes(axis, a, shape[first + a]);
      ++a;
    }
    table_.options.method = PerAxis(methods);
    table_.options.ends = PerAxis(ends);
    table_.options.outside = PerAxis(outsides);
    table_.options.period = PerAxis(periods);
  }

  void read_nodes(const Json& axis, int a, std::int64_t coefficients) {
    // An axis takes memory for each node, which only bytes in the file can justify.
    const auto check_count = [&](std::int64_t count) {
      constexpr std::int64_t kHarmless = 1 << 20;
      if (count > coefficients || (count > kHarmless && table_.coefficients.size() == 0))
        throw BadValue(join("axis ", a, " has ", count, " nodes, but fewer coefficients"));
    };
    if (const auto uniform = axis.find("uniform"); uniform != axis.end()) {
      const Uniform own{uniform->at("first").get<double>(), uniform->at("last").get<double>(),
                        whole_number<std::int64_t>(uniform->at("count")),
                        uniform->at("log").get<bool>()};
      check_count(own.count);
      table_.grid.emplace_back(own);
    } else {
      check_count(file_.layout(name_of_axis(a)).size());
      table_.grid.emplace_back(keep(name_of_axis(a)));
    }
  }

  void read_fill() {
    const ArrayView& layout = file_.layout("fill");
    Fill& fill = table_.options.fill;
    if (layout.dtype == kFloat64 && layout.shape == Dims{2}) {
      const auto* parts = static_cast<const double*>(keep("fill").data);
      fill = {parts[0], parts[1]};
    } else if (layout.dtype == dtype_of<std::int64_t>() && layout.rank() == 0) {
      fill = *static_cast<const std::int64_t*>(keep("fill").data);
    } else if (layout.dtype == dtype_of<std::uint64_t>() && layout.rank() == 0) {
      fill = *static_cast<const std::uint64_t*>(keep("fill").data);
    } else {
      file_.refuse("is inconsistent: 'fill' is neither two doubles nor a 64-bit integer");
    }
  }

  void check_grid() const try {
    const Executor executor("Interpolator", Device::cpu(), {});
    const GridSpec spec(executor, table_.grid, table_.options, table_.knot_rule);
    const DType stored = table_.coefficients.dtype;
    spec.check_array(table_.coefficients, Given::kCoefficients);
    if (spec.table_dtype(stored) != stored) fail("Interpolator", "it never stores ", stored);
  } catch (const std::invalid_argument& error) {
    file_.refuse("is inconsistent (", error.what(), ")");
  }

  SafetensorsFile file_;
  TableFile table_{};
};

}  // namespace

TableFile TableFile::read(const std::filesystem::path& path) { return TableReader(path).read(); }

void TableFile::write(const std::filesystem::path& path) const {
  const Executor host("save", Device::cpu(), {});
  std::vector<Input> dense;
  std::map<std::string, ArrayView> named;
  const auto add = [&](const std::string& name, const ArrayView& array) {
    named.emplace(
        name, as_pairs(dense.emplace_back(host.input(array, array.dtype, is_dense(array))).view));
  };
  add("coefficients", coefficients);
  for (std::size_t a = 0; a < grid.size(); ++a) {
    if (const auto* nodes = std::get_if<ArrayView>(&grid[a])) add(name_of_axis(a), *nodes);
  }
  // JSON has no NaN, and doubles cannot hold every integer.
  const std::complex<double> fill = options.fill;
  const DType whole = fill.real() < 0 ? dtype_of<std::int64_t>() : dtype_of<std::uint64_t>();
  const std::uint64_t bits = fill_bits(options.fill, whole);
  add("fill", options.fill.residue() == 0 ? ArrayView(&fill, kComplex128, {}, {})
                                          : ArrayView(&bits, whole, {}, {}));
  Metadata metadata{{"format", "knotwork"},
                    {"version", join(kTableVersion)},
                    {"table", description_of(*this).dump()}};
  if (!labels.empty()) metadata["labels"] = labels;
  write_safetensors(path, named, metadata);
}

}  // namespace knotwork
