// What is true of a whole table, from what each rank has of it.
//
// All ranks call a function here at once if it takes a channel or a dataset. A
// table that is not of a part is whole, so no other rank is asked about it.

#ifndef GNNC_RUNTIME_DATA_TOTALS_H
#define GNNC_RUNTIME_DATA_TOTALS_H

#include "runtime/data/OwnerRoute.h"

#include <optional>

namespace gnnc::data {

/// How many rows a table's float fields have.
inline int64_t floatRows(const Table &Rows) {
  return Rows.Kind == plan::TableKind::Edges ? Rows.Rows : ownedRows(Rows);
}

/// Reaches the ranks that have the rest of a table. It asks them nothing.
Channel &peersOf(const Dataset &Data, const Table &Rows);

inline bool onAnyRank(Channel &Peers, bool Holds) {
  return Peers.total(Holds ? 1 : 0) > 0;
}

template <typename T> T greatestOfAll(Channel &Peers, T Own) {
  return std::ranges::max(Peers.gatherOne(Own));
}

/// Sets each flag that is set on any rank.
void uniteFlags(Channel &Peers, std::span<uint8_t> Flags);

/// Every rank's texts, end to end.
std::vector<std::string> gatherTexts(Channel &Peers,
                                     std::span<const std::string> Own);

/// A part that has no rows of a table cannot tell by itself.
inline bool hasSplit(const Dataset &Data, const Table &Rows) {
  return onAnyRank(peersOf(Data, Rows), !Rows.Splits->empty());
}

/// The rows of the whole table that `Picks`, which is given local rows.
template <typename Predicate>
int64_t countRows(const Dataset &Data, const Table &Rows,
                  const Predicate &Picks) {
  int64_t Count = 0;
  for (int32_t Row = 0; Row < floatRows(Rows); ++Row)
    Count += Picks(Row) && (!Rows.InPart || owns(Data, Rows, Row)) ? 1 : 0;
  return peersOf(Data, Rows).total(Count);
}

/// The rows of the whole table for which `Values`, if any, has `Wanted`.
template <typename T>
int64_t countValue(const Dataset &Data, const Table &Rows,
                   std::span<const T> Values, T Wanted) {
  return countRows(Data, Rows, [&](int32_t Row) {
    return !Values.empty() && Values[Row] == Wanted;
  });
}

/// Each rank gives a local row and a text, or -1. All get the text of the row
/// that is first in the whole table, if there is one.
std::optional<std::string> textOfFirst(const Dataset &Data, const Table &Rows,
                                       int64_t Row, std::string_view Text);

/// What `Describe` says of the whole table's first row that `Picks`.
template <typename Predicate, typename Function>
std::optional<std::string> describeFirst(const Dataset &Data, const Table &Rows,
                                         const Predicate &Picks,
                                         const Function &Describe) {
  for (int32_t Row = 0; Row < floatRows(Rows); ++Row)
    if (Picks(Row))
      return textOfFirst(Data, Rows, Row, Describe(Row));
  return textOfFirst(Data, Rows, -1, "");
}

/// Gives the halo of a node or graph table its owners' values.
template <typename T>
void fillHalo(const Dataset &Data, const Table &Rows, Lazy<Array<T>> &Values) {
  if (!Rows.InPart || Rows.Kind == plan::TableKind::Edges)
    return;
  OwnerRoute There(Data, Rows);
  std::vector<T> Answers;
  Answers.reserve(There.Asked.size());
  for (const int32_t Row : There.Asked)
    Answers.push_back((*Values)[Row]);
  Array<T> All(Values->span().first(ownedRows(Rows)));
  There.answerBytes(Answers.data(), sizeof(T), All.extend(There.Order.size()));
  All.reserve(1);
  Values = std::move(All);
}

/// Brings up to date what a field of `Rows` says of the whole column: it has a
/// `Rest` or an `Empty` if any part's has, and knows its `LatestOfAll`.
void agreeOnField(const Dataset &Data, const Table &Rows, Field &Column);

} // namespace gnnc::data

#endif
