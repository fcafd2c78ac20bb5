#include "api/arrays/copy.h"

#include "api/checks.h"
#include "api/kernel_choice.h"
#include "core/arrays/copy.h"
#include "core/views.h"

namespace knotwork {

namespace {

void run(const Executor& executor, const CopyProblem& problem) {
  if (!executor.device().is_cuda()) {
    cpu::run(problem);
  } else if constexpr (kHasCuda) {
    const auto kernels = cuda::copy_kernels();
    const auto* const chosen = find_kernel(executor, kernels, problem);
    // The strategy may force a kernel of another engine, whose call needs this copy on the way.
    (chosen ? *chosen : kernels.back()).launch(problem, executor.context().stream);
  }
}

/// Only dense bytes cross between the host and a GPU. The caller may reuse the source on return, so
/// a pinned one, which the GPU would read later, is copied first.
void copy_across(const ArrayView& source, const MutableArrayView& destination,
                 const Context& context) {
  // A caller's allocator might give pinned memory too.
  const Executor from("copy", source.device, source.device.is_cuda() ? context : Context{});
  Executor to("copy", destination.device, context);
  if constexpr (kHasCuda) {
    const bool uploads = destination.device.is_cuda();
    const bool ready = is_dense(source) && !(uploads && cuda::is_pinned(source.data));
    const Scratch packed = ready ? Scratch{} : from.copy_of(source, source.dtype);
    const ArrayView dense = ready ? source : ArrayView(packed.view);
    const std::size_t bytes = source.size() * source.dtype.bytes;
    // Upload through memory of our own if a direct copy would block, or if it would be captured: a
    // graph reads the host address again at every replay.
    if (uploads &&
        (cuda::is_capturing(context.stream) || cuda::upload_would_wait(bytes, context.stream))) {
      copy(to, to.new_storage()->place(dense), destination);
      return;
    }
    const Staging landing(to, destination, source.dtype, is_dense(destination));
    cuda::transfer(landing.view().data, dense.data, bytes, context.stream);
    if (!uploads) cuda::synchronize(context.stream);
    landing.deliver();
  }
}

}  // namespace

void copy(const ArrayView& source, const MutableArrayView& destination, const Context& context) {
  check_castable("copy", "the source", source.dtype, destination.dtype);
  check_writable("copy", "the destination", destination, destination.device);
  if (destination.shape != source.shape) {
    fail("copy", "the destination must have shape ", source.shape, ", but has ", destination.shape);
  }
  if (source.size() == 0) return;
  if (source.device == destination.device) {
    copy(Executor("copy", source.device, context), source, destination);
  } else if (source.device.is_cuda() && destination.device.is_cuda()) {
    fail("copy", "a stream belongs to one GPU, so go through the host from ", source.device, " to ",
         destination.device);
  } else {
    copy_across(source, destination, context);
  }
}

void copy(const Executor& executor, const ArrayView& source, const MutableArrayView& destination,
          bool adds) {
  if (destination.size() == 0) return;
  const bool is_widened = destination.dtype.is_complex() && !source.dtype.is_complex();
  if (shares_elements(source, destination)) {
    const Scratch buffer = executor.scratch(source.shape, source.dtype);
    run(executor, CopyProblem::between(source, buffer.view, false));
    copy(executor, buffer.view, destination, adds);
  } else if (source.rank() < destination.rank()) {
    copy(executor, broadcast(source, destination.shape), destination, adds);
  } else if (source.dtype == destination.dtype && !adds) {
    run(executor, CopyProblem::between(source, destination, false));
  } else if (is_widened && adds) {
    run(executor, CopyProblem::between(source, complex_part(destination, 0), true));
  } else if (is_widened) {
    const int rank = source.rank() + 1;
    const ArrayView parts(source.data, source.dtype, concat(source.shape, {1}),
                          concat(source.strides, {0}), source.device);
    copy_among_zeros(executor, parts, as_reals(destination), Dims::filled(rank, 0),
                     Dims::filled(rank, 1));
  } else {
    run(executor, CopyProblem::between(as_reals(source), as_reals(destination), adds));
  }
}

void copy_among_zeros(const Executor& executor, const ArrayView& source,
                      const MutableArrayView& destination, const Dims& first, const Dims& step) {
  if (source.size() == 0) return fill_with_zeros(executor, destination);
  const Input input =
      executor.input(source, destination.dtype, !shares_elements(source, destination));
  run(executor, CopyProblem::padded(input.view, destination, first, step));
}

Word16 bits_as(DType dtype, const ArrayView& number) {
  Word16 bits{};
  copy(number, {&bits, dtype, {}, {}});
  return bits;
}

void fill(const Executor& executor, const MutableArrayView& destination, Word16 bits) {
  if (destination.size() == 0) return;
  if (destination.dtype.is_complex() && (bits.low || bits.high)) {
    const bool is_narrow = destination.dtype == kComplex64;
    fill(executor, complex_part(destination, 0), {is_narrow ? bits.low & UINT32_MAX : bits.low, 0});
    fill(executor, complex_part(destination, 1), {is_narrow ? bits.low >> 32 : bits.high, 0});
  } else {
    run(executor, CopyProblem::filled(destination, bits.low));
  }
}

Staging::Staging(const Executor& executor, const MutableArrayView& target, DType dtype,
                 bool layout_suits)
    : target_(target), context_(executor.context()) {
  if (!layout_suits || target.dtype != dtype || target.device != executor.device()) {
    scratch_ = executor.scratch(target.shape, dtype);
  }
}

}  // namespace knotwork
