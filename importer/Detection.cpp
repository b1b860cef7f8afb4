#include "importer/Detection.h"

#include "importer/files/Files.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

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

} // namespace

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

} // namespace gnnc::importer
