#include "importer/layouts/Layout.h"

#include "importer/files/Files.h"
#include "runtime/data/formats/Values.h"
#include "runtime/data/tables/Folder.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace gnnc::importer {
namespace {

struct Reader {
  std::string_view Name;
  bool (*Detect)(const fs::path &);
  void (*Read)(const fs::path &, const LayoutOptions &, Layout &);
  /// Whether it follows --undirected and --directed.
  bool TakesDirections = false;
};

/// The more particular a layout's signs, the earlier it is tried. One with no
/// name is only ever detected.
constexpr auto Readers = std::to_array<Reader>({
    {"dgl-csv", isDglCsv, readDglCsv},
    {"graphbolt", isGraphBolt, readGraphBolt},
    {"ogb", isOgb, readOgb, true},
    {"tu", isTu, readTu},
    {"graphstorm", isGraphStorm, readGraphStorm},
    {"konect", isKonect, readKonect, true},
    {"movielens", isMovieLens, readMovieLens},
    {"planetoid", isPlanetoid, readPlanetoid, true},
    {"openke", isOpenKe, readOpenKe},
    {"graphml", isGraphMl, readGraphMl},
    {"n-triples", isNTriples, readNTriples},
    {"extxyz", isXyz, readXyz},
    {"npz", isNpzGraph, readNpzGraph},
    {"", isForeignFile, refuseForeignFile},
    {"", isLoneTable, readLoneTable, true},
    {"adjacency-list", isAdjacencyList, readAdjacencyList, true},
    {"triples", isTriples, readTriples, true},
    {"tables", isTables, readTables},
    {"matrix-market", isMatrices, readMatrices},
    {"edge-list", isEdgeList, readEdgeList, true},
    {"", holdsAnyTable, readTables},
});

fs::path withoutGzip(const fs::path &Path) {
  return data::lowered(Path.extension().string()) == ".gz" ? Path.stem()
                                                           : Path.filename();
}

} // namespace

void Layout::add(plan::Table Set, std::function<data::Rows()> Open) {
  if (Open)
    Source.Tables.push_back(
        {Set.Name,
         [Open = std::move(Open)](const data::Request &) { return Open(); }});
  Sets.push_back(std::move(Set));
}

plan::Table graphSet(std::string Name) {
  return {std::move(Name), plan::TableKind::Graphs};
}

plan::Table nodeSet(std::string Name, std::string Graphs) {
  return {std::move(Name), plan::TableKind::Nodes, std::move(Graphs)};
}

plan::Table edgeSet(std::string Name, std::string Source,
                    std::string Destination) {
  return {std::move(Name), plan::TableKind::Edges, "", std::move(Source),
          std::move(Destination)};
}

plan::Table nameRelation(plan::Table Set, std::span<const plan::Table> All) {
  if (Set.Kind == plan::TableKind::Edges &&
      std::ranges::count(All, Set.Name, &plan::Table::Name) > 1)
    Set.Name = fmt::format("{}_{}_{}", Set.Source, Set.Name, Set.Destination);
  return Set;
}

std::vector<std::string> formatNames() {
  std::vector<std::string> Names;
  for (const Reader &Candidate : Readers)
    if (!Candidate.Name.empty())
      Names.emplace_back(Candidate.Name);
  return Names;
}

Layout openLayout(const fs::path &Path, const LayoutOptions &Options) {
  if (std::error_code Ignored; !fs::exists(Path, Ignored))
    throw Error("cannot read " + Path.string() + ": no such file or folder");
  const auto *Chosen =
      std::ranges::find_if(Readers, [&](const Reader &Candidate) {
        return Options.Format.empty() ? Candidate.Detect(Path)
                                      : Options.Format == Candidate.Name;
      });
  if (Chosen == Readers.end())
    throw Error(fmt::format("{}: found no data in a known layout ({}); a table "
                            "folder has one .csv, .tsv or .parquet file for "
                            "each node set and edge set",
                            Path.string(), fmt::join(formatNames(), ", ")));
  Layout Result{std::string(Chosen->Name), {Path}};
  Chosen->Read(Path, Options, Result);
  if (Options.Undirected &&
      (!Chosen->TakesDirections || Result.Format == "tables"))
    throw UsageError(fmt::format("--undirected and --directed do not apply to "
                                 "the layout {}; a model can use "
                                 "`undirected(EDGES)`",
                                 quote(Result.Format)));
  return Result;
}

std::optional<size_t> chooseSplit(const std::string &Place,
                                  const std::vector<std::string> &Names,
                                  const std::string &Asked) {
  if (const auto Found = std::ranges::find(Names, Asked); Found != Names.end())
    return static_cast<size_t>(Found - Names.begin());
  if (Asked == "none" || (Asked.empty() && Names.empty()))
    return std::nullopt;
  if (Asked.empty() && Names.size() == 1)
    return 0;
  throw Error(fmt::format("{}: {}; the splits are {}", Place,
                          Asked.empty() ? "choose a split with --split NAME"
                                        : "there is no split " + quote(Asked),
                          data::listNames(Names)));
}

std::optional<fs::path> findFile(const fs::path &Path) {
  std::error_code Ignored;
  for (const fs::path &Candidate : {Path, fs::path(Path.string() + ".gz")})
    if (fs::exists(Candidate, Ignored))
      return Candidate;
  return std::nullopt;
}

fs::path requireFile(const fs::path &Path) {
  if (const auto Found = findFile(Path))
    return *Found;
  throw Error(Path.string() + " is missing, and so is its .gz");
}

std::string stemOf(const fs::path &Path) { return withoutGzip(Path).stem(); }

std::string extensionOf(const fs::path &Path) {
  return data::lowered(withoutGzip(Path).extension().string());
}

std::string identifierFor(std::string_view Name) {
  // A plain form drops or replaces all that is no letter or digit.
  const auto Letters = [](std::string Text) {
    std::erase(Text, '_');
    return Text;
  };
  const bool Spellable =
      Letters(data::lowered(Name)) == Letters(data::plainName(Name));
  const std::string Result =
      Spellable ? std::string(Name) : data::plainName(Name);
  return Result.empty() || data::isDigit(Result.front()) ? "_" + Result
                                                         : Result;
}

} // namespace gnnc::importer
