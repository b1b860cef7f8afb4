#ifndef GNNC_RUNTIME_FEED_STAGEDFEATURES_H
#define GNNC_RUNTIME_FEED_STAGEDFEATURES_H

#include "runtime/device/DeviceBuffer.h"
#include "runtime/feed/BatchSource.h"
#include "runtime/feed/MemoryReport.h"

namespace gnnc {

/// The node features that a sampled program reads by slot, when they stay in
/// the dataset. On the device each has the rows that samples use most, followed
/// by room for a batch's others, which the next batch overwrites.
///
/// On parts only other ranks' rows are cached, and those that a batch lacks are
/// fetched. All ranks then make the same calls, but for a later `allocate`.
class StagedFeatures {
public:
  /// The rows of a batch that the device lacks.
  struct Batch {
    /// For each table.
    std::vector<RowList> Slots;
    std::vector<size_t> Missing;
    /// For each field.
    std::vector<Array<char>> Values;
    /// Room for the rows that other ranks ask for.
    Array<char> Answers;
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
    /// For each node of the whole table, its position in `Cached` or -1. Empty
    /// with no cache.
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
  bool isRemote(const StagedTable &Of, int32_t Node) const;
  void countUses(const BatchSource &Source, int64_t Wanted);
  void convert(const StagedField &Field, RowSpan Rows, Array<char> &Out) const;
  /// Gives each field of a table the dataset's rows `Own`, and then the whole
  /// table's rows `Remote`.
  void collect(size_t Table, RowSpan Own, RowSpan Remote, Batch &Out) const;
  void fillCache(size_t Table);

  const plan::Plan &Plan;
  const data::Dataset &Data;
  Device &Target;
  /// The source's, on parts.
  Channel *Peers = nullptr;
  std::vector<StagedTable> Tables;
  std::vector<StagedField> Fields;
};

} // namespace gnnc

#endif
