// One pass over a table, to learn what its columns hold.

#ifndef GNNC_IMPORTER_INFER_SURVEY_H
#define GNNC_IMPORTER_INFER_SURVEY_H

#include "runtime/abi/Model.h"
#include "runtime/data/formats/Rows.h"

#include <set>
#include <unordered_set>

namespace gnnc::importer {

class ColumnSurvey {
public:
  /// How "1,5" and "1,5 2,5" are read.
  enum class Commas : uint8_t { InLists, InSingleNumbers, InNumbers };

  struct Rules {
    Commas Comma = Commas::InLists;
    /// The only spelling of dates to try, or empty.
    std::string DateFormat;
  };

  /// How MySQL and PostgreSQL write a null.
  static constexpr const char *NullMarker = "\\N";

  void add(const data::Cell &Value, const Rules &How);

  /// A field that loses nothing of the values and may be empty, without its
  /// name, or else nothing and the reason in `Why`.
  std::optional<plan::Field> decide(std::string &Why) const;

  /// Whether it could be part of a wider float field.
  bool isScalar() const { return Numbers >= Texts + Dates + Lists; }
  bool hasDecimalCommas() const { return DecimalComma; }
  bool mayHaveThousands() const { return Lists > 0 && GroupedLists == Lists; }
  /// An example, if most values are texts such as "12 kg" or "31/01/2024".
  std::string nearNumber() const {
    return NearNumbers * 2 > Texts + Numbers + Dates + Lists ? NearNumber : "";
  }
  /// The formats that fit every text.
  const std::vector<std::string> &dateFormats() const { return DateFormats; }
  /// The words such as "?" that stand for an empty cell, as no other is text.
  std::vector<std::string> markers() const;
  bool hasNulls() const { return SawNull; }

private:
  void addText(std::string_view Text, const Rules &How);
  void keepDateFormats(std::string_view Text, const Rules &How);
  void addNumber(double Value);
  void addList(size_t Width);
  plan::Field decideNumbers() const;

  int64_t Numbers = 0, Dates = 0, Lists = 0, Texts = 0, NearNumbers = 0;
  std::string NearNumber;
  /// The texts that may be several words or names, and those that are markers.
  int64_t Phrases = 0, Marked = 0;
  std::set<std::string> MarkerWords;
  std::vector<std::string> DateFormats;
  bool SawNull = false;
  double Least = 0, Most = 0;
  bool Fractional = false, LeadingZero = false, DecimalComma = false;
  /// The width of the first list, and how many have it.
  size_t ListWidth = 0;
  int64_t ListsOfWidth = 0;
  /// The lists that could be numbers with thousands separators.
  int64_t GroupedLists = 0;
  std::unordered_set<uint64_t> Distinct;
  std::vector<double> Scratch;
};

} // namespace gnnc::importer

#endif
