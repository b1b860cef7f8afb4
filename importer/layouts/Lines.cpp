#include "importer/layouts/Lines.h"

#include "runtime/data/formats/Csv.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::importer {
namespace {

class LineRows final : public RowSource {
public:
  LineRows(const fs::path &Path, const data::CsvSyntax &Syntax, Words Names,
           LineReader Read)
      : Parser(Path, Syntax), Read(std::move(Read)) {
    Origin = Path;
    Headings = std::move(Names);
    Cells.resize(Headings.size());
  }

  bool next() override { return Read(Parser, Cells); }
  std::string place(size_t) const override { return Parser.place(); }

private:
  data::CsvParser Parser;
  LineReader Read;
};

/// KONECT's is called README.NAME.
bool isNamedReadme(const fs::path &File) {
  const std::string Name = data::lowered(File.filename().string());
  return Name == "readme" || Name.starts_with("readme.");
}

} // namespace

bool isPlainText(const fs::path &File) {
  using enum data::FileKind;
  const data::FileKind Kind = data::classifyFile(File).Kind;
  return !isFolder(File) &&
         (Kind == Csv || Kind == Text || Kind == Unknown || Kind == NotData);
}

bool nextFilled(data::CsvParser &Parser) {
  while (Parser.next())
    if (!Parser.isEmpty())
      return true;
  return false;
}

std::vector<Words> readTop(const fs::path &Path, const data::CsvSyntax &Syntax,
                           int64_t FirstLine, size_t Count) {
  std::vector<Words> Top;
  for (data::CsvParser Parser(Path, Syntax);
       Top.size() < Count && nextFilled(Parser);) {
    if (Parser.line() < FirstLine)
      continue;
    Words &Row = Top.emplace_back();
    for (const Cell &Value : Parser.cells())
      Row.emplace_back(Value.text());
  }
  return Top;
}

Words readBanner(const fs::path &Path) {
  Words Banner;
  for (data::CsvParser Parser(Path, WholeLines); nextFilled(Parser);) {
    const std::string_view Line = Parser.cells().front().text();
    if (!Line.starts_with('#') && !Line.starts_with('%'))
      break;
    Banner.emplace_back(Line);
  }
  return Banner;
}

Words splitLine(std::string_view Text, std::string_view Separator) {
  const bool Blanks = Separator == " ";
  Words Parts;
  for (size_t Start = 0; Start <= Text.size();) {
    const size_t End = std::min(Blanks ? Text.find_first_of(" \t", Start)
                                       : Text.find(Separator, Start),
                                Text.size());
    if (!Blanks || End > Start)
      Parts.emplace_back(data::trimmed(Text.substr(Start, End - Start)));
    Start = End + Separator.size();
  }
  return Parts;
}

Rows openLines(const fs::path &Path, const data::CsvSyntax &Syntax,
               Words Headings, LineReader Read) {
  return std::make_unique<LineRows>(Path, Syntax, std::move(Headings),
                                    std::move(Read));
}

Rows openSeparated(const fs::path &Path, const std::string &Separator,
                   const std::string &Place) {
  // pandas takes a longer separator as a regular expression.
  const std::string Mark =
      Separator == "\\t" ? "\t" : (Separator == "\\s+" ? " " : Separator);
  if (Mark.size() != 1 || Mark.find_first_of("\"\r\n") == 0)
    throw Error(fmt::format("{}: the separator {} cannot be read; save the "
                            "files with one character between their cells",
                            Place, quote(Separator)));
  Rows Table = data::openHeaderless(Path, {Mark[0]}, data::EmptyRows::Skip);
  if (!Table->next())
    throw Error(Path.string() + ": the file is empty; a table needs at least a "
                                "header that names its columns");
  for (size_t I = 0; I < Table->Cells.size(); ++I)
    Table->Headings[I] = Table->Cells[I].text();
  return Table;
}

std::optional<fs::path> soleFile(const fs::path &Path) {
  if (!isFolder(Path))
    return Path;
  std::vector<fs::path> Files = data::listFolder(Path);
  std::erase_if(Files, isNamedReadme);
  if (Files.size() != 1 || isFolder(Files.front()))
    return std::nullopt;
  return Files.front();
}

fs::path requireSoleFile(const fs::path &Path) {
  if (const auto File = soleFile(Path))
    return *File;
  throw Error(Path.string() + ": name the file that holds the edges");
}

void noteUnusedFiles(const fs::path &Path, std::span<const fs::path> Used) {
  if (!isFolder(Path))
    return;
  Words Unused;
  for (const fs::path &File : data::listFolder(Path))
    if (!isNamedReadme(File) && std::ranges::count(Used, File) == 0)
      Unused.push_back(File.filename());
  if (!Unused.empty())
    note(fmt::format("{}: left out, as no part of this layout: {}",
                     Path.string(), data::listNames(Unused)));
}

SplitFiles findSplitFiles(const fs::path &Folder, std::string_view Suffix) {
  SplitFiles Files;
  for (const auto &[Name, Part] : {std::pair("train", data::Split::Train),
                                   {"valid", data::Split::Validation},
                                   {"val", data::Split::Validation},
                                   {"dev", data::Split::Validation},
                                   {"test", data::Split::Test}})
    for (const char *Extension : {".txt", ".tsv", ".csv"})
      if (const auto File =
              findFile(Folder / fmt::format("{}{}{}", Name, Suffix, Extension)))
        Files.emplace_back(*File, Part);
  return Files;
}

bool holdsSplitFiles(const fs::path &Folder) {
  const SplitFiles Files = findSplitFiles(Folder);
  const auto IsOtherTable = [&](const fs::path &Entry) {
    // Lists of names often lie beside the splits, as in entities.txt.
    return data::tableOf(Entry) &&
           data::kindOf(Entry) != data::FileKind::Text &&
           data::kindOf(Entry) != data::FileKind::Unknown &&
           std::ranges::count(Files, Entry, &SplitFiles::value_type::first) ==
               0;
  };
  return !Files.empty() && Files.front().second == data::Split::Train &&
         std::ranges::none_of(data::listFolder(Folder), IsOtherTable);
}

std::optional<fs::path> firstEdgeFile(const fs::path &Path) {
  if (holdsSplitFiles(Path))
    return findSplitFiles(Path).front().first;
  return soleFile(Path);
}

std::function<Rows()> joinSplitFiles(
    const fs::path &Path, const SplitFiles &Files,
    const std::function<std::function<Rows()>(const fs::path &)> &Prepare) {
  if (Files.empty())
    return Prepare(requireSoleFile(Path));
  std::vector<std::function<Rows()>> Parts;
  for (const auto &[File, Part] : Files)
    Parts.emplace_back([Open = Prepare(File), Part = Part] {
      return prependColumn(Open(), "split", [=](const RowSource &) {
        return Cell::of(spell(Part));
      });
    });
  return [=] { return concatenate(Path, Parts); };
}

} // namespace gnnc::importer
