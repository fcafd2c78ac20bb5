#include "core/arrays/sort.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "core/arrays/cast.h"
#include "core/views.h"
#include "knotwork/routines.h"

namespace knotwork {

void sort_complex(const ArrayView& x, const MutableArrayView& out, const Context& context) {
  const Executor executor("sort_complex", x.device, context);
  check_number(executor.call(), "the array", x.dtype);
  checked_axis(executor.call(), -1, x.rank());
  check_output(executor.call(), "out", out, x.shape, kComplex128, x.device);
  if (x.size() == 0) return;
  // Real numbers are sorted as they are, which moves a half or a quarter of the bytes.
  const DType dtype = x.dtype.is_complex() ? x.dtype : working_dtype(x.dtype, kFloat32);
  const Input keys = executor.input(x, dtype, is_dense_and_aligned(x) && !may_overlap(x, out));
  const Staging sorted(executor, out, dtype, is_dense_and_aligned(out));
  // A wider output is not written until `deliver`, so it can be the sort's work space.
  const bool lends_room = out.dtype.bytes > dtype.bytes && is_dense_and_aligned(out);
  const Scratch spare = lends_room ? Scratch{nullptr, out} : executor.scratch(x.shape, dtype);
  executor.run(SortProblem{keys.view.data, sorted.view().data, spare.view.data, dtype,
                           x.size() / x.shape.back(), x.shape.back()});
  sorted.deliver();
}

}  // namespace knotwork
