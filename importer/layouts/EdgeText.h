// Works out how a text file with an edge on each line was written.

#ifndef GNNC_IMPORTER_LAYOUTS_EDGETEXT_H
#define GNNC_IMPORTER_LAYOUTS_EDGETEXT_H

#include "importer/layouts/Lines.h"

namespace gnnc::importer {

/// What is known of a file of edges beforehand.
struct EdgeReading {
  bool Triples = false;
  std::optional<bool> Header;
  /// False for the later files of a split, which the first speaks for.
  bool Strict = true;
};

/// A file of edges as it is, before its columns are given their roles.
struct EdgeFile {
  /// Without a header, the headings of the rows are empty.
  std::function<Rows()> Open;
  bool HasHeader = true;
};

/// Throws an Error if nothing shows whether the first line is a header.
EdgeFile examineEdgeFile(const fs::path &Path, const EdgeReading &How);

/// Whether there is a header with words such as `source` and `target`.
bool namesItsEnds(const fs::path &Path);

/// Whether the ends of a file with no header are its first and third columns.
/// `Expected` says that its name suggests so. Throws an Error if it is in
/// doubt.
bool holdsTriples(const fs::path &Path, bool Expected);

} // namespace gnnc::importer

#endif
