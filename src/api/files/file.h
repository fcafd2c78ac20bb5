#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

// Files on the host. A refusal by the system throws `std::filesystem::filesystem_error`.
namespace knotwork {

class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const;
  void read(std::uint64_t offset, std::span<std::byte> out) const;

 private:
  std::filesystem::path path_;
  int descriptor_;
};

/// Makes the file hold these parts, or else leaves it as it was, even if the machine stops. It
/// follows a link, and keeps the permissions of a file that is there.
void replace_file(const std::filesystem::path& path,
                  std::span<const std::span<const std::byte>> parts);

}  // namespace knotwork
