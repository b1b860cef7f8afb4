#include "runtime/data/tables/DateColumns.h"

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

struct Candidate {
  size_t Column;
  bool IsFeature;
  int64_t Values = 0, Dates = 0;
};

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
                           const plan::Model &Model) {
  constexpr std::array Keys{"id", "src", "dst", "graph", "split"};
  constexpr int64_t EnoughRows = 1000;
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
    return std::ranges::count(Candidates, 0, &Candidate::Values) > 0;
  };
  for (int64_t Row = 0;
       !Candidates.empty() && (Row < EnoughRows || AnyUnseen()) && Input.next();
       ++Row) {
    for (Candidate &Each : Candidates) {
      const Cell &Value = Input.Cells[Each.Column];
      if (Each.Values == EnoughRows || Value.empty() ||
          (Value.isText() && isMissing(Value.text())))
        continue;
      ++Each.Values;
      Each.Dates += isDate(Value, Each.IsFeature) ? 1 : 0;
    }
  }
  for (const Candidate &Each : Candidates)
    if (10 * Each.Dates > 9 * Each.Values)
      return Input.Headings[Each.Column];
  return {};
}

} // namespace gnnc::data
