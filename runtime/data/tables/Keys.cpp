#include "runtime/data/tables/Keys.h"

#include "runtime/data/Dataset.h"
#include "runtime/data/formats/Values.h"
#include "runtime/data/tables/Origins.h"
#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace gnnc::data {
namespace {

constexpr int64_t ProbedRows = 1000, LeastReferences = 1 << 16;

/// A column that may hold a table's ids.
struct KeyColumn {
  size_t Column;
  /// Of its cells, in order of size.
  Array<uint64_t> Hashes;
  bool CountsRows = true;
};

bool isTableId(std::string_view Heading, std::string_view Table) {
  const std::string Plain = plainName(Heading), Own = plainName(Table);
  return Plain == "node_id" || Plain == Own + "_id" ||
         (Own.ends_with('s') && Plain == Own.substr(0, Own.size() - 1) + "_id");
}

/// The columns whose first rows hold names or whole numbers, and next to none
/// twice. Most tables show within a few rows that they have none.
std::vector<KeyColumn> probe(RowSource &Input, std::string_view Table,
                             std::span<const std::string> Fields) {
  std::set<std::string> Declared;
  for (const std::string &Name : Fields)
    Declared.insert(plainName(Name));
  struct Probed {
    size_t Column;
    bool Named;
    std::set<uint64_t> Seen;
  };
  std::vector<Probed> Alive;
  for (size_t I = 0; I < Input.Headings.size(); ++I) {
    const std::string &Heading = Input.Headings[I];
    const std::string Plain = plainName(Heading);
    const bool IsField = Declared.contains(Plain) || hasStem(Plain, Declared);
    if (Heading != SkippedHeading && (!IsField || endsAsKey(Heading)))
      Alive.push_back({I, isTableId(Heading, Table)});
  }
  std::string Scratch;
  for (int64_t Row = 0; Row < ProbedRows && !Alive.empty() && Input.next();
       ++Row) {
    for (Probed &Each : Alive) {
      const auto Text = cellText(Input.Cells[Each.Column], Scratch);
      if (Text && !Text->empty() &&
          (parseInteger(*Text) || !parseNumber(*Text)))
        Each.Seen.insert(hashBytes(*Text));
    }
    std::erase_if(Alive, [&](const Probed &Each) {
      return !Each.Named && Row - std::ssize(Each.Seen) > 1 + (Row / 10);
    });
  }
  std::vector<KeyColumn> Found;
  for (const Probed &Each : Alive)
    if (!Each.Seen.empty())
      Found.push_back({Each.Column});
  return Found;
}

/// Reads the candidates whole, drops those that are the row numbers anyway, and
/// returns the number of rows.
int64_t gather(RowSource &Input, std::vector<KeyColumn> &Candidates) {
  std::vector<bool> Wanted(Input.Headings.size());
  for (const KeyColumn &Each : Candidates)
    Wanted[Each.Column] = true;
  Input.select(Wanted);
  std::string Scratch;
  int64_t Row = 0;
  for (; Input.next(); ++Row) {
    for (KeyColumn &Each : Candidates) {
      const std::string_view Text =
          cellText(Input.Cells[Each.Column], Scratch).value_or("");
      Each.CountsRows &= parseRowNumber(Text) == Row;
      Each.Hashes.append(hashBytes(Text));
    }
  }
  std::erase_if(Candidates, std::mem_fn(&KeyColumn::CountsRows));
  for (KeyColumn &Each : Candidates)
    std::ranges::sort(Each.Hashes);
  return Row;
}

/// A candidate that has all the ids that `From` names, or most of them where
/// some are not among the `Count` row numbers either. May be null.
const KeyColumn *findRival(const Referrer &From,
                           std::span<const KeyColumn> Candidates,
                           int64_t Count) {
  const Rows Input = From.Table->Open(From.Wanted);
  std::vector<size_t> Columns;
  std::vector<bool> Wanted(Input->Headings.size());
  for (const std::string &Name : From.Columns)
    if (const auto Column = findColumn(*Input, Name))
      Wanted[Columns.emplace_back(*Column)] = true;
  Input->select(Wanted);

  std::vector<int64_t> Hits(Candidates.size());
  int64_t Total = 0;
  bool AllRowNumbers = true;
  std::string Scratch;
  const auto IsSettled = [&] {
    return Total >= LeastReferences && std::ranges::max(Hits) < Total;
  };
  while (!Columns.empty() && !IsSettled() && Input->next()) {
    for (const size_t Column : Columns) {
      const std::string_view Id =
          cellText(Input->Cells[Column], Scratch).value_or("");
      const int32_t Number = parseRowNumber(Id);
      const uint64_t Hash = hashBytes(Id);
      ++Total;
      AllRowNumbers &= Number >= 0 && Number < Count;
      for (size_t I = 0; I < Hits.size(); ++I)
        Hits[I] +=
            std::ranges::binary_search(Candidates[I].Hashes, Hash) ? 1 : 0;
    }
  }
  const auto Most = std::ranges::max_element(Hits);
  if (Total == 0 || (AllRowNumbers ? *Most < Total : *Most * 2 <= Total))
    return nullptr;
  return &Candidates[Most - Hits.begin()];
}

/// A text with a "0" for each run of digits.
std::string patternOf(std::string_view Text) {
  std::string Pattern;
  for (const char C : Text)
    if (!isDigit(C) || !Pattern.ends_with('0'))
      Pattern += isDigit(C) ? '0' : C;
  return Pattern;
}

/// Headings may be numbers or dates if they count up, as years and the columns
/// of an array do.
bool hasValuesAsHeadings(std::span<const std::string> Headings) {
  std::vector<double> Values;
  for (const std::string &Heading : Headings) {
    if (const auto Instant = parseInstant(Heading))
      Values.push_back(static_cast<double>(*Instant));
    else if (const auto Value = parseNumber(Heading);
             Value && std::isfinite(Value->Value))
      Values.push_back(Value->Value);
  }
  return Values.size() == 1 ||
         std::ranges::adjacent_find(Values, std::greater_equal()) !=
             Values.end() ||
         !std::ranges::all_of(Values,
                              [](double X) { return X == std::floor(X); });
}

} // namespace

bool endsAsKey(std::string_view Heading) {
  const std::string Plain = plainName(Heading);
  return Plain.ends_with("id") || Plain.ends_with("key");
}

void checkHeader(RowSource &Input, const std::string &Name) {
  const std::vector<std::string> &Headings = Input.Headings;
  const auto IsExpected = [](const std::string &Heading) {
    const std::string Plain = plainName(Heading);
    return Plain == "src" || Plain == "dst" || Plain == "graph" ||
           Plain == "split" || endsAsKey(Heading) || Heading == SkippedHeading;
  };
  // A format that states its rows also names its columns.
  if (Input.RowCount || std::ranges::any_of(Headings, IsExpected))
    return;
  bool IsRow = hasValuesAsHeadings(Headings);
  const size_t Columns = std::min<size_t>(Headings.size(), ProbedRows);
  for (int64_t Row = 0; !IsRow && Row < ProbedRows && Input.next(); ++Row) {
    for (size_t I = 0; I < Columns; ++I) {
      const Cell &Value = Input.Cells[I];
      IsRow |= Value.isText() && !Value.empty() && !parseNumber(Headings[I]) &&
               (Row == 0 ? patternOf(Value.text()) == patternOf(Headings[I])
                         : Value.text() == Headings[I]);
    }
  }
  if (IsRow)
    throw Error(fmt::format(
        "{}: its first line, {}, looks like a row, but a table needs a header; "
        "if it has no header, name its columns with `columns = [...]` in the "
        "set (`gnnc import` takes --columns {}=NAME,NAME...), and otherwise "
        "add a column 'id'",
        Input.Origin, listNames(Headings), Name));
}

void checkKey(const TableSource &Table, const Request &Wanted,
              std::span<const std::string> Fields,
              std::span<const Referrer> Referrers) {
  if (Referrers.empty() || findColumn(*Table.Open(Wanted), "id"))
    return;
  Request Searched = Wanted;
  Searched.Everything = true;
  std::vector<KeyColumn> Candidates;
  try {
    Candidates = probe(*Table.Open(Searched), Table.Name, Fields);
  } catch (const Error &) {
    // A column's file that the model does not declare may hold anything.
    Searched = Wanted;
    Candidates = probe(*Table.Open(Searched), Table.Name, Fields);
  }
  if (Candidates.empty())
    return;
  const Rows Input = Table.Open(Searched);
  const int64_t Count = gather(*Input, Candidates);
  if (Candidates.empty())
    return;
  for (const Referrer &From : Referrers) {
    const KeyColumn *Rival = findRival(From, Candidates, Count);
    if (Rival == nullptr)
      continue;
    const std::string Heading = Input->fileHeading(Rival->Column);
    throw Error(fmt::format(
        "{}: there is no column 'id', so the ids would be row numbers from 0, "
        "but column {}{} also has the ids that '{}' names; if it holds the "
        "ids, write `key = \"{}\"` in the set (`gnnc import` takes --rename "
        "{}), and otherwise "
        "`key = none` (--key {}=none)",
        Input->Origin, Rival->Column + 1,
        Heading.empty() ? "" : " (" + quote(Heading) + ")", From.Table->Name,
        Heading, quote(Table.Name + "." + Heading + "=id"), Table.Name));
  }
}

void checkTotalRow(const TableSource &Table, const Request &Wanted,
                   std::string_view LastId, int64_t Count) {
  static const std::set<std::string> Words{"total", "totals", "grand_total",
                                           "sum"};
  if (Count < 3 || !Words.contains(plainName(LastId)))
    return;
  const Rows Input = Table.Open(Wanted);
  std::string Scratch;
  const auto ValueAt = [&](size_t Column) {
    const auto Value =
        parseNumber(cellText(Input->Cells[Column], Scratch).value_or(""));
    return Value && std::isfinite(Value->Value) ? Value->Value : 0;
  };
  std::vector<double> Sums(Input->Headings.size());
  for (int64_t Row = 1; Input->next() && Row < Count; ++Row)
    for (size_t I = 0; I < Sums.size(); ++I)
      Sums[I] += ValueAt(I);
  // A spreadsheet adds the numbers before it rounds them.
  constexpr double Rounding = 0.01;
  for (size_t I = 0; I < Sums.size(); ++I)
    if (std::abs(ValueAt(I) - Sums[I]) < Rounding * std::abs(Sums[I]))
      throw Error(fmt::format(
          "{}: the last row, {}, is the sum of the others in column {}; remove "
          "it, or move it up if it is a row like the others",
          Input->place(I), quote(LastId), quote(Input->fileHeading(I))));
}

} // namespace gnnc::data
