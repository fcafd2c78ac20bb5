#include "api/arrays/mask.h"

#include <numeric>

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "core/loop_nest.h"
#include "core/views.h"

namespace knotwork {

namespace {

Segments cut_into_segments(const ArrayView& bools) {
  constexpr std::int64_t kUnit = 4096, kMostSegments = 4096;
  const std::int64_t size = bools.size();
  const std::int64_t length =
      kUnit * std::max<std::int64_t>(ceil_div(size, kUnit * kMostSegments), 1);
  return {static_cast<const std::uint8_t*>(bools.data), size, length, ceil_div(size, length)};
}

}  // namespace

Input spread_condition(const Executor& executor, const ArrayView& condition, const Dims& shape) {
  check_real(executor.call(), "a condition", condition.dtype);
  if (condition.rank() > 0)
    check_device(executor.call(), "a condition", condition.device, executor.device());
  if (condition.rank() > shape.size() || condition.shape != shape.slice(0, condition.rank())) {
    fail(executor.call(), "the shape of a condition must be the start of ", shape, ", but is ",
         condition.shape);
  }
  const Input moved = executor.input(condition, condition.dtype);
  ArrayView spread = moved.view;
  spread.shape = shape;
  spread.strides.append(Dims::filled(shape.size() - condition.rank(), 0));
  return executor.input(spread, kBool, !moved.memory && is_dense_and_aligned(spread));
}

Mask::Mask(const Executor& executor, const ArrayView& condition, const Dims& shape)
    : executor_(executor),
      bools_(spread_condition(executor, condition, shape)),
      segments_(cut_into_segments(bools_.view)),
      starts_(executor.scratch({segments_.count + 1}, kInt64)) {
  const Dims trailing = shape.slice(condition.rank(), shape.size());
  std::int64_t selected = 0;
  if (segments_.size > 0) {
    executor.run(CountTrue{segments_, static_cast<std::int64_t*>(starts_.view.data)});
    std::vector<std::int64_t> starts(segments_.count + 1);
    copy(narrow(starts_.view, 0, 0, segments_.count), std::span(starts).subspan(1),
         executor.context());
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    copy(starts, starts_.view, executor.context());
    selected = starts.back() / element_count(trailing);
  } else if (condition.size() > 0) {
    selected = Mask(executor, condition, condition.shape).selected_shape_[0];
  }
  selected_shape_ = concat({selected}, trailing);
}

void Mask::extract(const ArrayView& array, const MutableArrayView& selected) const {
  const Staging packed(executor_, selected, array.dtype,
                       is_dense_and_aligned(selected) && !may_overlap(selected, array) &&
                           !may_overlap(selected, bools_.view));
  move(array, packed.view(), true);
  packed.deliver();
}

void Mask::place(const ArrayView& selected, const MutableArrayView& array) const {
  move(broadcast(selected, selected_shape_), array, false);
}

void Mask::move(const ArrayView& source, const MutableArrayView& destination, bool packs) const {
  if (element_count(selected_shape_) == 0) return;
  const Input dense = executor_.input(source, destination.dtype, is_dense_and_aligned(source));
  executor_.run(MaskedMove{segments_, static_cast<const std::int64_t*>(starts_.view.data),
                           dense.view.data, destination.data, destination.dtype.bytes, packs});
}

void extract(const ArrayView& x, const ArrayView& condition,
             const std::function<MutableArrayView(const Dims&)>& make_out, const Context& context) {
  const Executor executor("piecewise", x.device, context);
  check_number(executor.call(), "x", x.dtype);
  const Mask mask(executor, condition, x.shape);
  const MutableArrayView out = make_out(mask.selected_shape());
  check_result(executor.call(), out, mask.selected_shape(), x.dtype, x.device);
  mask.extract(x, out);
}

}  // namespace knotwork
