// DGL's CSVDataset: meta.yaml and the tables that it lists.

#include "importer/layouts/Lines.h"
#include "importer/layouts/Masks.h"
#include "importer/layouts/Metadata.h"
#include "runtime/data/formats/Csv.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::importer {
namespace {

/// One of the files, and the columns that hold its ids.
struct File {
  fs::path Path;
  /// The heading in the file, and the one that it gets.
  std::vector<std::pair<std::string, std::string>> Ids;
  std::string GraphHeading;
  /// Absent unless meta.yaml states it.
  std::optional<Metadata> Separator;

  Rows open() const {
    if (Separator)
      return openSeparated(Path, Separator->text(), Separator->place());
    std::vector<std::string> Keys;
    for (const auto &Id : Ids)
      Keys.push_back(Id.first);
    Keys.push_back(GraphHeading);
    return data::openCsv(Path, Keys, Keys);
  }
};

File describe(const Metadata &Meta, const Metadata &Entry,
              std::vector<std::pair<std::string, std::string>> Ids) {
  for (auto &Id : Ids)
    Id.first = Entry.text(Id.first + "_field", Id.first);
  return {Entry.path("file_name"), std::move(Ids),
          Entry.text("graph_id_field", "graph_id"),
          Meta.has("separator") ? std::optional(Meta.child("separator"))
                                : std::nullopt};
}

size_t requireColumn(const RowSource &Table, const std::string &Heading) {
  if (const auto Column = findColumn(Table, Heading))
    return *Column;
  throw Error(fmt::format(
      "{}: there is no column {}, which meta.yaml calls for; "
      "the columns are {}",
      Table.Origin, quote(Heading), data::listNames(Table.Headings)));
}

bool hasSeveralGraphs(const File &Source) {
  const Rows Table = Source.open();
  const auto Column = findColumn(*Table, Source.GraphHeading);
  if (!Column || !Table->next())
    return false;
  const std::string First(Table->Cells[*Column].text());
  while (Table->next())
    if (Table->Cells[*Column].text() != First)
      return true;
  return false;
}

/// With `Qualify`, ids are local to their graph, and become "GRAPH/ID".
Rows openTable(const File &Source, bool Qualify, bool UseMasks) {
  Rows Table = Source.open();
  std::vector<size_t> Ids;
  for (const auto &Id : Source.Ids)
    Ids.push_back(requireColumn(*Table, Id.first));
  const auto Graph = Qualify ? requireColumn(*Table, Source.GraphHeading)
                             : findColumn(*Table, Source.GraphHeading);
  std::vector<std::string> Headings = Table->Headings;
  if (Graph)
    Headings[*Graph] = Qualify && Ids.size() == 1 ? "graph" : "";
  for (size_t I = 0; I < Ids.size(); ++I)
    Headings[Ids[I]] = Source.Ids[I].second;
  return withMasksAsSplit(
      mapRows(
          std::move(Table), std::move(Headings),
          [=, Texts = std::array<std::string, 2>()](
              const RowSource &In, std::span<Cell> Out) mutable {
            std::ranges::copy(In.Cells, Out.begin());
            for (size_t I = 0; Qualify && I < Ids.size(); ++I) {
              if (In.Cells[Ids[I]].empty())
                continue;
              Texts[I].assign(In.Cells[Graph.value_or(0)].text()).append("/");
              Out[Ids[I]] = Cell::of(Texts[I].append(In.Cells[Ids[I]].text()));
            }
            return true;
          }),
      UseMasks);
}

std::string typeName(const std::string &Type) {
  if (Type == "_V")
    return "node";
  return Type == "_E" ? "edge" : Type;
}

plan::Table relationOf(const Metadata &Entry) {
  const std::vector<Metadata> Type = Entry.list("etype");
  if (Type.empty())
    return edgeSet("edge", "node", "node");
  if (Type.size() != 3)
    Entry.fail(
        "an etype is a list of a source type, a name and a destination type");
  return edgeSet(typeName(Type[1].text()), typeName(Type[0].text()),
                 typeName(Type[2].text()));
}

} // namespace

bool isDglCsv(const fs::path &Path) {
  return findFile(Path / "meta.yaml") &&
         Metadata(Path / "meta.yaml").has("node_data");
}

void readDglCsv(const fs::path &Path, const LayoutOptions &Options,
                Layout &Out) {
  const Metadata Meta(Path / "meta.yaml");
  Out.CommasMakeLists = true;
  const bool UseMasks = Options.Split != "none";
  const std::vector<Metadata> Nodes = Meta.list("node_data");
  const auto NodeFile = [&](const Metadata &Entry) {
    return describe(Meta, Entry, {{"node_id", "id"}});
  };
  const bool Many = std::ranges::any_of(Nodes, [&](const Metadata &Entry) {
    return hasSeveralGraphs(NodeFile(Entry));
  });
  if (Meta.has("graph_data")) {
    const File Graphs =
        describe(Meta, Meta.child("graph_data"), {{"graph_id", "id"}});
    if (Many)
      Out.add(graphSet("graph"),
              [=] { return openTable(Graphs, false, UseMasks); });
    else
      note(Graphs.Path.string() +
           " is left out, because there is only one graph");
  } else if (Many) {
    Out.add(graphSet("graph"));
  }
  for (const Metadata &Entry : Nodes)
    Out.add(nodeSet(typeName(Entry.text("ntype", "_V")), Many ? "graph" : ""),
            [=, Source = NodeFile(Entry)] {
              return openTable(Source, Many, UseMasks);
            });

  const std::vector<Metadata> Edges = Meta.list("edge_data");
  std::vector<plan::Table> Relations;
  std::ranges::transform(Edges, std::back_inserter(Relations), relationOf);
  for (size_t I = 0; I < Edges.size(); ++I)
    Out.add(nameRelation(Relations[I], Relations),
            [=, Source = describe(Meta, Edges[I],
                                  {{"src_id", "src"}, {"dst_id", "dst"}})] {
              return openTable(Source, Many, UseMasks);
            });
}

} // namespace gnnc::importer
