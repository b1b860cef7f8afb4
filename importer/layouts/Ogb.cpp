// The Open Graph Benchmark's raw CSV files. A homogeneous dataset is read as a
// heterogeneous one with one type of each.

#include "importer/layouts/EdgeRows.h"
#include "runtime/data/formats/Csv.h"
#include "runtime/data/formats/Limits.h"
#include "runtime/data/formats/Values.h"
#include "runtime/data/tables/Folder.h"

#include <fmt/format.h>

#include <regex>

namespace gnnc::importer {
namespace {

/// Where each graph's nodes or edges start, and then their number.
struct Ranges {
  std::string Origin;
  std::shared_ptr<Array<int64_t>> Starts = std::make_shared<Array<int64_t>>(1);

  int64_t graphs() const { return std::ssize(*Starts) - 1; }
  int64_t start(int64_t Graph) const {
    return (*Starts)[static_cast<size_t>(Graph)];
  }
  int64_t total() const { return start(graphs()); }

  void addGraph(const RowSource &In, size_t Column) const {
    Starts->append(total() + readIndex(In, Column, data::MaxRows + 1 - total(),
                                       "a count"));
  }

  /// Each row's graph.
  Rows column() const {
    return generateColumn(Origin, "graph", total(),
                          [*this, Graph = int64_t{0}](int64_t Row) mutable {
                            while (start(Graph + 1) <= Row)
                              ++Graph;
                            return Cell::of(&Graph);
                          });
  }
};

Rows openIndexes(const fs::path &Path, std::vector<std::string> Headings) {
  const size_t Columns = Headings.size();
  return withHeadings(data::openHeaderless(requireFile(Path), {},
                                           data::EmptyRows::Skip, Columns),
                      std::move(Headings));
}

Ranges readRanges(const fs::path &Path) {
  const Rows Counts = openIndexes(Path, {"count"});
  Ranges Result{"the sum of " + Counts->Origin};
  while (Counts->next())
    Result.addGraph(*Counts, 0);
  return Result;
}

Rows openValues(const fs::path &Path) {
  return data::openHeaderless(Path, {}, data::EmptyRows::Keep);
}

/// OGB takes a few columns of integers as one category each.
bool holdsCategories(const fs::path &Path) {
  constexpr size_t MostColumns = 32, SampledRows = 1000;
  const Rows Values = openValues(Path);
  for (size_t Row = 0; Row < SampledRows && Values->next(); ++Row)
    for (const Cell &Value : Values->Cells)
      if (data::parseRowNumber(Value.text()) < 0)
        return false;
  return Values->Cells.size() <= MostColumns;
}

bool isRelationFolder(const fs::path &Folder) {
  return Folder.parent_path().filename() == "relations";
}

/// Adds `Kind`-feat, `Kind`-label and extras such as node_year from `Folder`.
void addValues(std::vector<Rows> &Parts, const fs::path &Folder,
               const std::string &Kind) {
  if (!isFolder(Folder))
    return;
  for (const fs::path &File : data::listFolder(Folder)) {
    const std::string Stem = stemOf(File);
    if (File != findFile(Folder / (Stem + ".csv")))
      continue;
    if (Stem == Kind + "-feat")
      Parts.push_back(withNumberedHeadings(openValues(File), "x",
                                           holdsCategories(File) ? "" : "_"));
    else if (Stem == Kind + "-label")
      Parts.push_back(withNumberedHeadings(openValues(File), "y", "_"));
    else if (Stem == "species" && Kind == "node")
      Parts.push_back(withHeadings(openValues(File), {Stem}));
    else if (Stem == Kind + "_reltype" && isRelationFolder(Folder))
      noteOnce("each relation's edge_reltype.csv is left out, since it only "
               "numbers that relation");
    else if (Stem == Kind + "_reltype")
      Parts.push_back(withHeadings(openValues(File), {"rel"}));
    else if (Stem.starts_with(Kind + "_"))
      Parts.push_back(withNumberedHeadings(openValues(File),
                                           Stem.substr(Kind.size() + 1), "_"));
  }
}

std::optional<ListedSplit> readSplit(const fs::path &Folder, int64_t Count) {
  if (Folder.empty() || !findFile(Folder / "train.csv"))
    return std::nullopt;
  ListedSplit Result(Count);
  for (const auto &[Name, Part] : {std::pair("train.csv", data::Split::Train),
                                   {"valid.csv", data::Split::Validation},
                                   {"test.csv", data::Split::Test}})
    for (const Rows List = openIndexes(Folder / Name, {"row"}); List->next();)
      Result.assign(*List, Part);
  return Result;
}

/// An edge's ends are numbered within its graph.
Rows openOgbEdges(const fs::path &Folder, const Ranges &Edges,
                  const Ranges &From, const Ranges &To) {
  std::vector<Rows> Ends;
  Ends.push_back(openIndexes(Folder / "edge.csv", {"src", "dst"}));
  Ends.push_back(Edges.column());
  std::vector<Rows> Parts;
  Parts.push_back(mapRows(
      data::joinColumns(std::move(Ends)), {"src", "dst"},
      [Sides = std::array{From, To}, Global = std::array<int64_t, 2>{}](
          const RowSource &In, std::span<Cell> Out) mutable {
        const int64_t Graph = In.Cells[2].integer();
        for (size_t I = 0; I < Sides.size(); ++I) {
          const int64_t First = Sides[I].start(Graph);
          Global[I] =
              First + readIndex(In, I, Sides[I].start(Graph + 1) - First,
                                "a node of this edge's graph");
          Out[I] = Cell::of(&Global[I]);
        }
        return true;
      }));
  addValues(Parts, Folder, "edge");
  return data::joinColumns(std::move(Parts));
}

fs::path rawFolder(const fs::path &Path) {
  return isFolder(Path / "raw") ? Path / "raw" : Path;
}

// OGB's loader gives each edge its reverse where the package's own table of
// datasets says so. That table is no part of a download.

/// By the name of a published dataset's folder, from the loader or the archive.
std::optional<bool> isUndirectedByName(const fs::path &Root) {
  static const std::regex Undirected(
      "(ogbg_mol.*|(ogb[nlg]_)?(products|proteins|collab|ddi|ppa|ppassoc)|"
      "ogbg_ppi_medium)(_pyg|_dgl)?"),
      Directed("(ogb[nlg]_)?(arxiv|citation(2|_v2)|wikikg(2|_v2)|code2)"
               "(_pyg|_dgl)?");
  const std::string Name = data::plainName(
      fs::weakly_canonical(fs::absolute(Root)).filename().string());
  if (std::regex_match(Name, Undirected))
    return true;
  return std::regex_match(Name, Directed) ? std::optional(false) : std::nullopt;
}

/// By a file or a split that the published datasets have only one way.
std::optional<bool> isUndirectedByContents(const fs::path &Root) {
  for (const auto &[Sign, Undirected] : {std::pair("mapping/mol.csv", true),
                                         {"split/scaffold", true},
                                         {"split/sales_ranking", true},
                                         {"split/species", true},
                                         {"split/throughput", true},
                                         {"split/project", false},
                                         {"raw/edge_reltype.csv", false}})
    if (findFile(Root / Sign))
      return Undirected;
  return std::nullopt;
}

class OgbReader {
public:
  OgbReader(const fs::path &Path, const LayoutOptions &Options, Layout &Out)
      : Raw(rawFolder(Path)), Root(Raw == Path ? Path / ".." : Path),
        Undirected(Options.Undirected), Out(Out) {
    findSplit(Root / "split", Options.Split);
  }

  void read() {
    if (findFile(Raw / "num-node-dict.csv")) {
      readHeterogeneous();
      return;
    }
    if (findFile(Raw / "data.npz"))
      throw Error((Raw / "data.npz").string() +
                  ": OGB's binary layout cannot be read; unzip it, and name "
                  "the arrays as the columns of a table folder");
    addNodes("node", readRanges(Raw / "num-node-list.csv"), {Raw}, SplitFolder);
    addEdges(edgeSet("edge", "node", "node"), Raw);
  }

private:
  void findSplit(const fs::path &Folder, const std::string &Name) {
    std::vector<std::string> Names;
    if (isFolder(Folder))
      for (const fs::path &Entry : data::listFolder(Folder))
        if (isFolder(Entry))
          Names.push_back(Entry.filename());
    const auto Chosen = chooseSplit(Folder, Names, Name);
    if (!Chosen)
      return;
    SplitFolder = Folder / Names[*Chosen];
    const auto HasLists = [](const fs::path &Entry) {
      return findFile(Entry / "train.csv").has_value();
    };
    if (!HasLists(SplitFolder) &&
        std::ranges::none_of(data::listFolder(SplitFolder), HasLists))
      throw Error(
          SplitFolder.string() +
          ": the split has no train.csv, and PyTorch's .pt files cannot be "
          "read; for nodes or graphs, save its row numbers there as train.csv, "
          "valid.csv and test.csv; for links, write the edges of OGB's "
          "get_edge_split() as one table with the columns 'src', 'dst' and "
          "'split'; or pass --split none to do without it");
  }

  /// Adds a table of `Count` rows, which `First` opens the first column of.
  void addRows(plan::Table Set, int64_t Count, std::function<Rows()> First,
               std::vector<fs::path> Folders, const fs::path &Splits) {
    const std::string Kind =
        Set.Kind == plan::TableKind::Graphs ? "graph" : "node";
    Out.add(std::move(Set),
            [=, First = std::move(First), Folders = std::move(Folders),
             Split = readSplit(Splits, Count)] {
              std::vector<Rows> Parts;
              Parts.push_back(First());
              for (const fs::path &Folder : Folders)
                addValues(Parts, Folder, Kind);
              if (Split)
                Parts.push_back(Split->column(Splits));
              return data::joinColumns(std::move(Parts));
            });
  }

  void addNodes(const std::string &Name, const Ranges &Own,
                std::vector<fs::path> Folders, const fs::path &Splits) {
    const bool Many = Own.graphs() > 1 || findFile(Raw / "graph-label.csv");
    if (Many && Nodes.empty())
      addRows(
          graphSet("graph"), Own.graphs(),
          [Own] { return generateIds(Own.Origin, Own.graphs(), 0); }, {Raw},
          SplitFolder);
    Nodes[Name] = Own;
    addRows(
        nodeSet(Name, Many ? "graph" : ""), Own.total(),
        [=] {
          return Many ? Own.column() : generateIds(Own.Origin, Own.total(), 0);
        },
        std::move(Folders), Many ? fs::path() : Splits);
  }

  void addEdges(plan::Table Set, const fs::path &Folder) {
    for (const std::string &End : {Set.Source, Set.Destination})
      if (!Nodes.contains(End))
        throw Error(fmt::format("{}: {} is not a type in num-node-dict.csv",
                                Folder.string(), quote(End)));
    const Ranges Edges = readRanges(Folder / "num-edge-list.csv");
    const Ranges From = Nodes[Set.Source], To = Nodes[Set.Destination];
    if (Edges.graphs() != From.graphs())
      throw Error(fmt::format("{}: num-edge-list.csv counts the edges of {} "
                              "graphs, but the nodes are of {}",
                              Folder.string(), Edges.graphs(), From.graphs()));
    std::function<Rows()> Open = [=] {
      return openOgbEdges(Folder, Edges, From, To);
    };
    // No published dataset with several types is made undirected.
    if (isRelationFolder(Folder)
            ? Undirected == true && Set.Source == Set.Destination
            : needsReverses(Open))
      Open = [Open] { return withReverses(Open(), /*RepeatLoops=*/true); };
    Out.add(std::move(Set), std::move(Open));
  }

  bool needsReverses(const std::function<Rows()> &Open) const {
    if (Undirected)
      return *Undirected;
    std::optional<bool> Known = isUndirectedByName(Root);
    if (!Known) {
      Known = isUndirectedByContents(Root);
      if (Known != false && listsBothDirections(*Open()))
        return false;
    }
    if (!Known)
      throw Error(Root.string() +
                  ": OGB's loader gives each edge of some datasets its reverse "
                  "(add_inverse_edge), and neither this folder's name nor its "
                  "files say whether this is one; pass --undirected or "
                  "--directed");
    if (*Known)
      note(Root.string() + ": each edge gets its reverse, as in OGB's loader; "
                           "--directed keeps them as they are listed");
    return *Known;
  }

  void readHeterogeneous() {
    const Rows Counts =
        data::openCsv(requireFile(Raw / "num-node-dict.csv"), {}, {});
    std::vector<Ranges> Types(Counts->Headings.size());
    while (Counts->next())
      for (size_t I = 0; I < Types.size(); ++I)
        Types[I].addGraph(*Counts, I);
    for (size_t I = 0; I < Types.size(); ++I) {
      const std::string &Name = Counts->Headings[I];
      Types[I].Origin = fmt::format("{} in {}", quote(Name), Counts->Origin);
      addNodes(Name, Types[I],
               {Raw / "node-feat" / Name, Raw / "node-label" / Name},
               SplitFolder.empty() ? SplitFolder : SplitFolder / Name);
    }
    std::vector<plan::Table> Relations;
    for (const Rows List = openIndexes(Raw / "triplet-type-list.csv",
                                       {"head", "relation", "tail"});
         List->next();)
      Relations.push_back(edgeSet(std::string(List->Cells[1].text()),
                                  std::string(List->Cells[0].text()),
                                  std::string(List->Cells[2].text())));
    for (const plan::Table &Set : Relations)
      addEdges(nameRelation(Set, Relations),
               Raw / "relations" /
                   fmt::format("{}___{}___{}", Set.Source, Set.Name,
                               Set.Destination));
  }

  fs::path Raw, Root, SplitFolder;
  std::optional<bool> Undirected;
  Layout &Out;
  std::map<std::string, Ranges> Nodes;
};

} // namespace

bool isOgb(const fs::path &Path) {
  const fs::path Raw = rawFolder(Path);
  return findFile(Raw / "num-node-list.csv") ||
         findFile(Raw / "num-node-dict.csv") || findFile(Path / "raw/data.npz");
}

void readOgb(const fs::path &Path, const LayoutOptions &Options, Layout &Out) {
  OgbReader(Path, Options, Out).read();
}

} // namespace gnnc::importer
