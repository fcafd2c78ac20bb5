#pragma once

#include <map>
#include <string>

#include "api/files/file.h"
#include "core/error.h"
#include "knotwork/array.h"

// The safetensors container: the length of a JSON header, that header, and then the arrays.
namespace knotwork {

using Metadata = std::map<std::string, std::string>;

/// The arrays are real and dense, and on the host.
void write_safetensors(const std::filesystem::path& path,
                       const std::map<std::string, ArrayView>& arrays, const Metadata& metadata);

/// A file whose header has been read, and found to account for every byte.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(const std::filesystem::path& path);

  const Metadata& metadata() const { return metadata_; }
  /// The dtype and shape, with no data.
  const ArrayView& layout(const std::string& name) const { return entry(name).layout; }
  Array read(const std::string& name) const;

  template <typename... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail("load", file_.path(), " ", parts...);
  }

 private:
  struct Entry {
    ArrayView layout;
    std::uint64_t begin, end;
  };

  std::string read_header(std::uint64_t file_size) const;
  void parse(const std::string& header);
  void check_offsets(std::uint64_t data_size) const;
  const Entry& entry(const std::string& name) const;

  InputFile file_;
  std::uint64_t data_start_ = 0;
  std::map<std::string, Entry> entries_;
  Metadata metadata_;
};

}  // namespace knotwork
