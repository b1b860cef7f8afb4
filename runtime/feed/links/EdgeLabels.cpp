#include "runtime/feed/links/EdgeLabels.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/data/Schema.h"
#include "runtime/feed/links/Copies.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include "runtime/data/Encoding.h"
#include "runtime/data/Totals.h"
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

template <typename T>
void blankRows(Lazy<Array<T>> &Column, size_t Width,
               const std::vector<bool> &Hidden, T Blank = T()) {
  if (Column->empty())
    return;
  Array<T> Values(Column->span());
  for (size_t Row = 0; Row < Hidden.size(); ++Row)
    if (Hidden[Row])
      std::fill_n(&Values[Row * Width], Width, Blank);
  Column = std::move(Values);
}

/// Gives the `Hidden` rows the cell of the whole table's first row that is not,
/// or else `Otherwise`.
void blankCategories(const data::Dataset &Data, const data::Table &Rows,
                     data::Field &Copy, const std::vector<bool> &Hidden,
                     int32_t Otherwise) {
  auto FromShown = [&](auto Describe) {
    return data::describeFirst(
        Data, Rows, [&](int32_t Row) { return !Hidden[Row]; }, Describe);
  };
  auto CodeOf = [&](int32_t Row) { return (*Copy.Categories)[Row]; };
  std::vector<std::string> &Names = Copy.CategoryNames;
  std::vector<int32_t> &Filled = Copy.FilledRows;
  auto IsFilled = [&](int32_t Row) {
    return std::ranges::binary_search(Filled, Row);
  };
  int32_t Blank = std::stoi(FromShown([&](int32_t Row) {
                              return std::to_string(CodeOf(Row));
                            }).value_or(std::to_string(Otherwise)));
  bool BlankIsFilled = FromShown([&](int32_t Row) {
                         return IsFilled(Row) ? "filled" : "";
                       }) == "filled";
  // Each part numbers its own texts.
  std::string Name = FromShown([&](int32_t Row) {
                       return Names.empty() || CodeOf(Row) < 0 || IsFilled(Row)
                                  ? ""
                                  : Names[CodeOf(Row)];
                     }).value_or("");
  if (!Name.empty()) {
    Blank =
        static_cast<int32_t>(std::ranges::find(Names, Name) - Names.begin());
    if (Blank == std::ssize(Names))
      Names.push_back(Name);
  }
  RowList NowFilled;
  for (int32_t Row = 0; Row < Rows.Rows; ++Row)
    if (Hidden[Row] ? BlankIsFilled : IsFilled(Row))
      NowFilled.push_back(Row);
  Filled = std::move(NowFilled);
  blankRows(Copy.Categories, 1, Hidden, Blank);
}

/// Says whether it found any.
bool blankFields(const plan::Plan &Plan, data::Dataset &Data, int Table,
                 const Mirror &Copies) {
  const plan::Table &Labelled = Plan.Declared.Tables[Table];
  data::Table &Rows = Data.Tables[Copies.Table];
  std::span<const data::Split> Splits = Data.Tables[Table].Splits->span();
  std::vector<bool> Hidden;
  for (int32_t Edge : Copies.Originals)
    Hidden.push_back(Edge >= 0 && Splits[Edge] != data::Split::Train);
  bool Found = false;
  for (data::Field &Copy : Rows.Fields) {
    const plan::Field &Declared =
        *plan::findNamed(Plan.Declared.Tables[Copies.Table].Fields, Copy.Name);
    if (!mayCopyLabel(Labelled, Declared))
      continue;
    blankRows(Copy.Floats, Copy.Width, Hidden);
    blankRows(Copy.Rest, Copy.Width, Hidden);
    blankRows(Copy.Empty, Copy.Width, Hidden);
    if (Copy.Kind == plan::FieldKind::Category)
      blankCategories(Data, Rows, Copy, Hidden,
                      data::holdsText(Declared) ? data::NoCategory : 0);
    Found = Rows.MayHideCells = true;
    note(quote(Rows.Name) + " mirrors " + quote(Labelled.Name) +
         ", so its field " + quote(Copy.Name) +
         ", which may repeat a label, shows only for the training edges");
  }
  return Found;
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
bool copiesTell(const data::Dataset &Data, const data::Field &Label,
                const data::Table &Edges, const Mirror &Copies) {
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
  for (int32_t Edge : Copies.Originals)
    if (Values.size() <= FewLabels && !std::isnan(ValueOf(Edge)))
      Values.insert(ValueOf(Edge));
  for (double Value :
       Data.Peers->gather<double>(std::vector(Values.begin(), Values.end())))
    Values.insert(Value);
  if (Values.size() > FewLabels)
    return false;
  auto Count = [&](const data::Table &Rows, auto Picks) {
    return static_cast<double>(data::countRows(Data, Rows, Picks));
  };
  auto IsKnown = [&](int32_t Edge) { return !std::isnan(ValueOf(Edge)); };
  double Copied = Count(Data.Tables[Copies.Table], [&](int32_t Row) {
    return IsKnown(Copies.Originals[Row]);
  });
  double Known = Count(Edges, IsKnown);
  double Alike = Count(Edges, [&](int32_t Edge) {
    return IsKnown(Edge) && Values.contains(ValueOf(Edge));
  });
  return Copied > 0 && std::pow(Alike / Known, Copied) < Unlikely;
}

void dropHeldOutCopies(data::Dataset &Data, int Table, const Mirror &Copies) {
  data::Table &Rows = Data.Tables[Copies.Table];
  std::span<const data::Split> Splits = Data.Tables[Table].Splits->span();
  auto IsHeldOut = [&](int32_t Row) {
    int32_t Edge = Copies.Originals[Row];
    return Edge >= 0 && data::isHeldOut(Splits[Edge]);
  };
  int64_t Dropped = data::countRows(Data, Rows, IsHeldOut);
  if (Dropped == 0)
    return;
  RowList Kept;
  for (int32_t Row = 0; Row < Rows.Rows; ++Row)
    if (!IsHeldOut(Row))
      Kept.push_back(Row);
  note(fmt::format("{} repeats the edges of {} that have certain labels, "
                   "so {} of its rows are held out too",
                   quote(Rows.Name), quote(Data.Tables[Table].Name), Dropped));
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
bool labelsHaveNoDirection(const data::Dataset &Data,
                           const plan::Table &Declared,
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
    if (Keys[First] != Keys[Second] || Sources[First] == Sources[Second] ||
        !ownsPair(Data, Edges, Keys[First]))
      continue;
    ++Reverses;
    Agreeing += std::ranges::all_of(Labels, [&](const data::Field *Label) {
      return rowsAreEqual(Label->Floats, Label->Width, First, Second) &&
             rowsAreEqual(Label->Categories, 1, First, Second);
    });
  }
  Reverses = Data.Peers->total(Reverses);
  Agreeing = Data.Peers->total(Agreeing);
  return Reverses > 0 && Agreeing >= NearlyAll * Reverses;
}

} // namespace

CopiedLabels hideCopiedLabels(const plan::Plan &Plan, data::Dataset &Data,
                              const std::string &Time) {
  CopiedLabels Found;
  for (int Table : reachedTables(Plan)) {
    const plan::Table &Labelled = Plan.Declared.Tables[Table];
    data::Table &Edges = Data.Tables[Table];
    if (!Labelled.Judged || Labelled.Kind != plan::TableKind::Edges ||
        Labelled.Name == Plan.Declared.Scored.Table ||
        !data::hasSplit(Data, Edges))
      continue;
    if (labelsHaveNoDirection(Data, Labelled, Edges)) {
      if (LinkIdentity Identity(Plan, Data, Edges, Time);
          Identity.isSymmetric()) {
        Identity.holdOutReverses(Edges);
        Edges.MayHideCells = true;
        Found.Undirected.insert(Table);
      }
    }
    for (const Mirror &Copies : findMirrors(Plan, Data, Table, Time)) {
      if (blankFields(Plan, Data, Table, Copies))
        Found.Blanked[Copies.Table] = Table;
      auto Tells = [&](const data::Field *Label) {
        return copiesTell(Data, *Label, Edges, Copies);
      };
      if (!Plan.Declared.Tables[Copies.Table].Judged &&
          std::ranges::any_of(labelsOf(Labelled, Edges), Tells))
        dropHeldOutCopies(Data, Table, Copies);
    }
  }
  return Found;
}

} // namespace gnnc
