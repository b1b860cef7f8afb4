#ifndef GNNC_RUNTIME_FEED_COLLATE_RESIDENTGRAPHS_H
#define GNNC_RUNTIME_FEED_COLLATE_RESIDENTGRAPHS_H

#include "runtime/feed/BatchSource.h"
#include "runtime/feed/FixedInputs.h"

namespace gnnc {

/// Whether each graph's rows of a set lie together, in the batch's order.
bool isByGraph(const plan::Plan &Plan, const PackedGraphs &Packed, SetId Set);

/// The packed dataset in device memory: the inputs of one batch that holds
/// every graph, from which the device cuts smaller ones.
class ResidentGraphs {
public:
  ResidentGraphs(const plan::Plan &Plan, const data::Dataset &Data,
                 Device &Target, const PackedGraphs &Packed);

  /// Its first batch, which must come before `report`, says what is needed.
  std::unique_ptr<Structure> newStructure(const plan::Program &Program,
                                          Indexer &Ops);
  void report(MemoryReport &Report);
  /// Call it once.
  void load();

private:
  class Batch;

  const plan::Plan &Plan;
  const data::Dataset &Data;
  const PackedGraphs &Packed;
  FixedInputs Inputs;
  /// The inputs that are cut, by content.
  std::map<int, std::pair<const plan::Program *, BufferId>> Sliced;
  /// Where each graph's rows of a set start, and then the end.
  std::map<SetId, std::vector<int64_t>> Starts;
  /// The longest group of each map whose offsets are cut.
  std::map<MapId, int64_t> Longest;
  bool IsLoaded = false;
};

} // namespace gnnc

#endif
