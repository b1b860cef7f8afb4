#include "importer/init/Timing.h"

#include "runtime/data/Graphs.h"
#include "runtime/data/tables/DateColumns.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::importer {
namespace {

bool mayHoldTimes(const Summary &Values) {
  return Values.holdsTimes() ||
         (Values.Present > 0 && Values.Field->Width == 1 &&
          (data::isTimeName(Values.Field->Name) ||
           (Values.hasNames() &&
            data::isDate(data::Cell::of(Values.Field->CategoryNames.back()),
                         /*IsFeature=*/true))));
}

/// It may date its rows, but in a unit that only the user knows.
bool mayCountTime(const Summary &Values) {
  return Values.Present > 0 && Values.Field->Width == 1 &&
         (data::isPeriodName(Values.Field->Name) ||
          (!Values.hasNames() && data::isEpochTime(Values.Least) &&
           data::isEpochTime(Values.Most)));
}

class TimeChooser {
public:
  TimeChooser(const InitOptions &Options, Recipe &Chosen) : Chosen(Chosen) {
    for (const std::string &Name : Options.Times)
      Given.push_back(&Chosen.Uses[findUse(Chosen.Uses, "--time", Name)]);
  }

  /// Null if it has none. `Bound` is null for the table that is predicted.
  Use *timeOf(const data::Table &Table, const Use *Bound) const {
    std::vector<Use *> Found;
    const auto Collect = [&](auto Accepts) {
      if (!Found.empty())
        return;
      for (Use &Field : Chosen.Uses)
        if (Field.Values.Table == &Table && Field.Kind != Use::Role::Label &&
            Accepts(Field))
          Found.push_back(&Field);
    };
    Collect([&](Use &Field) { return std::ranges::count(Given, &Field) > 0; });
    Collect([&](Use &Field) {
      return Bound != nullptr && Field.Declared.Name == Bound->Declared.Name;
    });
    Collect([](Use &Field) { return mayHoldTimes(Field.Values); });
    const std::string Otherwise =
        Bound != nullptr
            ? fmt::format("--timeless {} if every seed may see all its rows",
                          Table.Name)
            : "--time none if predictions may see later rows";
    const bool IsSure = !Found.empty() || Bound == nullptr;
    if (!IsSure)
      Collect([](Use &Field) { return mayCountTime(Field.Values); });
    if (Found.size() > 1 || (!IsSure && !Found.empty())) {
      std::vector<std::string> Paths;
      for (const Use *Field : Found)
        Paths.push_back(Field->Values.path());
      throw Error(fmt::format(
          "{}{} could say when a row of {} became known; choose with "
          "--time TABLE.FIELD, or give {}",
          Found.size() > 1 ? "any of " : "", data::listNames(Paths),
          quote(Table.Name), Otherwise));
    }
    if (!Found.empty() && !Found[0]->Values.canBeTime())
      throw Error(fmt::format(
          "{} seems to say when its rows became known, but a time must be an "
          "integer or an ISO 8601 date such as 2024-01-31; write it so, or "
          "give {}",
          Found[0]->Values.path(), Otherwise));
    return Found.empty() ? nullptr : Found[0];
  }

private:
  Recipe &Chosen;
  std::vector<Use *> Given;
};

/// No edge joins two graphs, so a graph sees nothing of a later one. It does
/// see all of its own rows.
void checkGraphTimes(const data::Dataset &Data, const data::Table &Graphs,
                     const Recipe &Chosen) {
  for (const Use &Bound : Chosen.Uses) {
    if (Bound.Values.Table != &Graphs || !Bound.Values.holdsTimes())
      continue;
    for (const Use &Field : Chosen.Uses) {
      const data::Table &Rows = *Field.Values.Table;
      if (!Field.Values.holdsTimes() || Chosen.Timeless.contains(&Rows) ||
          data::graphSetOf(Data, Rows) != &Graphs - Data.Tables.data())
        continue;
      const auto Owners = data::graphsOf(Data, Rows);
      for (size_t Row = 0; Row < Owners->size(); ++Row)
        if (Field.Values.valueAt(Row, 0) >
            Bound.Values.valueAt(
                static_cast<size_t>(data::rowOf((*Owners)[Row])), 0))
          throw Error(fmt::format(
              "{} is later than {} in row {}, and a prediction for a graph "
              "sees all of its rows; delete the rows that were not yet known, "
              "or give --time none if predictions may see them",
              Field.Values.path(), Bound.Values.path(), Row));
    }
  }
}

void useAsTime(Use &Field, std::string Remark) {
  Field.Kind = Use::Role::Time;
  Field.Declared = {.Name = Field.Declared.Name, .Kind = plan::FieldKind::Time};
  Field.Remark = std::move(Remark);
}

} // namespace

void chooseTimes(const data::Dataset &Data, const InitOptions &Options,
                 Recipe &Chosen) {
  const data::Table *Target = targetOf(Data, Chosen);
  if (std::ranges::count(Options.Times, "none") > 0 || Target == nullptr)
    return;
  for (const std::string &Name : Options.Timeless)
    Chosen.Timeless.insert(&Data.table(Name));
  const TimeChooser Chooser(Options, Chosen);
  if (Target->Kind == plan::TableKind::Graphs) {
    if (!Options.Times.empty())
      throw Error("--time: a prediction for a graph sees all of its rows, so "
                  "only nodes and edges can have a bound");
    return checkGraphTimes(Data, *Target, Chosen);
  }
  Use *Bound = Chosen.Timeless.contains(Target)
                   ? nullptr
                   : Chooser.timeOf(*Target, nullptr);
  if (Bound == nullptr && !Options.Times.empty())
    throw Error(
        fmt::format("--time: a bound needs a time on the nodes or edges "
                    "that are predicted, and {} has none",
                    quote(Target->Name)));
  if (Bound == nullptr)
    return;
  Chosen.Time = Bound->Values.path();
  // Such a column dates an outcome, as `cancelled_at` does.
  if (Options.Times.empty() && 20 * Bound->Values.Missing > Target->Rows)
    throw Error(fmt::format(
        "{0} is empty in {1} of {2} rows, so it may not say when a row became "
        "known; give --time {0} to leave those rows out, or --time none",
        Chosen.Time, Bound->Values.Missing, Target->Rows));
  useAsTime(*Bound, "a prediction sees only rows that are earlier than this");
  for (const data::Table &Table : Data.Tables)
    if (&Table != Target && !Chosen.Timeless.contains(&Table))
      if (Use *Field = Chooser.timeOf(Table, Bound))
        useAsTime(*Field, "when a row became known");
}

} // namespace gnnc::importer
