#ifndef GNNC_RUNTIME_STREAM_STAGEDFEATURES_H
#define GNNC_RUNTIME_STREAM_STAGEDFEATURES_H

#include "runtime/device/DeviceBuffer.h"
#include "runtime/exec/MemoryReport.h"
#include "runtime/stream/BatchSource.h"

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
  bool empty() const { return Fields.empty(); }
  /// The most that a batch can need.
  size_t batchBytes(std::span<const int64_t> Capacity) const;
  void report(std::span<const int64_t> Capacity, const Placement &Placed,
              MemoryReport &Report) const;

  /// Counts the uses of each row in some of the `Batches`, and caches a share.
  void chooseCachedRows(BatchBuilder &Builder, int64_t Batches, double Share);
  void allocate(std::span<const int64_t> Capacity, bool CopiesAhead);
  Address addressOf(const plan::Buffer &Input) const;

  /// Sizes a batch's memory, after `allocate`.
  void reserve(Batch &Out) const;
  /// Gives `Graph` its slots, and copies the missing rows. Any thread may.
  void gather(Structure &Graph, Batch &Out) const;
  void send(const Batch &Gathered);

private:
  struct Stock {
    int Table;
    /// Its furthest sampled set that reads by slot.
    int Set;
    RowList Cached;
    /// For each node, its place in `Cached` or -1. Empty with no cache.
    RowList SlotOf;
    int64_t Capacity = 0;
  };
  struct StagedField {
    const plan::Buffer *Input;
    size_t Owner, RowBytes;
    /// `Landing` takes the next batch's rows while a step reads `Memory`.
    DeviceBuffer Memory, Landing;
  };

  int64_t cachedRows(const Stock &Of, double Share) const;
  const data::Field &fieldOf(const StagedField &Field) const;

  const plan::Plan &Plan;
  const data::Dataset &Data;
  Device &Target;
  std::vector<Stock> Stocks;
  std::vector<StagedField> Fields;
};

} // namespace gnnc

#endif
