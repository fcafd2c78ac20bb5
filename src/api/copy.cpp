#include "api/copy.h"

#include "api/checks.h"
#include "core/views.h"

namespace knotwork {

namespace {

void copy_reals(const Queue& queue, const ArrayView& source, const MutableArrayView& destination) {
  queue.run(CopyProblem{source.data, destination.data, source.dtype, destination.dtype,
                        LoopNest<2>(source.shape, source.strides, destination.strides)});
}

void copy_on_one_device(const ArrayView& source, const MutableArrayView& destination,
                        const Context& context) {
  const Queue queue("copy", source.device, context);
  if (may_overlap(source, destination)) {
    copy_on_one_device(queue.copy_of(source, source.dtype).view, destination, context);
  } else if (destination.dtype.is_complex() && !source.dtype.is_complex()) {
    copy_reals(queue, source, complex_part(destination, 0));
    fill_with_zeros(queue, complex_part(destination, 1));
  } else {
    copy_reals(queue, as_reals(source), as_reals(destination));
  }
}

/// Only dense bytes cross between the host and a GPU. The source is free again on return.
void copy_across(const ArrayView& source, const MutableArrayView& destination,
                 const Context& context) {
  const Queue from("copy", source.device, context);
  Queue to("copy", destination.device, context);
  if constexpr (kHasCuda) {
    const bool uploads = destination.device.is_cuda();
    const bool ready = is_dense(source) && !(uploads && cuda::is_pinned(source.data));
    const Scratch packed = ready ? Scratch{} : from.copy_of(source, source.dtype);
    const ArrayView dense = ready ? source : ArrayView(packed.view);
    if (uploads && cuda::is_capturing(context.stream)) {
      // A graph would go back to the host address at every replay.
      copy_on_one_device(to.new_storage()->place(dense), destination, context);
      return;
    }
    const Staging landing(to, destination, source.dtype, is_dense(destination));
    cuda::transfer(landing.view().data, dense.data, source.size() * source.dtype.bytes,
                   context.stream);
    if (!uploads) cuda::synchronize(context.stream);
    landing.deliver();
  }
}

}  // namespace

void copy(const ArrayView& source, const MutableArrayView& destination, const Context& context) {
  check_number("copy", "the source", source.dtype);
  if (destination.dtype != source.dtype || destination.shape != source.shape) {
    check_output("copy", "the destination", destination, source.shape, source.dtype,
                 destination.device);
  }
  if (source.size() == 0) return;
  if (source.device == destination.device) {
    copy_on_one_device(source, destination, context);
  } else if (source.device.is_cuda() && destination.device.is_cuda()) {
    fail("copy", "a stream belongs to one GPU, so go through the host from ", source.device, " to ",
         destination.device);
  } else {
    copy_across(source, destination, context);
  }
}

void fill_with_zeros(const Queue& queue, const MutableArrayView& destination) {
  const MutableArrayView reals = as_reals(destination);
  copy_reals(queue, {nullptr, reals.dtype, reals.shape, Dims::filled(reals.rank(), 0)}, reals);
}

Staging::Staging(const Queue& queue, const MutableArrayView& target, DType dtype, bool layout_suits)
    : target_(target), context_(queue.context()) {
  if (!layout_suits || target.dtype != dtype || target.device != queue.device()) {
    scratch_ = queue.scratch(target.shape, dtype);
  }
}

}  // namespace knotwork
