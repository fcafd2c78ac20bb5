#include "cuda/usage.h"

#include <algorithm>
#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <vector>

#include "cuda/device.h"
#include "cuda/runtime.h"

namespace knotwork::cuda {

namespace {

/// Things to drop once an event, if there is one, has passed.
class Retirement {
 public:
  static Retirement& instance() {
    static auto& retirement = *new Retirement;  // never destroyed: its owners may need Python
    return retirement;
  }

  void add(Event after, std::vector<std::shared_ptr<const void>> objects) {
    const std::lock_guard lock(mutex_);
    entries_.push_back({std::move(after), std::move(objects)});
    pending_ = true;
  }

  void release_finished() {
    if (!pending_) return;
    const BesideCapture beside;
    std::list<Entry> finished;  // dropped after the lock, since that may retire more
    const std::lock_guard lock(mutex_);
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      const auto current = entry++;
      if (!current->after || cudaEventQuery(current->after.get()) != cudaErrorNotReady) {
        finished.splice(finished.end(), entries_, current);
      }
    }
    pending_ = !entries_.empty();
  }

 private:
  struct Entry {
    Event after;
    std::vector<std::shared_ptr<const void>> objects;
  };

  std::mutex mutex_;
  std::list<Entry> entries_;
  std::atomic<bool> pending_ = false;
};

}  // namespace

bool pin_if_capturing(Stream stream, const std::shared_ptr<const void>& object) {
  if (!is_capturing(stream)) return false;
  cudaStreamCaptureStatus status{};
  cudaGraph_t graph = nullptr;
  check(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph), "inspect a capture");
  using Pin = std::shared_ptr<const void>;
  // The callback may not call CUDA, as destroying the object would.
  const auto unpin = [](void* pointer) {
    const std::unique_ptr<Pin> pin(static_cast<Pin*>(pointer));
    Retirement::instance().add({nullptr, cudaEventDestroy}, {std::move(*pin)});
  };
  cudaUserObject_t handle = nullptr;
  check(cudaUserObjectCreate(&handle, new Pin(object), unpin, 1, cudaUserObjectNoDestructorSync),
        "pin an object");
  check(cudaGraphRetainUserObject(graph, handle, 1, cudaGraphUserObjectMove), "pin an object");
  return true;
}

struct Usage::State {
  explicit State(Stream stream) : home(stream) {}

  const int device = current_device();
  cudaStream_t cleanup = cleanup_stream(device);
  Stream home;
  Event ready = make_event();
  std::atomic<bool> known_ready = false;
  std::atomic<bool> lent = false;
  /// The default stream is never destroyed, so its event can wait until this object is.
  std::atomic<bool> used_on_default_stream = false;
  std::mutex mutex;
  /// By stream ID, since a handle can be reused while its old stream still has work.
  std::map<unsigned long long, Event> last_uses;
  std::vector<std::shared_ptr<const void>> owners;

  void record_use(Stream stream) {
    constexpr std::size_t kStreamsBeforePruning = 64;
    unsigned long long id = 0;
    check(cudaStreamGetId(stream, &id), "identify a stream");
    const std::lock_guard lock(mutex);
    if (!last_uses.contains(id)) {
      if (last_uses.size() >= kStreamsBeforePruning) {
        const BesideCapture beside;
        std::erase_if(last_uses, [](const auto& use) {
          return cudaEventQuery(use.second.get()) == cudaSuccess;
        });
      }
      last_uses.emplace(id, make_event());
    }
    check(cudaEventRecord(last_uses.at(id).get(), stream), "record an event");
  }

  void retire() {
    const DeviceGuard guard(device);
    const BesideCapture beside;
    if (lent) {
      check(cudaDeviceSynchronize(), "finish the queued work");
      return;
    }
    check(cudaStreamWaitEvent(cleanup, ready.get(), 0), "wait for an event");
    if (used_on_default_stream) order_after(cleanup, nullptr);
    for (const auto& [id, event] : last_uses) {
      check(cudaStreamWaitEvent(cleanup, event.get(), 0), "wait for an event");
    }
    if (!owners.empty()) {
      check(cudaEventRecord(ready.get(), cleanup), "record an event");
      Retirement::instance().add(std::move(ready), std::move(owners));
    }
  }
};

Usage::Usage(Stream stream) : state_(std::make_unique<State>(stream)) {}

Usage::~Usage() {
  try {
    state_->retire();
  } catch (const std::exception&) {
    // The runtime is shutting down or the context is lost, so no work is left to wait for.
  }
}

void Usage::borrow(std::shared_ptr<const void> owner) {
  state_->owners.push_back(std::move(owner));
}

void Usage::publish() noexcept {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  if (state_->home) cudaStreamIsCapturing(state_->home, &status);
  if (status == cudaStreamCaptureStatusNone) cudaEventRecord(state_->ready.get(), state_->home);
}

void Usage::begin_use(Stream stream, const std::shared_ptr<const void>& object) {
  State& state = *state_;
  const bool capturing = pin_if_capturing(stream, object);
  if (state.known_ready || (!stream && !state.home)) return;

  const BesideCapture beside;
  if (capturing) check(cudaEventSynchronize(state.ready.get()), "wait for an event");
  if (cudaEventQuery(state.ready.get()) == cudaSuccess) {
    state.known_ready = true;
  } else {
    check(cudaStreamWaitEvent(stream, state.ready.get(), 0), "wait for an event");
  }
}

void Usage::end_use(Stream stream) noexcept {
  try {
    if (!stream) {
      state_->used_on_default_stream = true;
    } else if (!is_capturing(stream)) {
      state_->record_use(stream);
    }
  } catch (const std::exception&) {
    mark_lent();  // this use cannot be tracked
  }
}

void Usage::mark_lent() { state_->lent = true; }

void release_finished() { Retirement::instance().release_finished(); }

}  // namespace knotwork::cuda
