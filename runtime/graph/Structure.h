#ifndef GNNC_RUNTIME_GRAPH_STRUCTURE_H
#define GNNC_RUNTIME_GRAPH_STRUCTURE_H

#include "runtime/graph/EdgeSets.h"
#include "runtime/graph/Entries.h"
#include "runtime/graph/WorkLists.h"

namespace gnnc {

/// The plan's sets and maps on a dataset, in the row order that kernels rely
/// on. Everything is computed on first use, in linear time. Results stay valid
/// until the next selection, which reuses their memory.
class Structure {
public:
  /// Starts with the whole dataset.
  Structure(const plan::Plan &Plan, const data::Dataset &Data);
  Structure(const Structure &) = delete;
  Structure &operator=(const Structure &) = delete;
  virtual ~Structure() = default;

  /// Both must outlive the selection.
  void selectGraphs(const PackedGraphs &From, RowSpan Graphs) {
    Selected.selectGraphs(From, Graphs);
  }
  Selection &selection() { return Selected; }
  /// Where Slot maps send the sampled nodes of a table, if not to their own
  /// rows.
  void setSlots(int Table, RowSpan Places) { Slots[Table] = Places; }

  const plan::Plan &plan() const { return Plan; }
  const data::Dataset &dataset() const { return Selected.dataset(); }

  virtual int64_t rows(int Set);
  RowSpan values(int Map);
  /// Where each group of a map starts in `order`, and then the end.
  virtual std::span<const int64_t> offsets(int Map);
  /// The rows that a map does not send to -1, stably sorted by it.
  RowSpan order(int Map);
  ListSize listSize(int List) {
    return measureList(Plan.Lists[List], offsets(Plan.Lists[List].Map));
  }
  /// The size of each group of a map, before any sampling.
  virtual void writeDegrees(int Map, float *To) { writeCounts(Map, To); }
  void writeCounts(int Map, float *To);

  virtual RowSpan globalIds(int Set);
  /// The table that has a set's fields, and each row's row in it, or -1.
  const data::Table &tableOf(int Set) const;
  virtual RowSpan tableRows(int Set);
  const Entries &entries(int Set);
  /// For scored links: 1 for an edge, and 0 for a corrupted copy.
  void writeLinkLabels(int Set, float *To);
  /// A row that has no table, such as a number of a range, is a training row.
  std::span<const data::Split> splits(int Set);
  /// Whether the set's rows are all those of its table, in input order.
  bool isInInputOrder(int Set);
  /// The ends of an edge set's rows, in the order of their global ids.
  virtual const EdgeList &listedEdges(int Set) { return Edges.listed(Set); }
  /// Each edge's place in that list: for a sampled set, in its whole set's.
  virtual RowSpan listPlaces(int Set) { return Edges.stored(Set).Order; }
  /// The time of the seed that each row serves. Outside a sample it is the one
  /// that `setSeedTime` gave.
  virtual std::span<const int64_t> seedTimes(int Set);
  void setSeedTime(int64_t Time) { SeedTime = Time; }
  /// Where each selected graph's rows start, and then the end.
  RowList graphStarts(int Set);
  /// No more than destroying this would free.
  size_t leastHeldBytes() const;

protected:
  /// What random draws know each row by.
  virtual RowSpan randomKeys(int Set) { return globalIds(Set); }
  virtual void evaluate(const plan::Map &Map, RowList &Out);

  const plan::Plan &Plan;
  Selection Selected;

private:
  struct PairSet {
    RowList PairOf, First, Second;
  };
  struct SetSlot {
    Memo<RowList> GlobalIds, Origins, TableRows;
    Memo<std::vector<data::Split>> Splits;
    Memo<std::vector<int64_t>> SeedTimes;
    Memo<PairSet> Pairs;
    Memo<Entries> NonZeros;
  };
  struct MapSlot {
    Memo<RowList> Values, Order;
    Memo<std::vector<int64_t>> Offsets;
  };

  std::vector<int64_t> &countedGroups(int Map);
  RowSpan origins(int Set);
  const PairSet &pairs(int Set);

  EdgeSets Edges;
  std::vector<RowSpan> Slots;
  std::vector<SetSlot> Sets;
  std::vector<MapSlot> Maps;
  int64_t SeedTime = data::NoTime;
  /// Scratch, never held across a call that may use it.
  RowList Keys;
  Grouping Sorted;
};

} // namespace gnnc

#endif
