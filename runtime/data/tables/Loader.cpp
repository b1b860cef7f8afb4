#include "runtime/data/tables/Loader.h"

#include "runtime/data/DeclaredTimes.h"
#include "runtime/data/Graphs.h"
#include "runtime/data/Grouping.h"
#include "runtime/data/Schema.h"
#include "runtime/data/Views.h"
#include "runtime/data/Vocabulary.h"
#include "runtime/data/formats/Csv.h"
#include "runtime/data/tables/DateColumns.h"
#include "runtime/data/tables/DeclaredSplits.h"
#include "runtime/data/tables/Keys.h"
#include "runtime/data/tables/Origins.h"
#include "runtime/data/tables/Styles.h"
#include "runtime/data/tables/TableReader.h"
#include "runtime/data/tables/Unused.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::data {
namespace {

void addUnreadLabels(const plan::Table &Declared, const LoadOptions &Options,
                     Table &Rows) {
  std::set<std::string> Read;
  for (const Field &Each : Rows.Fields)
    Read.insert(Each.Name);
  for (const plan::Field &Label : Declared.Fields)
    if (Label.Used && !Read.contains(Label.Name))
      Rows.Fields.push_back(absentLabel(Label, Rows.Rows));
}

Provenance provenanceOf(const TableSource &Table,
                        const plan::TableOrigin &Origin) {
  Provenance Result{Table.Name, Origin.Columns, !Origin.ForeignKey.empty(),
                    Origin.SplitValues};
  if (Result.IsForeignKey)
    Result.Columns["dst"] = Origin.ForeignKey;
  return Result;
}

class Loader {
public:
  Loader(const DataSource &Given, const plan::Model &Model,
         const LoadOptions &Options, const ReadHooks &Hooks)
      : Given(Given), Source(followOrigins(Given, Model)), Model(Model),
        Options(Options), Context{Options, Hooks, emptyDataset(Model)} {}

  Dataset run() {
    for (const plan::Table &Declared : Model.Tables) {
      Files.push_back(plan::findNamed(Source.Tables, Declared.Name));
      if (Files.back() == nullptr)
        checkMayLackTable(ownerOf(Model, Declared));
      else
        Context.Data.Tables[Files.size() - 1].ReadFrom =
            provenanceOf(*findOrigin(Given, Model, Declared), Declared.Origin);
      Context.Ids.emplace_back(/*Open=*/Files.back() == nullptr);
    }
    for (size_t I = 0; I < Files.size(); ++I)
      if (Files[I] != nullptr)
        checkKeyOf(I);
    for (const auto Kind : {plan::TableKind::Graphs, plan::TableKind::Nodes,
                            plan::TableKind::Edges})
      for (size_t I = 0; I < Files.size(); ++I)
        if (Model.Tables[I].Kind == Kind && Files[I] != nullptr)
          readTable(*Files[I], Model.Tables[I], I, Context);
    for (size_t I = 0; I < Files.size(); ++I)
      completeRows(I);
    for (size_t I = 0; I < Files.size(); ++I)
      if (Model.Tables[I].Kind == plan::TableKind::Edges)
        completeEdges(I);
    return std::move(Context.Data);
  }

private:
  /// A set needs no table if other tables name its ids and it has no more.
  void checkMayLackTable(const plan::Table &Declared) const {
    const std::string &Name = Declared.Name;
    const bool Named =
        std::ranges::any_of(Model.Tables, [&](const auto &Other) {
          return Other.Source == Name || Other.Destination == Name ||
                 Other.Graphs == Name;
        });
    const bool HasForeignKey =
        std::ranges::any_of(Model.Tables, [&](const auto &Other) {
          return Other.Source == Name && !Other.Origin.ForeignKey.empty();
        });
    const auto Needed = std::ranges::find_if(
        Declared.Fields, [&](const auto &F) { return isRequired(F, Options); });
    const bool IsDescribed = Declared.Origin.Columns.contains("id") ||
                             !Declared.Origin.Header.empty();
    if (Named && !HasForeignKey && !IsDescribed && Declared.Graphs.empty() &&
        Needed == Declared.Fields.end())
      return;
    if (Given.find(Name) != nullptr)
      throw Error(fmt::format("{}: the model needs the table '{}' for `{}`, "
                              "but also names it in `skip`",
                              Source.Origin, Name, describe(Declared)));
    std::vector<std::string> Present;
    for (const TableSource &Table : Given.Tables)
      Present.push_back(Table.Name);
    throw Error(fmt::format(
        "{}: there is no table '{}' (such as {}.csv), but the model declares "
        "`{}`{}; the tables are {}{}",
        Source.Origin, Name, Name, describe(Declared),
        Needed == Declared.Fields.end() ? ""
                                        : " with `" + describe(*Needed) + "`",
        listNames(Present),
        Present.empty() ? "; for data in another layout, run `gnnc import`"
                        : "; `file = \"...\"` in the set names another"));
  }

  void checkKeyOf(size_t Position) const {
    const plan::Table &Declared = Model.Tables[Position];
    const auto Key = Declared.Origin.Columns.find("id");
    const bool IsStated = Key != Declared.Origin.Columns.end();
    if (Declared.Kind != plan::TableKind::Edges &&
        (!IsStated || Key->second.empty()) && Declared.Origin.Header.empty()) {
      const Rows Input = Files[Position]->Open(requestFor(Declared, Options));
      Input->freezeHeadings();
      // Otherwise a header is found, or a field's column will be missed.
      if (std::ranges::none_of(Declared.Fields, [&](const plan::Field &Each) {
            return isRequired(Each, Options) ||
                   !findColumns(*Input, Each.Name).empty();
          }))
        checkHeader(*Input, Declared.Name);
    }
    if (IsStated)
      return;
    std::vector<Referrer> Referrers;
    for (size_t I = 0; I < Files.size(); ++I) {
      Referrer From{Files[I], requestFor(Model.Tables[I], Options)};
      for (const auto &[Heading, Target] : referencesOf(Model.Tables[I]))
        if (Target == Declared.Name && namesOtherRows(Model.Tables[I], Heading))
          From.Columns.push_back(Heading);
      if (From.Table != nullptr && !From.Columns.empty())
        Referrers.push_back(std::move(From));
    }
    std::vector<std::string> Fields{"graph", "split"};
    for (const plan::Field &Each : Declared.Fields)
      Fields.push_back(Each.Name);
    checkKey(*Files[Position], requestFor(Declared, Options), Fields,
             Referrers);
  }

  void completeRows(size_t Position) {
    Table &Rows = Context.Data.Tables[Position];
    if (Rows.Kind == plan::TableKind::Edges) {
      Rows.Ids = Names::rowNumbers(Rows.Rows);
    } else {
      Rows.Ids = Context.Ids[Position].take();
      Rows.Rows = static_cast<int64_t>(Rows.Ids->size());
    }
    const plan::Table &Declared = Model.Tables[Position];
    addUnreadLabels(Declared, Options, Rows);
    if (Options.FindDates && Files[Position] != nullptr &&
        lacksTime(Declared) && Declared.Origin.ForeignKey.empty()) {
      // To skip a column of dates does not make its rows timeless.
      plan::Table Whole = Declared;
      Whole.Origin.Skipped.clear();
      const TableSource File =
          followOrigin(*findOrigin(Given, Model, Declared), Whole);
      Request Wanted = requestFor(Declared, Options);
      Wanted.Everything = true;
      Rows.UndeclaredDates = findDateColumn(*File.Open(Wanted), Declared, Model,
                                            Context.Data, Rows);
    }
  }

  void completeEdges(size_t Position) {
    Table &Edges = Context.Data.Tables[Position];
    if (const auto Found = findCrossing(Context.Data, Edges))
      throw Error(placeOfEdge(Position, Found->Edge) + ": " + Found->Message);
    groupOnDemand(Context.Data, Edges);
  }

  std::string placeOfEdge(size_t Position, int64_t Edge) const {
    const Rows Edges =
        Files[Position]->Open(requestFor(Model.Tables[Position], Options));
    if (Context.Thinned.contains(Model.Tables[Position].Name))
      return Edges->Origin;
    skipTo(*Edges, Edge);
    return Edges->place(findColumn(*Edges, "src").value_or(0));
  }

  const DataSource &Given;
  /// The tables as the model has them.
  DataSource Source;
  const plan::Model &Model;
  const LoadOptions &Options;
  ReadContext Context;
  /// Null for a set with no table.
  std::vector<const TableSource *> Files;
};

/// The origin of a file of pairs, which has a header. Each column may have the
/// export's heading, or else the model's own name.
plan::TableOrigin originOfPairs(const plan::Model &Model,
                                const plan::Table &Edges,
                                const TableSource &File) {
  plan::TableOrigin Origin = Edges.Origin;
  if (!Origin.ForeignKey.empty()) {
    const plan::TableOrigin &Owner = ownerOf(Model, Edges).Origin;
    Origin.Columns["src"] = Owner.Columns.contains("id")
                                ? Owner.Columns.at("id")
                                : std::vector<std::string>{"id"};
    Origin.Columns["dst"] = Origin.ForeignKey;
    Origin.Columns.try_emplace("split");
    Origin.Style = styleOfForeignKey(Origin, Owner);
  }
  Origin.Header.clear();
  Origin.Skipped.clear();
  Origin.DropsDangling = false;
  const Rows Top = File.Open(inFileTerms(requestFor(Edges, {}), Origin));
  Top->freezeHeadings();
  const auto Has = [&](const std::string &Name) {
    return !findColumns(*Top, Name).empty();
  };
  const bool HasEnds = Has("src") && Has("dst");
  std::erase_if(Origin.Columns, [&](const auto &Entry) {
    const auto &[Name, Headings] = Entry;
    // Beside `src` and `dst`, an `id` is the pair's and not the source's.
    if (Name == "src" && !Origin.ForeignKey.empty() &&
        (HasEnds || Headings.empty()))
      return true;
    return Has(Name) && !std::ranges::all_of(Headings, Has);
  });
  if (!Origin.Columns.contains("dst"))
    Origin.ForeignKey.clear();
  std::erase_if(Origin.Inherited,
                [&](const auto &Entry) { return Has(Entry.first); });
  return Origin;
}

} // namespace

Dataset readTables(const DataSource &Source, const plan::Model &Model,
                   const LoadOptions &Options, const ReadHooks &Hooks) {
  const plan::Model InFiles = withoutInheritedTimes(Model);
  Dataset Data = Loader(Source, InFiles, Options, Hooks).run();
  noteUnused(Source, InFiles);
  inheritTimes(Data, Model);
  applyDeclaredSplits(Data, Model, Options);
  return Data;
}

Table loadEdges(const std::filesystem::path &Path, const plan::Model &Model,
                const Dataset &Data, size_t Position,
                const LoadOptions &Options) {
  const Table &Own = Data.Tables[Position];
  LoadOptions Spelled = Options;
  for (const Field &Each : Own.Fields)
    Spelled.KnownCategories[Own.Name + "." + Each.Name] =
        Each.CategoryNames.empty() ? Spelling::Numbers : Spelling::Names;
  const ReadHooks Hooks;
  ReadContext Context{Spelled, Hooks, emptyDataset(Model)};
  Table &Edges = Context.Data.Tables[Position];
  for (int I = 0; I < std::ssize(Data.Tables); ++I) {
    IdSet &Known = Context.Ids.emplace_back(/*Open=*/false);
    if (I != Edges.SourceTable && I != Edges.DestinationTable)
      continue;
    const Names &Ids = *Data.Tables[I].Ids;
    if (Ids.areRowNumbers())
      Known.defineRowNumbers(Ids.size());
    else
      for (size_t Row = 0; Row < Ids.size(); ++Row)
        Known.define(Ids.packed(Row));
    Known.findRepeat();
  }
  const auto Open = [&](const Request &Wanted) {
    return openCsv(Path, Wanted.Columns, Wanted.Keys);
  };
  const TableSource File{Edges.Name, Open};
  plan::Table Unlabelled = Model.Tables[Position];
  Unlabelled.ReadsSplit = false;
  Unlabelled.Origin = originOfPairs(Model, Unlabelled, File);
  std::erase_if(Unlabelled.Fields, [&](const plan::Field &Each) {
    return !isRequired(Each, Options) ||
           Unlabelled.Origin.Inherited.contains(Each.Name);
  });
  readTable(followOrigin(File, Unlabelled), Unlabelled, Position, Context);
  inheritTimes(Data, Unlabelled, Edges);
  numberLike(Edges, Own, Model.Tables[Position]);
  addUnreadLabels(Model.Tables[Position], Options, Edges);
  hideLabels(Model.Tables[Position], Edges);
  Edges.Ids = Names::rowNumbers(Edges.Rows);
  return Edges;
}

} // namespace gnnc::data
