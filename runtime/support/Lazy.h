#ifndef GNNC_RUNTIME_SUPPORT_LAZY_H
#define GNNC_RUNTIME_SUPPORT_LAZY_H

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

namespace gnnc {

/// A value that may be made on first use, by any thread. Copies share it.
template <typename T> class Lazy {
public:
  Lazy() : Lazy(T()) {}
  Lazy(T &&Value) : Shared(std::make_shared<State>()) {
    Shared->Value = std::move(Value);
    Shared->Ready = true;
  }

  static Lazy deferred(std::function<T()> Make) {
    Lazy Result;
    Result.Shared->Make = std::move(Make);
    Result.Shared->Ready = false;
    return Result;
  }

  /// Throws whatever making it throws.
  const T &get() const {
    if (!Shared->Ready.load(std::memory_order_acquire)) {
      const std::scoped_lock Guard(Shared->Lock);
      if (!Shared->Ready) {
        Shared->Value = Shared->Make();
        Shared->Make = nullptr;
        Shared->Ready = true;
      }
    }
    return Shared->Value;
  }
  const T &operator*() const { return get(); }
  const T *operator->() const { return &get(); }

private:
  struct State {
    T Value;
    std::function<T()> Make;
    std::atomic<bool> Ready;
    std::mutex Lock;
  };
  std::shared_ptr<State> Shared;
};

} // namespace gnnc

#endif
