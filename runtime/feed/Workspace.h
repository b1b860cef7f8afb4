#ifndef GNNC_RUNTIME_FEED_WORKSPACE_H
#define GNNC_RUNTIME_FEED_WORKSPACE_H

#include "runtime/device/CommandIndexer.h"
#include "runtime/feed/MemoryReport.h"
#include "runtime/feed/TaskPlaces.h"

namespace gnnc {

/// What the runners of one process share.
struct Workspace {
  const plan::Plan &Plan;
  Device &Target;
  /// Finds parameters, gradients, statistics, the key and the loss scale.
  std::function<Address(const plan::Buffer &)> FindModelBuffer;
  std::shared_ptr<Ranks> Peers = std::make_shared<Ranks>();
  /// The threads that may build batches, beside the device's own.
  int Builders = 0;
  /// The most of the device's memory to use, or 0 for all.
  size_t MemoryLimit = 0;
  Placement Placed;
  /// Training sets these before it adds its runner.
  TaskPlaces Asked;
  std::optional<OwnShares> Shares;
  /// What the device builds batches from.
  DeviceTables Tables;
  /// Every program's temporaries. It grows between passes if it must.
  DeviceBuffer Arena;
  uint64_t ArenaVersion = 0;
};

} // namespace gnnc

#endif
