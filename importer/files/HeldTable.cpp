#include "importer/files/HeldTable.h"

#include "runtime/data/formats/Limits.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <deque>
#include <set>

namespace gnnc::importer {

class HeldTable::Reader final : public data::RowSource {
public:
  explicit Reader(std::shared_ptr<const HeldTable> Held)
      : Table(std::move(Held)), Next(Table->Entries.begin()), Last(Next) {
    Origin = Table->Origin;
    Headings = Table->Headings;
    for (const std::string &Text : Table->Defaults)
      Cells.push_back(data::Cell::of(Text));
    RowCount = std::ssize(Table->Lines);
  }

  bool next() override {
    for (; Last != Next; ++Last)
      Cells[Last->Column] = data::Cell::of(Table->Defaults[Last->Column]);
    if (Row == Table->rows())
      return false;
    Lists.clear();
    while (Next != Table->Entries.end() && Next->Row == Row)
      takeCell();
    ++Row;
    return true;
  }

  std::string place(size_t) const override {
    if (Row == 0)
      return Origin;
    return fmt::format("{}:{}",
                       std::prev(Table->Files.upper_bound(Row - 1))->second,
                       Table->Lines[Row - 1]);
  }

private:
  std::string_view textOf(const Entry &Of) const {
    return {Table->Bytes.data() + Of.Start, Of.Size};
  }

  void takeCell() {
    const Entry *First = Next++;
    std::set<std::string_view> Others;
    for (; Next != Table->Entries.end() && Next->Row == First->Row &&
           Next->Column == First->Column;
         ++Next)
      Others.insert({textOf(*First), textOf(*Next)});
    Cells[First->Column] = data::Cell::of(
        Others.empty()
            ? textOf(*First)
            : Lists.emplace_back(fmt::to_string(fmt::join(Others, "|"))));
  }

  std::shared_ptr<const HeldTable> Table;
  /// The entries of the current row are from `Last` to `Next`.
  const Entry *Next, *Last;
  size_t Row = 0;
  std::deque<std::string> Lists;
};

size_t HeldTable::column(const std::string &Heading) {
  const auto [Found, New] = Columns.try_emplace(Heading, Headings.size());
  if (New && Headings.size() == data::MaxColumns)
    throw data::LimitError(
        fmt::format("{}: there are over {} columns, which is the limit", Origin,
                    data::MaxColumns));
  if (New) {
    Headings.push_back(Heading);
    Defaults.emplace_back();
  }
  return Found->second;
}

void HeldTable::setDefault(size_t Column, std::string Text) {
  Defaults[Column] = std::move(Text);
}

size_t HeldTable::addRow(const std::string &File, int64_t Line) {
  if (std::ssize(Lines) == data::MaxRows)
    throw data::LimitError(fmt::format(
        "{}: there are over {} rows, which is the limit", File, data::MaxRows));
  if (Files.empty() || Files.rbegin()->second != File)
    Files.emplace(rows(), File);
  Lines.append(Line);
  return rows() - 1;
}

void HeldTable::set(size_t Row, size_t Column, std::string_view Text) {
  Entries.append({static_cast<uint32_t>(Row), static_cast<uint32_t>(Column),
                  Bytes.size(), Text.size()});
  Bytes.append(std::span(Text));
}

data::Rows HeldTable::open() {
  const auto Coordinates = [](const Entry &Of) {
    return (uint64_t{Of.Row} << 32U) | Of.Column;
  };
  if (!std::ranges::is_sorted(Entries, {}, Coordinates))
    std::ranges::sort(Entries, {}, Coordinates);
  return std::make_unique<Reader>(shared_from_this());
}

std::string attributeHeading(std::string_view Name) {
  const std::string Plain = data::plainName(Name);
  const bool Taken =
      Plain == "id" || Plain == "src" || Plain == "dst" || Plain == "graph";
  return Taken ? "data_" + Plain : std::string(Name);
}

} // namespace gnnc::importer
