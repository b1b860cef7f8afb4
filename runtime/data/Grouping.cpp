#include "runtime/data/Grouping.h"

#include "runtime/support/CountingSort.h"
#include "runtime/support/MemoryBudget.h"

namespace gnnc::data {
namespace {

/// A run of nodes, handled in one pass over the edges.
struct Window {
  size_t First, Count;
};

std::span<const int32_t> asKeys(std::span<const NodeId> Ends) {
  return {reinterpret_cast<const int32_t *>(Ends.data()), Ends.size()};
}

/// The longest run from `First` whose cursors and edges fit the budget. One
/// node always does, since its edges are written in order.
Window nextWindow(std::span<const int64_t> Offsets, size_t First) {
  const size_t Room = MemoryBudget::windowBytes() / sizeof(int32_t);
  size_t Last = First + 1;
  while (Last + 1 < Offsets.size() &&
         static_cast<size_t>(Offsets[Last + 1] - Offsets[First]) + Last -
                 First <
             Room)
    ++Last;
  return {First, Last - First};
}

template <typename T, typename ValueOfEdge>
Array<T> scatter(std::span<const NodeId> Ends, std::span<const int64_t> Offsets,
                 Window Nodes, ValueOfEdge ValueOf) {
  auto Cursors = Array<uint32_t>::pinned(Nodes.Count);
  const int64_t Base = Offsets[Nodes.First];
  for (size_t I = 0; I < Nodes.Count; ++I)
    Cursors[I] = static_cast<uint32_t>(Offsets[Nodes.First + I] - Base);
  const auto Size =
      static_cast<size_t>(Offsets[Nodes.First + Nodes.Count] - Base);
  Array<T> Values = Nodes.Count == 1 ? Array<T>(Size) : Array<T>::pinned(Size);
  placeByKey(asKeys(Ends), Nodes.First, Cursors.span(), Values.data(), ValueOf);
  return Values;
}

template <typename T, typename ValueOfEdge>
Array<T> groupValues(std::span<const NodeId> Ends,
                     std::span<const int64_t> Offsets, ValueOfEdge ValueOf) {
  Array<T> Values;
  for (size_t First = 0; First + 1 < Offsets.size();) {
    const Window Nodes = nextWindow(Offsets, First);
    Array<T> Part = scatter<T>(Ends, Offsets, Nodes, ValueOf);
    if (Nodes.Count + 1 == Offsets.size())
      return Part;
    Values.reserve(Ends.size());
    Values.append(Part.span());
    First += Nodes.Count;
  }
  return Values;
}

} // namespace

Array<int64_t> groupOffsets(std::span<const NodeId> Ends, int64_t Nodes) {
  const auto Total = static_cast<size_t>(Nodes);
  const size_t Room = MemoryBudget::windowBytes() / sizeof(uint32_t);
  Array<int64_t> Offsets(Total + 1);
  for (size_t First = 0; First < Total; First += Room) {
    const Window Part{First, std::min(Room, Total - First)};
    auto Degrees = Array<uint32_t>::pinned(Part.Count + 1);
    countKeys(asKeys(Ends), First, Degrees.span());
    for (size_t I = 0; I < Part.Count; ++I)
      Offsets[First + I + 1] = Offsets[First + I] + Degrees[I];
  }
  return Offsets;
}

Adjacency groupEdges(std::span<const NodeId> Ends, int64_t Nodes) {
  Adjacency Result{groupOffsets(Ends, Nodes)};
  Result.Edges =
      groupValues<EdgeId>(Ends, Result.Offsets.span(), [](size_t Edge) {
        return static_cast<EdgeId>(Edge);
      });
  return Result;
}

void groupOnDemand(const Dataset &Data, Table &Edges) {
  const auto Group = [&](const Lazy<Array<NodeId>> &Ends, int Nodes) {
    const int64_t Count = Data.Tables[Nodes].Rows;
    return Lazy<Adjacency>::deferred(
        [=] { return groupEdges(Ends->span(), Count); });
  };
  Edges.Incoming = Group(Edges.Destinations, Edges.DestinationTable);
  Edges.Outgoing = Group(Edges.Sources, Edges.SourceTable);
}

Array<NodeId> groupNeighbours(std::span<const NodeId> Ends,
                              std::span<const int64_t> Offsets,
                              std::span<const NodeId> OtherEnds) {
  return groupValues<NodeId>(Ends, Offsets,
                             [&](size_t Edge) { return OtherEnds[Edge]; });
}

} // namespace gnnc::data
