#pragma once

#include <algorithm>
#include <concepts>
#include <initializer_list>
#include <ranges>
#include <stdexcept>
#include <string>

namespace knotwork::detail {

/// One item per axis, held in place so that small calls never reach the heap.
template <typename T, int Capacity>
class FixedVector {
 public:
  FixedVector() {}  // NOLINT(modernize-use-equals-default): `= default` would zero every slot
  FixedVector(std::initializer_list<T> items) { append(items); }
  template <std::ranges::input_range Range>
    requires std::convertible_to<std::ranges::range_value_t<Range>, T>
  FixedVector(const Range& items) {
    append(items);
  }
  FixedVector(const FixedVector& other) { append(other); }
  FixedVector& operator=(const FixedVector& other) {
    if (this != &other) {
      size_ = 0;
      append(other);
    }
    return *this;
  }
  ~FixedVector() = default;

  static FixedVector filled(int count, const T& item) {
    FixedVector result;
    for (int i = 0; i < count; ++i) result.push_back(item);
    return result;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }
  T& operator[](int i) { return items_[i]; }
  const T& operator[](int i) const { return items_[i]; }
  const T& back() const { return items_[size_ - 1]; }

  void push_back(const T& item) {
    if (size_ == Capacity) {
      throw std::length_error(
          "knotwork: too many axes (the limits are 12 interpolated axes and 32 array axes)");
    }
    items_[size_++] = item;
  }
  template <typename Range>
  void append(const Range& items) {
    for (const auto& item : items) push_back(static_cast<T>(item));
  }
  void erase(int i) {
    std::move(begin() + i + 1, end(), begin() + i);
    --size_;
  }
  /// Items `first` up to, but not including, `last`.
  FixedVector slice(int first, int last) const {
    FixedVector result;
    for (int i = first; i < last; ++i) result.push_back(items_[i]);
    return result;
  }

  friend bool operator==(const FixedVector& a, const FixedVector& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  int size_ = 0;
  T items_[Capacity];
};

}  // namespace knotwork::detail
