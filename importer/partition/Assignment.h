// Decides which part owns each node and graph.

#ifndef GNNC_IMPORTER_PARTITION_ASSIGNMENT_H
#define GNNC_IMPORTER_PARTITION_ASSIGNMENT_H

#include "runtime/data/Dataset.h"
#include "runtime/support/ProgressLine.h"

#include <string>
#include <vector>

namespace gnnc::importer {

struct Assignment {
  int Parts = 1;
  /// For each table: the owner of each row, pinned. An edge table has none.
  std::vector<Lazy<Array<Owner>>> Owners;
  /// For the report, such as "METIS".
  std::string Method;
};

/// Balances the parts and cuts few edges. If METIS would need too much of
/// `Memory`, it is given a coarser graph.
Assignment assignByCutting(const data::Dataset &Data, int Parts, uint64_t Seed,
                           uint64_t Memory, ProgressLine &Meter);

/// Follows the user's columns, each given as FIELD or TABLE.FIELD. Throws an
/// Error unless they give every row one part, and keep each graph whole.
Assignment assignByColumns(const data::Dataset &Data, int Parts,
                           const std::vector<std::string> &Columns);

} // namespace gnnc::importer

#endif
