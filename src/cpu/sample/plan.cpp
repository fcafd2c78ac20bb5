#include "core/sample/plan.h"

#include <numeric>
#include <vector>

#include "cpu/backend.h"
#include "cpu/threads.h"

namespace knotwork::cpu {

namespace {

struct Keyed {
  std::uint64_t key;
  int point;
};

/// A stable radix sort.
void sort_by_key(std::vector<Keyed>& items, int key_bits) {
  constexpr int kDigitBits = 11, kDigits = 1 << kDigitBits;
  std::vector<Keyed> sorted(items.size());
  for (int shift = 0; shift < key_bits; shift += kDigitBits) {
    const auto digit = [&](const Keyed& item) { return item.key >> shift & (kDigits - 1); };
    check_interrupt();
    int places[kDigits] = {};
    for (const Keyed& item : items) ++places[digit(item)];
    std::exclusive_scan(places, places + kDigits, places, 0);
    for (const Keyed& item : items) sorted[places[digit(item)]++] = item;
    items.swap(sorted);
  }
}

}  // namespace

template <>
void run(const PlanProblem& problem) {
  const double operations = 16.0 * problem.rank;
  std::vector<Keyed> items(problem.points);
  for_each(problem.points, operations, [&](std::int64_t i) {
    items[i] = {problem.key(problem.first + i), int(problem.first + i)};
  });
  sort_by_key(items, problem.key_bits());
  std::ranges::transform(items, problem.order, &Keyed::point);
  for_each(problem.slots, operations, [&](std::int64_t slot) { problem.weigh(slot); });
}

}  // namespace knotwork::cpu
