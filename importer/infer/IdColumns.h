// The columns that may hold ids, and which of them share theirs.

#ifndef GNNC_IMPORTER_INFER_IDCOLUMNS_H
#define GNNC_IMPORTER_INFER_IDCOLUMNS_H

#include "runtime/abi/Model.h"
#include "runtime/data/formats/Rows.h"
#include "runtime/support/Array.h"

#include <cmath>
#include <deque>
#include <set>

namespace gnnc::importer {

/// What is known of one such column. Its sample is the ids that have the least
/// hashes, so columns that share many ids share some of their samples.
struct IdColumn {
  std::string Heading;
  size_t Position = 0;
  /// It is an `id`, `src`, `dst` or `graph`, whatever it holds.
  bool HasRole = false;
  /// Every value is a whole number or a short text, and no date.
  bool Plausible = true;
  /// Every id is a number, so that equal ids may be a coincidence.
  bool Numeric = true;
  bool Repeats = false;
  /// Of the sample, if it is numeric.
  double Least = HUGE_VAL, Most = -HUGE_VAL;
  /// The cells that hold an id, and the words for none in the others.
  int64_t Filled = 0;
  std::set<std::string> Markers;
  std::set<uint64_t> Sample;
  /// Of every id, while the column could be its table's key.
  Array<uint64_t> Hashes;
  bool MayBeKey = true;
  /// How many of the sample each possible key has.
  std::map<const IdColumn *, size_t> Hits;

  void add(const data::Cell &Id);

  /// The number of different ids, as far as the sample tells.
  double distinct() const;
  /// Whether that is `Count`.
  bool numbers(int64_t Count) const;
  double shareIn(const IdColumn &Key) const;
  /// Whether its numbers leave few gaps, as those that count rows do.
  bool isDense() const { return Numeric && Most - Least < 2 * distinct(); }

private:
  void addToSample(std::string_view Id, uint64_t Hash);

  uint64_t Threshold = UINT64_MAX;
  std::string Scratch;
};

/// The ids of one table of a draft.
struct TableIds {
  plan::Table *Set = nullptr;
  /// Its file, for messages, and the `subjectOf` its name.
  std::string Place, Subject;
  int64_t Rows = 0;
  std::deque<IdColumn> Columns;
  /// Stands for the numbers of its rows.
  IdColumn RowNumbers;
  /// Null if rows are known by their numbers.
  const IdColumn *Key = nullptr;
  /// By role: the columns that hold other tables' ids, and the group of nodes
  /// that a heading such as `:END_ID(Movie)` names.
  std::map<std::string, const IdColumn *> Roles;
  std::map<std::string, std::string> IdSpaces;
  /// The headings that turned out not to be fields.
  std::set<std::string> Taken;

  /// Chooses the columns to watch, and marks them.
  void start(const data::RowSource &Input, std::vector<bool> &Wanted);
  void addRow(const data::RowSource &Input);

  const IdColumn *find(std::string_view Heading) const;
  const IdColumn &key() const { return Key != nullptr ? *Key : RowNumbers; }
  bool isEdges() const { return Set->Kind == plan::TableKind::Edges; }
  /// Whether each row has an id of its own there.
  bool isUnique(const IdColumn &Column) const;
  /// Makes the column the table's `id`, `src` or `dst`.
  void assign(const std::string &Role, const IdColumn &Column);
};

/// Fills every column's `Hits`, once all tables have been read.
void matchIds(std::deque<TableIds> &Tables);

} // namespace gnnc::importer

#endif
