#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "knotwork/plan.h"

// A compiled graph holds only arrays and plain numbers. A step is one call of the C++ API in those
// terms, so JAX and PyTorch run the same code. `knotwork._steps` describes each, with its
// transpose.
namespace knotwork::python {

using Numbers = std::span<const double>;

/// A step's options, by name. Each is a list of numbers. One that is unset is absent, or within a
/// list NaN.
class Attributes {
 public:
  void add(std::string_view name, Numbers numbers) { entries_.emplace_back(name, numbers); }

  Numbers operator[](std::string_view name) const {
    for (const auto& [own, numbers] : entries_) {
      if (own == name) return numbers;
    }
    return {};
  }
  bool has(std::string_view name) const { return !(*this)[name].empty(); }

  template <typename T>
  static std::optional<T> as(double number) {
    if (std::isnan(number)) return std::nullopt;
    if constexpr (std::is_enum_v<T>)
      return T(int(number));
    else
      return T(number);
  }
  template <typename T>
  std::optional<T> find(std::string_view name) const {
    const Numbers numbers = (*this)[name];
    return numbers.empty() ? std::nullopt : as<T>(numbers[0]);
  }
  template <typename T>
  T get(std::string_view name) const {
    return find<T>(name).value_or(T{});
  }
  template <typename List>
  List list(std::string_view name) const {
    using T = std::remove_reference_t<decltype(List()[0])>;
    List items;
    for (const double number : (*this)[name]) items.push_back(as<T>(number).value_or(T{}));
    return items;
  }
  /// Its real part, its imaginary part, and what an integer lost in becoming the first.
  Fill fill() const;

 private:
  std::vector<std::pair<std::string_view, Numbers>> entries_;
};

struct Step {
  std::string_view kernel;
  /// The public function, which starts every error message.
  std::string_view call;
  Attributes attributes;
  std::vector<ArrayView> operands;
  std::vector<MutableArrayView> results;
  Context context;

  Device device() const { return results.at(0).device; }
  bool is_transposed() const { return attributes.get<bool>("is_transposed"); }
};

/// Runs the kernel, once for each item of any batches that the attribute "loops" names.
void run(const Step& step);

void fit_step(const Step& step);
void continue_knots_step(const Step& step);
void sample_step(const Step& step);
void sample_pieces_step(const Step& step);
void jet_step(const Step& step);
void integrate_step(const Step& step);
void solve_step(const Step& step);
void smooth_step(const Step& step);
void plan_step(const Step& step);
void along_step(const Step& step);
void locate_along_step(const Step& step);
void regrid_step(const Step& step);
void resize_step(const Step& step);
void warp_step(const Step& step);
void warp_backward_step(const Step& step);
void spline_filter_step(const Step& step);

/// Lets steps use a plan for as long as it lives. Without it, they locate its points at each call.
void offer_plan(const std::vector<double>& key, const std::shared_ptr<const Plan>& plan);

}  // namespace knotwork::python
