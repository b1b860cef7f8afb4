#include "importer/infer/Infer.h"

#include "importer/infer/Edits.h"
#include "importer/infer/Fields.h"
#include "importer/infer/Links.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::importer {
namespace {

class Inference {
public:
  Inference(const Layout &Data, Progress &Meter) : Data(Data), Meter(Meter) {}

  plan::Model run() {
    for (const data::TableSource &Table : Data.Source.Tables)
      Sets.push_back(shapeOf(Table));
    // A table's ids are compared with the columns that may refer to it, so
    // those are sampled first.
    for (const int Stage : {0, 1, 2})
      for (size_t I = 0; I < Sets.size(); ++I)
        if (stageOf(Sets[I]) == Stage)
          survey(Data.Source.Tables[I], Sets[I]);
    References.resolve(Sets);
    addImpliedSets();
    if (std::ranges::count(Sets, plan::TableKind::Edges, &plan::Table::Kind) ==
        0)
      warn(Data.Source.Origin +
           ": no table has the columns 'src' and 'dst', so there are no edges; "
           "name them with --rename OLD=src, or use --foreign-key");
    plan::Model Model;
    for (const auto Kind : {plan::TableKind::Graphs, plan::TableKind::Nodes,
                            plan::TableKind::Edges})
      std::ranges::copy_if(
          Sets, std::back_inserter(Model.Tables),
          [&](const plan::Table &Set) { return Set.Kind == Kind; });
    return Model;
  }

private:
  static int stageOf(const plan::Table &Set) {
    if (Set.Kind == plan::TableKind::Edges)
      return 0;
    return Set.Graphs.empty() ? 2 : 1;
  }

  bool isHidden(const std::string &Table, const std::string &Column) const {
    return Data.Hidden.contains({Table, Column});
  }

  plan::Table shapeOf(const data::TableSource &Table) const {
    const auto Known =
        std::ranges::find(Data.Sets, Table.Name, &plan::Table::Name);
    if (Known != Data.Sets.end())
      return *Known;
    const data::Rows Input = Table.Open(requestEverything());
    const auto Has = [&](const std::string &Column) {
      return findColumn(*Input, Column) && !isHidden(Table.Name, Column);
    };
    if (Has("src") != Has("dst"))
      throw Error(fmt::format("{}: edges need the columns 'src' and 'dst', but "
                              "the columns are {}; use --rename OLD={}",
                              Input->Origin, data::listNames(Input->Headings),
                              Has("src") ? "dst" : "src"));
    const std::string Unknown(Links::Unknown);
    if (Has("src"))
      return edgeSet(Table.Name, Unknown, Unknown);
    return nodeSet(Table.Name, Has("graph") ? Unknown : "");
  }

  std::set<std::string> ignoredColumns(const plan::Table &Set) const {
    std::set<std::string> Ignored{"id", "split", "graph"};
    if (Set.Kind == plan::TableKind::Edges)
      Ignored.insert({"src", "dst"});
    for (const auto &[Table, Column] : Data.Hidden)
      if (Table == Set.Name)
        Ignored.insert(Column);
    return Ignored;
  }

  void survey(const data::TableSource &Table, plan::Table &Set) {
    const data::Rows Input = Table.Open(requestEverything());
    FieldFinder Fields(*Input, ignoredColumns(Set), Data.CommasMakeLists);
    std::vector<bool> Wanted(Input->Headings.size());
    Fields.select(Wanted);
    const bool ForLinks = References.startTable(Set, *Input, Wanted);
    if (ForLinks || std::ranges::count(Wanted, true) > 0) {
      Input->select(Wanted);
      for (int64_t Row = 0; Input->next(); ++Row) {
        if (Row % Progress::Stride == 0)
          Meter.show("examining", Set.Name, Row);
        Fields.addRow();
        References.addRow(*Input);
      }
    }
    Meter.clear();
    Set.Fields = Fields.finish();
  }

  /// Adds the sets that are referred to and have no table.
  void addImpliedSets() {
    std::vector<plan::Table> Implied;
    for (const plan::Table &Set : Sets) {
      Implied.push_back(graphSet(Set.Graphs));
      Implied.push_back(nodeSet(Set.Source));
      Implied.push_back(nodeSet(Set.Destination));
    }
    for (const plan::Table &Set : Implied) {
      const auto Found = std::ranges::find(Sets, Set.Name, &plan::Table::Name);
      if (Found == Sets.end() && !Set.Name.empty())
        Sets.push_back(Set);
      else if (Found != Sets.end() && Set.Kind == plan::TableKind::Graphs)
        Found->Kind = Set.Kind;
    }
  }

  const Layout &Data;
  Progress &Meter;
  std::vector<plan::Table> Sets;
  Links References;
};

} // namespace

plan::Model inferSchema(const Layout &Data, Progress &Meter) {
  return Inference(Data, Meter).run();
}

} // namespace gnnc::importer
