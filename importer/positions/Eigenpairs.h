#ifndef GNNC_IMPORTER_POSITIONS_EIGENPAIRS_H
#define GNNC_IMPORTER_POSITIONS_EIGENPAIRS_H

#include "importer/positions/NodeMatrix.h"

#include <functional>

namespace gnnc::importer {

struct Eigenpair {
  double Value;
  /// Of length 1.
  std::vector<double> Vector;
};

/// The `Count` lowest eigenpairs of I - `Adjacent` after `Null`, in rising
/// order. `Adjacent` is the normalised matrix of a connected graph with no
/// loops, and `Null` is the eigenvector of 0. `Progress` is called now and
/// then. Throws a LimitError if that takes too long, or over `Memory` bytes.
std::vector<Eigenpair> lowestEigenpairs(const NodeMatrix &Adjacent,
                                        std::span<const double> Null, int Count,
                                        uint64_t Memory,
                                        const std::function<void()> &Progress);

} // namespace gnnc::importer

#endif
