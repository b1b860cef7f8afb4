// Times in text, through strptime, which knows no fractions of a second.

#include "runtime/data/formats/Values.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <ctime>

namespace gnnc::data {
namespace {

constexpr int64_t PerSecond = 1'000'000;

/// Nothing for a day that its month does not have.
std::optional<int64_t> instantOf(const std::tm &Parts, int64_t Fraction) {
  using namespace std::chrono;
  const year_month_day Date(year(Parts.tm_year + 1900),
                            month(static_cast<unsigned>(Parts.tm_mon + 1)),
                            day(static_cast<unsigned>(Parts.tm_mday)));
  if (!Date.ok())
    return std::nullopt;
  const seconds Whole = sys_days(Date).time_since_epoch() +
                        hours(Parts.tm_hour) + minutes(Parts.tm_min) +
                        seconds(Parts.tm_sec - Parts.tm_gmtoff);
  return (Whole.count() * PerSecond) + Fraction;
}

/// Moves past the digits at `At`, and gives them as microseconds.
int64_t takeFraction(const char *&At) {
  int64_t Fraction = 0;
  for (int64_t Unit = PerSecond / 10; isDigit(*At); Unit /= 10)
    Fraction += (*At++ - '0') * Unit;
  return Fraction;
}

/// Moves past a time of day, or an offset with no sign, in any form of ISO
/// 8601.
bool takeClock(const char *&At, std::tm &Parts, bool &HasSeconds) {
  // strptime would also take "9:5", so the length picks the form.
  const size_t Length = std::string_view(At).find_first_not_of("0123456789:");
  constexpr std::array<const char *, 9> Forms{nullptr,  nullptr, "%H",
                                              nullptr,  "%H%M",  "%H:%M",
                                              "%H%M%S", nullptr, "%H:%M:%S"};
  const size_t Size = std::min(Length, std::string_view(At).size());
  if (Size >= Forms.size() || Forms[Size] == nullptr ||
      strptime(At, Forms[Size], &Parts) != At + Size)
    return false;
  At += Size;
  HasSeconds = Size > 5;
  return true;
}

bool takeOffset(const char *At, std::tm &Parts) {
  At += *At == ' ' ? 1 : 0;
  const std::string_view Zone = At;
  if (Zone.empty() || Zone == "Z" || Zone == "z" || Zone == "UTC")
    return true;
  // Unlike %z, this takes the seconds that PostgreSQL writes for old times.
  std::tm Offset{};
  bool HasSeconds = false;
  if ((*At != '+' && *At != '-') || !takeClock(++At, Offset, HasSeconds))
    return false;
  const int Seconds =
      (((Offset.tm_hour * 60) + Offset.tm_min) * 60) + Offset.tm_sec;
  Parts.tm_gmtoff = Zone.front() == '-' ? -Seconds : Seconds;
  return *At == 0;
}

/// Where `Text` has got to at the place `End` of `Format`, or null.
const char *reach(const std::string &Text, const std::string &Format,
                  size_t End) {
  std::tm Ignored{};
  return strptime(Text.c_str(), Format.substr(0, End).c_str(), &Ignored);
}

/// The place of the first of the directives `Letters` in `Format`, or npos.
size_t findDirective(std::string_view Format, std::string_view Letters) {
  size_t At = Format.find('%');
  while (At != std::string_view::npos &&
         (At + 1 == Format.size() ||
          Letters.find(Format[At + 1]) == std::string_view::npos))
    At = Format.find('%', At + 2);
  return At;
}

/// Takes the fraction of a second out of both, and returns it.
int64_t removeFraction(std::string &Text, std::string &Format) {
  size_t Position = findDirective(Format, "f");
  const bool Stated = Position != std::string::npos;
  if (Stated)
    Format.erase(Position, 2);
  else if ((Position = findDirective(Format, "ST")) == std::string::npos)
    return 0;
  else
    Position += 2;
  // A point before %f is optional, as the fraction is.
  if (Stated && Position > 0 &&
      (Format[Position - 1] == '.' || Format[Position - 1] == ','))
    Format.erase(--Position, 1);
  const char *Start = reach(Text, Format, Position), *At = Start;
  if (At == nullptr)
    return 0;
  if ((*At == '.' || *At == ',') && isDigit(At[1]) && *At != Format[Position])
    ++At;
  else if (!Stated)
    return 0;
  const int64_t Fraction = takeFraction(At);
  Text.erase(static_cast<size_t>(Start - Text.data()),
             static_cast<size_t>(At - Start));
  return Fraction;
}

/// strptime passes over the name of any zone, and takes "24" for a year.
bool isSafelyRead(const std::string &Text, const std::string &Format) {
  const auto TextAt = [&](size_t Position) {
    const char *At = reach(Text, Format, Position);
    return trimmed(At == nullptr ? "" : At);
  };
  if (const size_t Position = findDirective(Format, "Z");
      Position != std::string::npos &&
      findDirective(Format, "z") == std::string::npos) {
    const std::string_view Rest = TextAt(Position);
    const std::string_view Zone = Rest.substr(0, Rest.find(' '));
    if (Zone != "UTC" && Zone != "GMT" && Zone != "Z")
      return false;
  }
  const size_t Position = findDirective(Format, "YF");
  if (Position == std::string::npos)
    return true;
  const std::string_view Year = TextAt(Position).substr(0, 4);
  return Year.size() == 4 && std::ranges::all_of(Year, isDigit);
}

std::optional<int64_t> parseSeconds(std::string_view Text) {
  const auto Seconds = parseNumber(Text);
  if (!Seconds || Seconds->Decimal != Number::Mark::PointOrNone ||
      !isDigit(Text.empty() ? ' ' : Text.back()))
    return std::nullopt;
  // Up to the year 9999, so that milliseconds are not taken for seconds.
  if (std::abs(Seconds->Value) >= 253'402'300'800)
    return std::nullopt;
  const double Whole = std::floor(Seconds->Value);
  return (static_cast<int64_t>(Whole) * PerSecond) +
         std::llround((Seconds->Value - Whole) * PerSecond);
}

} // namespace

std::optional<int64_t> parseInstant(std::string_view Text) {
  Text = trimmed(Text);
  std::array<char, 64> Copy{};
  if (Text.size() < 10 || Text.size() >= Copy.size() ||
      !std::ranges::all_of(Text.substr(0, 4), isDigit) ||
      Text.find('\0') != std::string_view::npos)
    return std::nullopt;
  std::ranges::copy(Text, Copy.begin());
  const bool Compact = isDigit(Text[4]);
  const size_t Length = Compact ? 8 : 10;
  const char *Form =
      Compact ? "%Y%m%d" : (Text[4] == '/' ? "%Y/%m/%d" : "%Y-%m-%d");
  std::tm Parts{};
  const char *At = strptime(Copy.data(), Form, &Parts);
  if (At != Copy.data() + Length)
    return std::nullopt;
  if (*At == 0)
    return instantOf(Parts, 0);
  if (*At != 'T' && *At != 't' && *At != ' ')
    return std::nullopt;
  // ISO 8601 lets a day end at 24:00.
  const bool NextDay = std::string_view(++At).starts_with("24");
  if (NextDay)
    Copy[Length + 1] = Copy[Length + 2] = '0';
  bool HasSeconds = false;
  if (!takeClock(At, Parts, HasSeconds))
    return std::nullopt;
  Parts.tm_hour += NextDay ? 24 : 0;
  const int64_t Fraction =
      HasSeconds && (*At == '.' || *At == ',') ? takeFraction(++At) : 0;
  return takeOffset(At, Parts) ? instantOf(Parts, Fraction) : std::nullopt;
}

std::optional<int64_t> parseInstant(std::string_view Text,
                                    std::string_view Format) {
  // strptime's own %s depends on the machine's time zone.
  if (findDirective(Format, "s") != std::string_view::npos)
    return Format == "%s" ? parseSeconds(trimmed(Text)) : std::nullopt;
  std::string Rest(trimmed(Text)), Form(Format);
  const int64_t Fraction = removeFraction(Rest, Form);
  std::tm Parts{};
  Parts.tm_year = 70;
  Parts.tm_mday = 1;
  if (strptime(Rest.c_str(), Form.c_str(), &Parts) !=
          Rest.data() + Rest.size() ||
      !isSafelyRead(Rest, Form))
    return std::nullopt;
  return instantOf(Parts, Fraction);
}

} // namespace gnnc::data
