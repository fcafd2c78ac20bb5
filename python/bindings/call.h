#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "arguments.h"
#include "core/error.h"
#include "gil.h"
#include "knotwork/array.h"
#include "knotwork/points.h"
#include "operand.h"

namespace knotwork::python {

/// Where an object lives, and the kind of array that it gives when its arguments name none.
struct Placement {
  nb::object kind;
  Device device;
  /// Whether results are of this kind whatever the arguments, as they are when a gradient flows.
  bool keeps_kind = false;
  /// The `Loan` of each tensor whose memory the object reads. PyTorch may move or free that.
  std::vector<nb::object> loans = {};

  /// For an object that is made from this one, and has its own memory.
  Placement of_copy() const { return {kind, device}; }
  /// Notes that the object goes on reading `argument`, which `operand` was imported from.
  void borrow(nb::handle argument, const Operand& operand, const char* what);
  /// Throws unless all that is borrowed can still be read.
  void check_loans(const char* call) const;

  /// The placement of `main` or, if that is a list, of the first of the `others` that is on a GPU.
  static Placement of(const Operand& main, std::span<const Operand> others);
  /// That of the first array that is on a GPU, or else of the first that is not a list.
  static Placement among(std::span<const Operand> operands);
};

/// The calling thread's choice under `knotwork.strategy`.
std::string& current_strategy();

/// Carries one Python call's arrays to the C++ API and back.
///
/// Work goes on the stream of the first GPU array seen. Arrays whose library is on another stream
/// are waited for first, and that stream waits for the call afterwards.
class Call {
 public:
  Call(const char* name, const Placement& placement)
      : name_(name), placement_(placement.of_copy()) {
    placement.check_loans(name);
    if (placement.keeps_kind) result_kind_ = placement.kind;
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  Operand import(nb::handle argument, const char* what) const {
    return import_operand(argument, name_, what);
  }
  /// The view lasts as long as the call. A list is moved to the call's device.
  ArrayView read(const Operand& operand);
  ArrayView read(nb::handle argument, const char* what);
  /// Like `read`, but a list stays on the host, as a grid's axes may.
  ArrayView read_in_place(const Operand& operand);
  /// One array, or a tuple with one per axis.
  Points read_points(nb::handle points);
  /// Makes results tensors if this argument, already read, requires a gradient.
  void note_parameter(nb::handle argument);

  /// A result of the kind of the first array that was read. `order` lists its axes from the slowest
  /// in memory to the fastest, if that is not their own order.
  Operand allocate(const Dims& shape, DType dtype, const Dims& order = {});
  /// A result of the kind that the object itself has.
  Operand allocate_as_own(const Dims& shape, DType dtype);
  /// An array of the caller's that the call writes to, once imported with `Access::kWrite`.
  Operand write(Operand operand, nb::handle argument);
  /// The caller's `out`, or a new result if that is None.
  Operand output(nb::handle out, const Dims& shape, DType dtype);
  /// What to return to Python, once the result's work has been queued.
  nb::object finish(const Operand& result);

  Device device() const { return placement_.device; }
  Context context();

  /// Runs work on about `elements` numbers, without the GIL unless it is too brief to matter.
  template <typename Work>
  auto run(std::int64_t elements, Work work) {
    constexpr std::int64_t kBrief = 1024;
    if (placement_.device.is_cuda()) context();  // asks Python for the stream
    try {
      std::optional<ReleasedGil> released;
      if (elements > kBrief || stream_) released.emplace();
      return work();
    } catch (const GpuOutOfMemory&) {
      raise_out_of_memory();
    }
  }
  /// Likewise, for work of no particular size.
  template <typename Work>
  auto run(Work work) {
    return run(INT64_MAX, work);
  }

 private:
  Operand allocate_as(const nb::object& kind, const Dims& shape, DType dtype, const Dims& order);
  void publish_own_arrays();
  void join_stream(const Operand& operand);
  void join(const Operand& operand);
  [[noreturn]] void raise_out_of_memory() const;

  const char* name_;
  Placement placement_;
  nb::object result_kind_;
  std::optional<Stream> stream_;
  Device stream_device_;
  std::vector<Stream> other_streams_;
  std::vector<nb::object> sources_;
  /// GPU arrays whose library does not free in stream order, so they are held until the work has
  /// run.
  std::vector<nb::object> held_inputs_;
  /// Whether one of those cannot be held past the call (`Kind.donates`), which then waits instead.
  bool must_finish_ = false;
  /// An aligned, native copy of an `out` that kernels cannot write. `finish` copies it back.
  nb::object stand_in_;
  /// Uploads, and results that no library could allocate. They are published after the work.
  std::vector<Array> own_arrays_;
};

}  // namespace knotwork::python
