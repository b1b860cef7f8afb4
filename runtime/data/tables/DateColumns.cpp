#include "runtime/data/tables/DateColumns.h"

#include "runtime/data/Totals.h"
#include "runtime/data/formats/Values.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <regex>
#include <set>

namespace gnnc::data {
namespace {

/// Words also start at capitals, and a last `key` or `utc` is none.
bool endsInAnyOf(std::string_view Name,
                 std::initializer_list<std::string_view> Words) {
  static const std::regex Hump("([a-z])([A-Z])"), Suffix("_(key|utc)$");
  constexpr size_t LongestEnding = 64;
  const std::string End(
      Name.substr(Name.size() - std::min(Name.size(), LongestEnding)));
  const std::string Plain =
      "_" + std::regex_replace(
                plainName(std::regex_replace(End, Hump, "$1_$2")), Suffix, "");
  return std::ranges::count(Words, Plain.substr(Plain.rfind('_') + 1)) > 0;
}

/// Whether its digits spell a date, as those of 20240131 do.
bool isPackedDate(double Value) {
  const double Month = std::fmod(std::floor(Value / 100), 100),
               Day = std::fmod(Value, 100);
  return Value > 1900e4 && Value < 2100e4 && Value == std::floor(Value) &&
         Month >= 1 && Month <= 12 && Day >= 1 && Day <= 31;
}

/// What a heading and a field's name share if `namesMatch` holds.
std::string matchKey(std::string_view Name) {
  const std::string Plain = plainName(Name);
  return Plain.empty() ? std::string(Name) : Plain;
}

std::set<std::string> fieldKeys(std::span<const plan::Table> Tables,
                                bool OnlyTimes) {
  std::set<std::string> Keys;
  for (const plan::Table &Declared : Tables)
    for (const plan::Field &Each : Declared.Fields)
      if (!OnlyTimes || Each.Kind == plan::FieldKind::Time)
        Keys.insert(matchKey(Each.Name));
  return Keys;
}

constexpr int64_t EnoughRows = 1000;

/// A cell that is not empty, by its row in the whole table.
struct SeenCell {
  int32_t Row, IsDate;

  auto operator<=>(const SeenCell &) const = default;
};

struct Candidate {
  size_t Column;
  bool IsFeature;
  std::vector<SeenCell> Cells;
};

/// Keeps the cells that one reader of the whole table would have seen. Each
/// rank has read at least its share of those.
void keepFirstCells(Channel &Peers, std::vector<Candidate> &Candidates) {
  int64_t End = EnoughRows;
  for (Candidate &Each : Candidates) {
    const std::vector<SeenCell> All = Peers.gather<SeenCell>(Each.Cells);
    const std::set<SeenCell> Sorted(All.begin(), All.end());
    Each.Cells.assign(Sorted.begin(), Sorted.end());
    Each.Cells.resize(std::min<size_t>(Sorted.size(), EnoughRows));
    End =
        std::max(End, All.empty() ? INT64_MAX : Each.Cells[0].Row + int64_t{1});
  }
  for (Candidate &Each : Candidates)
    std::erase_if(Each.Cells, [&](SeenCell Seen) { return Seen.Row >= End; });
}

} // namespace

bool isTimeName(std::string_view Name) {
  return plainName(Name) == "time" ||
         endsInAnyOf(Name, {"at", "date", "datetime", "timestamp", "ts"});
}

bool isPeriodName(std::string_view Name) {
  return endsInAnyOf(Name,
                     {"timestep", "step", "day", "week", "month", "year"});
}

bool isEpochTime(double Value) {
  // From 1990 to 2040.
  return std::ranges::any_of(std::array{1., 1e3, 1e6, 1e9}, [&](double Unit) {
    return Value > 6.3e8 * Unit && Value < 2.2e9 * Unit;
  });
}

bool isDate(const Cell &Value, bool IsFeature) {
  static const std::regex LocalDate(
      // A weekday, and then a day and a month in either order.
      R"(([A-Za-z]{3,9},? )?(\d\d?[-/.]\d\d?[-/.]|\d\d?[- ]?[A-Za-z]{3,9}[- ]?|)"
      R"([A-Za-z]{3,9}\.? \d\d?,? (\d\d:\d\d:\d\d (\S+ )?)?)(19|20)\d\d|)"
      R"(\d\d?(/\d\d?/|-[A-Za-z]{3}-)\d\d|)"
      R"((Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*[- ](19|20)\d\d$|)"
      // The year first, down to a day, a week, a month or a quarter.
      R"((19|20)\d\d([-/.]\d\d?[-/.]\d|[-/](0[1-9]|1[0-2])$|-?Q[1-4]$|)"
      R"(-?W\d\d$|年\d|년 ?\d))");
  constexpr size_t LongestDate = 32;
  const auto IsNumberedDate = [&](double Number) {
    return !IsFeature && (isEpochTime(Number) || isPackedDate(Number));
  };
  if (Value.Kind == Cell::Type::Instant)
    return true;
  if (!Value.isText())
    return Value.Size == 1 && IsNumberedDate(Value.number(0));
  if (const auto Plain = parseNumber(Value.text()))
    return IsNumberedDate(Plain->Value);
  const std::string_view Start = Value.text().substr(0, LongestDate);
  return parseInstant(Value.text()) ||
         std::regex_search(Start.begin(), Start.end(), LocalDate,
                           std::regex_constants::match_continuous);
}

bool lacksTime(const plan::Table &Declared) {
  return !Declared.Timeless &&
         std::ranges::count(Declared.Fields, plan::FieldKind::Time,
                            &plan::Field::Kind) == 0;
}

std::string findDateColumn(RowSource &Input, const plan::Table &Declared,
                           const plan::Model &Model, const Dataset &Data,
                           const Table &Rows) {
  constexpr std::array Keys{"id", "src", "dst", "graph", "split"};
  const std::set<std::string> Features =
      fieldKeys({&Declared, 1}, /*OnlyTimes=*/false);
  const std::set<std::string> Times =
      fieldKeys(Model.Tables, /*OnlyTimes=*/true);
  std::vector<Candidate> Candidates;
  std::vector<bool> Wanted(Input.Headings.size());
  for (size_t Column = 0; Column < Wanted.size(); ++Column) {
    const std::string &Heading = Input.Headings[Column];
    const std::string Plain = plainName(Heading);
    const bool IsFeature = Features.contains(matchKey(Heading));
    if (isTimeName(Heading) ||
        (!IsFeature &&
         (isPeriodName(Heading) || endsInAnyOf(Heading, {"time"}))) ||
        Times.contains(matchKey(Heading)))
      return Heading;
    Wanted[Column] =
        std::ranges::count(Keys, Plain) == 0 && !splitNumbered(Plain);
    if (Wanted[Column])
      Candidates.push_back({Column, IsFeature});
  }
  Input.select(Wanted);
  const auto AnyUnseen = [&] {
    return std::ranges::any_of(
        Candidates, [](const Candidate &Each) { return Each.Cells.empty(); });
  };
  for (int32_t Row = 0;
       !Candidates.empty() && (Row < EnoughRows || AnyUnseen()) && Input.next();
       ++Row) {
    for (Candidate &Each : Candidates) {
      const Cell &Value = Input.Cells[Each.Column];
      if (Each.Cells.size() == EnoughRows || Value.empty() ||
          (Value.isText() && isMissing(Value.text())))
        continue;
      Each.Cells.push_back(
          {globalRow(Rows, Row), isDate(Value, Each.IsFeature) ? 1 : 0});
    }
  }
  keepFirstCells(peersOf(Data, Rows), Candidates);
  for (const Candidate &Each : Candidates)
    if (10 * std::ranges::count(Each.Cells, 1, &SeenCell::IsDate) >
        9 * std::ssize(Each.Cells))
      return Input.Headings[Each.Column];
  return {};
}

} // namespace gnnc::data
