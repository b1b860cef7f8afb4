#include "runtime/device/DeviceBuffer.h"

#include "runtime/support/Error.h"

namespace gnnc {

DeviceBuffer::DeviceBuffer(Device &Owner, size_t Bytes,
                           std::string_view Purpose)
    : Owner(&Owner), Block(Owner.allocate(paddedSize(Bytes))), Size(Bytes) {
  if (Block == 0)
    throw Error("out of memory on " + Owner.describe() + ": cannot allocate " +
                formatBytes(Bytes) + " for " + std::string(Purpose));
}

DeviceBuffer::~DeviceBuffer() {
  if (Block != 0)
    Owner->release(Block, paddedSize(Size));
}

DeviceBuffer DeviceBuffer::zeroed(Device &Owner, size_t Bytes,
                                  std::string_view Purpose) {
  DeviceBuffer Result(Owner, Bytes, Purpose);
  Owner.zero(Result.address(), paddedSize(Bytes));
  return Result;
}

void DeviceBuffer::swap(DeviceBuffer &Other) noexcept {
  std::swap(Owner, Other.Owner);
  std::swap(Block, Other.Block);
  std::swap(Size, Other.Size);
}

} // namespace gnnc
