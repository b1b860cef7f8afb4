// Copies to the GPU that do not wait for it.

#ifndef GNNC_RUNTIME_DEVICE_CUDA_UPLOADRING_H
#define GNNC_RUNTIME_DEVICE_CUDA_UPLOADRING_H

#include "runtime/device/cuda/Context.h"

#include <vector>

namespace gnnc::cuda {

/// Stages copies in pinned memory, so that the host can prepare later steps
/// while the GPU runs earlier ones. The host waits only when it comes round to
/// a segment that the GPU has not read yet. A ring serves one stream.
class UploadRing {
public:
  explicit UploadRing(const Context &Gpu);

  void upload(CUdeviceptr To, const void *From, size_t Bytes);

private:
  static constexpr size_t SegmentCount = 4, SegmentBytes = size_t{4} << 20;

  void nextSegment();

  const Context &Gpu;
  Owned<void *> Pinned;
  /// Each follows the last copy out of its segment.
  std::vector<Owned<CUevent>> Drained;
  size_t Segment = 0, Used = 0;
};

} // namespace gnnc::cuda

#endif
