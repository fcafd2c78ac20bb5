// The "packs" copy kernel, for destinations with dense rows. A thread stores aligned packs of 16
// bytes, wherever the words of a pack come from.

#include "cuda/arrays/copy.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kPackBytes = 16;
/// The packs of a thread. On an H200, four are 1 to 3% slower.
constexpr int kPacks = 2;

struct Rows {
  const void* source;
  void* destination;
  Loop row;
  Divider packs_per_row;
  unsigned packs;
  /// A pack that starts between these offsets of the source can be read as five aligned words.
  int lowest_safe, highest_safe;
  std::uint64_t fill;
  Loops outer;
};

/// Sixteen bytes, as words of any size. Small words stay together, in as few registers as they can.
template <typename Word>
struct alignas(kPackBytes) WordPack {
  using Unit = std::conditional_t<sizeof(Word) == 8, std::uint64_t, unsigned>;
  static constexpr int kWords = kPackBytes / sizeof(Word), kPerUnit = sizeof(Unit) / sizeof(Word);
  Unit units[kWords / kPerUnit] = {};

  __device__ void set(int i, Word word) { units[i / kPerUnit] |= Unit(word) << shift(i); }
  __device__ void fill(std::uint64_t bits) {
    for (Unit& unit : units) unit = Unit(bits);
  }
  /// Zeroes the words outside [begin, end), which may reach past the pack.
  __device__ void keep(int begin, int end) {
    const auto ones_below = [](int words) {
      return __funnelshift_lc(~0U, 0, max(words, 0) * 8 * sizeof(Word));
    };
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      units[k] &= ones_below(min(end - k * kPerUnit, kPerUnit)) &
                  ~ones_below(min(begin - k * kPerUnit, kPerUnit));
    }
  }
  /// Stores the words in [begin, end), as whole units where it can.
  __device__ void store(Word* to, int begin, int end) const {
    Unit head = 0, tail = 0;
#pragma unroll
    for (int k = 0; k < kWords / kPerUnit; ++k) {
      if (k * kPerUnit >= begin && (k + 1) * kPerUnit <= end)
        reinterpret_cast<Unit*>(to)[k] = units[k];
      if (k == begin / kPerUnit) head = units[k];
      if (k == end / kPerUnit) tail = units[k];
    }
#pragma unroll
    for (int i = 1; i < kPerUnit; ++i) {
      const int in_head = (begin & -kPerUnit) + i, in_tail = (end & -kPerUnit) + i - 1;
      if (begin % kPerUnit && in_head >= begin && in_head < end)
        to[in_head] = Word(head >> shift(i));
      if (in_tail >= begin && in_tail < end) to[in_tail] = Word(tail >> shift(i - 1));
    }
  }
  __device__ static int shift(int i) { return i % kPerUnit * 8 * sizeof(Word); }
};

/// Adjacent 8- or 16-bit words at any address, read 32 bits at a time.
template <typename Word>
struct Funnel {
  unsigned units[5], shift;

  __device__ void load(const Word* lowest) {
    const auto address = reinterpret_cast<std::uintptr_t>(lowest);
    const auto* aligned = reinterpret_cast<const unsigned*>(address & ~std::uintptr_t{3});
    shift = unsigned(address) * 8;
#pragma unroll
    for (int i = 0; i < 4; ++i) units[i] = __ldg(aligned + i);
    units[4] = address % 4 ? __ldg(aligned + 4) : 0;
  }

  __device__ void realign(bool reverses, WordPack<Word>& pack) const {
    constexpr unsigned kReversal = sizeof(Word) == 1 ? 0x0123 : 0x1032;
    unsigned forward[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) forward[i] = __funnelshift_r(units[i], units[i + 1], shift);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      pack.units[i] =
          __byte_perm(forward[i], forward[3 - i], reverses ? kReversal + 0x4444 : 0x3210);
    }
  }
};

template <typename Word, bool Padded>
__global__ void __launch_bounds__(kThreads) packs_kernel(const __grid_constant__ Rows rows) {
  constexpr int kWords = WordPack<Word>::kWords;
  const Loop& row = rows.row;
  const unsigned length = row.extent.divisor;
  const auto* const source = static_cast<const Word*>(rows.source);
  auto* const destination = static_cast<Word*>(rows.destination);

  unsigned indices[kPacks], columns[kPacks];
  Place places[kPacks];
#pragma unroll
  for (int p = 0; p < kPacks; ++p) {
    // Spare threads repeat the last pack.
    indices[p] = min(item_index<kPacks>(p), rows.packs - 1);
    columns[p] = rows.packs_per_row.take(indices[p]) * kWords;
  }
  rows.outer.locate<Padded>(indices, places);
  const unsigned lead = reinterpret_cast<std::uintptr_t>(destination) / sizeof(Word);
#pragma unroll
  for (int p = 0; p < kPacks; ++p) columns[p] -= (lead + places[p].destination) % kWords;

  WordPack<Word> packs[kPacks];
  bool is_done[kPacks] = {};
  if constexpr (Padded) {
    const int span = row.count * row.step.divisor;
#pragma unroll
    for (int p = 0; p < kPacks; ++p) {
      const int distance = columns[p] - row.first;
      is_done[p] = !places[p].has_source || distance <= -kWords || distance >= span || span == 0;
      if (is_done[p]) packs[p].fill(rows.fill);
    }
  }
  if constexpr (sizeof(Word) < 4) {
    if (abs(row.source_stride) == 1 && row.step.divisor == 1) {
      const bool reverses = row.source_stride < 0;
      Funnel<Word> funnels[kPacks];
      bool is_read[kPacks];
#pragma unroll
      for (int p = 0; p < kPacks; ++p) {
        const int item = columns[p] - row.first;
        const int lowest = places[p].source + (reverses ? 1 - kWords - item : item);
        is_read[p] = !is_done[p] && lowest >= rows.lowest_safe && lowest <= rows.highest_safe;
        if (is_read[p]) funnels[p].load(source + lowest);
      }
#pragma unroll
      for (int p = 0; p < kPacks; ++p) {
        if (!is_read[p]) continue;
        funnels[p].realign(reverses, packs[p]);
        const int begin = row.first - columns[p], end = begin + row.count;
        if (Padded && (begin > 0 || end < kWords)) packs[p].keep(begin, end);
        is_done[p] = true;
      }
    }
  }
#pragma unroll
  for (int p = 0; p < kPacks; ++p) {
    if (is_done[p]) continue;
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      unsigned item = columns[p] + i;
      const bool exists = Padded ? row.find_item(item, item) : item < length;
      const int offset = places[p].source + item * row.source_stride;
      packs[p].set(i, exists ? __ldg(source + offset) : Word(0));
    }
  }

#pragma unroll
  for (int p = 0; p < kPacks; ++p) {
    if (item_index<kPacks>(p) >= rows.packs) return;
    Word* const target = destination + int(places[p].destination + columns[p]);
    if (int(columns[p]) >= 0 && columns[p] + kWords <= length) {
      *reinterpret_cast<WordPack<Word>*>(target) = packs[p];
    } else {
      packs[p].store(target, max(-int(columns[p]), 0), min(int(length - columns[p]), kWords));
    }
  }
}

/// The most packs that any row spans, given its alignment.
std::int64_t packs_per_row(const CopyProblem& problem) {
  const int bytes = problem.source_dtype.bytes;
  std::uint64_t multiples = kPackBytes;
  for (int level = 1; level < problem.levels.size(); ++level)
    multiples |= problem.levels[level].destination_stride * bytes;
  const int period = 1 << std::countr_zero(multiples);
  const auto address = reinterpret_cast<std::uintptr_t>(problem.destination);
  const int longest_lead = kPackBytes - period + int(address % period);
  return ceil_div(longest_lead + problem.levels[0].extent * bytes, kPackBytes);
}

}  // namespace

bool packs_serve(const CopyProblem& problem) {
  return problem.moves_words() && problem.source_dtype.bytes < kPackBytes &&
         problem.levels[0].destination_stride == 1;
}

bool packs_pay(const CopyProblem& problem) {
  const std::int64_t row_bytes = problem.levels[0].extent * problem.source_dtype.bytes;
  return 4 * row_bytes >= 3 * kPackBytes * packs_per_row(problem);
}

void copy_packs(const CopyProblem& problem, Stream stream) {
  const std::int64_t per_row = packs_per_row(problem);
  const std::int64_t packs = per_row * (problem.size() / problem.levels[0].extent);
  std::int64_t lowest = 0, highest = 0;
  for (const CopyLevel& level : problem.levels) {
    (level.source_stride < 0 ? lowest : highest) += (level.count - 1) * level.source_stride;
  }
  const int margin = 3, words = kPackBytes / problem.source_dtype.bytes;
  const Rows rows{problem.source,
                  problem.destination,
                  Loop(problem.levels[0]),
                  Divider(per_row),
                  unsigned(packs),
                  int(lowest + margin),
                  int(highest + 1 - words - margin),
                  problem.fill,
                  Loops(problem.levels, 1)};
  visit_unsigned(problem.source_dtype.bytes, [&]<typename Word>(Type<Word>) {
    launch(problem.is_padded() ? packs_kernel<Word, true> : packs_kernel<Word, false>,
           items_per_thread(packs, kPacks), stream, rows);
  });
}

}  // namespace knotwork::cuda
