// A graph in one .npz file: a SciPy matrix, or arrays under their usual names.

#include "importer/files/Files.h"
#include "importer/files/HeldTable.h"
#include "importer/files/Npz.h"
#include "importer/layouts/Adapters.h"
#include "runtime/data/formats/Limits.h"
#include "runtime/data/formats/Values.h"

#include <fmt/format.h>

namespace gnnc::importer {
namespace {

using Opener = std::function<Rows()>;
using ArrayNames = std::initializer_list<std::string>;

Opener sideBySide(const std::string &Origin, std::vector<Opener> Openers) {
  return [=, Openers = std::move(Openers)] {
    std::vector<Rows> Parts;
    for (const Opener &Open : Openers)
      Parts.push_back(Open());
    Rows Table = data::joinColumns(std::move(Parts));
    Table->Origin = Origin;
    return Table;
  };
}

/// Gives each array of the file to the nodes or to the edges.
class NpzBundle {
public:
  explicit NpzBundle(const fs::path &Path)
      : File(std::make_shared<const NpzFile>(Path)),
        Left(File->names().begin(), File->names().end()) {}

  void run(const LayoutOptions &Options, Layout &Out) {
    takeEdges();
    if (Columns) {
      addRectangle(Out);
      return;
    }
    takeNodeCount();
    takeField("x", {"x", "X", "node_features", "node_feat", "features", "feat",
                    "attr", "attr_matrix"});
    takeField("y", {"y", "Y", "node_labels", "node_label", "labels", "label"});
    takeSplit(Options);
    for (const std::string &Name : File->names())
      if (Left.contains(Name))
        takeOther(Name);
    Out.AssumesOneSet = !NodeCount;
    if (NodeCount)
      Nodes.insert(Nodes.begin(), numbered(*NodeCount));
    Out.add(nodeSet("node"),
            NodeCount ? sideBySide(File->origin(), Nodes) : nullptr);
    Out.add(edgeSet("edge", "node", "node"), sideBySide(File->origin(), Edges));
  }

private:
  /// An array, or the prefix of a matrix's arrays.
  struct Found {
    std::string Name;
    bool IsMatrix = false;
  };

  [[noreturn]] void fail(const std::string &Cause) const {
    throw Error(File->origin() + ": " + Cause);
  }

  void leaveOut(const std::string &Name, std::string_view Why) const {
    note(fmt::format("{}: the array {} is left out: {}", File->origin(),
                     quote(Name), Why));
  }

  Opener numbered(int64_t Count) const {
    return
        [=, Origin = File->origin()] { return generateIds(Origin, Count, 0); };
  }

  Opener column(const std::string &Name, const std::string &Heading) const {
    return [=, File = File] { return File->open(Name, Heading); };
  }

  /// Takes the only array or matrix that has one of these names.
  std::optional<Found> take(ArrayNames Names, std::string_view Role) {
    std::vector<Found> All;
    for (const std::string &Name : Names) {
      if (Left.contains(Name) && !File->isScalar(Name))
        All.push_back({Name});
      for (const char *Joint : {"_", "."})
        if (const std::string Prefix = Name.empty() ? "" : Name + Joint;
            !File->partsOfMatrix(Prefix).empty() &&
            (All.empty() || All.back().Name != Prefix))
          All.push_back({Prefix, true});
    }
    if (All.size() > 1)
      fail(fmt::format("{} and {} could both be {}; save it with only one",
                       quote(All[0].Name), quote(All[1].Name), Role));
    if (All.empty())
      return std::nullopt;
    for (const std::string &Name : All[0].IsMatrix
                                       ? File->partsOfMatrix(All[0].Name)
                                       : std::vector{All[0].Name})
      Left.erase(Name);
    return All[0];
  }

  void takeEdges() {
    const auto Whole =
        take({"", "adj", "adj_matrix", "edge_index", "edges", "edge_list"},
             "the edges");
    if (Whole && Whole->IsMatrix) {
      const std::shared_ptr<const NpzMatrix> Matrix =
          File->readMatrix(Whole->Name);
      Edges.emplace_back([=] { return openEntries(Matrix); });
      NodeCount = Matrix->Height;
      if (Matrix->Width != Matrix->Height)
        Columns = Matrix->Width;
      EdgeCount = std::ssize(Matrix->Entries);
    } else if (Whole && !Whole->Name.starts_with("adj")) {
      Edges.emplace_back(
          [File = File, Name = Whole->Name] { return File->openEnds(Name); });
      const std::vector<int64_t> Shape = File->header(Whole->Name).Shape;
      EdgeCount = Shape.front() == 2 ? Shape.back() : Shape.front();
    } else if (const auto Ends = findEnds(File->names())) {
      for (const auto &[Index, Heading] :
           {std::pair(Ends->first, "src"), {Ends->second, "dst"}}) {
        Edges.push_back(column(File->names()[Index], Heading));
        Left.erase(File->names()[Index]);
      }
      EdgeCount = Edges.front()()->RowCount.value_or(0);
    } else {
      fail("no array holds edges by its name; save them as edge_index of the "
           "shape (2, edges), as src and dst, or with scipy.sparse.save_npz; "
           "the arrays are " +
           data::listNames(File->names()));
    }
    for (const char *Name :
         {"batch", "ptr", "num_nodes_list", "num_edges_list"})
      if (Left.contains(Name))
        fail("the array " + quote(Name) +
             " shows that it holds several graphs; "
             "save those as a table folder, with a column 'graph'");
  }

  void addRectangle(Layout &Out) const {
    for (const std::string &Name : Left)
      leaveOut(Name, "the matrix is not square, so it has two sets of nodes");
    Out.add(nodeSet("row"), numbered(NodeCount.value_or(0)));
    Out.add(nodeSet("column"), numbered(Columns.value_or(0)));
    Out.add(edgeSet("edge", "row", "column"), Edges.front());
  }

  void takeNodeCount() {
    if (Left.erase("num_nodes") == 0)
      return;
    const Rows Count = File->open("num_nodes", "num_nodes");
    if (Count->RowCount != 1 || !Count->next())
      fail("'num_nodes' must be one number");
    const int64_t Stated =
        readIndex(*Count, 0, data::MaxRows, "a number of nodes");
    File->checkRows(Stated);
    setNodeCount(Stated, "num_nodes");
  }

  void setNodeCount(int64_t Count, const std::string &Name) {
    if (NodeCount.value_or(Count) != Count)
      fail(fmt::format("{} is for {} nodes, but the other arrays are for {}",
                       quote(Name), Count, NodeCount.value_or(0)));
    NodeCount = Count;
  }

  void takeField(const std::string &Heading, ArrayNames Names) {
    const auto Own = take(Names, "the nodes' " + Heading);
    if (!Own)
      return;
    if (Own->IsMatrix)
      Nodes.emplace_back([=, Matrix = File->readMatrix(Own->Name)] {
        return openMatrixRows(Matrix, Heading);
      });
    else
      Nodes.push_back(column(Own->Name, Heading));
    setNodeCount(Nodes.back()()->RowCount.value_or(0), Own->Name);
  }

  /// Marks the nodes of a mask, which may hold several splits along either
  /// axis.
  void readMask(const std::string &Name, const std::string &Asked,
                const std::function<void(size_t)> &Mark) const {
    const data::NpyHeader Header = File->header(Name);
    const bool NodesFirst = Header.Shape[0] == NodeCount;
    const auto Count = static_cast<size_t>(NodeCount.value_or(0));
    if (Header.Shape.size() > 2 || (!NodesFirst && Header.Width != Count) ||
        std::string_view("biuf").find(Header.Kind) == std::string_view::npos)
      fail(fmt::format("{} must have a true or false for each of the {} nodes",
                       quote(Name), Count));
    std::vector<std::string> Numbers(
        NodesFirst ? Header.Width : static_cast<size_t>(Header.Shape[0]));
    for (size_t I = 0; I < Numbers.size(); ++I)
      Numbers[I] = std::to_string(I);
    // WikiCS has twenty masks for training, and one for testing.
    const size_t Chosen =
        Numbers.size() == 1
            ? 0
            : chooseSplit(File->origin(), Numbers, Asked).value_or(0);
    const Rows Mask = File->open(Name, Name);
    for (size_t Row = 0; Mask->next(); ++Row) {
      if (NodesFirst && Mask->Cells[0].number(Chosen) != 0)
        Mark(Row);
      for (size_t I = 0; !NodesFirst && Row == Chosen && I < Count; ++I)
        if (Mask->Cells[0].number(I) != 0)
          Mark(I);
    }
  }

  void takeSplit(const LayoutOptions &Options) {
    std::vector<std::pair<std::string, data::Split>> Given;
    for (const auto &[Word, Part] : {std::pair("train", data::Split::Train),
                                     {"val", data::Split::Validation},
                                     {"valid", data::Split::Validation},
                                     {"test", data::Split::Test}})
      for (const char *Form :
           {"{}_mask", "{}_masks", "mask_{}", "{}_idx", "idx_{}", "{}_index"})
        if (std::string Name = fmt::format(fmt::runtime(Form), Word);
            Left.erase(Name) > 0)
          Given.emplace_back(std::move(Name), Part);
    if (Given.empty() || Options.Split == "none")
      return;
    if (!NodeCount)
      fail(quote(Given[0].first) + " splits the nodes, but no array such as x, "
                                   "y or num_nodes says how many there are");
    const auto Splits =
        std::make_shared<Array<data::Split>>(static_cast<size_t>(*NodeCount));
    for (const auto &[Name, Part] : Given) {
      const auto Mark = [&](size_t Node) {
        data::Split &Slot = (*Splits)[Node];
        if (Slot != data::Split::None && Slot != Part)
          fail(fmt::format("node {} is in both the {} and the {} split; "
                           "--split none takes neither",
                           Node, spell(Slot), spell(Part)));
        Slot = Part;
      };
      if (Name.find("mask") != std::string::npos ||
          File->header(Name).Kind == 'b')
        readMask(Name, Options.Split, Mark);
      else
        for (const Rows List = File->open(Name, Name); List->next();)
          Mark(static_cast<size_t>(
              readIndex(*List, 0, *NodeCount, "a node's number")));
    }
    Nodes.emplace_back([Splits, Origin = File->origin()] {
      return generateColumn(
          Origin, "split", std::ssize(*Splits), [=](int64_t Row) {
            return Cell::of(spell((*Splits)[static_cast<size_t>(Row)]));
          });
    });
  }

  /// Any other array goes by its name, or else by its length.
  void takeOther(const std::string &Name) {
    int64_t Length = 0;
    try {
      Length = File->isScalar(Name)
                   ? -1
                   : File->open(Name, Name)->RowCount.value_or(0);
    } catch (const Error &Failure) {
      note(std::string(Failure.what()) + "; it is left out");
      return;
    }
    const bool OfEdges = Name.starts_with("edge_"),
               OfNodes = Name.starts_with("node_");
    if (OfNodes && Length >= 0)
      NodeCount = NodeCount.value_or(Length);
    const bool FitsEdges = Length == EdgeCount && !OfNodes,
               FitsNodes = Length == NodeCount && !OfEdges;
    if (FitsEdges && FitsNodes)
      fail(fmt::format("there are as many nodes as edges, so {0} could belong "
                       "to either; call it node_{1} or edge_{1}",
                       quote(Name), Name));
    // Edges name nodes by their rows, whatever else the nodes are called.
    const std::string Heading =
        attributeHeading(Name == "edge_weight" ? "weight" : Name);
    if (FitsEdges || FitsNodes)
      (FitsEdges ? Edges : Nodes).push_back(column(Name, Heading));
    else
      leaveOut(Name, "it has a row neither for each node nor for each edge");
  }

  std::shared_ptr<const NpzFile> File;
  /// The arrays that have not been taken.
  std::set<std::string> Left;
  std::vector<Opener> Nodes, Edges;
  std::optional<int64_t> NodeCount;
  /// Those of a matrix that is not square.
  std::optional<int64_t> Columns;
  int64_t EdgeCount = 0;
};

} // namespace

bool isNpzGraph(const fs::path &Path) {
  return holdsOnly(Path, {".npz"}) && listDataIn(Path).size() == 1;
}

void readNpzGraph(const fs::path &Path, const LayoutOptions &Options,
                  Layout &Out) {
  const std::vector<fs::path> Files = listDataIn(Path);
  if (Files.size() != 1)
    throw Error(Path.string() + ": name the .npz file that holds the graph");
  noteIgnored(Path);
  NpzBundle(Files.front()).run(Options, Out);
}

} // namespace gnnc::importer
