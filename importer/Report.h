#ifndef GNNC_IMPORTER_REPORT_H
#define GNNC_IMPORTER_REPORT_H

#include "runtime/data/store/Store.h"
#include "runtime/support/ProgressLine.h"

namespace gnnc::importer {

/// The edges that were left out of each table for naming an unknown id.
using DanglingCounts = std::map<std::string, int64_t>;

/// The sets and their fields, from the store's directory alone.
std::string listStore(const data::Store &Stored);

/// Describes each table: counts, fields, splits, and for edges their
/// duplicates, loops and degrees. `Dangling` is null if it is not known.
std::string describeStore(const data::Store &Stored,
                          const DanglingCounts *Dangling, ProgressLine &Meter);

} // namespace gnnc::importer

#endif
