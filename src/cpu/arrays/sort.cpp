// A most-significant-digit radix sort on the real part. Each level divides the range of its keys
// into buckets: evenly by value, or by bit pattern if the level above left many keys in one bucket.
#include "core/arrays/sort.h"

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "core/arrays/cast.h"
#include "cpu/backend.h"
#include "cpu/threads.h"
#include "cpu/vectorized.h"

namespace knotwork::cpu {

namespace {

template <typename T>
double real_of(T x) {
  if constexpr (kIsComplex<T>) {
    return x.real;
  } else {
    return x;
  }
}

std::int64_t flipped_if_negative(std::int64_t bits) { return bits ^ (bits >> 63 & INT64_MAX); }

/// A key that, as a signed integer, sorts as the number does. It is the same for both zeros.
template <typename T>
std::uint64_t rank_of(T x) {
  return flipped_if_negative(std::bit_cast<std::int64_t>(real_of(x) + 0.0));
}
double number_of(std::uint64_t rank) {
  return std::bit_cast<double>(flipped_if_negative(std::int64_t(rank)));
}

/// `comes_before`, for numbers with no NaN.
template <typename T>
bool is_less(T a, T b) {
  if constexpr (kIsComplex<T>) {
    return a.real < b.real || (a.real == b.real && a.imag < b.imag);
  } else {
    return a < b;
  }
}

/// The lowest and highest rank.
template <typename T>
std::pair<std::uint64_t, std::uint64_t> range_of(std::span<const T> keys) {
  return vectorized([&] {
    std::int64_t lowest = INT64_MAX, highest = INT64_MIN;
    for (const T& key : keys) {
      lowest = std::min(lowest, std::int64_t(rank_of(key)));
      highest = std::max(highest, std::int64_t(rank_of(key)));
    }
    return std::pair<std::uint64_t, std::uint64_t>(lowest, highest);
  });
}

// One row can take seconds, so its passes check for an interrupt.
template <typename T, typename Visit>
void for_each_key(std::span<T> keys, Visit visit) {
  constexpr std::size_t kRun = 1 << 20;
  for (std::size_t first = 0; first < keys.size(); first += kRun) {
    if (first > 0) check_interrupt();
    for (const T key : keys.subspan(first, std::min(kRun, keys.size() - first))) visit(key);
  }
}

template <typename T, typename Less>
void sort_by_comparing(std::span<T> keys, Less less) {
  std::int64_t steps = 0;
  std::ranges::sort(keys, [&](T a, T b) {
    check_interrupt(steps++);
    return less(a, b);
  });
}

constexpr std::size_t kFew = 24;

template <typename T>
void insertion_sort(std::span<const T> from, T* to) {
  for (std::size_t i = 0; i < from.size(); ++i) {
    const T key = from[i];
    std::size_t place = i;
    for (; place > 0 && is_less(key, to[place - 1]); --place) to[place] = to[place - 1];
    to[place] = key;
  }
}

/// Moves keys to `to` in the order of their digits, and returns the most that share one. `ends`
/// starts as zeros, one more than there are digits.
template <typename T, typename Count, typename Digit>
std::size_t distribute(std::span<T> keys, T* to, std::span<Count> ends, Digit digit) {
  for_each_key(keys, [=, counts = ends.data() + 1](T key) { ++counts[digit(key)]; });
  Count most = 0, total = 0;
  for (Count& end : ends) most = std::max(most, end), end = total += end;
  for_each_key(keys, [=, next = ends.data()](T key) {
    T* const place = to + next[digit(key)]++;
    *place = key;
    if (sizeof(Count) > 2) prefetch(place, 64);
  });
  return most;
}

template <typename T, typename Count>
void sort_by_digits(std::span<T> keys, T* spare, T* result, bool by_value);

/// Sorts `keys` into `result`, which is either the same memory or `spare`.
template <typename T>
void radix_sort(std::span<T> keys, T* spare, T* result, bool by_value) {
  if (keys.size() <= kFew) return insertion_sort<T>(keys, result);
  keys.size() <= UINT16_MAX ? sort_by_digits<T, std::uint16_t>(keys, spare, result, by_value)
                            : sort_by_digits<T, std::size_t>(keys, spare, result, by_value);
}

template <typename T, typename Count>
void sort_by_digits(std::span<T> keys, T* spare, T* result, bool by_value) {
  const auto [lowest, highest] = range_of<T>(keys);
  if (lowest == highest) {
    if constexpr (kIsComplex<T>) sort_by_comparing(keys, [](T a, T b) { return a.imag < b.imag; });
    if (result == spare) std::ranges::copy(keys, spare);
    return;
  }
  // Keys that overflow the cache get few buckets, so that writes go to few places at once. Fewer
  // keys get enough buckets that they seldom share one.
  constexpr int kMostBits = sizeof(Count) > 2 ? 10 : 13;
  const int bits = std::min(int(std::bit_width(keys.size())) + 1, kMostBits);
  std::vector<Count> ends((1 << bits) + 1);
  const double low = number_of(lowest), scale = ((1 << bits) - 0.5) / (number_of(highest) - low);
  const int shift = std::max(int(std::bit_width(highest - lowest)) - bits, 0);
  const std::size_t most =
      by_value && std::isnormal(scale)
          ? distribute(keys, spare, std::span(ends),
                       [=](T key) { return std::int64_t((real_of(key) - low) * scale); })
          : distribute(keys, spare, std::span(ends),
                       [=, lowest = lowest](T key) { return (rank_of(key) - lowest) >> shift; });
  if (most <= kFew) return insertion_sort<T>({spare, keys.size()}, result);

  const auto sort_buckets = [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t bucket = first; bucket < last; ++bucket) {
      const std::size_t begin = bucket > 0 ? ends[bucket - 1] : 0;
      radix_sort(std::span(spare + begin, spare + ends[bucket]), keys.data() + begin,
                 result + begin, 8 * (ends[bucket] - begin) <= keys.size());
    }
  };
  const std::int64_t buckets = std::ssize(ends) - 1;
  parallel_for(buckets, grain_for(10.0 * double(keys.size()) / double(buckets)), sort_buckets);
}

template <typename T>
void sort_row(const T* input, std::span<T> row, T* spare) {
  std::size_t numbers = 0, nans = 0;
  for_each_key(std::span(input, row.size()),
               [&](T key) { row[is_nan(key) ? row.size() - ++nans : numbers++] = key; });
  sort_by_comparing(row.last(nans), [](T a, T b) { return comes_before(a, b); });
  radix_sort(row.first(numbers), spare, row.data(), true);
}

}  // namespace

template <>
void run(const SortProblem& problem) {
  const std::int64_t length = problem.length;
  visit_inexact(problem.dtype, [&]<typename T>(Type<T>) {
    parallel_for(problem.rows, grain_for(10.0 * double(length)),
                 [&](std::int64_t begin, std::int64_t end) {
                   for (std::int64_t row = begin; row < end; ++row) {
                     sort_row(static_cast<const T*>(problem.input) + row * length,
                              std::span(static_cast<T*>(problem.output) + row * length, length),
                              static_cast<T*>(problem.spare) + begin * length);
                   }
                 });
  });
}

}  // namespace knotwork::cpu
