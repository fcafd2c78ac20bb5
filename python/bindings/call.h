#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/queue.h"
#include "arguments.h"
#include "cuda/memory.h"
#include "detached.h"
#include "knotwork/points.h"
#include "operand.h"

namespace knotwork::python {

/// Where an object lives, and the kind of array that it gives when its arguments name none.
struct Home {
  nb::object kind;
  Device device;
  /// Whether results are of this kind whatever the arguments, as they are when a gradient flows.
  bool keeps_kind = false;
  /// The `Loan` of each tensor whose memory the object reads. PyTorch may move or free that.
  std::vector<nb::object> loans = {};

  /// For an object that is made from this one, and has its own memory.
  Home of_copy() const { return {kind, device}; }
  /// Notes that the object goes on reading `argument`, which `operand` was imported from.
  void borrow(nb::handle argument, const Operand& operand, const char* what);
  /// Throws unless all that is borrowed can still be read.
  void check_loans(const char* call) const;

  /// That of `main` or, if that is a list, of the first of the `others` that is on a GPU.
  static Home of(const Operand& main, std::span<const Operand> others);
  /// That of the first array that is on a GPU, or else of the first that is not a list.
  static Home among(std::span<const Operand> operands);
};

/// The calling thread's choice under `knotwork.strategy`.
std::string& current_strategy();

/// Carries one Python call's arrays to the C++ API and back.
///
/// Work goes on the stream of the first GPU array seen. Arrays whose library is on another stream
/// are waited for first, and that stream waits for the call afterwards.
class Call {
 public:
  Call(const char* name, const Home& home) : name_(name), home_(home.of_copy()) {
    home.check_loans(name);
    if (home.keeps_kind) result_kind_ = home.kind;
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  Operand import(nb::handle argument, const char* what) const {
    return import_operand(argument, name_, what);
  }
  /// The view lasts as long as the call. A list is moved to the home device.
  ArrayView read(const Operand& operand);
  ArrayView read(nb::handle argument, const char* what);
  /// For axes, which may stay on the host.
  ArrayView read_in_place(const Operand& operand);
  /// One array, or a tuple with one per axis.
  Points read_points(nb::handle points);
  /// Makes results tensors if this argument, already read, requires a gradient.
  void note_parameter(nb::handle argument);

  /// A result of the kind of the first array that was read. `order` lists its axes from the slowest
  /// in memory to the fastest, if that is not their own order.
  Operand allocate(const Dims& shape, DType dtype, const Dims& order = {});
  /// A result of the home's kind.
  Operand allocate_at_home(const Dims& shape, DType dtype);
  /// An array of the caller's that the call writes to, once imported with `Access::kWrite`.
  Operand write(Operand operand, nb::handle argument);
  /// The caller's `out`, or a new result if that is None.
  Operand output(nb::handle out, const Dims& shape, DType dtype);
  /// What to return to Python, once the result's work has been queued.
  nb::object finish(const Operand& result);

  Device device() const { return home_.device; }
  Context context();

  /// Runs work on about `elements` numbers, without the GIL unless it is too brief to matter.
  template <typename Work>
  auto run(std::int64_t elements, Work work) {
    constexpr std::int64_t kBrief = 1024;
    if (home_.device.is_cuda()) context();  // asks Python for the stream
    try {
      std::optional<Detached> detached;
      if (elements > kBrief || stream_) detached.emplace();
      return work();
    } catch (const cuda::OutOfMemory&) {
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
  std::shared_ptr<Storage> new_storage();
  void join_stream(const Operand& operand);
  void join(const Operand& operand);
  [[noreturn]] void raise_out_of_memory() const;

  const char* name_;
  Home home_;
  nb::object result_kind_;
  std::optional<Stream> stream_;
  Device stream_device_;
  std::vector<Stream> other_streams_;
  std::vector<nb::object> sources_;
  /// Device memory that no stream-ordered allocator protects.
  std::vector<nb::object> unordered_;
  /// Whether any of that must be let go when the call returns, and so after a wait.
  bool must_finish_ = false;
  /// A tidy array that takes the result for an `out` that kernels cannot write.
  nb::object stand_in_;
  /// Publishes or releases the call's own allocations, after its work.
  std::optional<Queue> queue_;
};

}  // namespace knotwork::python
