#include "core/sort.h"

#include "api/checks.h"
#include "api/copy.h"
#include "core/cast.h"
#include "core/views.h"
#include "knotwork/routines.h"

namespace knotwork {

void sort_complex(const ArrayView& x, const MutableArrayView& out, const Context& context) {
  const Queue queue("sort_complex", x.device, context);
  check_number(queue.call(), "the array", x.dtype);
  checked_axis(queue.call(), -1, x.rank());
  check_output(queue.call(), "out", out, x.shape, kComplex128, x.device);
  if (x.size() == 0) return;
  // Real numbers are sorted as they are, which moves a half or a quarter of the bytes.
  const DType dtype = x.dtype.is_complex() ? x.dtype : working_dtype(x.dtype, kFloat32);
  const Input keys = queue.input(x, dtype, is_dense_and_aligned(x) && !may_overlap(x, out));
  const Staging sorted(queue, out, dtype, is_dense_and_aligned(out));
  // Until it is delivered, a wider output can be the spare room.
  const bool lends_room = out.dtype.bytes > dtype.bytes && is_dense_and_aligned(out);
  const Scratch spare = lends_room ? Scratch{nullptr, out} : queue.scratch(x.shape, dtype);
  queue.run(SortProblem{keys.view.data, sorted.view().data, spare.view.data, dtype,
                        x.size() / x.shape.back(), x.shape.back()});
  sorted.deliver();
}

}  // namespace knotwork
