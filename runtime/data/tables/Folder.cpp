#include "runtime/data/tables/Folder.h"

#include "runtime/data/formats/Csv.h"
#include "runtime/data/formats/MatrixMarket.h"
#include "runtime/data/formats/Npy.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace fs = std::filesystem;

namespace gnnc::data {
namespace {

enum class Format : uint8_t { Text, Parquet, Npy, MatrixMarket };

struct File {
  fs::path Path;
  Format Kind;
  std::string Table;
  /// Empty for a file of many columns.
  std::string Column;
};

std::optional<File> classify(const fs::path &Path) {
  fs::path Name = Path.filename();
  if (lowered(Name.extension().string()) == ".gz")
    Name = Name.stem();
  const std::string Suffix = lowered(Name.extension().string());
  const std::string Stem = Name.stem();
  if (Suffix == ".csv" || Suffix == ".tsv")
    return File{Path, Format::Text, Stem};
  if (Suffix == ".parquet")
    return File{Path, Format::Parquet, Stem};
  if (isFolder(Path) && !listParquetParts(Path).empty())
    return File{Path, Format::Parquet, Name};
  const size_t Dot = Stem.find('.');
  if ((Suffix != ".npy" && Suffix != ".mtx") || Dot == std::string::npos)
    return std::nullopt;
  return File{Path, Suffix == ".npy" ? Format::Npy : Format::MatrixMarket,
              Stem.substr(0, Dot), Stem.substr(Dot + 1)};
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

Rows openFile(const File &Source, const Request &Wanted, bool Alone,
              const ParquetOpener &OpenParquet) {
  if (Source.Kind == Format::Text)
    return openCsv(Source.Path, Wanted.Columns, Wanted.Keys, Alone);
  if (Source.Kind == Format::Npy)
    return openNpy(Source.Path, Source.Column);
  if (Source.Kind == Format::MatrixMarket)
    return openMatrixMarket(Source.Path, Source.Column);
  if (!OpenParquet)
    throw Error(Source.Path.string() +
                ": a trainer does not read Parquet; convert the folder with "
                "`gnnc import`, and pass the store as --data");
  return OpenParquet(Source.Path);
}

Rows openTable(std::vector<File> Files, const Request &Wanted,
               const ParquetOpener &OpenParquet) {
  const auto IsIn = [](Format Kind) {
    return [Kind](const File &Candidate) { return Candidate.Kind == Kind; };
  };
  if (!OpenParquet && std::ranges::any_of(Files, IsIn(Format::Text)))
    std::erase_if(Files, IsIn(Format::Parquet));
  std::ranges::sort(Files, {},
                    [](const File &F) { return std::tie(F.Column, F.Path); });
  const bool Alone = std::ranges::count_if(Files, [&](const File &Each) {
                       return isWanted(Each, Wanted);
                     }) <= 1;
  std::vector<Rows> Parts;
  for (size_t I = 0; I < Files.size(); ++I) {
    if (!isWanted(Files[I], Wanted))
      continue;
    if (I > 0 && Files[I].Column == Files[I - 1].Column)
      throw Error(fmt::format("{} and {} could both be the data; remove one",
                              Files[I - 1].Path.string(),
                              Files[I].Path.string()));
    Parts.push_back(openFile(Files[I], Wanted, Alone, OpenParquet));
  }
  // Even a column that is not wanted says how many rows there are.
  if (Parts.empty())
    Parts.push_back(openFile(Files.front(), Wanted, Alone, OpenParquet));
  return joinColumns(std::move(Parts));
}

} // namespace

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

std::vector<fs::path> listParquetParts(const fs::path &Folder) {
  std::vector<fs::path> Parts;
  std::error_code Failure;
  for (fs::recursive_directory_iterator Entry(Folder, Failure), End;
       !Failure && Entry != End; Entry.increment(Failure)) {
    const std::string Name = lowered(Entry->path().filename().string());
    const bool Nested = isFolder(Entry->path());
    // Only the folders of a partition, such as "year=2020", hold more parts.
    if (Nested && Name.find('=') == std::string::npos)
      Entry.disable_recursion_pending();
    if (!Nested && Name.ends_with(".parquet") && !Name.starts_with('.') &&
        !Name.starts_with('_'))
      Parts.push_back(Entry->path());
  }
  // Comparing lengths first puts part-2 before part-10.
  std::ranges::sort(Parts, {}, [](const fs::path &Part) {
    return std::tuple(Part.parent_path(), Part.native().size(), Part);
  });
  return Parts;
}

DataSource openFolder(const fs::path &Folder,
                      const ParquetOpener &OpenParquet) {
  std::map<std::string, std::vector<File>> Tables;
  for (const fs::path &Path : listFolder(Folder))
    if (const auto Found = classify(Path))
      Tables[Found->Table].push_back(*Found);
  DataSource Source{Folder};
  for (const auto &[Name, Files] : Tables)
    Source.Tables.push_back(
        {Name, [Files = Files, OpenParquet](const Request &Wanted) {
           return openTable(Files, Wanted, OpenParquet);
         }});
  return Source;
}

} // namespace gnnc::data
