#ifndef GNNC_RUNTIME_FEED_REMOTE_HELDROWS_H
#define GNNC_RUNTIME_FEED_REMOTE_HELDROWS_H

#include "runtime/feed/sample/Blocks.h"

namespace gnnc {

/// The inputs of a sampled program that only the rank that holds a row can work
/// out: a node's owner, or the rank that drew or owns an edge.
class RemoteInputs {
public:
  /// All ranks call it at once. `Program` must outlive this.
  RemoteInputs(const Neighbourhoods &Graph, const plan::Program &Program);

  bool has(const plan::Buffer &Input) const {
    return Contents.contains(Input.Content);
  }

  /// By the set that they have a row for.
  std::map<SetId, std::vector<const plan::Buffer *>> BySet;

private:
  std::set<int> Contents;
};

/// Works out such inputs from a part, for rows that are in any rank's sample.
class HeldRows final : public Structure {
public:
  /// All must outlive this.
  HeldRows(const Neighbourhoods &Graph, Picker &Local, Indexer &Ops)
      : Structure(Graph.edges(), &Ops), Graph(Graph), Local(Local) {}

  /// Moves on to some of the part's nodes, or positions in a list of its edges.
  void select(const NodeRows &Rows);
  /// For an input of the set that those are rows of.
  std::optional<const void *> find(const plan::Buffer &Input,
                                   void *To) override;

private:
  RowColumn findPositions(SetId) override { return Asked.Nodes; }
  TimeColumn seedTimes(SetId) override { return Asked.Bounds; }
  RowColumn randomKeys(SetId Set) override;

  const Neighbourhoods &Graph;
  Picker &Local;
  NodeRows Asked;
};

} // namespace gnnc

#endif
