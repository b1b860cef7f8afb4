#include "runtime/data/formats/Rows.h"

#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"
#include "runtime/support/Utf8.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

namespace gnnc::data {
namespace {

class JoinedRows final : public RowSource {
public:
  explicit JoinedRows(std::vector<Rows> Sources) : Parts(std::move(Sources)) {
    for (const Rows &Part : Parts) {
      Origin += (Origin.empty() ? "" : " and ") + Part->Origin;
      Headings.insert(Headings.end(), Part->Headings.begin(),
                      Part->Headings.end());
      DecimalCommas |= Part->DecimalCommas;
      if (Part->RowCount)
        RowCount = std::min(*Part->RowCount, RowCount.value_or(INT64_MAX));
    }
    Cells.resize(Headings.size());
    Alive.resize(Parts.size());
  }

  bool next() override {
    size_t Longer = Parts.size();
    for (size_t I = 0; I < Parts.size(); ++I) {
      Alive[I] = Parts[I]->next() ? 1 : 0;
      Longer = Alive[I] != 0 ? I : Longer;
    }
    if (Longer == Parts.size())
      return false;
    auto Out = Cells.begin();
    for (size_t I = 0; I < Parts.size(); ++I) {
      if (Alive[I] == 0 && !Parts[I]->nextSpare())
        refuse(*Parts[I], *Parts[Longer]);
      for (const Cell &Value : Parts[I]->Cells)
        *Out++ = Value;
    }
    ++Row;
    return true;
  }

  std::string place(size_t Column) const override {
    size_t I = 0;
    for (; I + 1 < Parts.size() && Column >= Parts[I]->Cells.size(); ++I)
      Column -= Parts[I]->Cells.size();
    return Parts[I]->place(Column);
  }

  void select(const std::vector<bool> &Wanted) override {
    auto First = Wanted.begin();
    for (const Rows &Part : Parts) {
      const auto Last = First + std::ssize(Part->Headings);
      Part->select({First, Last});
      First = Last;
    }
  }

private:
  [[noreturn]] void refuse(const RowSource &Shorter, RowSource &Longer) const {
    int64_t Count = Row + 1;
    while (!Longer.RowCount && Longer.next())
      ++Count;
    throw Error(fmt::format("{} has {} rows, but {} has {}; the files of one "
                            "table must have the same rows, in the same order",
                            Shorter.Origin, Row, Longer.Origin,
                            Longer.RowCount.value_or(Count)));
  }

  std::vector<Rows> Parts;
  std::vector<uint8_t> Alive;
  int64_t Row = 0;
};

} // namespace

double SparseCell::at(size_t Column) const {
  const auto Wanted = static_cast<int32_t>(Column);
  const auto Found = std::ranges::lower_bound(Columns, Wanted);
  return Found != Columns.end() && *Found == Wanted
             ? Values[Found - Columns.begin()]
             : 0;
}

class HeadingIndex {
public:
  /// Columns in their order, by a plain name.
  using Columns = std::unordered_map<std::string, std::vector<size_t>>;
  /// By the whole heading, and by what comes before its number.
  Columns ByName, ByStem;
};

void RowSource::renameColumns(std::vector<std::string> Names) {
  if (FileHeadings.empty())
    FileHeadings = std::move(Headings);
  Headings = std::move(Names);
  Frozen.reset();
}

void RowSource::freezeHeadings() {
  auto Index = std::make_shared<HeadingIndex>();
  for (size_t I = 0; I < Headings.size(); ++I) {
    const std::string Plain = plainName(Headings[I]);
    Index->ByName[Plain].push_back(I);
    // The plain form of "__1" has lost its stem.
    if (const auto Parts = splitNumbered(Plain))
      Index->ByStem[std::string(Parts->first)].push_back(I);
    else if (splitNumbered(Headings[I]))
      Index->ByStem[""].push_back(I);
  }
  Frozen = std::move(Index);
}

/// The columns that may go by the plain name `Plain`: with no index, all.
static std::vector<size_t>
candidateColumns(const RowSource &Source,
                 HeadingIndex::Columns HeadingIndex::*By,
                 const std::string &Plain) {
  if (const HeadingIndex *Index = Source.headingIndex()) {
    const auto Found = (Index->*By).find(Plain);
    return Found == (Index->*By).end() ? std::vector<size_t>() : Found->second;
  }
  std::vector<size_t> All(Source.Headings.size());
  std::iota(All.begin(), All.end(), 0);
  return All;
}

Rows joinColumns(std::vector<Rows> Parts) {
  if (Parts.size() == 1)
    return std::move(Parts.front());
  return std::make_unique<JoinedRows>(std::move(Parts));
}

std::string plainName(std::string_view Name) {
  std::string Plain;
  bool Gap = false;
  for (size_t I = 0; I < Name.size();) {
    const char C = toLower(Name[I]);
    const size_t Length = isDigit(C) || (C >= 'a' && C <= 'z')
                              ? 1
                              : wideLetterLength(Name.substr(I));
    if (Length == 0) {
      Gap = !Plain.empty();
      ++I;
      continue;
    }
    if (std::exchange(Gap, false))
      Plain += '_';
    for (const size_t End = I + Length; I < End; ++I)
      Plain += toLower(Name[I]);
  }
  return Plain;
}

bool namesMatch(std::string_view First, std::string_view Second) {
  const std::string Plain = plainName(First);
  return Plain.empty() ? First == Second : Plain == plainName(Second);
}

bool isIndexHeading(std::string_view Heading) {
  return Heading.empty() || Heading.starts_with("Unnamed: ") ||
         Heading.starts_with("...") || Heading.starts_with("__index_level_");
}

[[noreturn]] static void refuseTwins(const RowSource &Source, size_t First,
                                     size_t Second, std::string_view Name) {
  throw Error(fmt::format(
      "{}: columns {} ({}) and {} ({}) could both be {}; remove or rename one",
      Source.Origin, First + 1, quote(Source.fileHeading(First)), Second + 1,
      quote(Source.fileHeading(Second)), quote(Name)));
}

std::optional<size_t> findColumn(const RowSource &Source,
                                 std::string_view Name) {
  const std::string Plain = plainName(Name);
  const std::vector<size_t> Candidates =
      candidateColumns(Source, &HeadingIndex::ByName, Plain);
  for (const bool Exact : {true, false}) {
    std::optional<size_t> Found;
    for (const size_t I : Candidates) {
      const std::string &Heading = Source.Headings[I];
      if (Exact ? Heading != Name
                : Plain.empty() || plainName(Heading) != Plain)
        continue;
      if (Found)
        refuseTwins(Source, *Found, I, Name);
      Found = I;
    }
    if (Found)
      return Found;
  }
  return std::nullopt;
}

std::optional<std::pair<std::string_view, size_t>>
splitNumbered(std::string_view PlainName) {
  const size_t Gap = PlainName.rfind('_');
  if (Gap == std::string_view::npos)
    return std::nullopt;
  const int32_t Number = parseRowNumber(PlainName.substr(Gap + 1));
  if (Number < 0)
    return std::nullopt;
  return std::pair(PlainName.substr(0, Gap), static_cast<size_t>(Number));
}

bool hasStem(std::string_view PlainName, const std::set<std::string> &Stems) {
  const auto Parts = splitNumbered(PlainName);
  return Parts && Stems.contains(std::string(Parts->first));
}

std::vector<size_t> findNumberedColumns(const RowSource &Source,
                                        std::string_view Name) {
  const size_t Absent = Source.Headings.size();
  const std::vector<size_t> Candidates =
      candidateColumns(Source, &HeadingIndex::ByStem, plainName(Name));
  std::vector<size_t> Columns(Candidates.size(), Absent);
  for (const bool Exact : {true, false}) {
    const std::string Stem = Exact ? std::string(Name) : plainName(Name);
    const std::vector<size_t> Settled = Columns;
    for (const size_t I : Candidates) {
      const std::string Heading =
          Exact ? Source.Headings[I] : plainName(Source.Headings[I]);
      const auto Parts = splitNumbered(Heading);
      if (!Parts || Parts->first != Stem || Parts->second >= Columns.size() ||
          Settled[Parts->second] != Absent)
        continue;
      if (Columns[Parts->second] != Absent)
        refuseTwins(Source, Columns[Parts->second], I, Heading);
      Columns[Parts->second] = I;
    }
  }
  Columns.erase(std::ranges::find(Columns, Absent), Columns.end());
  return Columns;
}

std::vector<size_t> findColumns(const RowSource &Source,
                                std::string_view Name) {
  if (const auto Column = findColumn(Source, Name))
    return {*Column};
  return findNumberedColumns(Source, Name);
}

std::string listNames(std::span<const std::string> Names) {
  constexpr size_t Most = 12;
  std::string List;
  for (const std::string &Name : Names.first(std::min(Most, Names.size())))
    List += (List.empty() ? "" : ", ") + quote(Name);
  if (Names.size() > Most)
    List += fmt::format(" and {} more", Names.size() - Most);
  return Names.empty() ? "none" : List;
}

} // namespace gnnc::data
