#ifndef GNNC_IMPORTER_INFER_EDITS_H
#define GNNC_IMPORTER_INFER_EDITS_H

#include "importer/layouts/Layout.h"

namespace gnnc::importer {

/// Changes to the data that are asked for on the command line, as typed there.
/// Each kind sees the names that the kinds above it leave.
struct Edits {
  /// OLD=NEW.
  std::vector<std::string> TableRenames;
  /// [TABLE.]OLD=NEW.
  std::vector<std::string> Renames;
  /// TABLE or TABLE.COLUMN.
  std::vector<std::string> Skips;
  /// [EDGES:]TABLE.COLUMN=TARGET.
  std::vector<std::string> ForeignKeys;
  /// EDGES=SOURCE:DESTINATION.
  std::vector<std::string> Ends;
  /// TABLE.COLUMN.
  std::vector<std::string> Names;

  /// Whether a trainer would see other tables without these.
  bool changeTables() const {
    return !TableRenames.empty() || !Renames.empty() || !Skips.empty() ||
           !ForeignKeys.empty();
  }
};

/// Also gives each table a name that a model can spell.
void applyEdits(Layout &Data, const Edits &Changes);

void renameSet(Layout &Data, const std::string &Old, const std::string &New);

/// Throws an Error that says how to name the ends of an edge table that lacks
/// 'src' or 'dst'.
void requireEnds(const data::RowSource &Table);

/// A request for all of a table whose columns are not known yet.
data::Request requestEverything();

} // namespace gnnc::importer

#endif
