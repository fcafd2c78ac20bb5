#include "api/fitting/patches.h"

#include "api/arrays/copy.h"

namespace knotwork {

namespace {

/// The last is the patch's own unknown.
std::vector<InvertPatches::Member> members_of(const StencilShape& lower) {
  std::vector<InvertPatches::Member> members(lower.entries() / lower.unknowns());
  for (int index = 0; InvertPatches::Member & member : members) {
    for (int rest = index++, a = lower.rank - 1; a >= 0; rest /= lower.axes[a--].width) {
      const StencilShape::Axis& axis = lower.axes[a];
      const int offset = rest % axis.width, back = member.back[a] = axis.width - 1 - offset;
      member.in_factor += offset * axis.count * axis.stride;
      member.in_transpose += (back * axis.count - back) * axis.stride;
    }
  }
  return members;
}

}  // namespace

void invert_patches(Executor& executor, const FitBases& bases, const StencilMatrix& matrix,
                    const StencilMatrix& factor, const StencilMatrix& transpose) {
  constexpr std::int64_t kWorkNumbers = 6 << 20, kRowsOfCpuWorker = 64;
  const std::vector<InvertPatches::Member> members = members_of(factor.shape);
  std::vector<std::int64_t> pairs;
  for (auto row = members.begin(); row != members.end(); ++row) {
    for (auto column = members.begin(); column <= row; ++column) {
      std::int64_t& offset = pairs.emplace_back();
      for (int a = 0; a < matrix.shape.rank; ++a)
        offset += bases[a].pair_of(-row->back[a], -column->back[a]) * matrix.shape.axes[a].stride;
    }
  }
  const auto place = [&]<typename T>(const std::vector<T>& table) {
    const auto count = std::int64_t(table.size() * sizeof(T) / sizeof(std::int64_t));
    return executor.copy_of({table.data(), kInt64, {count}, {1}}, kInt64);
  };
  const Scratch placed_members = place(members), placed_pairs = place(pairs);
  InvertPatches routine{matrix.shape,
                        factor.shape,
                        numbers_of(matrix.entries),
                        numbers_of(factor.entries),
                        numbers_of(transpose.entries),
                        static_cast<const InvertPatches::Member*>(placed_members.view.data),
                        static_cast<const std::int64_t*>(placed_pairs.view.data),
                        int(members.size()),
                        nullptr,
                        0,
                        executor.device().is_cuda()};
  const std::int64_t rows = matrix.shape.unknowns();
  routine.workers = std::min(routine.is_interleaved ? rows : ceil_div(rows, kRowsOfCpuWorker),
                             kWorkNumbers / routine.room());
  const Scratch work = executor.scratch({routine.workers * routine.room()}, kFloat64);
  routine.work = numbers_of(work);
  fill_with_zeros(executor, transpose.entries.view);
  executor.run<FitRoutine>(routine);
}

}  // namespace knotwork
