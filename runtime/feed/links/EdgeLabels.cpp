#include "runtime/feed/links/EdgeLabels.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/data/Schema.h"
#include "runtime/feed/links/Copies.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <cmath>

namespace gnnc {
namespace {

bool mayCopyLabel(const plan::Table &Labelled, const plan::Field &Copy) {
  auto Has = [&](auto Accepts) {
    return std::ranges::any_of(Labelled.Fields, Accepts);
  };
  return Copy.Used && !Copy.Label && Copy.Kind != plan::FieldKind::Time &&
         Has([&](const plan::Field &Own) {
           return Own.Label && data::widthOf(Own) == data::widthOf(Copy);
         }) &&
         !Has([&](const plan::Field &Own) {
           return !Own.Label && Own.Name == Copy.Name;
         });
}

/// Makes the `Hidden` rows 0, or the category of the first row that is not.
template <typename T>
void blankRows(Lazy<Array<T>> &Column, size_t Width,
               const std::vector<bool> &Hidden) {
  if (Column->empty())
    return;
  Array<T> Values(Column->span());
  size_t Shown = std::ranges::find(Hidden, false) - Hidden.begin();
  for (size_t Row = 0; Row < Hidden.size(); ++Row)
    for (size_t I = 0; Hidden[Row] && I < Width; ++I)
      Values[(Row * Width) + I] =
          std::is_integral_v<T> && Shown < Hidden.size() ? Values[Shown] : T();
  Column = std::move(Values);
}

void blankFields(const plan::Plan &Plan, data::Dataset &Data, int Table,
                 const Mirror &Copies) {
  const plan::Table &Labelled = Plan.Declared.Tables[Table];
  data::Table &Rows = Data.Tables[Copies.Table];
  std::span<const data::Split> Splits = Data.Tables[Table].Splits->span();
  std::vector<bool> Hidden;
  for (int32_t Edge : Copies.Originals)
    Hidden.push_back(Edge >= 0 && Splits[Edge] != data::Split::Train);
  for (data::Field &Copy : Rows.Fields) {
    if (!mayCopyLabel(Labelled, *plan::findNamed(
                                    Plan.Declared.Tables[Copies.Table].Fields,
                                    Copy.Name)))
      continue;
    blankRows(Copy.Floats, Copy.Width, Hidden);
    blankRows(Copy.Rest, Copy.Width, Hidden);
    blankRows(Copy.Empty, Copy.Width, Hidden);
    blankRows(Copy.Categories, 1, Hidden);
    Rows.MayHideCells = true;
    note(quote(Rows.Name) + " mirrors " + quote(Labelled.Name) +
         ", so its field " + quote(Copy.Name) +
         ", which may repeat a label, shows only for the training edges");
  }
}

std::vector<const data::Field *> labelsOf(const plan::Table &Declared,
                                          const data::Table &Edges) {
  std::vector<const data::Field *> Labels;
  for (const plan::Field &Each : Declared.Fields)
    if (const data::Field *Found = Edges.findField(Each.Name);
        Found && Found->Present && Each.Label)
      Labels.push_back(Found);
  return Labels;
}

/// Whether the training edges that have a copy all have one of a few labels,
/// beyond chance.
bool copiesTell(const data::Field &Label, const data::Table &Edges,
                RowSpan Originals) {
  constexpr size_t FewLabels = 4;
  constexpr double Unlikely = 0.01;
  // NaN for an edge that is not for training, or has no label.
  auto ValueOf = [&](int32_t Edge) -> double {
    if (Edge < 0 || (*Edges.Splits)[Edge] != data::Split::Train)
      return NAN;
    if (Label.Kind == plan::FieldKind::Float)
      return (*Label.Floats)[Edge * Label.Width];
    int32_t Class = (*Label.Categories)[Edge];
    return Class == data::NoCategory ? NAN : static_cast<double>(Class);
  };
  std::set<double> Values;
  double Copied = 0, Known = 0, Alike = 0;
  for (int32_t Edge : Originals) {
    if (std::isnan(ValueOf(Edge)))
      continue;
    ++Copied;
    Values.insert(ValueOf(Edge));
    if (Values.size() > FewLabels)
      return false;
  }
  for (int32_t Edge = 0; Edge < Edges.Rows; ++Edge) {
    if (std::isnan(ValueOf(Edge)))
      continue;
    ++Known;
    Alike += Values.contains(ValueOf(Edge));
  }
  return Copied > 0 && std::pow(Alike / Known, Copied) < Unlikely;
}

void dropHeldOutCopies(data::Dataset &Data, int Table, const Mirror &Copies) {
  data::Table &Rows = Data.Tables[Copies.Table];
  std::span<const data::Split> Splits = Data.Tables[Table].Splits->span();
  RowList Kept;
  for (int32_t Row = 0; Row < Rows.Rows; ++Row)
    if (int32_t Edge = Copies.Originals[Row];
        Edge < 0 || !data::isHeldOut(Splits[Edge]))
      Kept.push_back(Row);
  if (std::ssize(Kept) == Rows.Rows)
    return;
  note(fmt::format("{} repeats the edges of {} that have certain labels, "
                   "so {} of its rows are held out too",
                   quote(Rows.Name), quote(Data.Tables[Table].Name),
                   Rows.Rows - std::ssize(Kept)));
  Rows = data::selectEdges(Data, Rows, Kept);
  Rows.MayHideCells = true;
}

template <typename T>
bool rowsAreEqual(const Lazy<Array<T>> &Column, size_t Width, size_t First,
                  size_t Second) {
  std::span<const T> All = Column->span();
  return All.empty() ||
         std::ranges::equal(std::as_bytes(All.subspan(First * Width, Width)),
                            std::as_bytes(All.subspan(Second * Width, Width)));
}

/// Whether nearly all the training edges that have a reverse in training share
/// its labels.
bool labelsHaveNoDirection(const plan::Table &Declared,
                           const data::Table &Edges) {
  constexpr double NearlyAll = 0.95;
  std::vector<const data::Field *> Labels = labelsOf(Declared, Edges);
  if (Labels.empty() || Edges.SourceTable != Edges.DestinationTable)
    return false;
  RowSpan Sources = asRows(Edges.Sources);
  std::vector<uint64_t> Keys = pairKeys(Edges, Direction::Either);
  RowList Order = orderOf(Keys);
  std::erase_if(Order, [&](int32_t Row) {
    return (*Edges.Splits)[Row] != data::Split::Train;
  });
  double Reverses = 0, Agreeing = 0;
  for (size_t I = 1; I < Order.size(); ++I) {
    int32_t First = Order[I - 1], Second = Order[I];
    if (Keys[First] != Keys[Second] || Sources[First] == Sources[Second])
      continue;
    ++Reverses;
    Agreeing += std::ranges::all_of(Labels, [&](const data::Field *Label) {
      return rowsAreEqual(Label->Floats, Label->Width, First, Second) &&
             rowsAreEqual(Label->Categories, 1, First, Second);
    });
  }
  return Reverses > 0 && Agreeing >= NearlyAll * Reverses;
}

} // namespace

void hideCopiedLabels(const plan::Plan &Plan, data::Dataset &Data,
                      const std::string &Time) {
  for (int Table : reachedTables(Plan)) {
    const plan::Table &Labelled = Plan.Declared.Tables[Table];
    data::Table &Edges = Data.Tables[Table];
    if (!Labelled.Judged || Labelled.Kind != plan::TableKind::Edges ||
        Labelled.Name == Plan.Declared.Scored.Table || Edges.Splits->empty())
      continue;
    if (labelsHaveNoDirection(Labelled, Edges)) {
      if (LinkIdentity Identity(Plan, Edges, Time); Identity.isSymmetric()) {
        Identity.holdOutReverses(Edges);
        Edges.MayHideCells = true;
      }
    }
    for (const Mirror &Copies : findMirrors(Plan, Data, Table, Time)) {
      blankFields(Plan, Data, Table, Copies);
      auto Tells = [&](const data::Field *Label) {
        return copiesTell(*Label, Edges, Copies.Originals);
      };
      if (!Plan.Declared.Tables[Copies.Table].Judged &&
          std::ranges::any_of(labelsOf(Labelled, Edges), Tells))
        dropHeldOutCopies(Data, Table, Copies);
    }
  }
}

} // namespace gnnc
