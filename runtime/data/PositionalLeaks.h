// A positional encoding tells of the edges that it was made from, so some
// models may not read it.

#ifndef GNNC_RUNTIME_DATA_POSITIONALLEAKS_H
#define GNNC_RUNTIME_DATA_POSITIONALLEAKS_H

#include "runtime/data/Dataset.h"

namespace gnnc::data {

/// Whether both ends of the table are in the node table at `Nodes`.
inline bool liesAmong(const Table &Edges, int Nodes) {
  return Edges.SourceTable == Nodes && Edges.DestinationTable == Nodes;
}

/// Throws an Error if an encoding of the nodes at `Nodes` in `Data` would show
/// a held-out link, or what lies past a time bound. It was made from
/// `Imported`, where `Matches` has the position of each table. `Name` starts
/// the message. On parts, all ranks call it at once.
void refusePositionalLeaks(const std::string &Name, EncodedEdges From,
                           const Dataset &Data, int Nodes,
                           const Dataset &Imported,
                           std::span<const int> Matches,
                           const LoadOptions &Options);

} // namespace gnnc::data

#endif
