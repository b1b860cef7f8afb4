// Other tools' layouts, each presented as the tables of a table folder.

#ifndef GNNC_IMPORTER_LAYOUTS_LAYOUT_H
#define GNNC_IMPORTER_LAYOUTS_LAYOUT_H

#include "runtime/abi/Model.h"
#include "runtime/data/tables/Folder.h"
#include "runtime/data/tables/Source.h"

#include <array>
#include <filesystem>
#include <set>

namespace gnnc::importer {

namespace fs = std::filesystem;

struct Layout {
  /// As `--format` spells it.
  std::string Format;
  data::DataSource Source;
  /// The sets whose kind and ends are known, without fields. Those of the other
  /// tables are inferred. A set here needs no table.
  std::vector<plan::Table> Sets;
  /// The columns that hold names whatever they look like, as a table and a
  /// plain heading.
  std::set<std::pair<std::string, std::string>> Named;
  /// Nothing but the layout says that both ends of its edges are one set.
  bool AssumesOneSet = false;
  /// "1,5" is two numbers.
  bool CommasMakeLists = false;

  /// Adds a set, with a table if `Open` is not null.
  void add(plan::Table Set, std::function<data::Rows()> Open = nullptr);
};

plan::Table graphSet(std::string Name);
plan::Table nodeSet(std::string Name, std::string Graphs = "");
plan::Table edgeSet(std::string Name, std::string Source,
                    std::string Destination);

/// `Set`, with its ends added to its name if another of `All` has that name.
plan::Table nameRelation(plan::Table Set, std::span<const plan::Table> All);

struct LayoutOptions {
  /// Empty to detect it.
  std::string Format;
  /// Which of the data's splits or tasks to take, or "none".
  std::string Split;
  /// Whether the first line of an edge list or of triples is a header.
  std::optional<bool> Header;
  /// Whether each edge gets its reverse, whatever the data says.
  std::optional<bool> Undirected;
  /// The columns that the user will rename to `src` and `dst`, or empty.
  std::array<std::string, 2> Ends;
  /// The user says which node sets the edges join.
  bool SetsGiven = false;
};

// For each layout: whether `Path` seems to be in it, and its reader.

bool isDglCsv(const fs::path &Path);
void readDglCsv(const fs::path &Path, const LayoutOptions &Options,
                Layout &Out);
bool isGraphBolt(const fs::path &Path);
void readGraphBolt(const fs::path &Path, const LayoutOptions &Options,
                   Layout &Out);
bool isOgb(const fs::path &Path);
void readOgb(const fs::path &Path, const LayoutOptions &Options, Layout &Out);
bool isTu(const fs::path &Path);
void readTu(const fs::path &Path, const LayoutOptions &Options, Layout &Out);
bool isGraphStorm(const fs::path &Path);
void readGraphStorm(const fs::path &Path, const LayoutOptions &Options,
                    Layout &Out);
bool isKonect(const fs::path &Path);
void readKonect(const fs::path &Path, const LayoutOptions &Options,
                Layout &Out);
bool isMovieLens(const fs::path &Path);
void readMovieLens(const fs::path &Path, const LayoutOptions &Options,
                   Layout &Out);
bool isPlanetoid(const fs::path &Path);
void readPlanetoid(const fs::path &Path, const LayoutOptions &Options,
                   Layout &Out);
bool isOpenKe(const fs::path &Path);
void readOpenKe(const fs::path &Path, const LayoutOptions &Options,
                Layout &Out);
bool isAdjacencyList(const fs::path &Path);
void readAdjacencyList(const fs::path &Path, const LayoutOptions &Options,
                       Layout &Out);
bool isTriples(const fs::path &Path);
void readTriples(const fs::path &Path, const LayoutOptions &Options,
                 Layout &Out);
bool isMatrices(const fs::path &Path);
void readMatrices(const fs::path &Path, const LayoutOptions &Options,
                  Layout &Out);
bool isEdgeList(const fs::path &Path);
void readEdgeList(const fs::path &Path, const LayoutOptions &Options,
                  Layout &Out);

/// Takes a table with headings, in any format, as an edge list.
void readEdgeTable(std::function<data::Rows()> Open,
                   const LayoutOptions &Options, Layout &Out);

/// The source and destination columns, if the headings leave no doubt.
std::optional<std::pair<size_t, size_t>>
findEnds(const std::vector<std::string> &Headings);

/// Opens a Parquet file or a folder of parts. A build without Arrow says so.
data::Rows openParquet(const fs::path &Path);

// Helpers for the readers.

using data::isFolder;

/// The files of the folder `Path` that may hold data, or else `Path` itself.
std::vector<fs::path> listDataIn(const fs::path &Path);

/// A table folder, by a file that no other layout would have.
bool isTables(const fs::path &Path);

/// The one of `Names` that `Asked` picks with `--split`, or nothing for "none"
/// or if there are none. Throws an Error at `Place` if that is not settled.
std::optional<size_t> chooseSplit(const std::string &Place,
                                  const std::vector<std::string> &Names,
                                  const std::string &Asked);

/// `Path` or its packed form, `Path.gz`, whichever exists.
std::optional<fs::path> findFile(const fs::path &Path);

/// The same, but throws an Error if there is neither.
fs::path requireFile(const fs::path &Path);

/// The file's name without ".gz" and without its extension.
std::string stemOf(const fs::path &Path);

/// The extension before any ".gz", in lower case.
std::string extensionOf(const fs::path &Path);

/// `Name` if a model can spell it, or else a name with the same plain form.
std::string identifierFor(std::string_view Name);

} // namespace gnnc::importer

#endif
