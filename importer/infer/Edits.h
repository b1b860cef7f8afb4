#ifndef GNNC_IMPORTER_INFER_EDITS_H
#define GNNC_IMPORTER_INFER_EDITS_H

#include "importer/layouts/Layout.h"

namespace gnnc::importer {

/// What the command line says about the data, as typed there. Each kind sees
/// the names that the kinds above it leave.
struct Edits {
  /// OLD=NEW.
  std::vector<std::string> TableRenames;
  /// TABLE=NAME,NAME...
  std::vector<std::string> Headers;
  /// [TABLE.]OLD=NEW.
  std::vector<std::string> Renames;
  /// TABLE=COLUMN,COLUMN... or TABLE=none.
  std::vector<std::string> Keys;
  /// TABLE or TABLE.COLUMN.
  std::vector<std::string> Skips;
  /// [EDGES:]TABLE.COLUMN=TARGET.
  std::vector<std::string> ForeignKeys;
  /// EDGES=SOURCE:DESTINATION.
  std::vector<std::string> Ends;
  /// TABLE.COLUMN.
  std::vector<std::string> Names;
  /// [TABLE.COLUMN=]FORMAT.
  std::vector<std::string> DateFormats;
  std::vector<std::string> Missing;

  bool operator==(const Edits &) const = default;
};

/// A `data` block in the making.
struct Draft {
  /// A set for each table and foreign key, and for some that have no table.
  plan::Model Model;
  /// The sets whose kind and ends are known. The others' are to be inferred.
  std::set<std::string> Stated;
  /// The fields that need no survey, by set and plain heading.
  std::map<std::string, std::map<std::string, plan::Field>> Fields;
  /// The only spelling of dates to try, or empty.
  std::string DateFormat;
  /// Nothing but the layout says which sets are at the ends of its edges.
  bool AssumesEnds = false;

  plan::Table *find(std::string_view Name);
  void rename(const std::string &Old, const std::string &New);
};

/// What the layout and the flags say. Each set gets a name that a model can
/// spell.
Draft makeDraft(const Layout &Data, const Edits &Changes);

/// The file's own headings for a column that `Set` may have renamed.
std::vector<std::string> ownHeadings(const plan::Table &Set,
                                     const std::string &Heading);

/// Makes the column `Heading` the set's `id`, `src` or any other `Name`.
void renameColumn(plan::Table &Set, const std::string &Heading,
                  const std::string &Name);

/// Opens the table of `Set` as far as it has been described.
data::Rows openDraft(const data::DataSource &Files, const plan::Model &Model,
                     const plan::Table &Set);

/// A request for all of a table whose columns are not known yet.
data::Request requestEverything();

} // namespace gnnc::importer

#endif
