#include "runtime/data/tables/Folder.h"

#include "runtime/data/formats/Csv.h"
#include "runtime/data/formats/JsonLines.h"
#include "runtime/data/formats/MatrixMarket.h"
#include "runtime/data/formats/Npy.h"
#include "runtime/data/formats/Parts.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace fs = std::filesystem;

namespace gnnc::data {
namespace {

struct File {
  fs::path Path;
  FileKind Kind;
  std::string Table;
  /// Empty for a file of many columns.
  std::string Column;
  /// Opens a sheet of a workbook.
  std::function<Rows(const Request &)> OpenSheet;
  /// The keys of JSON Lines, which take a pass to find.
  std::shared_ptr<std::vector<std::string>> Headings =
      std::make_shared<std::vector<std::string>>();
};

bool isTableKind(FileKind Kind) { return Kind <= FileKind::Npz; }

FileKind kindOfPart(const fs::path &Part) {
  const FileName Name = classifyFile(Part);
  if (Name.Extension == ".json")
    return FileKind::JsonLines;
  return Name.Extension.empty() || Name.Extension == ".part" ? FileKind::Text
                                                             : Name.Kind;
}

std::optional<File> classify(const fs::path &Path) {
  const FileName Name = classifyFile(Path);
  if (isFolder(Path)) {
    const std::vector<fs::path> Parts = listParts(Path);
    if (Parts.empty())
      return std::nullopt;
    // Spark's users often call the folder "paper.csv".
    const bool Suffixed = isTableKind(Name.Kind) || Name.Extension == ".json";
    return File{Path, kindOfPart(Parts.front()),
                Suffixed ? Name.Stem : Path.filename().string()};
  }
  if (Name.Kind == FileKind::NotData)
    return std::nullopt;
  // The extension is all that tells cora.cites from cora.content.
  if (Name.Kind == FileKind::Unknown)
    return File{Path, Name.Kind, plainName(Name.Stem + Name.Extension)};
  const size_t Dot = Name.Stem.find('.');
  if (Name.Kind < FileKind::Npz || Name.Kind > FileKind::MatrixMarket ||
      Dot == std::string::npos)
    return File{Path, Name.Kind, Name.Stem};
  return File{Path, Name.Kind, Name.Stem.substr(0, Dot),
              Name.Stem.substr(Dot + 1)};
}

/// A file for each sheet: a lone one takes the workbook's name.
std::vector<File> splitSheets(const File &Book, const ImportReaders &Readers) {
  std::vector<TableSource> Sheets;
  try {
    Sheets = Readers.ListSheets(Book.Path);
  } catch (const Error &Failure) {
    // It waits, so that the table can still be skipped.
    Sheets = {
        {"", [Failure](const Request &) -> Rows { throw Error(Failure); }}};
  }
  std::vector<File> Files;
  for (const TableSource &Sheet : Sheets) {
    File &Added = Files.emplace_back(Book);
    Added.OpenSheet = Sheet.Open;
    const bool Unnamed = lowered(Sheet.Name).starts_with("sheet");
    if (Sheets.size() > 1)
      Added.Table = Unnamed ? Book.Table + "_" + Sheet.Name : Sheet.Name;
  }
  return Files;
}

bool isWanted(const File &Candidate, const Request &Wanted) {
  const std::string Column = plainName(Candidate.Column);
  const auto Numbered = splitNumbered(Column);
  return Wanted.Everything || Candidate.Column.empty() ||
         std::ranges::any_of(Wanted.Columns, [&](const std::string &Name) {
           return plainName(Name) == Column ||
                  (Numbered && plainName(Name) == Numbered->first);
         });
}

[[noreturn]] void refuseFile(const File &Source, const fs::path &Path,
                             const ImportReaders &Readers) {
  throw Error(explainUnread(Path) +
              (Readers.OpenParquet
                   ? "; or leave it out with --skip " + quote(Source.Table)
                   : ""));
}

/// Opens `Path`, which is `Source` or one of its parts.
Rows openText(const File &Source, const fs::path &Path, const Request &Wanted,
              bool Alone) {
  if (Source.Kind == FileKind::JsonLines)
    return openJsonLines(Path, *Source.Headings);
  return openCsv(Path, Wanted.Columns, Wanted.Keys, Alone, Wanted.Header);
}

Rows openTextTable(const File &Source, const Request &Wanted, bool Alone) {
  const bool InParts = isFolder(Source.Path);
  std::vector<fs::path> Files =
      InParts ? listParts(Source.Path) : std::vector{Source.Path};
  for (const fs::path &Part : Files)
    if (InParts && kindOfPart(Part) != Source.Kind)
      throw Error(fmt::format("{} and {} are parts of one table, but are in "
                              "different formats",
                              Files.front().string(), Part.string()));
  if (Source.Kind == FileKind::JsonLines && Source.Headings->empty())
    *Source.Headings = findJsonHeadings(Files);
  if (!InParts)
    return openText(Source, Source.Path, Wanted, Alone);
  // A part with no rows may have no header either.
  std::erase_if(Files, [](const fs::path &Part) {
    std::string Text;
    return !TextInput(Part).read(Text);
  });
  if (Files.empty())
    throw Error(Source.Path.string() + ": all of its parts are empty");
  std::vector<std::function<Rows()>> Parts;
  for (const fs::path &Part : Files)
    Parts.emplace_back([=] {
      const fs::path Partition =
          Part.parent_path().lexically_relative(Source.Path);
      return withPartition(openText(Source, Part, Wanted, Alone), Partition);
    });
  return concatenate(Source.Path, std::move(Parts));
}

Rows openForImport(const File &Source, const Request &Wanted,
                   const ImportReaders &Readers) {
  const bool Parquet = Source.Kind == FileKind::Parquet,
             Npz = Source.Kind == FileKind::Npz;
  if (!Readers.OpenParquet)
    throw Error(fmt::format(
        "{}: a trainer does not read {}; convert the folder with `gnnc "
        "import`, and pass the store as --data",
        Source.Path.string(), Parquet ? "Parquet" : (Npz ? ".npz" : ".xlsx")));
  if (Parquet)
    return Readers.OpenParquet(Source.Path);
  if (isFolder(Source.Path))
    throw Error(Source.Path.string() + ": the parts of a table must be text or "
                                       "Parquet");
  return Npz ? Readers.OpenNpz(Source.Path, Source.Column)
             : Source.OpenSheet(Wanted);
}

Rows openFile(const File &Source, const Request &Wanted, bool Alone,
              const ImportReaders &Readers) {
  using enum FileKind;
  const FileKind Kind = Source.Kind;
  if (Kind == Npy && !Source.Column.empty())
    return openNpy(mapNpy(Source.Path), Source.Column);
  if (Kind == MatrixMarket && !Source.Column.empty())
    return openMatrixMarket(Source.Path, Source.Column);
  if (Kind == Parquet || Kind == Workbook || Kind == Npz)
    return openForImport(Source, Wanted, Readers);
  // Whoever names the columns of a file has said that it is a text table.
  if (isTableKind(Kind) || (Kind == Unknown && !Wanted.Header.empty()))
    return openTextTable(Source, Wanted, Alone);
  refuseFile(Source,
             isFolder(Source.Path) ? listParts(Source.Path).front()
                                   : Source.Path,
             Readers);
}

/// Puts a table's main file first, and takes out those that are other copies of
/// it, such as the workbook or the archive that a CSV file came from.
std::vector<File> removeCopies(std::vector<File> &Files, bool Importing) {
  std::ranges::sort(Files, {}, [](const File &Each) {
    return std::tie(Each.Column, Each.Kind, Each.Path);
  });
  const File Main = Files.front();
  const bool HasColumns = !Files.back().Column.empty();
  const auto IsCopy = [&](const File &Each) {
    if (!Each.Column.empty())
      return !Importing && Each.Kind == FileKind::Npz &&
             isTableKind(Main.Kind) && Main.Kind != FileKind::Npz;
    if (!isTableKind(Each.Kind))
      return HasColumns || isTableKind(Main.Kind);
    const bool Joins =
        Each.Kind == FileKind::Parquet || Each.Kind == FileKind::Npz;
    return Each.Kind != Main.Kind && !(Importing && Joins);
  };
  std::vector<File> Copies;
  std::ranges::copy_if(Files, std::back_inserter(Copies), IsCopy);
  std::erase_if(Files, IsCopy);
  return Copies;
}

Rows openTable(const std::vector<File> &Files, const Request &Wanted,
               const ImportReaders &Readers) {
  const bool Alone = std::ranges::count_if(Files, [&](const File &Each) {
                       return isWanted(Each, Wanted);
                     }) <= 1;
  std::vector<Rows> Parts;
  for (size_t I = 0; I < Files.size(); ++I) {
    if (!isWanted(Files[I], Wanted))
      continue;
    // The arrays of a .npz file are more columns of the table.
    if (I > 0 && Files[I].Column == Files[I - 1].Column &&
        (Files[I].Kind != FileKind::Npz || !Files[I].Column.empty()))
      throw Error(fmt::format("{} and {} could both be the data; remove one",
                              Files[I - 1].Path.string(),
                              Files[I].Path.string()));
    Parts.push_back(openFile(Files[I], Wanted, Alone, Readers));
  }
  // Even a column that is not wanted says how many rows there are.
  if (Parts.empty())
    Parts.push_back(openFile(Files.front(), Wanted, Alone, Readers));
  return joinColumns(std::move(Parts));
}

TableSource makeTable(const std::string &Name, std::vector<File> Files,
                      const ImportReaders &Readers) {
  const std::vector<File> Copies =
      removeCopies(Files, static_cast<bool>(Readers.OpenParquet));
  TableSource Table{
      Name, [=](const Request &Wanted) {
        for (const File &Copy : Copies)
          noteOnce(fmt::format("{} is not read, because {} has the table {}",
                               Copy.Path.string(), Files.front().Path.string(),
                               quote(Name)));
        return openTable(Files, Wanted, Readers);
      }};
  Table.File = Files.front().Path;
  return Table;
}

/// Such as "part-00000-c000.csv" from Spark, or "part.0.csv" and "0.part" from
/// Dask.
bool isCalledPart(const fs::path &Path) {
  const std::string Name = lowered(Path.filename().string());
  return (Name.starts_with("part") && Name.size() > 5 && isDigit(Name[5])) ||
         (Name.ends_with(".part") && isDigit(Name[0]));
}

} // namespace

FileKind kindOf(const fs::path &Entry) {
  const std::optional<File> Found = classify(Entry);
  return Found ? Found->Kind : FileKind::NotData;
}

bool needsImport(const fs::path &Entry) {
  const FileKind Kind = kindOf(Entry);
  return Kind == FileKind::Parquet || Kind == FileKind::Workbook ||
         Kind == FileKind::Npz;
}

std::optional<std::string> tableOf(const fs::path &Entry) {
  const std::optional<File> Found = classify(Entry);
  return Found ? std::optional(Found->Table) : std::nullopt;
}

bool isFolder(const fs::path &Path) {
  std::error_code Ignored;
  return fs::is_directory(Path, Ignored);
}

std::vector<fs::path> listFolder(const fs::path &Folder) {
  std::vector<fs::path> Entries;
  std::error_code Failure;
  for (fs::directory_iterator Entry(Folder, Failure), End;
       !Failure && Entry != End; Entry.increment(Failure))
    if (!Entry->path().filename().string().starts_with('.'))
      Entries.push_back(Entry->path());
  if (Failure)
    throw Error(fmt::format("cannot read the folder {}: {}", Folder.string(),
                            Failure.message()));
  std::ranges::sort(Entries);
  return Entries;
}

std::vector<fs::path> listParts(const fs::path &Folder) {
  std::vector<fs::path> Parts;
  std::error_code Failure;
  bool Sure = fs::exists(Folder / "_SUCCESS", Failure);
  for (fs::recursive_directory_iterator Entry(Folder, Failure), End;
       !Failure && Entry != End; Entry.increment(Failure)) {
    const std::string Name = lowered(Entry->path().filename().string());
    const bool Nested = isFolder(Entry->path());
    // Only the folders of a partition, such as "year=2020", hold more parts.
    if (Nested && Name.find('=') == std::string::npos)
      Entry.disable_recursion_pending();
    if (Nested || Name.starts_with('.') || Name.starts_with('_'))
      continue;
    const bool CalledPart = isCalledPart(Entry->path());
    if (!(CalledPart && !Entry->path().has_extension()) &&
        classifyFile(Entry->path()).Kind == FileKind::NotData)
      continue;
    Sure |= CalledPart || Entry.depth() > 0;
    Parts.push_back(Entry->path());
  }
  const auto IsParquet = [](const fs::path &Part) {
    return classifyFile(Part).Kind == FileKind::Parquet;
  };
  if (!Sure || std::ranges::any_of(Parts, IsParquet))
    std::erase_if(Parts, [&](const fs::path &Part) {
      return !IsParquet(Part) && !isCalledPart(Part);
    });
  // Comparing lengths first puts part-2 before part-10.
  std::ranges::sort(Parts, {}, [](const fs::path &Part) {
    const size_t Packing = Part.native().ends_with(".gz") ? 3 : 0;
    return std::tuple(Part.parent_path(), Part.native().size() - Packing, Part);
  });
  return Parts;
}

std::vector<fs::path> listParquetParts(const fs::path &Folder) {
  return kindOf(Folder) == FileKind::Parquet ? listParts(Folder)
                                             : std::vector<fs::path>();
}

DataSource openFolder(const fs::path &Folder, const ImportReaders &Readers) {
  return openEntries(Folder, listFolder(Folder), Readers);
}

DataSource openEntries(const fs::path &Origin,
                       std::span<const fs::path> Entries,
                       const ImportReaders &Readers) {
  std::map<std::string, std::vector<File>> Tables;
  for (const fs::path &Path : Entries) {
    const std::optional<File> Found = classify(Path);
    if (Found && Found->Kind == FileKind::Workbook && Readers.ListSheets)
      for (const File &Sheet : splitSheets(*Found, Readers))
        Tables[Sheet.Table].push_back(Sheet);
    else if (Found)
      Tables[Found->Table].push_back(*Found);
  }
  DataSource Source{Origin};
  for (const auto &[Name, Files] : Tables)
    Source.Tables.push_back(makeTable(Name, Files, Readers));
  return Source;
}

} // namespace gnnc::data
