// What the host needs to know of a batch to make sense of its results.

#ifndef GNNC_RUNTIME_FEED_BATCHLABELS_H
#define GNNC_RUNTIME_FEED_BATCHLABELS_H

#include "runtime/device/Device.h"
#include "runtime/feed/structure/Structure.h"

namespace gnnc {

/// The splits of the sets of losses and metrics, and the ids of those of
/// outputs and requirements.
struct BatchLabels {
  explicit BatchLabels(const plan::Plan &Plan)
      : Splits(Plan.Sets.size()), GlobalIds(Plan.Sets.size()) {}

  PerSet<std::vector<data::Split>> Splits;
  PerSet<RowList> GlobalIds;
};

/// The same, where an Indexer has them.
class LabelColumns {
public:
  /// For the sets that `IsWanted` accepts.
  LabelColumns(const plan::Plan &Plan, const plan::Program &Program,
               const std::function<bool(SetId)> &IsWanted);

  bool empty() const { return Splits.empty() && GlobalIds.empty(); }
  void find(Structure &Graph);
  /// `From` is null if they are on the host.
  void read(Device *From, const PerSet<int64_t> &Rows, BatchLabels &Out) const;

private:
  std::map<SetId, const uint8_t *> Splits;
  std::map<SetId, const int32_t *> GlobalIds;
};

} // namespace gnnc

#endif
