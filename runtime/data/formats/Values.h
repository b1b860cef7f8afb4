// The spellings of numbers and times in text.

#ifndef GNNC_RUNTIME_DATA_FORMATS_VALUES_H
#define GNNC_RUNTIME_DATA_FORMATS_VALUES_H

#include "runtime/data/formats/Rows.h"

namespace gnnc::data {

constexpr bool isDigit(char C) { return C >= '0' && C <= '9'; }
constexpr char toLower(char C) {
  return C >= 'A' && C <= 'Z' ? static_cast<char>(C - 'A' + 'a') : C;
}

std::string lowered(std::string_view Text);
bool equalsIgnoringCase(std::string_view Text, std::string_view Lower);
std::string_view trimmed(std::string_view Text);
/// What lies between each `Separator`, trimmed. There is at least one part.
std::vector<std::string_view> splitAt(std::string_view Text,
                                      std::string_view Separator);

/// The number below 2^31 that prints as exactly `Text`, or -1.
inline int32_t parseRowNumber(std::string_view Text) {
  if (Text.empty() || Text.size() > 10 || (Text[0] == '0' && Text.size() > 1))
    return -1;
  int64_t Value = 0;
  for (const char C : Text) {
    if (!isDigit(C))
      return -1;
    Value = (Value * 10) + (C - '0');
  }
  return Value > INT32_MAX ? -1 : static_cast<int32_t>(Value);
}

/// Also takes "2.0", and loses no digit of a long integer.
std::optional<int64_t> parseInteger(std::string_view Text);

/// `Value` as an integer, if it is one.
std::optional<int64_t> wholeNumber(double Value);

struct Number {
  enum class Mark : uint8_t {
    PointOrNone,
    Comma,
    /// As in "1,234".
    CommaOrThousands,
  };
  double Value = 0;
  Mark Decimal = Mark::PointOrNone;
};

/// Takes a decimal point or comma, "inf", and "true" and "false". An empty text
/// and the usual words for a missing value, such as "NA", give NaN.
std::optional<Number> parseNumber(std::string_view Text);

/// Whether `parseNumber` gives NaN.
bool isMissing(std::string_view Text);

/// Reads a list such as "[1, 2]", "1 2" or "[[1,2],[3,4]]" into `Values`. With
/// `DecimalCommas`, a comma between digits is part of a number.
bool parseList(std::string_view Text, bool DecimalCommas,
               std::vector<double> &Values);

/// An ISO 8601 date or time as microseconds since 1970. No offset means UTC.
std::optional<int64_t> parseInstant(std::string_view Text);

/// The same for a time in a `Format` of strptime, which is UTC unless it has
/// %z. Seconds (%S, %T, or a lone %s) may have a fraction, which %f also takes.
std::optional<int64_t> parseInstant(std::string_view Text,
                                    std::string_view Format);

/// A cell as an id or a name: a number is written out in `Scratch`, and NaN is
/// empty. Nothing for a cell of several numbers.
std::optional<std::string_view> cellText(const Cell &Value,
                                         std::string &Scratch);

} // namespace gnnc::data

#endif
