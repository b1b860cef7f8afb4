#include "runtime/infer/serve/OpenStore.h"

#include "runtime/data/Grouping.h"
#include "runtime/data/Schema.h"
#include "runtime/device/cpu/CpuDevice.h"
#include "runtime/feed/structure/Inputs.h"
#include "runtime/support/Error.h"

#include <fmt/ranges.h>

namespace gnnc::serve {

RowList countEdges(EdgeSets &Sets, CountedEnd At) {
  const auto [Set, AtSource] = At;
  const EdgeList &Edges = Sets.listed(Set);
  RowList Counts(Sets.selection().rows(endTable(Sets.plan(), Set, AtSource)));
  for (const int32_t Node : AtSource ? Edges.Sources : Edges.Destinations)
    ++Counts[Node];
  return Counts;
}

OpenStore::OpenStore(const plan::Plan &Plan, SessionOptions Options)
    : Idle(openCpuDevice(KernelLibrary(), 1)),
      Model(Plan, *Idle, std::make_shared<Ranks>(), std::move(Options)),
      NoRows(data::emptyDataset(Plan.Declared)),
      SharedLayout(Plan.Declared, NoRows), Ids(NoRows.Tables.size()),
      Originals(NoRows.Tables.size()) {
  if (Model.dataset().Part)
    throw Error(Model.options().Data.string() +
                " is a cut; open the store that its parts were cut from");
  takeWeights();
  findReaches();
  Totals[Carriers::Training] = countTotals();
  if (Model.links()) {
    Model.links()->useEveryEdge();
    Totals[Carriers::Every] = countTotals();
  }
  takeTables();
}

void OpenStore::findReaches() {
  const plan::Plan &Plan = plan();
  const auto Trace = [&](plan::Role Role, std::string Otherwise,
                         const auto &Accepts) {
    std::vector<std::string> Names;
    for (const plan::Result &Each : findProgram(Plan.OnCpu, Role).Results)
      if (Each.Set && Accepts(Each.Name, Plan.Sets[Each.Set]))
        Names.push_back(Each.Name);
    return Names.empty() ? Reach{.Refusal = std::move(Otherwise)}
                         : findReach(Plan, Model.dataset(), Role,
                                     std::move(Names), !time().empty());
  };
  std::vector<std::string> Places;
  for (const plan::Result &Each :
       findProgram(Plan.OnCpu, plan::Role::Predict).Results)
    Places.push_back(quote(Each.Name) +
                     (Each.Set ? " is on " + Plan.Sets[Each.Set].Name
                               : " is shared by all rows"));
  const std::string Others =
      fmt::format("{}{}", Places.empty() ? "" : "; ", fmt::join(Places, ", "));
  const std::vector<int> Thinned =
      Model.links() ? Model.links()->hiddenTables() : std::vector<int>();
  for (int Table = 0; Table < std::ssize(NoRows.Tables); ++Table) {
    const std::string &Name = NoRows.Tables[Table].Name;
    if (std::ranges::count(Thinned, Table) > 0)
      OfTables.push_back({.Refusal = "the links of " + Name +
                                     " are scored as pairs, not as rows"});
    else
      OfTables.push_back(
          Trace(plan::Role::Predict, "no output is on " + Name + Others,
                [&](const std::string &, const plan::Set &Set) {
                  return Set.Kind == plan::SetKind::Table && Set.Table == Table;
                }));
  }
  const auto IsOnPairs = [](const std::string &, const plan::Set &Set) {
    return Set.Kind == plan::SetKind::Links;
  };
  OfPairs = Trace(plan::Role::Predict, "no output is on `pairs(...)`" + Others,
                  IsOnPairs);
  OfScore =
      Trace(plan::Role::Score,
            "top-k needs an output with one score for each link", IsOnPairs);
  OfFactors = Trace(plan::Role::Factors, "the score has no factors",
                    [](const std::string &Name, const plan::Set &) {
                      return Name.starts_with("dst.");
                    });
}

OpenStore::EdgeTotals OpenStore::countTotals() const {
  EdgeTotals Found{.Present = presentTime(plan(), Model.dataset(), time())};
  EdgeSets Sets(plan(), Model.dataset());
  const auto Count = [&](const Reach &Needs) {
    for (const CountedEnd &At : Needs.Degrees)
      if (!Found.Degrees.contains(At))
        Found.Degrees[At] = countEdges(Sets, At);
  };
  std::ranges::for_each(OfTables, Count);
  for (const Reach *Each : {&OfPairs, &OfScore, &OfFactors})
    Count(*Each);
  return Found;
}

void OpenStore::takeTables() {
  Data = Model.dataset();
  const LinkData *Links = Model.links();
  for (const int Table : Links ? Links->hiddenTables() : std::vector<int>()) {
    const bool IsMirror = Table != Links->table();
    Data.Tables[Table] = IsMirror ? Links->asLoaded(Table) : Links->all();
    if (IsMirror)
      Originals[Table].insert(Links->table());
  }
  for (const auto &[Mirror, Original] : Model.mirrors().Dated) {
    Originals[Mirror].insert(Original);
    std::vector<data::Field> &Fields = Data.Tables[Mirror].Fields;
    Fields.erase(Fields.begin());
  }
  // No request may be the one that waits for an array to be checked or made.
  const auto Use = [](const auto &...Arrays) { (Arrays.get(), ...); };
  for (int Table = 0; Table < std::ssize(Data.Tables); ++Table) {
    data::Table &Rows = Data.Tables[Table];
    Rows.Views.clear();
    if (Rows.GraphTable >= 0)
      Rows.Incoming =
          data::groupEdges(Rows.Graphs->span(), table(Rows.GraphTable).Rows);
    if (Rows.Kind != plan::TableKind::Edges)
      Ids[Table].emplace(*Rows.Ids);
    Use(Rows.Sources, Rows.Destinations, Rows.Incoming, Rows.Outgoing,
        Rows.Splits);
    for (data::Field &Each : Rows.Fields) {
      Use(Each.Floats, Each.Categories, Each.Times, Each.Rest, Each.Empty);
      Each.Sparse = nullptr;
      Each.FilledRows.clear();
      // Each request copies the fields. Only top-k reads names, and programs
      // just ask whether there are any.
      if (!Each.CategoryNames.empty() && !(Links && Table == Links->table()))
        Each.CategoryNames.resize(1);
    }
  }
}

void OpenStore::takeWeights() {
  const Array<float> All = Model.startingWeights();
  SharedWeights.resize(SharedLayout.TotalFloats);
  for (const ParameterSlot &Slot : SharedLayout.Slots) {
    const plan::Parameter &Declared = *Slot.Declared;
    if (Declared.Table.empty()) {
      std::ranges::copy(Model.layout().find(Declared.Name).in(All.span()),
                        Slot.in(SharedWeights.span()).begin());
      continue;
    }
    // The weights may know a request's node, though the store does not.
    const WeightsFile &File = *Model.givenWeights();
    RowWeights[Declared.Name] = readSavedRows(File, plan().Declared, Declared);
    const auto [Entry, IsNew] =
        Saved.try_emplace(findTable(plan().Declared, Declared.Table));
    SavedIds &Known = Entry->second;
    if (IsNew && (Known.Ids = File.idsOf(Declared.Table)))
      Known.Index.emplace(*Known.Ids);
  }
}

int32_t OpenStore::savedRow(int Table, std::string_view Id, int32_t Row) const {
  if (const std::optional<data::NameIndex> &Index = Saved.at(Table).Index)
    return Index->find(Id);
  return Row < table(Table).Rows ? Row : -1;
}

std::span<const float>
OpenStore::candidates(const std::function<Array<float>()> &Make) const {
  const std::scoped_lock Guard(CandidatesLock);
  if (!Candidates)
    Candidates = Make();
  return Candidates->span();
}

} // namespace gnnc::serve
