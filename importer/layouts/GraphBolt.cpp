// GraphBolt's OnDiskDataset: metadata.yaml and the arrays that it lists.

#include "importer/layouts/Adapters.h"
#include "importer/layouts/Layout.h"
#include "importer/layouts/Metadata.h"
#include "runtime/data/formats/Csv.h"
#include "runtime/data/formats/Npy.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::importer {
namespace {

using Opener = std::function<Rows()>;

fs::path arrayPath(const Metadata &Entry) {
  if (const std::string Format = Entry.text("format", "numpy");
      Format != "numpy")
    Entry.fail("the format " + quote(Format) +
               " cannot be read; save the array with numpy.save");
  return Entry.path("path");
}

/// What the task says about the nodes of one type.
struct Targets {
  explicit Targets(int64_t Nodes) : Count(Nodes), Split(Nodes) {}

  void read(const Metadata &Seeds, const std::optional<Metadata> &Labels,
            data::Split Part) {
    std::vector<Rows> Parts;
    Parts.push_back(data::openNpy(data::mapNpy(arrayPath(Seeds)), "seeds"));
    if (Labels)
      Parts.push_back(
          data::openNpy(data::mapNpy(arrayPath(*Labels)), "labels"));
    for (const Rows List = data::joinColumns(std::move(Parts)); List->next();) {
      const size_t Node = Split.assign(*List, Part);
      if (Labels)
        setLabel(Node, List->Cells[1], *Labels);
    }
  }

  void setLabel(size_t Node, const Cell &Label, const Metadata &Entry) {
    if (Label.isText() || (Width != 0 && Label.Size != Width))
      Entry.fail("labels must be numbers, of the same shape in every split");
    if (Width == 0) {
      Width = Label.Size;
      Values.resize(static_cast<size_t>(Count) * Width);
      std::ranges::fill(Values, std::numeric_limits<float>::quiet_NaN());
    }
    for (size_t I = 0; I < Width; ++I)
      Values[(Node * Width) + I] = static_cast<float>(Label.number(I));
  }

  int64_t Count;
  ListedSplit Split;
  size_t Width = 0;
  Array<float> Values;
};

class GraphBoltReader {
public:
  explicit GraphBoltReader(const fs::path &Path)
      : Meta(Path / "metadata.yaml") {}

  void read(const LayoutOptions &Options, Layout &Out) {
    if (Meta.has("graph_topology") && !Meta.has("graph"))
      Meta.fail(
          "this is GraphBolt's preprocessed form; import the folder above");
    for (const Metadata &Entry : Meta.child("graph").list("nodes"))
      addNodes(Entry);
    for (const Metadata &Entry : Meta.child("graph").list("edges"))
      addEdges(Entry);
    for (const Metadata &Entry : Meta.list("feature_data"))
      addFeature(Entry);
    const std::vector<Metadata> Listed = Meta.list("tasks");
    std::vector<std::string> Names;
    for (const Metadata &Task : Listed) {
      const std::string Number = std::to_string(Names.size() + 1);
      const std::string Name = Task.text("name", Number);
      Names.push_back(std::ranges::count(Names, Name) == 0 ? Name : Number);
    }
    if (const auto Chosen = chooseSplit(Meta.place(), Names, Options.Split))
      addTask(Listed[*Chosen]);
    for (size_t I = 0; I < Sets.size(); ++I)
      Out.add(nameRelation(Sets[I], Sets), [Openers = Columns[I]] {
        std::vector<Rows> Parts;
        for (const Opener &Open : Openers)
          Parts.push_back(Open());
        return data::joinColumns(std::move(Parts));
      });
  }

private:
  void addSet(plan::Table Set, const std::string &Type,
              std::vector<Opener> First) {
    Positions[Type] = Sets.size();
    Sets.push_back(std::move(Set));
    Columns.push_back(std::move(First));
  }

  size_t positionOf(const Metadata &Entry, const std::string &Default) const {
    const std::string Type = Entry.text("type", Default);
    if (!Positions.contains(Type))
      Entry.fail(quote(Type) + " is not a type that the graph lists");
    return Positions.at(Type);
  }

  void addNodes(const Metadata &Entry) {
    const std::string Type = Entry.text("type", "node");
    const int64_t Count = data::parseRowNumber(Entry.child("num").text());
    if (Count < 0)
      Entry.fail("'num' must be a number of nodes below 2^31");
    Counts[Sets.size()] = Count;
    addSet(nodeSet(Type), Type, {[Count, Origin = "'num' at " + Entry.place()] {
             return generateIds(Origin, Count, 0);
           }});
  }

  void addEdges(const Metadata &Entry) {
    const std::string Type = Entry.text("type", "node:edge:node");
    const size_t First = Type.find(':'), Last = Type.rfind(':');
    if (First == Last)
      Entry.fail("an edge's type must be SOURCE:NAME:DESTINATION");
    plan::Table Set = edgeSet(Type.substr(First + 1, Last - First - 1),
                              Type.substr(0, First), Type.substr(Last + 1));
    if (!Positions.contains(Set.Source) || !Positions.contains(Set.Destination))
      Entry.fail("the ends of " + quote(Type) +
                 " are not node types of the graph");
    if (Entry.text("format", "") == "csv") {
      addSet(std::move(Set), Type, {[Path = Entry.path("path")] {
               return withHeadings(
                   data::openHeaderless(Path, {}, data::EmptyRows::Skip, 2),
                   {"src", "dst"});
             }});
      return;
    }
    const fs::path Path = arrayPath(Entry);
    addSet(std::move(Set), Type,
           {[=] { return data::openNpyEnd(data::mapNpy(Path), "src", 0); },
            [=] { return data::openNpyEnd(data::mapNpy(Path), "dst", 1); }});
  }

  void addFeature(const Metadata &Entry) {
    const std::string Domain = Entry.child("domain").text();
    if (Domain != "node" && Domain != "edge") {
      note(Entry.place() + ": a feature of the whole graph is left out, "
                           "because there is only one graph");
      return;
    }
    Columns[positionOf(Entry, Domain == "node" ? "node" : "node:edge:node")]
        .emplace_back(
            [Path = arrayPath(Entry), Name = Entry.child("name").text()] {
              return data::openNpy(data::mapNpy(Path), Name);
            });
  }

  /// Returns false for a set of links.
  bool readSet(const Metadata &Set, data::Split Part) {
    std::optional<Metadata> Seeds, Labels;
    for (const Metadata &Item : Set.list("data")) {
      const std::string Name = Item.text("name", "");
      if (Name == "seeds" || Name == "seed_nodes")
        Seeds = Item;
      if (Name == "labels")
        Labels = Item;
    }
    if (!Seeds)
      return false;
    if (const Rows List =
            data::openNpy(data::mapNpy(arrayPath(*Seeds)), "seeds");
        List->next() && List->Cells[0].Size > 1)
      return false;
    const size_t Position = positionOf(Set, "node");
    if (!Counts.contains(Position))
      return false;
    if (!Tasks.contains(Position))
      Tasks[Position] = std::make_shared<Targets>(Counts[Position]);
    Tasks[Position]->read(*Seeds, Labels, Part);
    return true;
  }

  void addTask(const Metadata &Task) {
    for (const auto &[Key, Part] : {std::pair("train_set", data::Split::Train),
                                    {"validation_set", data::Split::Validation},
                                    {"test_set", data::Split::Test}})
      for (const Metadata &Set : Task.list(Key))
        if (!readSet(Set, Part))
          Set.fail("a set of links cannot be read as a split; write the edges "
                   "of all the sets as one table with the columns 'src', 'dst' "
                   "and 'split', or pass --split none to import the graph and "
                   "its features without the task");
    for (const auto &[Position, Found] : Tasks) {
      const std::string Origin = Task.place();
      Columns[Position].emplace_back(
          [=] { return Found->Split.column(Origin); });
      if (Found->Width > 0)
        Columns[Position].emplace_back([=] {
          return generateColumn(Origin, "y", Found->Count, [=](int64_t Row) {
            return Cell::of(
                &Found->Values[static_cast<size_t>(Row) * Found->Width],
                Found->Width);
          });
        });
    }
  }

  Metadata Meta;
  std::vector<plan::Table> Sets;
  std::vector<std::vector<Opener>> Columns;
  /// Positions in `Sets`, by GraphBolt's type.
  std::map<std::string, size_t> Positions;
  /// By position, for node sets.
  std::map<size_t, int64_t> Counts;
  std::map<size_t, std::shared_ptr<Targets>> Tasks;
};

} // namespace

bool isGraphBolt(const fs::path &Path) {
  if (!findFile(Path / "metadata.yaml"))
    return false;
  const Metadata Meta(Path / "metadata.yaml");
  return Meta.has("graph") || Meta.has("graph_topology");
}

void readGraphBolt(const fs::path &Path, const LayoutOptions &Options,
                   Layout &Out) {
  GraphBoltReader(Path).read(Options, Out);
}

} // namespace gnnc::importer
