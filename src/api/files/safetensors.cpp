#include "api/files/safetensors.h"

#include <bit>

#include "api/files/json.h"

namespace knotwork {

namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::uint64_t kLongestHeader = 1 << 20;

constexpr const char* kDTypeNames[] = {"BOOL", "U8",  "U16", "U32",  "U64", "I8", "I16",
                                       "I32",  "I64", "F16", "BF16", "F32", "F64"};
constexpr DType kNamedDTypes[] = {
    {DType::kBool, 1}, {DType::kUInt, 1}, {DType::kUInt, 2}, {DType::kUInt, 4}, {DType::kUInt, 8},
    {DType::kInt, 1},  {DType::kInt, 2},  {DType::kInt, 4},  {DType::kInt, 8},  kFloat16,
    kBFloat16,         kFloat32,          kFloat64};

/// With every stride zero. Its size in bytes does not overflow, even without its empty axes.
ArrayView layout_of(const Json& description) {
  const DType dtype = kNamedDTypes[index_among(kDTypeNames, description.at("dtype"))];
  Dims shape;
  std::int64_t bytes = dtype.bytes;
  for (const Json& given : description.at("shape").get_ref<const Json::array_t&>()) {
    const auto extent = whole_number<std::int64_t>(given);
    if (shape.size() == kMaxArrayRank || extent < 0 ||
        __builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes))
      throw BadValue("a shape is negative or too large");
    shape.push_back(extent);
  }
  return {nullptr, dtype, shape, Dims::filled(shape.size(), 0)};
}

}  // namespace

void write_safetensors(const std::filesystem::path& path,
                       const std::map<std::string, ArrayView>& arrays, const Metadata& metadata) {
  Json header = {{"__metadata__", metadata}};
  std::vector<std::span<const std::byte>> parts(2);
  std::uint64_t offset = 0;
  // The widest go first, so that each is aligned for a reader that maps the file.
  for (const int width : {8, 4, 2, 1}) {
    for (const auto& [name, array] : arrays) {
      if (array.dtype.bytes != width) continue;
      const std::uint64_t bytes = array.size() * width;
      header[name] = {
          {"dtype", kDTypeNames[std::ranges::find(kNamedDTypes, array.dtype) - kNamedDTypes]},
          {"shape", std::vector(array.shape.begin(), array.shape.end())},
          {"data_offsets", {offset, offset + bytes}}};
      parts.emplace_back(static_cast<const std::byte*>(array.data), bytes);
      offset += bytes;
    }
  }
  std::string text = header.dump();
  text.append(-text.size() % 8, ' ');
  const std::uint64_t length = text.size();
  if (length > kLongestHeader)
    fail("save", "the header would take over ", kLongestHeader, " bytes");
  parts[0] = std::as_bytes(std::span(&length, 1));
  parts[1] = std::as_bytes(std::span(text));
  replace_file(path, parts);
}

SafetensorsFile::SafetensorsFile(const std::filesystem::path& path) : file_(path) {
  const std::uint64_t size = file_.size();
  const std::string header = read_header(size);
  data_start_ = sizeof(std::uint64_t) + header.size();
  read_json([&] { parse(header); },
            [&](std::string_view cause) { refuse("has a damaged header: ", cause); });
  check_offsets(size - data_start_);
}

std::string SafetensorsFile::read_header(std::uint64_t file_size) const {
  std::uint64_t length = 0;
  if (file_size < sizeof(length)) refuse("is cut short: it has only ", file_size, " bytes");
  file_.read(0, std::as_writable_bytes(std::span(&length, 1)));
  if (length > kLongestHeader) {
    refuse("is not a table file: its header would have ", length, " bytes, and the limit is ",
           kLongestHeader);
  }
  if (length > file_size - sizeof(length)) refuse("is cut short, within its header");
  std::string header(length, ' ');
  file_.read(sizeof(length), std::as_writable_bytes(std::span(header)));
  return header;
}

void SafetensorsFile::parse(const std::string& header) {
  const Json all = Json::parse(header);
  for (const auto& [name, value] : all.get_ref<const Json::object_t&>()) {
    if (name == "__metadata__") {
      value.get_to(metadata_);
      continue;
    }
    const Json& offsets = value.at("data_offsets");
    entries_.emplace(name, Entry{layout_of(value), whole_number<std::uint64_t>(offsets.at(0)),
                                 whole_number<std::uint64_t>(offsets.at(1))});
  }
}

void SafetensorsFile::check_offsets(std::uint64_t data_size) const {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> spans;
  for (const auto& [name, own] : entries_) {
    if (own.end < own.begin ||
        own.end - own.begin != std::uint64_t(own.layout.size() * own.layout.dtype.bytes))
      refuse("is inconsistent: the offsets of '", name, "' do not match its shape and dtype");
    spans.emplace_back(own.begin, own.end);
  }
  std::ranges::sort(spans);
  std::uint64_t reached = 0;
  for (const auto& [begin, end] : spans) {
    if (begin != std::exchange(reached, end))
      refuse("is inconsistent: its arrays overlap, or have gaps between them");
  }
  if (reached != data_size) {
    refuse(reached > data_size ? "is cut short" : "is too long", ": its arrays take ", reached,
           " bytes, and it has ", data_size, " for them");
  }
}

const SafetensorsFile::Entry& SafetensorsFile::entry(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) refuse("is inconsistent: it has no array '", name, "'");
  return found->second;
}

Array SafetensorsFile::read(const std::string& name) const {
  const Entry& own = entry(name);
  Array array(own.layout.shape, own.layout.dtype, Device::cpu());
  const std::span bytes(static_cast<std::byte*>(array.view().data), own.end - own.begin);
  file_.read(data_start_ + own.begin, bytes);
  if (own.layout.dtype.kind == DType::kBool &&
      std::ranges::any_of(bytes, [](std::byte flag) { return flag > std::byte{1}; }))
    refuse("is damaged: '", name, "' has bools that are neither 0 nor 1");
  return array;
}

}  // namespace knotwork
