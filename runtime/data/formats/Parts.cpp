#include "runtime/data/formats/Parts.h"

#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <map>
#include <numeric>

namespace gnnc::data {
namespace {

class ConcatenatedRows final : public RowSource {
public:
  explicit ConcatenatedRows(std::vector<std::function<Rows()>> Openers)
      : Parts(std::move(Openers)), Current(Parts.front()()),
        FirstOrigin(Current->Origin), FirstHeadings(Current->Headings),
        Order(FirstHeadings.size()), Wanted(FirstHeadings.size(), true) {
    Headings = FirstHeadings;
    DecimalCommas = Current->DecimalCommas;
    Cells.resize(Headings.size());
    std::iota(Order.begin(), Order.end(), 0);
  }

  bool next() override {
    while (!Current->next()) {
      if (Opened == Parts.size())
        return false;
      openNext();
    }
    for (size_t I = 0; I < Cells.size(); ++I)
      Cells[I] = Current->Cells[Order[I]];
    return true;
  }

  std::string place(size_t Column) const override {
    return Current->place(Order[Column]);
  }

  void select(const std::vector<bool> &Columns) override {
    Wanted = Columns;
    std::vector<bool> Reordered(Wanted.size());
    for (size_t I = 0; I < Wanted.size(); ++I)
      Reordered[Order[I]] = Wanted[I];
    Current->select(Reordered);
  }

private:
  void openNext() {
    Current = Parts[Opened++]();
    const std::vector<std::string> &Own = Current->Headings;
    // Of equal headings, each is matched in its turn.
    std::multimap<std::string_view, size_t> Unmatched;
    for (size_t I = 0; I < Own.size(); ++I)
      Unmatched.emplace(Own[I], I);
    for (size_t I = 0; I < Order.size(); ++I) {
      const auto Found = Unmatched.lower_bound(FirstHeadings[I]);
      if (Own.size() != Order.size() || Found == Unmatched.end() ||
          Found->first != FirstHeadings[I])
        throw Error(fmt::format(
            "{} has the columns {}, but {} has {}; each part needs the same "
            "header, or none and `columns = [...]` in the data block "
            "(--columns TABLE=a,b,c)",
            Current->Origin, listNames(Own), FirstOrigin,
            listNames(FirstHeadings)));
      Order[I] = Found->second;
      Unmatched.erase(Found);
    }
    select(Wanted);
  }

  std::vector<std::function<Rows()>> Parts;
  Rows Current;
  std::string FirstOrigin;
  std::vector<std::string> FirstHeadings;
  /// Where each column is in `Current`.
  std::vector<size_t> Order;
  std::vector<bool> Wanted;
  size_t Opened = 1;
};

/// Undoes the escapes in a folder's name, such as "%3A" for a colon.
std::string withoutPercents(std::string_view Name) {
  std::string Text;
  for (size_t I = 0; I < Name.size(); ++I) {
    const char *At = Name.data() + I;
    uint8_t Byte = 0;
    const bool Escape = *At == '%' && I + 2 < Name.size() &&
                        std::from_chars(At + 1, At + 3, Byte, 16).ptr == At + 3;
    Text += Escape ? static_cast<char>(Byte) : *At;
    I += Escape ? 2 : 0;
  }
  return Text;
}

class PartitionRows final : public RowSource {
public:
  PartitionRows(Rows Source, const std::filesystem::path &Partition)
      : Part(std::move(Source)) {
    Origin = Part->Origin;
    Headings = Part->Headings;
    Cells = Part->Cells;
    RowCount = Part->RowCount;
    DecimalCommas = Part->DecimalCommas;
    for (const std::filesystem::path &Folder : Partition) {
      const std::string_view Name = Folder.native();
      const size_t Equals = Name.find('=');
      const std::string Heading = withoutPercents(Name.substr(0, Equals));
      if (Equals == std::string::npos ||
          std::ranges::count(Headings, Heading) > 0)
        continue;
      Headings.push_back(Heading);
      const std::string Value = withoutPercents(Name.substr(Equals + 1));
      Cells.push_back(Cell::of(Constants.emplace_back(
          Value == "__HIVE_DEFAULT_PARTITION__" ? "" : Value)));
    }
  }

  bool next() override {
    if (!Part->next())
      return false;
    std::ranges::copy(Part->Cells, Cells.begin());
    return true;
  }

  std::string place(size_t Column) const override {
    return Part->place(Column < Part->Cells.size() ? Column : 0);
  }

  void select(const std::vector<bool> &Wanted) override {
    Part->select({Wanted.begin(), Wanted.begin() + std::ssize(Part->Cells)});
  }

private:
  Rows Part;
  std::deque<std::string> Constants;
};

} // namespace

Rows concatenate(std::string Origin, std::vector<std::function<Rows()>> Parts) {
  Rows All = std::make_unique<ConcatenatedRows>(std::move(Parts));
  All->Origin = std::move(Origin);
  return All;
}

Rows withPartition(Rows Part, const std::filesystem::path &Partition) {
  if (Partition.native().find('=') == std::string::npos)
    return Part;
  return std::make_unique<PartitionRows>(std::move(Part), Partition);
}

} // namespace gnnc::data
