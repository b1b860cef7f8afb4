// The whole graph, as samplers read it.

#ifndef GNNC_RUNTIME_FEED_SAMPLE_NEIGHBOURHOODS_H
#define GNNC_RUNTIME_FEED_SAMPLE_NEIGHBOURHOODS_H

#include "runtime/data/Times.h"
#include "runtime/feed/links/LinkData.h"

#include <map>

namespace gnnc {

/// The edges of one set at each node of one end. Edges are known by their
/// positions in its list, and a node's entries are `Edges[Offsets[n]]` up to
/// `Edges[Offsets[n + 1]]`.
struct Neighbours {
  std::span<const int64_t> Offsets;
  RowSpan Edges;
  /// For each edge, its other end.
  RowSpan OtherEnds;
  /// 1 if each node's entries start with an added loop, else 0.
  int Loops = 0;
  /// For each entry, the later of its edge's time and its other end's, rising
  /// within each node's. Empty if neither has one.
  std::vector<int64_t> Times;
  /// In order, the entries that a later edge replaces, and that edge's time.
  RowList Replaced;
  std::vector<int64_t> ReplacedAt;
  /// The entries of each of LinkData::endGroups. Empty if none can be hidden.
  Grouping ByEndGroup;
  int64_t MostOfOneGroup = 0;
  /// Over all parts: the most entries of a node, and a bound on the edges.
  int64_t MostOfOneNode = 0, MostInWhole = 0;
  /// Holds `Offsets` and `Edges`, unless the dataset does.
  Grouping Owned;
};

/// Entries are made on first use, by the main thread alone. A table's own edges
/// use the dataset's index as it is, so a store's need no work. On parts, all
/// ranks make one at once, and ask for the same entries.
class Neighbourhoods {
public:
  /// `TimeField` is the name of the field that bounds samples, or empty.
  Neighbourhoods(const plan::Plan &Plan, const data::Dataset &Data,
                 const LinkData *Links, std::string TimeField);

  const plan::Plan &plan() const { return Plan; }
  const data::Dataset &dataset() const { return Edges->selection().dataset(); }
  const std::shared_ptr<EdgeSets> &edges() const { return Edges; }
  const LinkData *links() const { return Links; }

  /// The edges into each node, or with `Reversed` out of it.
  const Neighbours &of(SetId Set, bool Reversed, bool MayHide);

  bool isTimed() const { return !TimeField.empty(); }
  /// The times by which a table's rows are seen. Empty if they always are.
  std::span<const int64_t> timesOf(const data::Table &Table) const {
    return data::timesOf(Table, TimeField);
  }
  /// The earliest bound that shows the same rows as `Time`, so that seeds
  /// between which nothing happened share their neighbours' values. It is
  /// `Time` itself if those depend on ages.
  int64_t boundFor(int64_t Time) const;
  /// The same for the times of `Rows` of a table, or 0 if it has none. There
  /// are none without a time bound.
  const int64_t *boundsFor(Indexer &Ops, const data::Table &Table,
                           RowColumn Rows) const;
  /// Whether the rows of a whole table are seen only from some time on.
  bool isDated(const data::Table &Table) const;
  /// Whether random draws know the edges of a sampled set by their ends and
  /// time. No later row can change those, as it can an edge's id.
  bool isKeyedByEnds(SetId Set) const;

private:
  void index(SetId Set, bool Reversed, Neighbours &Out);
  void sortEntries(SetId Set, bool Reversed, Neighbours &Out) const;

  const plan::Plan &Plan;
  const LinkData *Links;
  std::string TimeField;
  std::shared_ptr<EdgeSets> Edges;
  bool ReadsAges;
  /// Every time that a row has, in order, unless the model reads ages.
  std::vector<int64_t> Moments;
  std::map<std::pair<SetId, bool>, Neighbours> Indexes;
};

} // namespace gnnc

#endif
