// The indexes of one graph, which all layers that run on it share.

#ifndef GNNC_RUNTIME_LAYER_GRAPHINDEX_H
#define GNNC_RUNTIME_LAYER_GRAPHINDEX_H

#include "runtime/device/CommandIndexer.h"
#include "runtime/layer/GivenGraph.h"

namespace gnnc {

/// A device, with the scratch memory that indexes are built in.
struct IndexWorkshop {
  explicit IndexWorkshop(Device &Target)
      : Target(Target), Ops(indexerOn(Target, NoTables)) {}

  /// A hash of the array. It waits for a GPU.
  uint64_t hash(const GnncLayerIntegers &Array);

  Device &Target;
  DeviceTables NoTables;
  std::unique_ptr<Indexer> Ops;
};

/// Names that mean the same in every plan, for the inputs of a program that are
/// indexes and for its sets.
struct IndexNames {
  IndexNames(const plan::Plan &Plan, const plan::Program &Program);

  const plan::Plan &Plan;
  const plan::Program &Program;
  PerBuffer<std::string> Buffers;
  PerSet<std::string> Sets;
  std::vector<BufferId> Wanted;
};

class GraphIndex {
public:
  /// Builds what these programs of one plan need and it lacks, and copies that
  /// into one block of the caller's memory.
  void extend(std::span<const IndexNames *const> Programs, IndexWorkshop &On,
              std::span<const GnncLayerPart> Parts, GnncLayerAllocate Allocate);
  /// Afterwards: the true sizes, and the addresses of the indexes.
  Sizes sizesOf(const IndexNames &Names) const;
  PerBuffer<Address> addressesOf(const IndexNames &Names) const;

private:
  class Known;
  struct Entry {
    Address At = 0;
    ListSize List;
  };

  bool has(const IndexNames &Names) const;

  std::map<std::string, Entry> Entries;
  std::map<std::string, int64_t> Rows;
};

} // namespace gnnc

#endif
