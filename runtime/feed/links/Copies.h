// Finds the rows that repeat a scored edge, and so could give it away: in other
// tables, and the other way round in its own.
//
// A part has all the edges between two nodes or none, so rows are matched where
// they are. All ranks call at once what decides from the whole table, which is
// all but `pairKeys`, `orderOf`, `ownsPair` and `heldOutAmong`.

#ifndef GNNC_RUNTIME_FEED_LINKS_COPIES_H
#define GNNC_RUNTIME_FEED_LINKS_COPIES_H

#include "runtime/abi/Plan.h"
#include "runtime/feed/structure/Rows.h"

namespace gnnc {

/// How an edge's ends are compared with another's.
enum class Direction : uint8_t { Forward, Backward, Either };

/// The `pairKey` of each edge's ends.
std::vector<uint64_t> pairKeys(const data::Table &Edges, Direction Way);

/// Whether this is the one rank that counts a pair of nodes, given its key in
/// the direction of `Edges`, or in either.
bool ownsPair(const data::Dataset &Data, const data::Table &Edges,
              uint64_t Key);

/// The rows in the order of their keys, and then of the table.
RowList orderOf(const std::vector<uint64_t> &Keys);

/// An edge table most of whose pairs of nodes are those of a scored table, far
/// beyond chance.
struct Mirror {
  int Table;
  /// For each of its rows, the scored edge that it repeats, or -1.
  RowList Originals;
};

/// Among the tables that the model reaches, and that `Accepts` if it is given.
/// `Time` is the bound, or empty.
std::vector<Mirror> findMirrors(const plan::Plan &Plan,
                                const data::Dataset &Data, int Scored,
                                const std::string &Time,
                                const std::function<bool(int)> &Accepts = {});

/// For a table that is known to mirror `Scored`.
Mirror matchMirror(const data::Dataset &Data, int Scored, int Table,
                   const std::string &Time);

/// Makes no row of a mirror earlier than its original in `Edges`, if those have
/// times.
void dateMirror(const data::Dataset &Data, data::Table &Copies,
                RowSpan Originals, const data::Table &Edges,
                const std::string &Time);

/// Tells scored links apart: by their ends, by the categories that the model
/// reads on them, and by their times under the bound `Time`.
class LinkIdentity {
public:
  /// The direction does not count if the model reads `undirected` of `Edges`,
  /// or if nearly all of them have their reverse.
  LinkIdentity(const plan::Plan &Plan, const data::Dataset &Data,
               const data::Table &Edges, std::string Time);
  /// For some of the edges that `Whole` was made from, and perhaps new ones.
  LinkIdentity(const LinkIdentity &Whole, const data::Dataset &Data,
               const data::Table &Edges);

  bool isSymmetric() const { return Symmetric; }
  /// The rows of `Asked` that are validation or test edges of the table. Their
  /// ends are rows of this part, which knows only of those with an owned end.
  RowList heldOutAmong(const data::Table &Asked) const;
  /// Takes those rows of the table out of training.
  void holdOutReverses(data::Table &Edges) const;

private:
  std::vector<uint64_t> keys(const data::Table &Rows, Direction Way) const;
  bool listsBothWays(const data::Table &Edges) const;
  void listHeldOut(const data::Table &Edges);

  const data::Dataset &Data;
  std::vector<std::string> Categories;
  std::string Time;
  bool Symmetric = false, AnyHeldOut = false;
  /// Sorted.
  std::vector<uint64_t> HeldOut;
};

} // namespace gnnc

#endif
