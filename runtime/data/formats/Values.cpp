#include "runtime/data/formats/Values.h"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ranges>
#include <utility>

namespace gnnc::data {

static constexpr double NotANumber = std::numeric_limits<double>::quiet_NaN();
static constexpr size_t Nowhere = std::string_view::npos;

std::string lowered(std::string_view Text) {
  std::string Result(Text);
  std::ranges::transform(Result, Result.begin(), toLower);
  return Result;
}

bool equalsIgnoringCase(std::string_view Text, std::string_view Lower) {
  return std::ranges::equal(Text, Lower, {}, toLower);
}

std::string_view trimmed(std::string_view Text) {
  constexpr std::string_view Blanks = " \t\r\n";
  const size_t First = Text.find_first_not_of(Blanks);
  if (First == Nowhere)
    return {};
  return Text.substr(First, Text.find_last_not_of(Blanks) + 1 - First);
}

std::vector<std::string_view> splitAt(std::string_view Text,
                                      std::string_view Separator) {
  std::vector<std::string_view> Parts;
  for (const auto Part : std::views::split(Text, Separator))
    Parts.push_back(trimmed({Part.begin(), Part.end()}));
  return Parts.empty() ? std::vector{Text} : Parts;
}

std::optional<int64_t> wholeNumber(double Value) {
  if (!(std::abs(Value) < 0x1p63) || Value != std::trunc(Value))
    return std::nullopt;
  return static_cast<int64_t>(Value);
}

std::optional<int64_t> parseInteger(std::string_view Text) {
  int64_t Value = 0;
  const char *Last = Text.data() + Text.size();
  const auto [End, Status] = std::from_chars(Text.data(), Last, Value);
  const std::string_view Rest(End, static_cast<size_t>(Last - End));
  if (Status == std::errc() && (Rest.empty() || Rest == ".0"))
    return Value;
  const auto Real = parseNumber(Text);
  if (!Real || Real->Decimal == Number::Mark::CommaOrThousands ||
      !(std::abs(Real->Value) <= 0x1p53))
    return std::nullopt;
  return wholeNumber(Real->Value);
}

static bool parsePlain(std::string_view Text, double &Value) {
  const char *Last = Text.data() + Text.size();
  const auto [End, Status] = fast_float::from_chars(Text.data(), Last, Value);
  if (End != Last || Status == std::errc::invalid_argument)
    return false;
  // "1e999" is too big for any field; it does not mean infinity.
  if (std::isinf(Value) && isDigit(Text.back()))
    Value = std::copysign(std::numeric_limits<double>::max(), Value);
  return true;
}

static std::optional<Number> parseWord(std::string_view Text) {
  if (equalsIgnoringCase(Text, "true"))
    return Number{1};
  if (equalsIgnoringCase(Text, "false"))
    return Number{0};
  for (const std::string_view Word :
       {"", "na", "n/a", "#n/a", "<na>", "null", "nat", "\\n"})
    if (equalsIgnoringCase(Text, Word))
      return Number{NotANumber};
  return std::nullopt;
}

static bool couldBeThousands(std::string_view Digits, size_t Comma) {
  return Comma >= 1 && Comma <= 3 && Digits.front() != '0' &&
         Digits.size() == Comma + 4 &&
         std::ranges::all_of(Digits.substr(Comma + 1), isDigit);
}

static std::optional<Number> parseUnusual(std::string_view Text) {
  if (auto Word = parseWord(Text))
    return Word;
  bool Negative = false;
  for (const std::string_view Sign : {"+", "-", "\u2212"}) {
    if (Text.starts_with(Sign)) {
      Negative = Sign != "+";
      Text.remove_prefix(Sign.size());
      break;
    }
  }
  std::string Digits(Text);
  Number Result;
  if (const size_t Comma = Digits.find(','); Comma != Nowhere) {
    Result.Decimal = couldBeThousands(Digits, Comma)
                         ? Number::Mark::CommaOrThousands
                         : Number::Mark::Comma;
    Digits[Comma] = '.';
  }
  if (Digits.starts_with('-') || !parsePlain(Digits, Result.Value))
    return std::nullopt;
  Result.Value = Negative ? -Result.Value : Result.Value;
  return Result;
}

std::optional<Number> parseNumber(std::string_view Text) {
  Number Result;
  if (!Text.empty() && parsePlain(Text, Result.Value))
    return Result;
  return parseUnusual(trimmed(Text));
}

bool isMissing(std::string_view Text) {
  const auto Value = parseNumber(Text);
  return Value && std::isnan(Value->Value);
}

bool parseList(std::string_view Text, bool DecimalCommas,
               std::vector<double> &Values) {
  const auto IsSeparator = [&](size_t I) {
    const bool InNumber = DecimalCommas && I > 0 && I + 1 < Text.size() &&
                          isDigit(Text[I - 1]) && isDigit(Text[I + 1]);
    return Text[I] == ';' || (Text[I] == ',' && !InNumber);
  };
  const auto IsFiller = [](char C) {
    return C == ' ' || C == '[' || C == ']' || C == '(' || C == ')' ||
           C == '{' || C == '}' || C == '\t' || C == '\n' || C == '\r';
  };
  Values.clear();
  // "(5)" is how accounts write -5.
  const bool InParentheses = trimmed(Text).starts_with('(');
  bool AfterNumber = false;
  for (size_t I = 0; I < Text.size();) {
    if (IsSeparator(I) && !std::exchange(AfterNumber, false))
      return false;
    const size_t Start = I;
    while (I < Text.size() && !IsFiller(Text[I]) && !IsSeparator(I))
      ++I;
    if (I == Start) {
      ++I;
      continue;
    }
    const auto Item = parseNumber(Text.substr(Start, I - Start));
    if (!Item)
      return false;
    Values.push_back(Item->Value);
    AfterNumber = true;
  }
  return !InParentheses || Values.size() != 1 || !AfterNumber;
}

std::optional<std::string_view> cellText(const Cell &Value,
                                         std::string &Scratch) {
  if (Value.isText() || Value.empty())
    return Value.text();
  if (Value.Size != 1)
    return std::nullopt;
  const double Real = Value.number(0);
  if (Value.Kind == Cell::Type::Integers || Value.Kind == Cell::Type::Instant)
    Scratch = fmt::format_int(Value.integer()).str();
  else if (const auto Whole = wholeNumber(Real))
    Scratch = fmt::format_int(*Whole).str();
  else if (std::isnan(Real))
    Scratch.clear();
  else if (Value.Kind == Cell::Type::Floats)
    Scratch = fmt::format("{}", static_cast<float>(Real));
  else
    Scratch = fmt::format("{}", Real);
  return Scratch;
}

} // namespace gnnc::data
