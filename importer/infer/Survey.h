// One pass over a table, to learn what its columns hold.

#ifndef GNNC_IMPORTER_INFER_SURVEY_H
#define GNNC_IMPORTER_INFER_SURVEY_H

#include "runtime/abi/Model.h"
#include "runtime/data/formats/Rows.h"

#include <set>
#include <unordered_set>

namespace gnnc::importer {

/// The ids of a column that have the least hashes. Columns that share many ids
/// therefore share some of their samples.
class IdSample {
public:
  void add(const data::Cell &Id);

  const std::set<uint64_t> &hashes() const { return Hashes; }
  /// Whether every id is a number, so that equal ids may be a coincidence.
  bool isNumeric() const { return Numeric; }
  /// Whether the column has this many different ids, as far as a sample tells.
  bool numbers(int64_t Count) const;

private:
  std::set<uint64_t> Hashes;
  uint64_t Threshold = UINT64_MAX;
  bool Numeric = true;
  std::string Scratch;
};

/// The hash that an IdSample has for an id.
uint64_t hashId(const data::Cell &Id, std::string &Scratch);

class ColumnSurvey {
public:
  /// How "1,5" and "1,5 2,5" are read.
  enum class Commas : uint8_t { InLists, InSingleNumbers, InNumbers };

  void add(const data::Cell &Value, Commas Rule);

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

private:
  void addText(std::string_view Text, Commas Rule);
  void addNumber(double Value);
  void addList(size_t Width);
  plan::Field decideNumbers() const;

  int64_t Numbers = 0, Dates = 0, Lists = 0, Texts = 0, NearNumbers = 0;
  std::string NearNumber;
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
