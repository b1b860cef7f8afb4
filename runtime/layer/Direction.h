// The forward or the backward program of a layer, on its caller's memory.

#ifndef GNNC_RUNTIME_LAYER_DIRECTION_H
#define GNNC_RUNTIME_LAYER_DIRECTION_H

#include "runtime/engine/Engine.h"
#include "runtime/layer/GraphIndex.h"

namespace gnnc {

/// An array that the caller gives or gets, with its rows in the caller's order.
struct Slot {
  /// A `gnn::keyOf`, "random", or one of "output", "ends", "next" and
  /// "gradient" and then what it is that of.
  std::string Key;
  BufferId Buffer;
  bool IsWritten = false;
  /// For "ends", which are the i32 sources of an output on a built set and then
  /// its destinations.
  const plan::Result *EndsOf = nullptr;
};

/// Where the saved values are in their block, by name.
using SavedOffsets = std::map<std::string, size_t>;

class Direction {
public:
  /// All must outlive this.
  Direction(const plan::Plan &Plan, const plan::Program &Program,
            Device &Target, Kernels &Code);

  /// All that follows from one graph.
  struct Layout {
    Sizes Now;
    PerBuffer<Address> Indexes;
    /// Offsets in working memory and among the saved values.
    std::vector<std::pair<BufferId, size_t>> Working, Saved;
    size_t WorkingBytes = 0;
    /// Kernels may read a row of a buffer that has none. They find zeros, which
    /// start working memory.
    std::vector<BufferId> Empty;
    size_t EmptyBytes = 0;
    std::map<MapId, int64_t> LargestGroups;
  };
  Layout layOut(const GraphIndex &Graph, const SavedOffsets &Saved) const;
  /// -1 on a built set.
  int64_t rowsOf(const Slot &Each, const Sizes &Now) const;

  /// `Given` has an address for each slot.
  void run(const Layout &On, Address Saved, Address Working,
           const Address *Given, GnncLayerAllocate Allocate);

  const IndexNames Names;
  const std::vector<Slot> Slots;

private:
  /// Whether kernels use the caller's array itself, and not a copy.
  bool isInPlace(const Slot &Each) const;
  void copyIn(SetId Built, const Address *Given);
  void copyOut(const Address *Given, GnncLayerAllocate Allocate);
  void check(const plan::Requirement &Wanted);

  const plan::Plan &Plan;
  const plan::Program &Program;
  Device &Target;
  Kernels &Code;
  Engine Steps;
  const Layout *Running = nullptr;
};

} // namespace gnnc

#endif
