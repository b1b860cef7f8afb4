#include "importer/layouts/Adapters.h"

#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <array>

namespace gnnc::importer {
namespace {

class MappedRows final : public RowSource {
public:
  MappedRows(Rows Source, std::vector<std::string> Names, RowMapper Map)
      : Input(std::move(Source)), Map(std::move(Map)) {
    Origin = Input->Origin;
    DecimalCommas = Input->DecimalCommas;
    Headings = std::move(Names);
    Cells.resize(Headings.size());
  }

  bool next() override {
    while (Input->next())
      if (Map(*Input, Cells))
        return true;
    return false;
  }

  /// Columns are added in front, so the last ones line up.
  std::string place(size_t Column) const override {
    const size_t FromEnd = Cells.size() - Column;
    return Input->place(Input->Cells.size() -
                        std::min(FromEnd, Input->Cells.size()));
  }

private:
  Rows Input;
  RowMapper Map;
};

class GeneratedRows final : public RowSource {
public:
  explicit GeneratedRows(std::function<Cell(int64_t)> Make)
      : Make(std::move(Make)) {
    Cells.resize(1);
  }

  bool next() override {
    if (Row == RowCount)
      return false;
    Cells[0] = Make(Row++);
    return true;
  }

  std::string place(size_t) const override {
    return fmt::format("{}: row {}", Origin, Row - 1);
  }

private:
  std::function<Cell(int64_t)> Make;
  int64_t Row = 0;
};

} // namespace

Rows mapRows(Rows Input, std::vector<std::string> Headings, RowMapper Map) {
  return std::make_unique<MappedRows>(std::move(Input), std::move(Headings),
                                      std::move(Map));
}

Rows prependColumn(Rows Input, std::string Heading,
                   std::function<Cell(const RowSource &)> Make) {
  std::vector<std::string> Headings = Input->Headings;
  Headings.insert(Headings.begin(), std::move(Heading));
  return mapRows(
      std::move(Input), std::move(Headings),
      [Make = std::move(Make)](const RowSource &In, std::span<Cell> Out) {
        Out[0] = Make(In);
        std::ranges::copy(In.Cells, Out.begin() + 1);
        return true;
      });
}

Rows withIdsFromOne(Rows Input) {
  return prependColumn(
      std::move(Input), "id",
      [Id = int64_t{0}](const RowSource &) mutable { return Cell::of(&++Id); });
}

Rows generateColumn(std::string Origin, std::string Heading, int64_t Count,
                    std::function<Cell(int64_t)> Make) {
  Rows Column = std::make_unique<GeneratedRows>(std::move(Make));
  Column->Origin = std::move(Origin);
  Column->Headings = {std::move(Heading)};
  Column->RowCount = Count;
  return Column;
}

Rows generateIds(std::string Origin, int64_t Count, int64_t First) {
  return generateColumn(std::move(Origin), "id", Count,
                        [First, Id = First](int64_t Row) mutable {
                          Id = First + Row;
                          return Cell::of(&Id);
                        });
}

Rows withHeadings(Rows Input, std::vector<std::string> Headings) {
  if (Input->Headings.size() != Headings.size())
    throw Error(fmt::format("{}: its first row has {} cells, but it must have "
                            "{}: {}",
                            Input->Origin, Input->Headings.size(),
                            Headings.size(), data::listNames(Headings)));
  Input->Headings = std::move(Headings);
  return Input;
}

Rows withNumberedHeadings(Rows Input, const std::string &Name,
                          std::string_view Joint) {
  std::vector<std::string> &Headings = Input->Headings;
  for (size_t I = 0; I < Headings.size(); ++I)
    Headings[I] =
        Headings.size() == 1 ? Name : fmt::format("{}{}{}", Name, Joint, I);
  return Input;
}

int64_t readIndex(const RowSource &In, size_t Column, int64_t Limit,
                  std::string_view What) {
  std::string Scratch;
  const std::string_view Text =
      cellText(In.Cells[Column], Scratch).value_or("");
  const int64_t Index = data::parseInteger(Text).value_or(-1);
  if (Index < 0 || Index >= Limit)
    throw Error(fmt::format("{}: column {}: {} is not {}, which is a whole "
                            "number below {}",
                            In.place(Column), Column + 1, quote(Text), What,
                            Limit));
  return Index;
}

ListedSplit::ListedSplit(int64_t Rows)
    : Splits(std::make_shared<Array<data::Split>>(static_cast<size_t>(Rows))) {}

size_t ListedSplit::assign(const RowSource &In, data::Split Part) {
  const auto Row = static_cast<size_t>(
      readIndex(In, 0, std::ssize(*Splits), "a row's number"));
  data::Split &Slot = (*Splits)[Row];
  if (Slot != data::Split::None && Slot != Part)
    throw Error(fmt::format("{}: row {} is in both the {} and the {} split",
                            In.place(0), Row, spell(Slot), spell(Part)));
  Slot = Part;
  return Row;
}

Rows ListedSplit::column(std::string Origin) const {
  return generateColumn(std::move(Origin), "split", std::ssize(*Splits),
                        [Splits = Splits](int64_t Row) {
                          return Cell::of(
                              spell((*Splits)[static_cast<size_t>(Row)]));
                        });
}

std::string_view spell(data::Split Part) {
  constexpr std::array<std::string_view, 4> Spellings{"", "train", "val",
                                                      "test"};
  return Spellings.at(static_cast<size_t>(Part));
}

} // namespace gnnc::importer
