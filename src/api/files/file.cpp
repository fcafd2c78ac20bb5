#include "api/files/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>

#include "core/error.h"
#include "core/interrupt.h"

namespace knotwork {

namespace {

namespace fs = std::filesystem;

template <typename Result>
Result checked(Result result, const char* call, const fs::path& path) {
  if (result < 0) throw fs::filesystem_error(call, path, {errno, std::generic_category()});
  return result;
}

/// Calls `move(piece, bytes so far)`, which returns how many it moved, until all have been.
template <typename Byte, typename Move>
void move_all(std::span<Byte> bytes, const char* call, const fs::path& path, Move move) {
  constexpr std::size_t kBetweenInterrupts = 1 << 24;
  for (std::size_t done = 0; done < bytes.size();) {
    check_interrupt();
    const ssize_t moved =
        move(bytes.subspan(done, std::min(kBetweenInterrupts, bytes.size() - done)), done);
    if (moved < 0 && errno == EINTR) continue;
    if (moved == 0) throw fs::filesystem_error(call, path, make_error_code(std::errc::io_error));
    done += checked(moved, call, path);
  }
}

}  // namespace

// Opening a pipe would otherwise wait for a writer.
InputFile::InputFile(fs::path path)
    : path_(std::move(path)),
      descriptor_(checked(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), "load", path_)) {}

InputFile::~InputFile() { close(descriptor_); }

std::uint64_t InputFile::size() const {
  struct stat facts{};
  checked(fstat(descriptor_, &facts), "load", path_);
  if (S_ISDIR(facts.st_mode))
    throw fs::filesystem_error("load", path_, make_error_code(std::errc::is_a_directory));
  return facts.st_size;
}

void InputFile::read(std::uint64_t offset, std::span<std::byte> out) const {
  move_all(out, "load", path_, [&](std::span<std::byte> piece, std::size_t done) {
    return pread(descriptor_, piece.data(), piece.size(), off_t(offset + done));
  });
}

void replace_file(const fs::path& path, std::span<const std::span<const std::byte>> parts) {
  constexpr const char* kSave = "save";
  const fs::path target = fs::weakly_canonical(fs::absolute(path));
  const fs::file_status old = fs::status(target);
  if (fs::exists(old)) {
    // Renaming would replace a device or a pipe too, and a file that is read-only.
    if (!fs::is_regular_file(old) && !fs::is_directory(old))
      fail(kSave, path, " is not a regular file");
    close(checked(open(target.c_str(), O_WRONLY | O_CLOEXEC), kSave, path));
  }
  const fs::path draft = target.parent_path() / join(".knotwork-", std::random_device()(), ".tmp");
  const mode_t mode = fs::exists(old) ? mode_t(old.permissions()) : 0666;
  const int descriptor =
      checked(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode), kSave, path);
  try {
    if (fs::exists(old)) checked(fchmod(descriptor, mode), kSave, path);
    for (const auto part : parts) {
      move_all(part, kSave, path, [&](std::span<const std::byte> piece, std::size_t) {
        return write(descriptor, piece.data(), piece.size());
      });
    }
    checked(fsync(descriptor), kSave, path);
    checked(rename(draft.c_str(), target.c_str()), kSave, path);
  } catch (...) {
    close(descriptor);
    unlink(draft.c_str());
    throw;
  }
  close(descriptor);
}

}  // namespace knotwork
