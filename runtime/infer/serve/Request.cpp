#include "runtime/infer/serve/Request.h"

#include "runtime/data/Encoding.h"
#include "runtime/data/tables/TableReader.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::serve {

int endTableOf(const data::Table &Rows, bool AtSource) {
  if (Rows.Kind != plan::TableKind::Edges)
    return AtSource ? -1 : Rows.GraphTable;
  return AtSource ? Rows.SourceTable : Rows.DestinationTable;
}

void keepDistinct(RowList &Rows) {
  std::ranges::sort(Rows);
  Rows.erase(std::ranges::unique(Rows).begin(), Rows.end());
}

RowSpan Request::endsOf(const data::Table &Rows, bool AtSource) {
  if (Rows.Kind != plan::TableKind::Edges)
    return AtSource ? RowSpan() : asRows(Rows.Graphs);
  return asRows(AtSource ? Rows.Sources : Rows.Destinations);
}

Request::Request(const OpenStore &Store, data::Dataset Given)
    : Store(Store), Added(std::move(Given)), ByEnd(Added.Tables.size()),
      Touched(Added.Tables.size()) {
  for (int Table = 0; Table < std::ssize(Added.Tables); ++Table) {
    if (added(Table).Rows == 0)
      continue;
    AddsAny = true;
    check(Table);
    encode(Table);
    index(Table);
  }
  std::ranges::for_each(Touched, keepDistinct);
}

void Request::check(int Table) const {
  const plan::Model &Model = Store.plan().Declared;
  const data::Table &Rows = added(Table);
  if (const auto &Blanked = Store.session().mirrors().Labels.Blanked;
      Blanked.contains(Table))
    throw UsageError(fmt::format(
        "{} mirrors {}, and has a field that may repeat its label, so a "
        "request cannot add rows to it",
        Rows.Name, Store.table(Blanked.at(Table)).Name));
  if (!Rows.Splits->empty() && Store.table(Table).Splits->empty() &&
      data::readsSplit(Model.Tables[Table],
                       {.Labels = false, .ScoredTable = Model.Scored.Table}))
    throw UsageError(Rows.Name + ": the store has no split, so the added rows "
                                 "cannot have one");
  for (const plan::Table &Heirs : Model.Tables) {
    for (const auto &[Field, Way] : Heirs.Origin.Inherited) {
      const RowSpan Sources =
          Way.Edges == Rows.Name ? asRows(Rows.Sources) : RowSpan();
      for (size_t Row = 0; Row < Sources.size(); ++Row)
        if (Sources[Row] < Store.table(Rows.SourceTable).Rows)
          throw UsageError(fmt::format(
              "{}: row {} would change the time {}.{} that the stored row {} "
              "inherits",
              Rows.Name, Row, Heirs.Name, Field,
              quote((*Store.table(Rows.SourceTable).Ids)[Sources[Row]])));
    }
  }
}

/// Notes the categories that training has not met. Such a label is empty.
static void settleUnseen(const data::Table &Rows, const plan::Field &Declared,
                         const data::Field &Stored, data::Field &Own) {
  const auto IsUnseen = [&](int32_t Value) {
    return !data::isTrained(Stored, Value) &&
           !(Declared.Label && Value == data::NoCategory);
  };
  const auto Count = std::ranges::count_if(*Own.Categories, IsUnseen);
  if (Count == 0)
    return;
  note(fmt::format("{}.{}: {} of the {} added rows have a category that "
                   "training has not met, and get the unseen value",
                   Rows.Name, Own.Name, Count, Rows.Rows));
  if (!Declared.Label)
    return;
  Array<int32_t> Shown(Own.Categories->span());
  std::ranges::replace_if(Shown, IsUnseen, data::NoCategory);
  Own.Categories = std::move(Shown);
}

void Request::encode(int Table) {
  data::Table &Rows = Added.Tables[Table];
  const data::Table &Stored = Store.table(Table);
  for (data::Field &Own : Rows.Fields) {
    const plan::Field &Declared =
        *plan::findNamed(Store.plan().Declared.Tables[Table].Fields, Own.Name);
    const data::Field &Like = Stored.field(Own.Name);
    if (Declared.Kind == plan::FieldKind::Category)
      settleUnseen(Rows, Declared, Like, Own);
    else if (Like.Encoded)
      data::encode(Rows, Own, Declared, Like.Encoded);
  }
  if (!Store.hasParameters(Table) || Rows.Kind == plan::TableKind::Edges)
    return;
  RowList Unknown;
  for (int32_t Row = 0; Row < Rows.Rows; ++Row)
    if (Store.savedRow(Table, (*Rows.Ids)[Row],
                       static_cast<int32_t>(Stored.Rows) + Row) < 0)
      Unknown.push_back(Row);
  if (!Unknown.empty())
    note(fmt::format("{} of the {} added ids of {}, such as {}, are not in the "
                     "weights; their parameters are zeros",
                     Unknown.size(), Rows.Rows, Rows.Name,
                     quote((*Rows.Ids)[Unknown[0]])));
}

void Request::index(int Table) {
  const data::Table &Rows = added(Table);
  const bool AreEdges = Rows.Kind == plan::TableKind::Edges;
  for (const bool AtSource : {false, true}) {
    const RowSpan Ends = endsOf(Rows, AtSource);
    RowList &Order = ByEnd[Table][AtSource];
    fillIdentity(Order, Ends.size());
    std::ranges::sort(Order, {}, [&](int32_t Row) { return Ends[Row]; });
    if (AreEdges)
      std::ranges::copy(
          Ends, std::back_inserter(Touched[endTableOf(Rows, AtSource)]));
  }
  for (int64_t Row = Store.table(Table).Rows; !AreEdges && Row < rows(Table);
       ++Row)
    Touched[Table].push_back(static_cast<int32_t>(Row));
}

RowSpan Request::addedAt(int Table, bool AtSource, int32_t End) const {
  const RowSpan Ends = endsOf(added(Table), AtSource);
  return std::ranges::equal_range(ByEnd[Table][AtSource], End, {},
                                  [&](int32_t Row) { return Ends[Row]; });
}

} // namespace gnnc::serve
