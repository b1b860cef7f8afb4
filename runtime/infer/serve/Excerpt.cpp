#include "runtime/infer/serve/Excerpt.h"

#include "runtime/data/DeclaredTimes.h"
#include "runtime/data/Encoding.h"
#include "runtime/data/Graphs.h"
#include "runtime/data/Grouping.h"
#include "runtime/data/References.h"
#include "runtime/data/Views.h"
#include "runtime/data/tables/DeclaredSplits.h"
#include "runtime/feed/structure/Inputs.h"
#include "runtime/model/TimeBound.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::serve {

Lazy<Array<data::NodeId>> asNodes(RowSpan Rows) {
  auto Nodes = Array<data::NodeId>::ofRows(Rows.size());
  std::ranges::transform(Rows, Nodes.begin(),
                         [](int32_t Row) { return data::NodeId{Row}; });
  return Nodes;
}

/// `Own` up to `First`, and `Rest` from there on.
template <typename T>
static Array<T> withTail(const Array<T> &Own, size_t First,
                         const Array<T> &Rest) {
  Array<T> Both(Own.span().first(First));
  Both.append(Rest.span().subspan(First));
  return Both;
}

Excerpt::Excerpt(const Request &Graph, std::vector<RowList> Rows)
    : Graph(Graph), Store(Graph.Store), Stored(std::move(Rows)),
      Data(Store.dataset()) {
  const int Count = static_cast<int>(Data.Tables.size());
  for (int Table = 0; Table < Count; ++Table)
    joinTable(Table);
  for (data::Table &Each : Data.Tables)
    if (Each.Kind == plan::TableKind::Edges)
      data::groupOnDemand(Data, Each);
  if (Graph.addsAny()) {
    checkGraphs();
    inheritTimes();
    // Other rows may take their graph's split.
    for (const bool OfGraphs : {true, false})
      for (int Table = 0; Table < Count; ++Table)
        if ((Data.Tables[Table].Kind == plan::TableKind::Graphs) == OfGraphs)
          deriveSplit(Table);
    for (const int Table : Store.session().mirrors().Labels.Undirected)
      checkReverses(Table);
  }
  if (!Store.time().empty())
    applyBound();
  sumReferences();
  data::addViews(Store.plan().Declared, Data);
  if (const LinkData *Whole = Store.session().links())
    Links.emplace(*Whole, Data);
}

void Excerpt::useEveryEdge() {
  Links->useEveryEdge();
  Edges = Carriers::Every;
}

int64_t Excerpt::present() const {
  return std::max(Store.present(Edges),
                  presentTime(Store.plan(), Data, Store.time()));
}

int32_t Excerpt::local(int Table, int32_t Global) const {
  const RowList &Rows = Stored[Table];
  const int64_t All = Store.table(Table).Rows;
  if (Global >= All || std::ssize(Rows) == All)
    return static_cast<int32_t>(Global - All + std::ssize(Rows));
  return static_cast<int32_t>(std::ranges::lower_bound(Rows, Global) -
                              Rows.begin());
}

int32_t Excerpt::global(int Table, int32_t Local) const {
  const RowList &Rows = Stored[Table];
  return Local < std::ssize(Rows)
             ? Rows[Local]
             : static_cast<int32_t>(Local - std::ssize(Rows) +
                                    Store.table(Table).Rows);
}

RowList Excerpt::local(int Table, RowSpan Global) const {
  RowList Rows(Global.size());
  std::ranges::transform(Global, Rows.begin(),
                         [&](int32_t Row) { return local(Table, Row); });
  return Rows;
}

RowList Excerpt::global(int Table, RowSpan Local) const {
  RowList Rows(Local.size());
  std::ranges::transform(Local, Rows.begin(),
                         [&](int32_t Row) { return global(Table, Row); });
  return Rows;
}

data::Table Excerpt::local(data::Table Pairs) const {
  Pairs.Sources = asNodes(local(Pairs.SourceTable, asRows(Pairs.Sources)));
  Pairs.Destinations =
      asNodes(local(Pairs.DestinationTable, asRows(Pairs.Destinations)));
  return Pairs;
}

data::Table Excerpt::global(data::Table Pairs) const {
  Pairs.Sources = asNodes(global(Pairs.SourceTable, asRows(Pairs.Sources)));
  Pairs.Destinations =
      asNodes(global(Pairs.DestinationTable, asRows(Pairs.Destinations)));
  return Pairs;
}

/// Either side may lack the array, and then has `Missing`. It stays empty if
/// both do.
template <typename T>
Lazy<Array<T>> Excerpt::join(int Table, const Lazy<Array<T>> &Own,
                             const Lazy<Array<T>> *Added, size_t Width,
                             T Missing) const {
  const RowSpan Rows = Stored[Table];
  const size_t Further = Graph.added(Table).Rows;
  const std::span<const T> Tail =
      Added ? (*Added)->span() : std::span<const T>();
  if ((Further == 0 && std::ssize(Rows) == Store.table(Table).Rows) ||
      (Own->empty() && Tail.empty()))
    return Own;
  return Lazy<Array<T>>::deferred([=, All = Own->span()] {
    auto Values = Array<T>::ofRows(Rows.size() + Further, Width);
    T *Next = Values.data();
    for (const int32_t Row : Rows)
      Next = All.empty() ? std::fill_n(Next, Width, Missing)
                         : std::copy_n(&All[Row * Width], Width, Next);
    std::fill(std::ranges::copy(Tail, Next).out, Values.end(), Missing);
    return Values;
  });
}

Lazy<Array<data::NodeId>> Excerpt::joinEnds(int Table, bool AtSource) const {
  const data::Table &Own = Store.table(Table);
  RowList Ends;
  gatherRows(Request::endsOf(Own, AtSource), Stored[Table], Ends);
  std::ranges::copy(Request::endsOf(Graph.added(Table), AtSource),
                    std::back_inserter(Ends));
  return asNodes(local(endTableOf(Own, AtSource), Ends));
}

void Excerpt::joinTable(int Table) {
  const data::Table &Own = Store.table(Table), &Added = Graph.added(Table);
  data::Table &Rows = Data.Tables[Table];
  Rows.Rows = std::ssize(Stored[Table]) + Added.Rows;
  if (Rows.Kind == plan::TableKind::Edges) {
    Rows.Ids = data::Names::rowNumbers(Rows.Rows);
    Rows.Sources = joinEnds(Table, true);
    Rows.Destinations = joinEnds(Table, false);
  } else {
    Rows.Ids = Lazy<data::Names>::deferred([&, Table] {
      data::Names Ids;
      for (const int32_t Row : Stored[Table])
        Ids.append((*Own.Ids)[Row]);
      for (int64_t Row = 0; Row < Added.Rows; ++Row)
        Ids.append((*Added.Ids)[Row]);
      return Ids;
    });
    if (Rows.GraphTable >= 0)
      Rows.Graphs = joinEnds(Table, false);
  }
  // Unless it is told otherwise, an added link carries messages.
  if (!Own.Splits->empty())
    Rows.Splits = join(Table, Own.Splits, &Added.Splits, 1,
                       Own.Name == Store.plan().Declared.Scored.Table
                           ? data::Split::Train
                           : data::Split::None);
  for (data::Field &Each : Rows.Fields) {
    const data::Field *Tail = Added.findField(Each.Name);
    const auto Join = [&](auto Member, auto... Further) {
      Each.*Member = join(Table, Each.*Member,
                          Tail ? &(Tail->*Member) : nullptr, Further...);
    };
    const auto Width = static_cast<size_t>(Each.Width);
    Join(&data::Field::Floats, Width);
    Join(&data::Field::Rest, Width);
    Join(&data::Field::Empty, Width);
    Join(&data::Field::Categories);
    Join(&data::Field::Times, size_t{1}, data::NoTime);
  }
}

void Excerpt::checkGraphs() const {
  for (int Table = 0; Table < std::ssize(Data.Tables); ++Table)
    if (const data::Table &Rows = Data.Tables[Table];
        Rows.Kind == plan::TableKind::Edges && Graph.added(Table).Rows > 0)
      if (const auto Found = data::findCrossing(Data, Rows))
        throw UsageError(fmt::format("{}: row {}: {}", Rows.Name,
                                     Found->Edge - std::ssize(Stored[Table]),
                                     Found->Message));
}

// Stored rows keep their times, since their parents may not be here. An added
// row's parent may be added too, so it takes a pass for each generation.
void Excerpt::inheritTimes() {
  std::vector<std::tuple<int, std::string, const plan::InheritedTime *>> Heirs;
  for (int Table = 0; Table < std::ssize(Data.Tables); ++Table)
    for (const auto &[Name, Way] :
         Store.plan().Declared.Tables[Table].Origin.Inherited)
      if (Graph.added(Table).Rows > 0 && !Graph.added(Table).findField(Name))
        Heirs.emplace_back(Table, Name, &Way);
  for (size_t Pass = 0; Pass < Heirs.size(); ++Pass) {
    for (const auto &[Table, Name, Way] : Heirs) {
      data::Table &Rows = Data.Tables[Table];
      Lazy<Array<int64_t>> &Times = plan::findNamed(Rows.Fields, Name)->Times;
      Times = withTail(*Times, Stored[Table].size(),
                       *data::inheritTime(Data, Rows, *Way).Times);
    }
  }
}

/// Added rows that were given no split take the one by date, or their graph's.
void Excerpt::deriveSplit(int Table) {
  const plan::Model &Model = Store.plan().Declared;
  data::Table &Rows = Data.Tables[Table];
  const data::Table &Added = Graph.added(Table);
  if (Added.Rows == 0 || !Added.Splits->empty() || Rows.Splits->empty() ||
      (Model.Tables[Table].Origin.SplitTime.empty() &&
       data::graphSetOf(Data, Rows) < 0))
    return;
  const data::LoadOptions Options{.Labels = false,
                                  .ScoredTable = Model.Scored.Table};
  data::Dataset Unsplit = Data;
  Lazy<Array<data::Split>> &Derived = Unsplit.Tables[Table].Splits = {};
  data::applyDeclaredSplits(Unsplit, Model, Options);
  data::completeSplits(Unsplit, Model, Options);
  if (!Derived->empty())
    Rows.Splits = withTail(*Rows.Splits, Stored[Table].size(), *Derived);
}

// Loading would hide the label of the training edge, which may be a stored one.
void Excerpt::checkReverses(int Table) const {
  const data::Table &Own = Store.table(Table), &Added = Graph.added(Table);
  if (std::ranges::none_of(Store.plan().Declared.Tables[Table].Fields,
                           [](const plan::Field &Each) {
                             return Each.Shown == plan::Shown::TrainingRows;
                           }))
    return;
  const auto SplitOf = [&](int32_t Row) {
    return (*Data.Tables[Table].Splits)[Stored[Table].size() + Row];
  };
  for (int32_t Row = 0; Row < Added.Rows; ++Row) {
    const auto Check = [&](data::Split Other) {
      const auto [First, Second] = std::pair(SplitOf(Row), Other);
      if ((First == data::Split::Train && data::isHeldOut(Second)) ||
          (Second == data::Split::Train && data::isHeldOut(First)))
        throw UsageError(fmt::format(
            "{}: row {} joins the same nodes as another edge, and only one of "
            "them is for training, so its label would give the other's away; "
            "give the row that edge's split, or none",
            Own.Name, Row));
    };
    for (const bool AtSource : {false, true}) {
      const int32_t Near = asRows(Added.Sources)[Row],
                    Far = asRows(Added.Destinations)[Row];
      for (const int32_t Other : Graph.addedAt(Table, AtSource, Near))
        if (Request::endsOf(Added, !AtSource)[Other] == Far)
          Check(SplitOf(Other));
      if (Near >= Store.table(Own.SourceTable).Rows)
        continue;
      const data::Adjacency &Around = Store.around(Table, AtSource);
      for (int64_t At = Around.Offsets[Near]; At < Around.Offsets[Near + 1];
           ++At)
        if (const auto Other = data::rowOf(Around.Edges[At]);
            Request::endsOf(Own, !AtSource)[Other] == Far)
          Check((*Own.Splits)[Other]);
    }
  }
}

/// As loading does, but with the mirrors that the store has shown.
void Excerpt::applyBound() {
  const std::string &Time = Store.time();
  // One mirror may have its times from another.
  for (int Table = 0; Table < std::ssize(Data.Tables); ++Table)
    for (const auto &[Mirror, Original] : Store.session().mirrors().Dated)
      if (Original == Table)
        dateMirror(Data, Data.Tables[Mirror],
                   matchMirror(Data, Table, Mirror, Time).Originals,
                   Data.Tables[Table], Time);
  if (!Store.plan().Seeds || !Graph.addsAny())
    return;
  data::Table &Seeded =
      Data.Tables[rootTable(Store.plan(), Store.plan().Seeds)];
  const RowList Early = edgesBeforeTheirEnds(Data, Seeded, Time);
  if (Early.empty() || Seeded.Splits->empty())
    return;
  Array<data::Split> Splits(Seeded.Splits->span());
  for (const int32_t Row : Early)
    Splits[Row] = data::Split::None;
  Seeded.Splits = std::move(Splits);
}

void Excerpt::sumReferences() {
  const plan::Model &Model = Store.plan().Declared;
  for (size_t Table = 0; Table < Data.Tables.size(); ++Table) {
    data::Table &Graphs = Data.Tables[Table];
    for (data::Field &Each : Graphs.Fields) {
      if (!Each.Encoded || Each.Encoded->References.empty())
        continue;
      auto Own = std::make_shared<data::Encoding>(*Each.Encoded);
      Own->ReferenceSums =
          data::References(
              Data, Graphs,
              *plan::findNamed(Model.Tables[Table].Fields, Each.Name),
              std::ssize(Own->References) / Each.Width, Own->References)
              .sums();
      Each.Encoded = std::move(Own);
    }
  }
}

} // namespace gnnc::serve
