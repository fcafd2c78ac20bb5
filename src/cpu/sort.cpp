// A radix sort from the most significant bits of the real part. Each level spreads its digit over
// the range that it finds, so three or four levels sort almost anything.
#include "core/sort.h"

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "core/cast.h"
#include "cpu/backend.h"
#include "cpu/threads.h"
#include "cpu/vectorized.h"

namespace knotwork::cpu {

namespace {

/// An integer that, read with a sign, rises with a number, and is the same for both zeros.
template <typename T>
std::uint64_t rank_of(T x) {
  if constexpr (kIsComplex<T>) {
    return rank_of(x.real);
  } else {
    const auto bits = std::bit_cast<std::int64_t>(double(x) + 0.0);
    return bits ^ (bits >> 63 & INT64_MAX);
  }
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

/// Sorts `keys` into `result`, which is either the same memory or `spare`.
template <typename T>
void radix_sort(std::span<T> keys, T* spare, T* result) {
  if (keys.size() <= kFew) return insertion_sort<T>(keys, result);
  const auto [lowest, highest] = range_of<T>(keys);
  if (lowest == highest) {
    if constexpr (kIsComplex<T>) sort_by_comparing(keys, [](T a, T b) { return a.imag < b.imag; });
    if (result == spare) std::ranges::copy(keys, spare);
    return;
  }
  constexpr int kMostBits = 12;
  const int bits = std::min(int(std::bit_width(keys.size())), kMostBits);
  const int shift = std::max(int(std::bit_width(highest - lowest)) - bits, 0);
  const auto digit = [&](T key) { return (rank_of(key) - lowest) >> shift; };
  std::vector<std::size_t> ends(((highest - lowest) >> shift) + 2);
  for_each_key(keys, [&](T key) { ++ends[digit(key) + 1]; });
  bool is_nearly_done = true;
  for (std::size_t total = 0; std::size_t& end : ends) {
    is_nearly_done &= end <= kFew;
    end = total += end;
  }
  for_each_key(keys, [&](T key) { spare[ends[digit(key)]++] = key; });
  if (is_nearly_done) return insertion_sort<T>({spare, keys.size()}, result);

  const auto sort_buckets = [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t bucket = first; bucket < last; ++bucket) {
      const std::size_t begin = bucket > 0 ? ends[bucket - 1] : 0;
      radix_sort(std::span(spare + begin, spare + ends[bucket]), keys.data() + begin,
                 result + begin);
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
  radix_sort(row.first(numbers), spare, row.data());
}

}  // namespace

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
