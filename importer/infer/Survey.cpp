#include "importer/infer/Survey.h"

#include "runtime/data/Hash.h"
#include "runtime/data/formats/Limits.h"
#include "runtime/data/formats/Values.h"

#include <fmt/format.h>

#include <cmath>

namespace gnnc::importer {

static constexpr size_t SampleSize = 4096;
static constexpr size_t MostCategories = 1 << 16;

uint64_t hashId(const data::Cell &Id, std::string &Scratch) {
  return data::hashBytes(Id.isText() ? Id.text()
                                     : cellText(Id, Scratch).value_or(""));
}

void IdSample::add(const data::Cell &Id) {
  const uint64_t Hash = hashId(Id, Scratch);
  if (Hash > Threshold || !Hashes.insert(Hash).second)
    return;
  Numeric &= !Id.isText() || data::parseInteger(Id.text());
  if (Hashes.size() > SampleSize) {
    Hashes.erase(std::prev(Hashes.end()));
    Threshold = *Hashes.rbegin();
  }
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

void ColumnSurvey::addText(std::string_view Text, Commas Rule) {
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
  } else {
    ++Texts;
    const size_t FirstDigit = Text.find_first_of("0123456789");
    const bool Amount =
        FirstDigit == 0 ||
        (FirstDigit <= 3 &&
         std::isalpha(static_cast<unsigned char>(Text[0])) == 0);
    if (Amount && NearNumbers++ == 0)
      NearNumber = Text;
    if (Distinct.size() <= MostCategories)
      Distinct.insert(data::hashBytes(Text));
  }
}

void ColumnSurvey::add(const data::Cell &Value, Commas Rule) {
  if (Value.empty())
    return;
  if (Value.isText())
    addText(Value.text(), Rule);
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
  const int64_t Majority = std::max({Numbers, Dates, Lists, Texts});
  if (Majority == 0)
    Why = "it is empty";
  else if (Majority == Numbers)
    return decideNumbers();
  else if (Majority == Dates)
    return fieldOf(plan::FieldKind::Time);
  else if (Majority == Lists && ListsOfWidth * 2 > Lists)
    return fieldOf(plan::FieldKind::Float, ListWidth);
  else if (Majority == Lists)
    Why = "its lists differ in length";
  else if (Distinct.size() <= MostCategories)
    return fieldOf(plan::FieldKind::Category);
  else
    Why =
        fmt::format("it has over {} different texts; --foreign-key makes edges "
                    "of ids, and --model can declare a category",
                    MostCategories);
  return std::nullopt;
}

} // namespace gnnc::importer
