// What code that compiles both for the host and for a GPU starts from.

#ifndef GNNC_RUNTIME_ABI_ADDRESS_H
#define GNNC_RUNTIME_ABI_ADDRESS_H

#include <stdint.h> // NOLINT(modernize-deprecated-headers): freestanding.

#ifdef __CUDA__
#define GNNC_ANY_DEVICE __attribute__((host, device, always_inline)) inline
#else
#define GNNC_ANY_DEVICE __attribute__((always_inline)) inline
#endif

namespace gnnc {

/// In a device's memory. 0 is none.
using Address = uint64_t;

template <typename T> GNNC_ANY_DEVICE T *pointerTo(Address At) {
  return reinterpret_cast<T *>(At); // NOLINT(performance-no-int-to-ptr)
}

inline Address toAddress(const void *Data) {
  return reinterpret_cast<Address>(Data);
}

} // namespace gnnc

#endif
