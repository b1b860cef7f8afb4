#include "runtime/device/DeviceBuffer.h"

#include "runtime/support/Error.h"

namespace gnnc {

DeviceBuffer::DeviceBuffer(Device &Owner, size_t Bytes,
                           std::string_view Purpose, OffloadedBytes Offloaded)
    : Owner(&Owner), Size(Bytes) {
  Offloaded.End = std::min(Offloaded.End, paddedSize(Bytes));
  Block = Owner.allocate(paddedSize(Bytes), Offloaded);
  if (Block == 0)
    throw Error("out of memory on " + Owner.describe() + ": cannot allocate " +
                formatBytes(Bytes) + " for " + std::string(Purpose));
  Held = paddedSize(Bytes) - (Offloaded.End - Offloaded.Begin);
  Owner.HeldBytes += Held;
}

DeviceBuffer::~DeviceBuffer() {
  if (Block == 0)
    return;
  Owner->release(Block, paddedSize(Size));
  Owner->HeldBytes -= Held;
}

DeviceBuffer DeviceBuffer::zeroed(Device &Owner, size_t Bytes,
                                  std::string_view Purpose,
                                  OffloadedBytes Offloaded) {
  DeviceBuffer Result(Owner, Bytes, Purpose, Offloaded);
  Owner.zero(Result.address(), paddedSize(Bytes));
  return Result;
}

void DeviceBuffer::swap(DeviceBuffer &Other) noexcept {
  std::swap(Owner, Other.Owner);
  std::swap(Block, Other.Block);
  std::swap(Size, Other.Size);
  std::swap(Held, Other.Held);
}

} // namespace gnnc
