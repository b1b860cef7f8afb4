#ifndef GNNC_RUNTIME_GRAPH_STRUCTURE_H
#define GNNC_RUNTIME_GRAPH_STRUCTURE_H

#include "runtime/graph/EdgeSets.h"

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

  /// Both must outlive the selection.
  void selectGraphs(const PackedGraphs &From, RowSpan Graphs) {
    Selected.selectGraphs(From, Graphs);
  }

  const plan::Plan &plan() const { return Plan; }
  const data::Dataset &dataset() const { return Selected.dataset(); }

  int64_t rows(int Set);
  RowSpan values(int Map);
  /// Where each group of a map starts in `order`, and then the end.
  std::span<const int64_t> offsets(int Map);
  /// The rows that a map does not send to -1, stably sorted by it.
  RowSpan order(int Map);
  int64_t longestGroup(int Map);

  RowSpan globalIds(int Set);
  /// A row that has no table, such as a number of a range, is a training row.
  std::span<const data::Split> splits(int Set);
  /// Whether the set's rows are all those of its table, in input order.
  bool isInInputOrder(int Set);
  /// The ends of an edge set's rows, in the order of their global ids.
  const EdgeList &listedEdges(int Set) { return Edges.listed(Set); }
  /// Where each selected graph's rows start, and then the end.
  RowList graphStarts(int Set);

private:
  struct PairSet {
    RowList PairOf, First, Second;
  };
  struct SetSlot {
    Memo<RowList> GlobalIds, Origins;
    Memo<std::vector<data::Split>> Splits;
    Memo<PairSet> Pairs;
  };
  struct MapSlot {
    Memo<RowList> Values, Order;
    Memo<std::vector<int64_t>> Offsets;
  };

  void evaluate(const plan::Map &Map, RowList &Out);
  std::vector<int64_t> &countedGroups(int Map);
  RowSpan origins(int Set);
  const PairSet &pairs(int Set);

  const plan::Plan &Plan;
  Selection Selected;
  EdgeSets Edges;
  std::vector<SetSlot> Sets;
  std::vector<MapSlot> Maps;
  /// Scratch, never held across a call that may use it.
  RowList Keys;
  Grouping Sorted;
};

} // namespace gnnc

#endif
