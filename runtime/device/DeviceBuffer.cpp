#include "runtime/device/DeviceBuffer.h"

#include "runtime/support/Error.h"

namespace gnnc {

DeviceBuffer::DeviceBuffer(Device &Owner, size_t Bytes,
                           std::string_view Purpose, OffloadedBytes Offloaded) {
  Offloaded.End = std::min(Offloaded.End, paddedSize(Bytes));
  Address Start = Owner.allocate(paddedSize(Bytes), Offloaded);
  if (Start == 0)
    throw Error("out of memory on " + Owner.describe() + ": cannot allocate " +
                formatBytes(Bytes) + " for " + std::string(Purpose));
  size_t Held = paddedSize(Bytes) - (Offloaded.End - Offloaded.Begin);
  Owner.HeldBytes += Held;
  Block = {pointerTo<void>(Start), {&Owner, Bytes, Held}};
}

void DeviceBuffer::Release::operator()(void *Block) const noexcept {
  Owner->release(toAddress(Block), paddedSize(Size));
  Owner->HeldBytes -= Held;
}

DeviceBuffer DeviceBuffer::zeroed(Device &Owner, size_t Bytes,
                                  std::string_view Purpose,
                                  OffloadedBytes Offloaded) {
  DeviceBuffer Result(Owner, Bytes, Purpose, Offloaded);
  Owner.zero(Result.address(), paddedSize(Bytes));
  return Result;
}

} // namespace gnnc
