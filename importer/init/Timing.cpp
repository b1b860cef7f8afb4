#include "importer/init/Timing.h"

#include "importer/infer/Headings.h"
#include "importer/init/Relatives.h"
#include "runtime/data/Graphs.h"
#include "runtime/data/Times.h"
#include "runtime/data/tables/DateColumns.h"
#include "runtime/data/tables/Origins.h"
#include "runtime/data/tables/Styles.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <cmath>

namespace gnnc::importer {
namespace {

/// It does not say when its row became known.
bool isBirthday(const Summary &Values) {
  const std::string Plain = data::plainName(Values.Field->Name);
  return Plain.find("birth") != std::string::npos ||
         hasWord(Plain, {"born", "dob"});
}

/// Such as 20240131.
bool holdsPackedDates(const Summary &Values) {
  constexpr int64_t EnoughRows = 1000;
  if (!Values.canBeTime() || Values.Field->Dated || Values.Least < 1900e4 ||
      Values.Most > 2100e4)
    return false;
  for (int64_t Row = 0; Row < std::min(Values.Table->Rows, EnoughRows); ++Row)
    if (const double Value = Values.valueAt(static_cast<size_t>(Row), 0);
        !std::isnan(Value) &&
        !data::isDate(data::Cell::of(&Value), /*IsFeature=*/false))
      return false;
  return true;
}

bool mayHoldTimes(const Summary &Values) {
  return Values.holdsTimes() || holdsPackedDates(Values) ||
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
          hasWord(Values.Field->Name, {"yyyymm", "period", "quarter"}) ||
          Values.Field->Name.ends_with("dt") ||
          (!Values.hasNames() && data::isEpochTime(Values.Least) &&
           data::isEpochTime(Values.Most)));
}

/// In all but a few rows.
bool isEarliest(const Use &Field, std::span<Use *const> Others) {
  const auto Rows = static_cast<size_t>(Field.Values.Table->Rows);
  return std::ranges::all_of(Others, [&](const Use *Other) {
    int64_t Earlier = 0;
    for (size_t Row = 0; Row < Rows; ++Row)
      Earlier +=
          Other->Values.valueAt(Row, 0) < Field.Values.valueAt(Row, 0) ? 1 : 0;
    return 20 * Earlier <= Other->Values.Present;
  });
}

class TimeChooser {
public:
  TimeChooser(const InitOptions &Options, Recipe &Chosen) : Chosen(Chosen) {
    for (const std::string &Name : Options.Times)
      Given.push_back(&findUse(Chosen, "--time", Name));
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
    Collect([](Use &Field) {
      return mayHoldTimes(Field.Values) && !isBirthday(Field.Values);
    });
    // Dates of later events, such as `closed_at`, are empty until they happen.
    const auto HasGaps = [](const Use *Field) {
      return Field->Values.Missing > 0;
    };
    if (std::ranges::count_if(Found, std::not_fn(HasGaps)) == 1 &&
        isEarliest(**std::ranges::find_if_not(Found, HasGaps), Found))
      std::erase_if(Found, HasGaps);
    const std::string Otherwise =
        Bound != nullptr
            ? fmt::format("--timeless {} if every seed may see all its rows",
                          Table.Name)
            : "--time none if predictions may see later rows";
    // With no other table to see the future of, a `year` is just a field.
    const bool IsSure =
        !Found.empty() ||
        (Bound == nullptr &&
         std::ranges::none_of(Chosen.Uses, [&](const Use &Field) {
           return Field.Values.Table != &Table && mayCountTime(Field.Values);
         }));
    if (!IsSure)
      Collect([](Use &Field) {
        return mayCountTime(Field.Values) && !isBirthday(Field.Values);
      });
    if (Found.size() > 1 || (!IsSure && !Found.empty())) {
      throw Error(fmt::format(
          "{}{} could say when a row of {} became known; choose with "
          "--time TABLE.FIELD, or give {}",
          Found.size() > 1 ? "any of " : "", listUses(Found), quote(Table.Name),
          Otherwise));
    }
    if (!Found.empty() && !Found[0]->Values.canBeTime())
      throw Error(fmt::format(
          "{} seems to say when its rows became known, but a time must be an "
          "integer or a date; give --date-format TABLE.COLUMN=FORMAT, or "
          "{}",
          Found[0]->path(), Otherwise));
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
              Field.path(), Bound.path(), Row));
    }
  }
}

/// The format that reads these integers as dates, if they plainly are.
std::string formatOfCounts(const Summary &Values) {
  if (Values.Field->Dated)
    return "";
  if (holdsPackedDates(Values))
    return "%Y%m%d";
  // From 1990 to 2040.
  for (const data::CountedTime &Unit : data::CountedTimes)
    if (const double Seconds = Values.Most * Unit.Microseconds / 1e6;
        Unit.Epoch == 0 && Seconds > 6.3e8 && Seconds < 2.2e9)
      return std::string(Unit.Format);
  return "";
}

void useAsTime(Use &Field, std::string Remark, Recipe &Chosen) {
  Field.Kind = Use::Role::Time;
  Field.Declared = {.Name = Field.Declared.Name, .Kind = plan::FieldKind::Time};
  Field.Remark = std::move(Remark);
  plan::TableOrigin &Origin = Chosen.originOf(*Field.Values.Table);
  if (const std::string Format = formatOfCounts(Field.Values); !Format.empty())
    Origin.FieldStyles[Field.Declared.Name].DateFormat = Format;
}

/// Among several times of a table, the one that dates it has the bound's name.
void useBirthdays(Use &Dating, Recipe &Chosen) {
  const data::Table &Table = *Dating.Values.Table;
  const std::string &Name = Chosen.Bound->Declared.Name,
                    Own = Dating.Declared.Name;
  for (Use &Field : Chosen.Uses) {
    if (Field.Values.Table != &Table || Field.Kind != Use::Role::Unused ||
        !Field.Values.Field->Dated || !isBirthday(Field.Values) ||
        Chosen.Goal == Task::Links ||
        (Own != Name && Table.findField(Name) != nullptr))
      continue;
    Field.Kind = Use::Role::Birthday;
    Field.Declared.Kind = plan::FieldKind::Time;
    if (Dating.Declared.Name == Name)
      continue;
    plan::TableOrigin &Origin = Chosen.originOf(Table);
    Origin.Columns[Name] = {data::headingOf(Origin, Own)};
    Origin.Columns.erase(Own);
    Origin.FieldStyles[Name] = Origin.FieldStyles[Own];
    Dating.Declared.Name = Name;
  }
}

/// In a table with no other time, a birthday gives an age only by dating its
/// row. That hides nobody, unless the cell is empty.
void useLoneBirthdays(Recipe &Chosen) {
  std::set<const data::Table *> Dated;
  for (Use &Field : Chosen.Uses) {
    const data::Table &Table = *Field.Values.Table;
    if (Field.Kind != Use::Role::Unused || !isBirthday(Field.Values) ||
        Chosen.timeOf(Table) != nullptr || Dated.contains(&Table))
      continue;
    if (Field.Values.Field->Dated && Field.Values.Missing == 0 &&
        Chosen.Goal != Task::Links && !Chosen.Timeless.contains(&Table)) {
      Field.Kind = Use::Role::Birthday;
      Field.Declared.Kind = plan::FieldKind::Time;
      Dated.insert(&Table);
    } else {
      Chosen.Timeless.insert(&Table);
    }
  }
}

/// With no time on the target, nothing says which rows come after its label.
void explainNoBound(Recipe &Chosen) {
  std::vector<Use *> Dates;
  for (Use &Field : Chosen.Uses)
    if (Field.Values.holdsTimes() && !isBirthday(Field.Values) &&
        !Chosen.Timeless.contains(Field.Values.Table))
      Dates.push_back(&Field);
  if (!Dates.empty() && !Chosen.Timeless.contains(Chosen.Target))
    throw Error(fmt::format("{0} has no time, so its predictions would see "
                            "rows of any date in {1}; "
                            "add a column that says when each prediction is "
                            "made, or give --time none "
                            "if no row comes after what is predicted",
                            quote(Chosen.Target->Name), listUses(Dates)));
}

} // namespace

void chooseTimes(const InitOptions &Options, Recipe &Chosen) {
  const data::Dataset &Data = Chosen.Data;
  const data::Table &Target = *Chosen.Target;
  if (std::ranges::count(Options.Times, "none") > 0)
    return;
  for (const std::string &Name : Options.Timeless)
    Chosen.Timeless.insert(&Data.table(Name));
  const TimeChooser Chooser(Options, Chosen);
  if (Target.Kind == plan::TableKind::Graphs) {
    if (!Options.Times.empty())
      throw Error("--time: a prediction for a graph sees all of its rows, so "
                  "only nodes and edges can have a bound");
    return checkGraphTimes(Data, Target, Chosen);
  }
  Use *Bound = Chosen.Timeless.contains(&Target)
                   ? nullptr
                   : Chooser.timeOf(Target, nullptr);
  if (Bound == nullptr && !Options.Times.empty())
    throw Error(
        fmt::format("--time: a bound needs a time on the nodes or edges "
                    "that are predicted, and {} has none",
                    quote(Target.Name)));
  if (Bound == nullptr)
    return explainNoBound(Chosen);
  // Such a column dates an outcome, as `cancelled_at` does.
  if (Options.Times.empty() && 20 * Bound->Values.Missing > Target.Rows)
    throw Error(fmt::format(
        "{0} is empty in {1} of {2} rows, so it may not say when a row became "
        "known; give --time {0} to leave those rows out, or --time none",
        Bound->path(), Bound->Values.Missing, Target.Rows));
  Chosen.Bound = Bound;
  Chosen.Reasons.push_back("The time bound is " + Bound->path() +
                           "; --time sets another, or none");
  useAsTime(*Bound, "a prediction sees only rows that are earlier than this",
            Chosen);
  useBirthdays(*Bound, Chosen);
  for (const data::Table &Table : Data.Tables) {
    Use *Field = &Table == &Target || Chosen.Timeless.contains(&Table)
                     ? nullptr
                     : Chooser.timeOf(Table, Bound);
    if (Field == nullptr)
      continue;
    useAsTime(*Field, "when a row, with all its fields, became known", Chosen);
    useBirthdays(*Field, Chosen);
  }
  settleParts(Chosen);
  inheritTimes(Chosen);
  useLoneBirthdays(Chosen);
  checkHistory(Chosen);
}

} // namespace gnnc::importer
