#include "runtime/feed/remote/Skeleton.h"

#include "runtime/data/Grouping.h"
#include "runtime/data/Shards.h"
#include "runtime/data/Times.h"

namespace gnnc {
namespace {

/// Puts the columns of one table together from all its parts. All ranks make
/// the same calls.
class ColumnGatherer {
public:
  ColumnGatherer(const data::Dataset &Data, const data::Table &Part)
      : Data(Data), Part(Part) {
    RowList Numbers;
    for (int32_t Row = 0; Row < Part.Rows; ++Row)
      if (data::owns(Data, Part, Row)) {
        Owned.push_back(Row);
        Numbers.push_back(data::globalRow(Part, Row));
      }
    Places = Data.Peers->gather<int32_t>(Numbers);
  }

  /// A column that the table lacks stays empty.
  template <typename T, typename Function = std::identity>
  Array<T> gather(const Lazy<Array<T>> &Values, size_t Width = 1,
                  Function Convert = {}) const {
    std::vector<T> Mine;
    for (int32_t Row : Values->empty() ? RowSpan() : RowSpan(Owned))
      std::ranges::transform(Values->span().subspan(Row * Width, Width),
                             std::back_inserter(Mine), Convert);
    const std::vector<T> Came = Data.Peers->gather<T>(Mine);
    Array<T> All = Array<T>::ofRows(Came.size() / Width, Width);
    for (size_t I = 0; I < Came.size() / Width; ++I)
      std::copy_n(&Came[I * Width], Width, &All[Places[I] * Width]);
    return All;
  }

  /// For a column that holds rows of `Table`.
  Array<data::NodeId>
  gatherRowsOf(int Table, const Lazy<Array<data::NodeId>> &Ends) const {
    return gather(Ends, 1, [&](data::NodeId Node) {
      return data::NodeId{
          data::globalRow(Data.Tables[Table], data::rowOf(Node))};
    });
  }

  /// Gives `Whole`, which has the part's fields, the values of some.
  void gatherFields(data::Table &Whole,
                    const std::function<bool(const data::Field &)> &Wanted) {
    for (auto List : {&data::Table::Fields, &data::Table::Views})
      for (size_t I = 0; I < (Part.*List).size(); ++I) {
        const data::Field &From = (Part.*List)[I];
        data::Field &To = (Whole.*List)[I];
        if (!Wanted(From))
          continue;
        if (From.Kind == plan::FieldKind::Float)
          To.Floats = gather(From.Floats, From.Width);
        else if (From.Kind == plan::FieldKind::Time)
          To.Times = gather(From.Times);
        else
          To.Categories = gather(From.Categories);
      }
  }

private:
  const data::Dataset &Data;
  const data::Table &Part;
  /// The part's own rows, and the numbers of all parts', end to end.
  RowList Owned, Places;
};

/// The whole table, with no value in any column.
data::Table hollowed(const data::Table &Part) {
  data::Table Whole{.Name = Part.Name,
                    .Kind = Part.Kind,
                    .Rows = data::wholeRows(Part),
                    .GraphTable = Part.GraphTable,
                    .SourceTable = Part.SourceTable,
                    .DestinationTable = Part.DestinationTable};
  for (auto List : {&data::Table::Fields, &data::Table::Views})
    for (const data::Field &Each : Part.*List)
      (Whole.*List)
          .push_back({.Name = Each.Name,
                      .Kind = Each.Kind,
                      .Width = Each.Width,
                      .Present = Each.Present,
                      .CategoryNames = Each.CategoryNames,
                      .Trained = Each.Trained,
                      .Dated = Each.Dated});
  return Whole;
}

data::Table
gatherTable(const data::Dataset &Data, const data::Table &Part,
            const std::function<bool(const data::Field &)> &Wanted) {
  data::Table Whole = hollowed(Part);
  ColumnGatherer Columns(Data, Part);
  Whole.Splits = Columns.gather(Part.Splits);
  if (Part.Kind == plan::TableKind::Edges) {
    Whole.Sources = Columns.gatherRowsOf(Part.SourceTable, Part.Sources);
    Whole.Destinations =
        Columns.gatherRowsOf(Part.DestinationTable, Part.Destinations);
  } else if (Part.GraphTable >= 0) {
    Whole.Graphs = Columns.gatherRowsOf(Part.GraphTable, Part.Graphs);
  }
  Columns.gatherFields(Whole, Wanted);
  return Whole;
}

bool isReadOnPairs(const plan::Plan &Plan, const std::string &Field) {
  return std::ranges::any_of(Plan.OnCpu, [&](const plan::Program &Program) {
    return std::ranges::any_of(Program.Buffers, [&](const plan::Buffer &Each) {
      return Each.Kind == plan::BufferKind::Field && Each.Name == Field &&
             isMadeOf(Plan, wholeSetOf(Plan, Each.Set), plan::SetKind::Links);
    });
  });
}

} // namespace

Skeleton::Skeleton(const plan::Plan &Plan, const data::Dataset &Data,
                   const LinkData *Links, const std::string &Time)
    : Own(Data), OwnLinks(Links) {
  if (!Data.Part)
    return;
  for (const data::Table &Each : Data.Tables)
    Gathered.Tables.push_back(hollowed(Each));
  if (!Links) {
    if (Plan.Seeds == plan::None)
      return;
    int Seeds = rootTable(Plan, Plan.Seeds);
    const data::Field *Bounding = data::timeField(Data.Tables[Seeds], Time);
    Gathered.Tables[Seeds] =
        gatherTable(Data, Data.Tables[Seeds],
                    [&](const data::Field &Each) { return &Each == Bounding; });
    return;
  }

  // Any node may stand in for a link's end.
  auto IsNarrow = [](const data::Field &Each) {
    return Each.Kind != plan::FieldKind::Float;
  };
  for (int Nodes : std::set{Links->endTable(true), Links->endTable(false)})
    Gathered.Tables[Nodes] = gatherTable(Data, Data.Tables[Nodes], IsNarrow);
  auto GatherLinks = [&](const data::Table &Part) {
    data::Table Whole = gatherTable(Data, Part, [&](const data::Field &Each) {
      return IsNarrow(Each) || Each.Name == plan::CountedField ||
             isReadOnPairs(Plan, Each.Name);
    });
    data::groupOnDemand(Gathered, Whole);
    return Whole;
  };
  Gathered.Tables[Links->table()] = GatherLinks(Links->training());
  GatheredLinks.emplace(*Links, Gathered, GatherLinks(Links->all()));
}

} // namespace gnnc
