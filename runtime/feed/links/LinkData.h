#ifndef GNNC_RUNTIME_FEED_LINKS_LINKDATA_H
#define GNNC_RUNTIME_FEED_LINKS_LINKDATA_H

#include "runtime/feed/links/Copies.h"
#include "runtime/feed/structure/Structure.h"

namespace gnnc {

/// The edge table that a model scores, and the tables that mirror it.
class LinkData {
public:
  /// Leaves only the training edges and their copies in `Data`, so that no
  /// other can reach a message, a degree or a random key. With no split, all
  /// are training edges. `Time` names the time bound, or is empty.
  LinkData(const plan::Plan &Plan, data::Dataset &Data, std::string Time);
  /// For listing links, from what has been gathered of all ranks' `Part`:
  /// `Whole` has the training edges, and `Edges` all of them.
  LinkData(const LinkData &Part, data::Dataset &Whole, data::Table Edges);
  /// As the first, for some rows of the data of `Whole` and perhaps new ones.
  /// They are too few to tell which tables are mirrors, so `Whole` says that.
  LinkData(const LinkData &Whole, data::Dataset &Some);

  const plan::Links &options() const { return Plan.Declared.Scored; }
  int table() const { return Table; }
  const data::Table &all() const { return All; }
  const data::Table &training() const { return Data.Tables[Table]; }
  /// Any table of the dataset, as its files gave it.
  const data::Table &asLoaded(int Which) const;
  /// Those that this keeps of a table of the dataset.
  std::vector<data::Table *> copiesOf(int Which);
  int endTable(bool Source) const {
    return Source ? All.SourceTable : All.DestinationTable;
  }
  /// Whether u→v and v→u are one edge.
  bool isSymmetric() const { return Identity.isSymmetric(); }
  /// Those of a table of links, or none if there is no bound.
  std::span<const int64_t> timesOf(const data::Table &Links) const;

  /// Whether any of these links is a validation or test edge.
  bool holdsOutAny(const data::Table &Links) const;
  /// For links that are new: puts back the edges that were left out. No runner
  /// may have been added.
  void useEveryEdge();

  /// The scored table and its mirrors.
  std::vector<int> hiddenTables() const;
  /// For each remaining row of such a table, its end group: a number below the
  /// count of training edges that it shares with the rows that join the same
  /// two nodes, in either direction. It is -1 if no training edge does.
  RowSpan endGroups(int Which) const { return *Thinned.at(Which).EndGroups; }

  StandIns standIns(Indexer &Ops, bool Source) const;

  /// Lists `Rows` of `From`, each followed by its corrupted copies, which
  /// depend only on `Draws` and the row's number.
  LinkColumns list(Indexer &Ops, const data::Table &From, RowColumn Rows,
                   int64_t Negatives, const Random *Draws) const;
  /// Gives `Whole` a link for each row of `Edges`.
  void selectEach(const data::Table &Edges, Structure &Whole) const;

private:
  struct ThinnedTable {
    data::Table Loaded;
    /// With every row, and a mirror with its originals' times.
    data::Table Whole;
    Lazy<RowList> EndGroups;
  };

  void thin(const std::function<std::vector<Mirror>()> &FindMirrors);
  void thinMirror(const Mirror &Copy, RowSpan TrainingRows);
  void prepareListing();
  void groupStandIns(bool Source);

  const plan::Plan &Plan;
  data::Dataset &Data;
  std::string Time;
  int Table;
  data::Table All;
  LinkIdentity Identity;
  std::map<int, ThinnedTable> Thinned;
  /// The lists of StandIns, at the destination and at the source.
  struct {
    Grouping Groups;
    std::vector<int64_t> Times;
  } AtEnd[2];
  /// The ends and the time of each training edge.
  Lazy<std::vector<DatedEnds>> SortedPairs;
};

} // namespace gnnc

#endif
