// The undirected graph that is cut in a store's place.

#ifndef GNNC_IMPORTER_PARTITION_WEIGHTEDGRAPH_H
#define GNNC_IMPORTER_PARTITION_WEIGHTEDGRAPH_H

#include "runtime/data/Dataset.h"

#include <vector>

namespace gnnc::importer {

/// Each edge is an *arc* at both of its ends. The arrays may be in scratch
/// files, so they are read in order.
struct WeightedGraph {
  /// The arcs of vertex v are from `Offsets[v]` up to `Offsets[v + 1]`.
  Array<int64_t> Offsets;
  Array<int32_t> Ends;
  /// Empty if all are 1. Only then may arcs repeat, or be loops.
  Array<uint32_t> Weights;
  /// For each thing that the parts share equally: how much each vertex has.
  std::vector<Array<int64_t>> Loads;

  int32_t vertices() const { return static_cast<int32_t>(Offsets.size() - 1); }
  int64_t arcs() const { return std::ssize(Ends); }
  int64_t degree(int32_t Vertex) const {
    return Offsets[Vertex + 1] - Offsets[Vertex];
  }
  uint32_t weight(int64_t Arc) const {
    return Weights.empty() ? 1 : Weights[Arc];
  }

  /// The value of an arc's end. It starts to fetch that of a later arc, which
  /// at the end is in the padding of `Ends`.
  template <typename T> T atEnd(const Array<T> &Values, int64_t Arc) const {
    constexpr int64_t Ahead = 32;
    __builtin_prefetch(&Values[Ends[Arc + Ahead]]);
    return Values[Ends[Arc]];
  }
};

int64_t totalOf(const Array<int64_t> &Load);

/// Gives a vertex to each graph, and to each node that is in none.
class VertexNumbers {
public:
  /// Throws an Error if there are 2^31 or more.
  explicit VertexNumbers(const data::Dataset &Data);

  int32_t count() const { return Count; }
  /// The vertex of a row of a node or graph table.
  int32_t of(int Table, int64_t Row) const {
    const auto &[First, Graphs] = Tables[Table];
    return First + (Graphs.empty() ? static_cast<int32_t>(Row)
                                   : data::rowOf(Graphs[Row]));
  }

private:
  struct Numbering {
    int32_t First = 0;
    std::span<const data::NodeId> Graphs;
  };
  std::vector<Numbering> Tables;
  int32_t Count = 0;
};

/// Its loads are the rows of node and graph tables, the edges by destination,
/// and the training rows. None has a total of 0.
WeightedGraph graphToCut(const data::Dataset &Data,
                         const VertexNumbers &Vertices);

} // namespace gnnc::importer

#endif
