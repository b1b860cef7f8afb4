#ifndef GNNC_RUNTIME_FEED_MEMORYREPORT_H
#define GNNC_RUNTIME_FEED_MEMORYREPORT_H

#include "runtime/device/Device.h"

#include <set>

namespace gnnc {

/// What stays outside the device's memory, so that a run fits.
struct Placement {
  /// The inputs and activations of whole-graph evaluation and prediction.
  bool OffloadsInference = false;
  /// The wide node features of sampled batches.
  bool StagedFeatures = false;
  /// Per-node parameters, with their training state.
  bool OffloadsEmbeddings = false;
  /// For staged features: the share of the rows that the device keeps, and
  /// whether it has room to take the next batch's while a step runs.
  double CachedShare = 0;
  bool CopiesAhead = false;
  /// Whether the device has the structure, and builds the batches that suit it.
  bool BuildsOnDevice = false;
};

/// What a run will allocate, gathered before any of it is.
struct MemoryReport {
  /// One value that a user could make smaller.
  struct Item {
    std::string Name, Place;
    std::vector<int64_t> Shape;
    size_t Bytes = 0;

    bool operator==(const Item &) const = default;
    /// Such as "3.62 GiB  parameter W [31167, 31167] at model.gnn:7".
    std::string describe() const;
  };

  /// In the device's memory: weights, gradients and the optimiser's state;
  size_t Parameters = 0;
  /// structure and copies of fields;
  size_t Inputs = 0;
  size_t Invariants = 0;
  /// built sets, with the values on them;
  size_t Built = 0;
  /// and the arena that all programs share.
  size_t Activations = 0;
  /// Outside it: see OffloadedBytes.
  size_t Offloaded = 0;
  /// On the heap, whatever the device: for the whole run, and for a moment.
  size_t Host = 0, HostBriefly = 0;
  std::vector<Item> Items;
  /// The values that programs share and that have been counted.
  std::set<std::pair<const void *, int>> Counted;

  size_t total() const {
    return Parameters + Inputs + Invariants + Built + Activations;
  }
  std::vector<Item> largest(size_t Count) const;

  /// Names the largest items. `Room` is such as "cpu has 2 GiB free".
  std::string describeShortage(size_t Needed, const std::string &Room) const;
};

/// Such as "[3, 4]".
std::string formatShape(std::span<const int64_t> Shape);

} // namespace gnnc

#endif
