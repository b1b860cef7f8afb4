#ifndef GNNC_IMPORTER_POSITIONS_LAPLACIAN_H
#define GNNC_IMPORTER_POSITIONS_LAPLACIAN_H

#include "importer/positions/NodeMatrix.h"
#include "runtime/data/Dataset.h"

namespace gnnc::importer {

struct LaplacianVectors {
  /// A row for each node.
  Array<float> Values;
  /// The graphs with so many components that all their vectors only mark one.
  int64_t Scattered = 0;
};

/// For each graph, the `Count` lowest eigenvectors of its normalised Laplacian
/// after the first. `Graphs` has each one's nodes. `Progress` is told how many
/// nodes are done. Throws as `lowestEigenpairs` does.
LaplacianVectors laplacianVectors(EndPairs Edges, const data::Adjacency &Graphs,
                                  int Count, uint64_t Memory,
                                  const std::function<void(int64_t)> &Progress);

} // namespace gnnc::importer

#endif
