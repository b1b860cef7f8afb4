// The one cost model. Every choice between two ways of computing a value weighs
// these counts by these prices, and says what it chose.

#ifndef GNNC_PASSES_SUPPORT_COST_H
#define GNNC_PASSES_SUPPORT_COST_H

#include "dialect/GnnOps.h"

namespace gnnc::gnn {

/// The time for one number, where a multiply-add in a large product takes 1. A
/// CPU core and a GPU both do about 25 of those while memory supplies a number,
/// so one list serves both.
namespace price {
inline constexpr double Step = 2;
/// A function such as `exp`.
inline constexpr double Elementary = 20;
/// From another row, most of which are in a cache.
inline constexpr double Fetch = 12;
/// From memory and to it.
inline constexpr double Read = 25, Write = 40;
/// A multiply-add in a tile that has only the edges of one node.
inline constexpr double InAWalk = 1.6;
/// A multiply-add with a matrix that no other row of a tile shares.
inline constexpr double Unshared = 6;
/// Not for a number: one more kernel.
inline constexpr double Launch = 1.5e8;
} // namespace price

/// Row counts are known only at run time. Graphs differ, but few have fewer
/// edges than this for each node.
inline constexpr double AssumedDegree = 8;

/// The rows that a set is taken to have. The null set has 1.
double assumedRows(SetAttr Set);

/// The work for each row of `Rows`, or in all if that is null.
struct Cost {
  SetAttr Rows;
  int64_t MultiplyAdds = 0;
  /// Other operations on single numbers.
  int64_t Steps = 0;
  /// Numbers that are read from other rows, or drawn at random.
  int64_t Fetches = 0;
};

Cost costOf(Operation *Op);

/// The price of a number that is read through `Map`.
double fetchPrice(MapAttr Map);

/// The price of the op for one row, with its operands at hand.
double priceOf(Operation *Op);

/// Says what was chosen for `Op`, as a remark that starts with `choicePrefix`.
void noteChoice(Operation *Op, const llvm::Twine &Text);
std::string choicePrefix(Role Goal, Mode Rows);

/// Such as "1,400", to two digits.
std::string formatPrice(double Price);

} // namespace gnnc::gnn

#endif
