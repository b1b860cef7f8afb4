#include "importer/infer/Survey.h"

#include "runtime/data/formats/Limits.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Hash.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace gnnc::importer {

static constexpr size_t MostCategories = 1 << 16;

/// The usual spellings other than ISO 8601.
static const std::vector<std::string> &localDateFormats() {
  static const std::vector<std::string> All = [] {
    std::vector<std::string> Formats;
    for (const std::string Day :
         {"%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y",
          "%Y/%m/%d", "%d-%b-%Y", "%d %b %Y", "%b %d, %Y", "%Y年%m月%d日"})
      for (const char *Time :
           {"", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"})
        Formats.push_back(Day + Time);
    Formats.insert(Formats.end(), {"%b-%Y", "%b %Y"});
    return Formats;
  }();
  return All;
}

/// A word that people put among numbers for a value that they lack.
static bool isMarkerWord(std::string_view Text) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"?", "-", "--", ".", "none",
                                              "nil", "missing", "unknown",
                                              "unlabeled", "unlabelled"},
      [&](auto Word) { return data::equalsIgnoringCase(Text, Word); });
}

void ColumnSurvey::keepDateFormats(std::string_view Text, const Rules &How) {
  if (Texts == 1)
    DateFormats = How.DateFormat.empty() ? localDateFormats()
                                         : std::vector{How.DateFormat};
  // `%Y` also takes a year of two digits.
  constexpr int64_t Year1000 = -30'610'224'000'000'000;
  std::erase_if(DateFormats, [&](const std::string &Format) {
    return data::parseInstant(Text, Format).value_or(Year1000) <= Year1000;
  });
}

std::vector<std::string> ColumnSurvey::markers() const {
  if (Numbers + Dates + Lists == 0 && DateFormats.empty())
    return {};
  return Texts > 0 && DateFormats.empty()
             ? std::vector<std::string>()
             : std::vector(MarkerWords.begin(), MarkerWords.end());
}

void ColumnSurvey::addNumber(double Value) {
  if (std::isnan(Value))
    return;
  ++Numbers;
  Fractional |= !data::wholeNumber(Value);
  Least = std::min(Least, Value);
  Most = std::max(Most, Value);
}

void ColumnSurvey::addList(size_t Width) {
  if (Lists++ == 0)
    ListWidth = Width;
  ListsOfWidth += Width == ListWidth ? 1 : 0;
}

/// Such as "1,234.5", "1.234.567" or "1 234,5". With `MayBeList`, also
/// "1,234,567" and "12 345".
static bool hasThousands(std::string_view Text, bool MayBeList) {
  constexpr std::string_view Digits = "0123456789";
  Text.remove_prefix(Text.starts_with('-') ? 1 : 0);
  const size_t Lead = Text.find_first_not_of(Digits);
  if (Lead == 0 || Lead > 3 || Text[0] == '0')
    return false;
  const char Mark = Text[Lead];
  size_t Groups = 0;
  for (Text.remove_prefix(Lead);
       Text.starts_with(Mark) &&
       std::min(Text.find_first_not_of(Digits, 1), Text.size()) == 4;
       Text.remove_prefix(4))
    ++Groups;
  if (Groups == 0 || (Mark != ',' && Mark != '.' && Mark != ' '))
    return false;
  if (Text.empty())
    return Mark == '.' || MayBeList;
  return Text[0] == (Mark == ',' ? '.' : ',') &&
         Text.find_first_not_of(Digits, 1) == std::string_view::npos;
}

/// A number with a unit or a currency, such as "12 kg", "$1,200.50" or "(45)",
/// or a date such as "31/01/2024" or "Jan 31, 2024". Not "18-25", "2B" or
/// "1st".
static bool isNearNumber(std::string_view Text) {
  constexpr std::string_view Digits = "0123456789";
  constexpr size_t Longest = 32, LongestUnit = 5;
  const size_t First = Text.find_first_of(Digits);
  if (First == std::string_view::npos || Text.size() > Longest)
    return false;
  // The text with a "0" for each run of digits and an "a" for each of letters.
  std::string Shape;
  for (const char C : Text) {
    const bool Letter = std::isalpha(static_cast<unsigned char>(C)) != 0;
    const char Sign = data::isDigit(C) ? '0' : (Letter ? 'a' : C);
    if (!Shape.ends_with(Sign) || (Sign != '0' && Sign != 'a'))
      Shape += Sign;
  }
  for (const std::string_view Date :
       {"0/0/0", "0-0-0", "0.0.0", "0-a-0", "0 a 0", "a 0, 0"})
    if (Shape == Date || Shape.starts_with(std::string(Date) + " 0:0"))
      return true;
  const size_t End = Text.find_last_of(Digits) + 1;
  const std::string_view Before = Text.substr(0, First),
                         After = Text.substr(End),
                         Amount = Text.substr(First, End - First);
  if (!data::parseNumber(Amount) && !hasThousands(Amount, /*MayBeList=*/true))
    return Amount.find_first_not_of("0123456789.'\u00a0\u202f") ==
               std::string_view::npos &&
           Amount.find_first_not_of("0123456789.") != std::string_view::npos;
  // A letter that touches a whole number makes a code.
  const bool Code =
      Shape.starts_with('a') || Shape.starts_with("#") ||
      (Shape == "0a" && (After.size() == 1 || After == "st" || After == "nd" ||
                         After == "rd" || After == "th"));
  const bool Currency =
      Shape.starts_with("a 0") && First == 4 && !data::parseInteger(Amount);
  return Currency || (!Code && Before.size() <= LongestUnit &&
                      After.size() <= LongestUnit &&
                      Before.find_first_of("<>") == std::string_view::npos &&
                      After != "+" && data::plainName(Before).empty());
}

void ColumnSurvey::addText(std::string_view Text, const Rules &How) {
  const Commas Rule = How.Comma;
  SawNull |= Text == NullMarker;
  const auto Value = data::parseNumber(Text);
  const bool HasComma =
      Value && Value->Decimal != data::Number::Mark::PointOrNone;
  if (Value && !(HasComma && Rule == Commas::InLists)) {
    addNumber(Value->Value);
    DecimalComma |= HasComma;
    LeadingZero |= Text.size() > 1 && Text[0] == '0' && data::isDigit(Text[1]);
  } else if (Rule != Commas::InLists &&
             hasThousands(Text, /*MayBeList=*/false)) {
    // Counted as a number, so that reading it is refused and not taken as a
    // list.
    addNumber(0.5);
  } else if (data::parseInstant(Text)) {
    ++Dates;
  } else if (data::parseList(Text,
                             Rule == Commas::InNumbers &&
                                 Text.find(' ') != std::string_view::npos,
                             Scratch) &&
             !Scratch.empty()) {
    addList(Scratch.size());
    GroupedLists +=
        Rule != Commas::InLists && hasThousands(Text, /*MayBeList=*/true) ? 1
                                                                          : 0;
  } else if (isMarkerWord(Text)) {
    ++Marked;
    MarkerWords.emplace(Text);
  } else {
    ++Texts;
    Phrases += Text.find_first_of(" |") != std::string_view::npos ||
                       static_cast<unsigned char>(Text[0]) >= 0x80
                   ? 1
                   : 0;
    keepDateFormats(Text, How);
    if (isNearNumber(Text) && NearNumbers++ == 0)
      NearNumber = Text;
    if (Distinct.size() <= MostCategories)
      Distinct.insert(hashBytes(Text));
  }
}

void ColumnSurvey::add(const data::Cell &Value, const Rules &How) {
  if (Value.empty())
    return;
  if (Value.isText())
    addText(Value.text(), How);
  else if (Value.Kind == data::Cell::Type::Instant)
    ++Dates;
  else if (Value.Size > 1)
    addList(Value.Size);
  else
    addNumber(Value.number(0));
}

static plan::Field fieldOf(plan::FieldKind Kind, size_t Width = 1) {
  return {.Kind = Kind,
          .Shape = {static_cast<int64_t>(Width)},
          .Categories = data::MaxRows,
          .Label = true};
}

plan::Field ColumnSurvey::decideNumbers() const {
  constexpr double MostExact = 0x1p24;
  if (!Fractional && Most < (LeadingZero ? MostExact : MostCategories) &&
      (Least >= 0 || Texts > 0)) {
    plan::Field Result = fieldOf(plan::FieldKind::Category);
    // Codes such as 007 are names.
    Result.Names = LeadingZero;
    return Result;
  }
  // A time is the only field that keeps every digit of a long integer.
  const bool Long = !Fractional && std::max(-Least, Most) > MostExact;
  return fieldOf(Long ? plan::FieldKind::Time : plan::FieldKind::Float);
}

/// The majority decides. Reading the table then names any cell that differs.
std::optional<plan::Field> ColumnSurvey::decide(std::string &Why) const {
  const int64_t Majority = std::max(
      {Numbers, Dates, Lists, Texts + (markers().empty() ? Marked : 0)});
  if (Majority == 0)
    Why = "it is empty";
  else if (Majority == Numbers)
    return decideNumbers();
  else if (Majority == Dates || !DateFormats.empty())
    return fieldOf(plan::FieldKind::Time);
  else if (Majority == Lists && ListsOfWidth * 2 > Lists)
    return fieldOf(plan::FieldKind::Float, ListWidth);
  else if (Majority == Lists)
    Why = "its lists differ in length";
  else if (Distinct.size() <= MostCategories || Phrases * 2 > Texts)
    return fieldOf(plan::FieldKind::Category);
  else
    Why =
        fmt::format("it has over {} different texts; --foreign-key makes edges "
                    "of ids, and --names keeps them as a category",
                    MostCategories);
  return std::nullopt;
}

} // namespace gnnc::importer
