#include "importer/infer/Infer.h"

#include "importer/infer/Edits.h"
#include "importer/infer/Fields.h"
#include "importer/infer/Links.h"
#include "runtime/data/tables/Keys.h"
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
    checkForEdges();
    // A table's ids are compared with the columns that may refer to it, so
    // those are sampled first.
    for (const int Stage : {0, 1, 2})
      for (size_t I = 0; I < Sets.size(); ++I)
        if (stageOf(Sets[I]) == Stage)
          survey(Data.Source.Tables[I], Sets[I]);
    References.resolve(Sets);
    checkKeys();
    addImpliedSets();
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
      requireEnds(*Input);
    const std::string Unknown(Links::Unknown);
    if (Has("src"))
      return edgeSet(Table.Name, Unknown, Unknown);
    return nodeSet(Table.Name, Has("graph") ? Unknown : "");
  }

  /// A table whose headings name two ends is not taken for nodes, unless it has
  /// ids and other tables hold the edges.
  void checkForEdges() const {
    const bool HasEdges = std::ranges::count(Sets, plan::TableKind::Edges,
                                             &plan::Table::Kind) > 0;
    for (size_t I = 0; Data.Format == "tables" && I < Sets.size(); ++I) {
      if (Sets[I].Kind == plan::TableKind::Edges)
        continue;
      const data::Rows Input = Data.Source.Tables[I].Open(requestEverything());
      const auto Ends = findEnds(Input->Headings);
      if (!Ends || (HasEdges && findColumn(*Input, "id")))
        continue;
      const std::string &From = Input->Headings[Ends->first],
                        &To = Input->Headings[Ends->second];
      if (isHidden(Sets[I].Name, data::plainName(From)) ||
          isHidden(Sets[I].Name, data::plainName(To)))
        continue;
      throw Error(fmt::format(
          "{}: the columns {} and {} look like the ends of edges; if they are, "
          "pass --rename {} --rename {}, and otherwise give one another name",
          Input->Origin, quote(From), quote(To),
          quote(Sets[I].Name + "." + From + "=src"),
          quote(Sets[I].Name + "." + To + "=dst")));
    }
    if (!HasEdges)
      note(Data.Source.Origin +
           ": no table has the columns 'src' and 'dst', so there are no edges; "
           "name them with --rename OLD=src, or use --foreign-key");
  }

  /// Nearly any column may be a table's key, as no model has said that it is a
  /// field. Ids that were found in no table may be those of any.
  void checkKeys() const {
    const data::Request Wanted = requestEverything();
    for (size_t I = 0; Data.Format == "tables" && I < Sets.size(); ++I) {
      if (Sets[I].Kind == plan::TableKind::Edges)
        continue;
      const auto MayBeHere = [&](size_t From, const std::string &Target) {
        const bool Inferred = std::ranges::count(Data.Sets, Sets[From].Name,
                                                 &plan::Table::Name) == 0;
        return From != I && (Target == Sets[I].Name ||
                             (Inferred && !Target.empty() &&
                              Data.Source.find(Target) == nullptr));
      };
      std::vector<data::Referrer> Referrers;
      for (size_t From = 0; From < Sets.size(); ++From) {
        std::map<std::string, std::vector<std::string>> ByTarget;
        for (const auto &[Heading, Target] : data::referencesOf(Sets[From]))
          if (MayBeHere(From, Target))
            ByTarget[Target].push_back(Heading);
        for (const auto &Entry : ByTarget)
          Referrers.push_back(
              {&Data.Source.Tables[From], Wanted, Entry.second});
      }
      data::checkKey(Data.Source.Tables[I], Wanted, Wanted.Columns, Referrers);
    }
  }

  std::set<std::string> namedColumns(const plan::Table &Set) const {
    std::set<std::string> Named;
    for (const auto &[Table, Column] : Data.Named)
      if (Table == Set.Name)
        Named.insert(Column);
    return Named;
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
    Set.Fields = Fields.finish(Set.Name, namedColumns(Set));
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
