// Takes the parts from the user's own columns.

#include "importer/partition/Assignment.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

namespace gnnc::importer {
namespace {

class ColumnAssigner {
public:
  ColumnAssigner(const data::Dataset &Data, int Parts)
      : Data(Data), Parts(Parts), Columns(Data.Tables.size()),
        Owners(Data.Tables.size()) {}

  Assignment run(const std::vector<std::string> &Asked) {
    for (const std::string &Name : Asked)
      choose(Name);
    numberNames();
    for (size_t I = 0; I < Owners.size(); ++I)
      if (Data.Tables[I].Kind != plan::TableKind::Edges)
        read(I);
    for (size_t I = 0; I < Owners.size(); ++I)
      if (Data.Tables[I].GraphTable >= 0 && Columns[I] != nullptr)
        placeGraphs(I);
    for (size_t I = 0; I < Owners.size(); ++I)
      if (Data.Tables[I].GraphTable < 0)
        checkComplete(I);
    for (size_t I = 0; I < Owners.size(); ++I)
      if (const data::Table &Rows = Data.Tables[I]; Rows.GraphTable >= 0)
        std::ranges::transform(
            *Rows.Graphs, Owners[I].begin(), [&](data::NodeId Graph) {
              return Owners[Rows.GraphTable][data::rowOf(Graph)];
            });
    Assignment Result{Parts, {}, fmt::format("by {}", fmt::join(Asked, ", "))};
    for (Array<Owner> &Each : Owners)
      Result.Owners.emplace_back(std::move(Each));
    return Result;
  }

private:
  static constexpr Owner Unplaced = std::numeric_limits<Owner>::max();

  std::string columnName(size_t Table) const {
    return quote(Data.Tables[Table].Name + "." + Columns[Table]->Name);
  }

  void choose(const std::string &Name) {
    bool Found = false;
    for (size_t I = 0; I < Columns.size(); ++I) {
      const data::Table &Rows = Data.Tables[I];
      for (const data::Field &Column : Rows.Fields) {
        if (Rows.Kind == plan::TableKind::Edges ||
            (Name != Column.Name && Name != Rows.Name + "." + Column.Name))
          continue;
        if (Columns[I] != nullptr && Columns[I] != &Column)
          throw Error(fmt::format("--by names both {} and {} for {}",
                                  quote(Columns[I]->Name), quote(Column.Name),
                                  quote(Rows.Name)));
        Columns[I] = &Column;
        Found = true;
        if (Column.Width != 1 || Column.Dated)
          throw Error(fmt::format("--by: {} holds {}, not parts", columnName(I),
                                  Column.Dated ? "dates" : "lists"));
      }
    }
    if (!Found)
      throw Error(
          fmt::format("--by: no node or graph set has the field {}; "
                      "`gnnc import STORE` lists the fields, and an import "
                      "with --model keeps only those that it declares",
                      quote(Name)));
  }

  /// Names that are all whole numbers mean those parts. Others are numbered in
  /// sorted order.
  void numberNames() {
    for (const data::Field *Column : Columns)
      if (Column != nullptr)
        for (const std::string &Name : Column->CategoryNames)
          PartOfName[Name] = data::parseRowNumber(Name);
    if (std::ranges::all_of(PartOfName,
                            [](const auto &Each) { return Each.second >= 0; }))
      return;
    if (std::ssize(PartOfName) > Parts)
      throw Error(fmt::format("--by: there are {} different names, such as {}, "
                              "but --parts is {}",
                              PartOfName.size(),
                              quote(PartOfName.begin()->first), Parts));
    for (int Next = 0; auto &[Name, Part] : PartOfName)
      Part = Next++;
  }

  /// NaN for an empty cell.
  double valueOf(const data::Field &Column, int64_t Row) const {
    if (Column.Kind == plan::FieldKind::Float)
      return (*Column.Floats)[Row];
    const bool IsTime = Column.Kind == plan::FieldKind::Time;
    const int64_t Value =
        IsTime ? (*Column.Times)[Row] : (*Column.Categories)[Row];
    if (Value == (IsTime ? data::NoTime : data::NoCategory))
      return std::numeric_limits<double>::quiet_NaN();
    return static_cast<double>(
        Column.CategoryNames.empty()
            ? Value
            : PartOfName.at(Column.CategoryNames[Value]));
  }

  void read(size_t Table) {
    const data::Table &Rows = Data.Tables[Table];
    Owners[Table] = Array<Owner>::pinned(Rows.Rows);
    std::ranges::fill(Owners[Table], Unplaced);
    for (int64_t Row = 0; Columns[Table] != nullptr && Row < Rows.Rows; ++Row) {
      const double Value = valueOf(*Columns[Table], Row);
      if (Value != std::floor(Value) || Value < 0 || Value >= Parts)
        throw Error(fmt::format(
            "--by: {} is {} for id {}, but a part is a whole number from 0 to "
            "{}",
            columnName(Table),
            std::isnan(Value) ? "empty" : fmt::format("{:.7g}", Value),
            quote((*Rows.Ids)[Row]), Parts - 1));
      Owners[Table][Row] = static_cast<Owner>(Value);
    }
  }

  /// Gives graphs the parts of their nodes.
  void placeGraphs(size_t Table) {
    const data::Table &Rows = Data.Tables[Table];
    for (int64_t Row = 0; Row < Rows.Rows; ++Row) {
      const int32_t Graph = data::rowOf((*Rows.Graphs)[Row]);
      Owner &OfGraph = Owners[Rows.GraphTable][Graph];
      if (OfGraph != Unplaced && OfGraph != Owners[Table][Row])
        throw Error(fmt::format(
            "--by: {} puts id {} in part {}, but its graph {} is in part {}, "
            "and a graph is never cut",
            columnName(Table), quote((*Rows.Ids)[Row]), Owners[Table][Row],
            quote((*Data.Tables[Rows.GraphTable].Ids)[Graph]), OfGraph));
      OfGraph = Owners[Table][Row];
    }
  }

  void checkComplete(size_t Table) const {
    const data::Table &Rows = Data.Tables[Table];
    if (const Owner *Gap = std::ranges::find(Owners[Table], Unplaced);
        Gap != Owners[Table].end())
      throw Error(fmt::format(
          "--by gives no part to id {} of {}; name a column of that set too, "
          "with --by {}.FIELD",
          quote((*Rows.Ids)[Gap - Owners[Table].begin()]), quote(Rows.Name),
          Rows.Name));
  }

  const data::Dataset &Data;
  int Parts;
  /// For each table, or null.
  std::vector<const data::Field *> Columns;
  std::map<std::string, int> PartOfName;
  std::vector<Array<Owner>> Owners;
};

} // namespace

Assignment assignByColumns(const data::Dataset &Data, int Parts,
                           const std::vector<std::string> &Columns) {
  return ColumnAssigner(Data, Parts).run(Columns);
}

} // namespace gnnc::importer
