#include <unistd.h>

#include <fstream>
#include <random>

#include "support.h"

namespace knotwork::test {

const std::filesystem::path kFirstVersion = KNOTWORK_TEST_DATA "/version-1.safetensors";

class TemporaryFile {
 public:
  TemporaryFile() = default;
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { unlink(path.c_str()); }

  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("knotwork-test-" + std::to_string(getpid()));
};

std::string bytes_in(const std::filesystem::path& path) {
  std::string bytes(file_size(path), ' ');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

KNOTWORK_TEST_ON_EACH_DEVICE(TableFiles);

TEST_P(TableFiles, OpenWhatPythonSaved) {
  constexpr double kFirstDay = 19723;  // of 2024, since 1970
  const Interpolator f = Interpolator::load(kFirstVersion, blank({}).device);
  const MutableArrayView out = blank({2, 2});
  f(put({kFirstDay + 2.5, std::pow(10, 1.5), 725, kFirstDay, 1e4, 0}, {2, 3}), out);
  expect_near(get(out), {17.125, -17.125, -9, -9});
}

TEST_P(TableFiles, KeepAWidenedFit) {
  const std::vector<float> nodes = {1000, 6, 5, 4, 3, 2, 1, 0.1F};
  const MutableArrayView values = blank({8}, kFloat32), points = put(random_numbers(50, 0, 1100));
  copy(random_numbers(8), values);
  const Interpolator f({nodes}, values, {.method = Method::kQuintic, .fill = 7});
  const TemporaryFile file;
  f.save(file.path);
  const Interpolator g = Interpolator::load(file.path, f.device());
  EXPECT_EQ(std::pair(g.dtype(), g.coefficient_dtype()), std::pair(kFloat32, kFloat64));
  const MutableArrayView before = blank({50}), after = blank({50});
  f(points, before), g(points, after);
  expect_near(get(after), get(before), 0);
  EXPECT_THROW(f.save(file.path / "below"), std::filesystem::filesystem_error);
}

/// Changes a few digits, bytes or stretches, mostly in the header.
std::string mutated(std::string bytes, std::mt19937& random) {
  static constexpr const char* kWords[] = {
      "0",    "-1", "1e308", "2147483647", "18446744073709551615", "null", "[]", "{}",
      "BOOL", "I8", "pchip", "complex64"};
  const auto below = [&](std::size_t count) { return random() % count; };
  for (std::size_t left = 1 + below(3); left > 0; --left) {
    std::uint64_t length = 0;
    std::memcpy(&length, bytes.data(), sizeof(length));
    const std::size_t at = below(bytes.size()), kind = below(4);
    const std::size_t digit = bytes.find_first_of("0123456789", at);
    if (kind == 0) {
      bytes[at] = char(random());
    } else if (kind == 1 && digit != std::string::npos) {
      bytes[digit] = char('0' + below(10));
    } else if (const std::size_t start = kind == 2 ? digit : at; start >= 8 && start < length) {
      const std::size_t before = bytes.size();
      bytes.replace(start, kind == 2 ? 1 : below(8), kWords[below(std::size(kWords))]);
      length += bytes.size() - before;
      std::memcpy(bytes.data(), &length, sizeof(length));
    }
  }
  return bytes;
}

// It is for the sanitizers. Set KNOTWORK_CASES to multiply the number of files.
TEST(TableFile, AnyDamageIsRefusedOrHarmless) {
  const char* const multiple = std::getenv("KNOTWORK_CASES");
  const int count = 600 * (multiple ? std::stoi(multiple) : 1);
  const std::string sound = bytes_in(kFirstVersion);
  const TemporaryFile file;
  std::mt19937 random(count);
  int refused = 0;
  for (int i = 0; i < count; ++i) {
    std::ofstream(file.path, std::ios::binary) << mutated(sound, random);
    std::optional<Interpolator> f;
    try {
      f = Interpolator::load(file.path);
    } catch (const std::invalid_argument& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with("load: ")) << error.what();
      ++refused;
      continue;
    }
    std::vector<double> point(f->rank());
    for (int a = 0; a < f->rank(); ++a) point[a] = f->bounds(a).second;
    (*f)(point, Array(f->result_shape(point), f->dtype(), Device::cpu()).view());
  }
  EXPECT_GT(refused, count / 4);
  EXPECT_LT(refused, count);
}

}  // namespace knotwork::test
