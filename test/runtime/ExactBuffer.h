#ifndef GNNC_TEST_RUNTIME_EXACTBUFFER_H
#define GNNC_TEST_RUNTIME_EXACTBUFFER_H

#include "runtime/abi/gnnc_abi.h"
#include "runtime/device/Device.h"

#include <sys/mman.h>

namespace gnnc::test {

/// Memory that starts on `Boundary` and no better, and ends as near as that
/// allows to where an access fails: at a guard page, or at the bound that the
/// stand-in driver checks.
class ExactBuffer {
public:
  ExactBuffer(Device &On, std::span<const std::byte> Values,
              size_t Boundary = GNNC_LEAST_ALIGNMENT)
      : On(On), Bytes(Values.size()) {
    constexpr size_t Page = 4096;
    size_t Room = (Bytes + Boundary + Page - 1) / Page * Page;
    Size = On.isHost() ? Room + Page : Bytes + Boundary;
    Block = On.allocate(Size, {});
    At = On.isHost() ? (Block + Room - Bytes) / Boundary * Boundary
                     : Block + Boundary;
    if (On.isHost())
      mprotect(pointerTo<void>(Block + Room), Page, PROT_NONE);
    On.upload(At, Values.data(), Bytes);
  }
  ExactBuffer(const ExactBuffer &) = delete;
  ExactBuffer &operator=(const ExactBuffer &) = delete;
  ~ExactBuffer() { On.release(Block, Size); }

  Address address() const { return At; }

  template <typename T> std::vector<T> read() const {
    std::vector<T> Values(Bytes / sizeof(T));
    On.download(Values.data(), At, Bytes);
    return Values;
  }

private:
  Device &On;
  Address Block, At;
  size_t Bytes, Size;
};

} // namespace gnnc::test

#endif
