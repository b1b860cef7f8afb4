#ifndef GNNC_RUNTIME_DEVICE_DEVICEBUFFER_H
#define GNNC_RUNTIME_DEVICE_DEVICEBUFFER_H

#include "runtime/abi/gnnc_abi.h"
#include "runtime/device/Device.h"

#include <vector>

namespace gnnc {

/// The room that a buffer of `Bytes` is given, so that another can follow it.
/// The extra unit keeps buffers of round sizes out of each other's cache sets.
constexpr size_t paddedSize(size_t Bytes) {
  constexpr size_t Unit = GNNC_BUFFER_ALIGNMENT;
  static_assert(Unit >= GNNC_WORKING_PADDING);
  return ((Bytes + Unit - 1) / Unit * Unit) + Unit;
}

/// Owns aligned device memory, which starts with any content.
class DeviceBuffer {
public:
  DeviceBuffer() = default;
  /// Throws an Error that names `Purpose` if there is too little memory.
  DeviceBuffer(Device &Owner, size_t Bytes, std::string_view Purpose,
               OffloadedBytes Offloaded = {});

  static DeviceBuffer zeroed(Device &Owner, size_t Bytes,
                             std::string_view Purpose,
                             OffloadedBytes Offloaded = {});

  template <typename Range>
  static DeviceBuffer holding(Device &Owner, const Range &Values,
                              std::string_view Purpose) {
    size_t Bytes = std::span(Values).size_bytes();
    DeviceBuffer Result(Owner, Bytes, Purpose);
    Owner.upload(Result.address(), std::data(Values), Bytes);
    return Result;
  }

  Address address() const { return toAddress(Block.get()); }
  size_t size() const { return Block ? Block.get_deleter().Size : 0; }

private:
  struct Release {
    Device *Owner;
    size_t Size, Held;
    void operator()(void *Block) const noexcept;
  };

  std::unique_ptr<void, Release> Block;
};

/// `Count` values as the host sees them: in place if it can, else downloaded
/// into `Scratch`.
template <typename T>
std::span<const T> viewOnHost(Device &Owner, Address From, size_t Count,
                              std::vector<T> &Scratch) {
  if (Owner.isHost())
    return {pointerTo<const T>(From), Count};
  Scratch.resize(Count);
  Owner.download(Scratch.data(), From, Count * sizeof(T));
  return Scratch;
}

} // namespace gnnc

#endif
