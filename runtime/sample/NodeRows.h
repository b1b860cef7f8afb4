#ifndef GNNC_RUNTIME_SAMPLE_NODEROWS_H
#define GNNC_RUNTIME_SAMPLE_NODEROWS_H

#include "runtime/graph/Rows.h"
#include "runtime/support/Random.h"

#include <bit>

namespace gnnc {

/// Numbers a sample's nodes of one table in order of arrival. Under a time
/// bound, a row is a node together with its bound. The work depends on the
/// sample's size, and not on the graph's.
class NodeRows {
public:
  void clear(bool WithBounds) {
    Timed = WithBounds;
    Nodes.clear();
    Bounds.clear();
    std::ranges::fill(Slots, Slot());
  }

  /// Comes before that many calls of `add`.
  void expect(size_t More) {
    size_t Most = Nodes.size() + More;
    if (Most > Nodes.capacity())
      Nodes.reserve(Most + (Most / 2));
    if (Timed)
      Bounds.reserve(Nodes.capacity());
    if (Slots.size() > Most + (Most / 2))
      return;
    Slots.assign(std::bit_ceil((2 * Most) + 2), Slot());
    for (int32_t Row = 0; Row < std::ssize(Nodes); ++Row)
      find(Nodes[Row], boundOf(Row)) = {Nodes[Row], Row};
  }

  int32_t add(int32_t Node, int64_t Bound) {
    Slot &Found = find(Node, Bound);
    if (Found.Node >= 0)
      return Found.Row;
    Found = {Node, static_cast<int32_t>(Nodes.size())};
    Nodes.push_back(Node);
    if (Timed)
      Bounds.push_back(Bound);
    return Found.Row;
  }

  void prefetch(int32_t Node, int64_t Bound) const {
    __builtin_prefetch(&Slots[startOf(Node, Bound) & (Slots.size() - 1)]);
  }

  RowSpan nodes() const { return Nodes; }
  /// Empty with no time bound.
  std::span<const int64_t> bounds() const { return Bounds; }
  int64_t boundOf(int64_t Row) const { return Timed ? Bounds[Row] : 0; }

private:
  struct Slot {
    int32_t Node = -1, Row = 0;
  };

  size_t startOf(int32_t Node, int64_t Bound) const {
    constexpr uint64_t Spread = 0x9e3779b97f4a7c15;
    uint64_t Key = Timed ? Random::mix(Bound) + Node : Node;
    return (Key * Spread) >> 32;
  }

  Slot &find(int32_t Node, int64_t Bound) {
    for (size_t At = startOf(Node, Bound);; ++At) {
      Slot &Next = Slots[At & (Slots.size() - 1)];
      if (Next.Node < 0 || (Next.Node == Node && boundOf(Next.Row) == Bound))
        return Next;
    }
  }

  bool Timed = false;
  RowList Nodes;
  std::vector<int64_t> Bounds;
  std::vector<Slot> Slots;
};

} // namespace gnnc

#endif
