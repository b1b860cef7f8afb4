#ifndef GNNC_RUNTIME_FEED_STAGEDFEATURES_H
#define GNNC_RUNTIME_FEED_STAGEDFEATURES_H

#include "runtime/device/DeviceBuffer.h"
#include "runtime/feed/BatchSource.h"
#include "runtime/feed/MemoryReport.h"

namespace gnnc {

/// The node features that a sampled program reads by slot, when they stay in
/// the dataset. On the device each has the rows that samples use most, followed
/// by room for a batch's others, which the next batch overwrites.
class StagedFeatures {
public:
  /// The rows of a batch that the device lacks.
  struct Batch {
    /// For each table.
    std::vector<RowList> Slots, Missing;
    /// For each field.
    std::vector<Array<char>> Values;
  };

  /// Allocates nothing. The arguments must outlive this.
  StagedFeatures(const plan::Plan &Plan, const plan::Program &Program,
                 const data::Dataset &Data, Device &Target);

  bool holds(const plan::Buffer &Input) const;
  /// The most that a batch can need.
  size_t batchBytes(const PerSet<int64_t> &Capacity) const;
  void report(const PerSet<int64_t> &Capacity, const Placement &Placed,
              MemoryReport &Report) const;

  /// Counts the uses of each row in the first batches, and caches a share.
  void chooseCachedRows(const BatchSource &Source, double Share);
  void allocate(const PerSet<int64_t> &Capacity, bool CopiesAhead);
  Address addressOf(const plan::Buffer &Input) const;

  /// Gives `Graph` its slots, and copies the missing rows. Any thread may.
  void gather(Structure &Graph, Batch &Out) const;
  void send(const Batch &Gathered);

private:
  struct StagedTable {
    int Table;
    /// Its furthest sampled set that reads by slot.
    SetId Set;
    RowList Cached;
    /// For each node, its position in `Cached` or -1. Empty with no cache.
    RowList SlotOf;
    int64_t Capacity = 0;
  };
  struct StagedField {
    const plan::Buffer *Input;
    size_t Owner, RowBytes;
    /// `Landing` takes the next batch's rows while a step reads `Memory`.
    DeviceBuffer Memory, Landing;
  };

  int64_t cachedRows(const StagedTable &Of, double Share) const;
  void convert(const StagedField &Field, RowSpan Rows, Array<char> &Out) const;

  const plan::Plan &Plan;
  const data::Dataset &Data;
  Device &Target;
  std::vector<StagedTable> Tables;
  std::vector<StagedField> Fields;
};

} // namespace gnnc

#endif
