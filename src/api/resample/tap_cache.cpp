#include "api/resample/tap_cache.h"

#include <pthread.h>

#include <atomic>
#include <list>
#include <mutex>
#include <unordered_map>

namespace knotwork {

namespace {

struct Key {
  TapRule rule;
  /// None for the table itself.
  std::optional<TapLayout> layout;
  Device device;
  std::uint64_t table_id = 0;

  friend bool operator==(const Key&, const Key&) = default;
};

struct HashKey {
  std::size_t operator()(const Key& key) const {
    const TapRule& rule = key.rule;
    std::size_t hash = std::hash<double>{}(rule.parameter);
    for (const Wide field :
         {rule.start, rule.step, Wide{rule.inputs}, Wide{rule.outputs}, Wide{rule.shape},
          Wide{key.table_id}, Wide{key.layout ? key.layout->form + 1 : 0}}) {
      hash = (hash ^ std::size_t(field) ^ std::size_t(field >> 64)) * 0x9e3779b97f4a7c15;
    }
    return hash;
  }
};

struct Entry {
  std::shared_ptr<const TapTable> table;
  PlacedTaps placed;
  std::size_t bytes;
};

class Cache {
 public:
  /// Never destroyed, since CUDA may be gone by then.
  static Cache& instance() {
    static Cache& cache = *new Cache;
    return cache;
  }

  /// `make` runs, and old entries are destroyed, outside the lock.
  template <typename Make>
  Entry get(const Key& key, Make make) {
    if (const std::lock_guard lock(mutex_); true) {
      if (const auto found = places_.find(key); found != places_.end()) {
        recent_.splice(recent_.begin(), recent_, found->second);
        return found->second->second;
      }
    }
    Entry entry = make();
    entry.bytes += kBookkeeping;
    Recent dropped;
    const std::lock_guard lock(mutex_);
    if (entry.bytes > kTapCacheBytes || places_.contains(key)) return entry;
    recent_.emplace_front(key, entry);
    places_.emplace(key, recent_.begin());
    for (bytes_ += entry.bytes; bytes_ > kTapCacheBytes; bytes_ -= dropped.front().second.bytes) {
      places_.erase(recent_.back().first);
      dropped.splice(dropped.begin(), recent_, std::prev(recent_.end()));
    }
    return entry;
  }

  std::size_t bytes() {
    const std::lock_guard lock(mutex_);
    return bytes_;
  }

 private:
  using Recent = std::list<std::pair<Key, Entry>>;
  static constexpr std::size_t kBookkeeping = 2048;

  Cache() {
    // Hold the lock across a fork, or the child could inherit it locked by a thread that it lacks.
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  std::mutex mutex_;
  Recent recent_;
  std::unordered_map<Key, Recent::iterator, HashKey> places_;
  std::size_t bytes_ = 0;
};

PlacedTaps find_or_place(Executor& executor, const Key& key, const TapTable& table,
                         TapLayout layout) {
  const auto make = [&] {
    // An executor of its own publishes the upload before another thread can find it.
    Executor upload(executor.call(), executor.device(), executor.context());
    const PlacedTaps made = place_taps(upload, table, layout);
    return Entry{{}, made, made.bytes};
  };
  PlacedTaps placed = Cache::instance().get(key, make).placed;
  executor.use(placed.storage);
  return placed;
}

}  // namespace

std::shared_ptr<const TapTable> tap_table(const TapRule& rule) {
  const auto make = [&] {
    const auto table = std::make_shared<const TapTable>(rule);
    return Entry{table, {}, table->bytes()};
  };
  return Cache::instance().get({rule, std::nullopt, Device::cpu()}, make).table;
}

PlacedTaps place_taps(Executor& executor, const TapTable& table, TapLayout layout) {
  const auto packing = std::make_shared<const TapPacking>(pack(table, layout));
  const std::shared_ptr<Storage> storage = executor.new_storage();
  if (!executor.device().is_cuda()) storage->borrow(packing);
  return {storage, packing->at(storage->place(packing->bytes)), packing->bytes.size()};
}

PlacedTaps cached_taps(Executor& executor, const TapRule& rule, const TapTable& table,
                       TapLayout layout) {
  return find_or_place(executor, {rule, layout, executor.device()}, table, layout);
}

std::uint64_t new_table_id() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

PlacedTaps cached_taps(Executor& executor, std::uint64_t table_id, const TapTable& table,
                       TapLayout layout) {
  return find_or_place(executor, {TapRule::identity(1), layout, executor.device(), table_id}, table,
                       layout);
}

std::size_t tap_cache_bytes() { return Cache::instance().bytes(); }

}  // namespace knotwork
