// Finds the rows that repeat a scored edge, and so could give it away: in other
// tables, and the other way round in its own.

#ifndef GNNC_RUNTIME_FEED_LINKS_COPIES_H
#define GNNC_RUNTIME_FEED_LINKS_COPIES_H

#include "runtime/abi/Plan.h"
#include "runtime/feed/structure/Rows.h"

namespace gnnc {

/// How an edge's ends are compared with another's.
enum class Direction : uint8_t { Forward, Backward, Either };

/// The `pairKey` of each edge's ends.
std::vector<uint64_t> pairKeys(const data::Table &Edges, Direction Way);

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

/// Makes no row of a mirror earlier than its original.
void dateMirror(data::Table &Copies, RowSpan Originals,
                std::span<const int64_t> OriginalTimes,
                const std::string &Time);

/// Tells scored links apart: by their ends, by the categories that the model
/// reads on them, and by their times under the bound `Time`.
class LinkIdentity {
public:
  /// The direction does not count if the model reads `undirected` of `Edges`,
  /// or if nearly all of them have their reverse.
  LinkIdentity(const plan::Plan &Plan, const data::Table &Edges,
               std::string Time);

  bool isSymmetric() const { return Symmetric; }
  /// The rows of `Asked` that are validation or test edges of the table.
  RowList heldOutAmong(const data::Table &Asked) const;
  /// Takes those rows of the table out of training.
  void holdOutReverses(data::Table &Edges) const;

private:
  std::vector<uint64_t> keys(const data::Table &Rows, Direction Way) const;
  bool listsBothWays(const data::Table &Edges) const;

  std::vector<std::string> Categories;
  std::string Time;
  bool Symmetric = false;
  /// Sorted.
  std::vector<uint64_t> HeldOut;
};

} // namespace gnnc

#endif
