// The whole graph, as samplers read it.

#ifndef GNNC_RUNTIME_SAMPLE_NEIGHBOURHOODS_H
#define GNNC_RUNTIME_SAMPLE_NEIGHBOURHOODS_H

#include "runtime/data/Times.h"
#include "runtime/links/LinkData.h"

#include <map>

namespace gnnc {

/// The edges of one set at each node of one end. Edges are known by their
/// global ids, and a node's entries are `Edges[Offsets[n]]` up to
/// `Edges[Offsets[n + 1]]`.
struct Neighbours {
  std::span<const int64_t> Offsets;
  RowSpan Edges;
  /// For each edge, its other end.
  RowSpan FarEnds;
  /// 1 if each node's entries start with an added loop, else 0.
  int Loops = 0;
  /// For each entry, the later of its edge's time and its other end's, rising
  /// within each node's. Empty if neither has one.
  std::vector<int64_t> Times;
  /// In order, the entries that a later edge replaces, and that edge's time.
  RowList Replaced;
  std::vector<int64_t> ReplacedAt;
  /// The entries of each group of LinkData::twins. Empty if none can be hidden.
  Grouping ByTwins;
  int64_t MostOfOneNode = 0;
  /// Holds `Offsets` and `Edges`, unless the dataset does.
  Grouping Owned;
};

/// Entries are made on first use, by the main thread alone. A table's own edges
/// use the dataset's index as it is, so a store's need no work.
class Neighbourhoods {
public:
  /// `TimeField` is the name of the field that bounds samples, or empty.
  Neighbourhoods(const plan::Plan &Plan, const data::Dataset &Data,
                 const LinkData *Links, std::string TimeField);

  const plan::Plan &plan() const { return Plan; }
  const data::Dataset &dataset() const { return Everything.dataset(); }
  const LinkData *links() const { return Links; }

  /// The edges into each node, or with `Reversed` out of it.
  const Neighbours &of(int Set, bool Reversed, bool MayHide);
  /// Makes `follow` and `toTableRows` work on a set, from any thread.
  void prepare(int Set);
  /// Of a prepared set, but for scored links.
  const EdgeList &listed(int Set) const { return *Lists[Set]; }

  bool isTimed() const { return !TimeField.empty(); }
  /// The times by which a table's rows are seen. Empty if they always are.
  std::span<const int64_t> timesOf(const data::Table &Table) const {
    return data::timesOf(Table, TimeField);
  }
  /// The earliest bound that shows the same rows as `Time`, so that seeds
  /// between which nothing happened share their neighbours' values. It is
  /// `Time` itself if those depend on ages.
  int64_t boundFor(int64_t Time) const;
  /// Numbers edges of a prepared set by their ends and time, which no later row
  /// can change as it can their ids. False if all its edges are always seen.
  bool identify(int Set, RowSpan Edges, RowList &Out) const;

  /// Applies a map of whole sets to each of `Rows`, where -1 stays.
  void follow(int Map, const LinkRows &Scored, RowList &Rows) const;
  /// Replaces a derived set's edges by their originals' rows, or by -1.
  void toTableRows(int Set, RowList &Rows) const;

private:
  void index(int Set, bool Reversed, Neighbours &Out);
  bool isDated(int Set) const;
  void sortEntries(int Set, bool Reversed, Neighbours &Out) const;

  const plan::Plan &Plan;
  const LinkData *Links;
  std::string TimeField;
  Selection Everything;
  EdgeSets Derived;
  std::vector<const EdgeList *> Lists;
  bool ReadsAges;
  /// Every time that a row has, in order, unless the model reads ages.
  std::vector<int64_t> Moments;
  std::map<std::pair<int, bool>, Neighbours> Indexes;
};

} // namespace gnnc

#endif
