#include "runtime/infer/evaluate/TopLinks.h"

#include "runtime/abi/EncodedViews.h"
#include "runtime/abi/SetInfo.h"
#include "runtime/data/Schema.h"
#include "runtime/data/Times.h"
#include "runtime/data/Views.h"
#include "runtime/feed/structure/Inputs.h"
#include "runtime/support/Error.h"

#include <cmath>

namespace gnnc {
namespace {

void addFieldsRead(const plan::Plan &Plan, MapId Map,
                   std::set<std::string> &Names) {
  if (Map == plan::None)
    return;
  const plan::Map &Described = Plan.Maps[Map];
  if (Described.Kind == plan::MapKind::Field &&
      isMadeOf(Plan, Described.From, plan::SetKind::Links))
    Names.insert(Described.Field);
  for (MapId Part :
       {Described.First, Described.Second, Plan.Sets[Described.From].Second})
    addFieldsRead(Plan, Part, Names);
}

/// A field that a buffer on the scored edges needs and an unknown link lacks,
/// or nothing. Such a link has one time: under a bound, the present.
std::string unknownField(const LinkData &Links, const std::string &Time,
                         const plan::Buffer &Buffer) {
  std::optional<TimeInput> Timed = asTimeInput(Buffer);
  if (!Timed)
    return std::string(plan::encodedFrom(Buffer.Name));
  const data::Field *Known = data::timeField(Links.all(), Time);
  for (const plan::TimeOperand &Each : Timed->Value.Operands)
    if (Each.Owner == plan::TimeOwner::Own &&
        (!Known || Known->Name != Each.Field))
      return Each.Field;
  return "";
}

/// The values of a category that training has met, but for that of empty cells.
RowList knownValues(const data::Field &Field) {
  RowList Values;
  for (int32_t Value = 0; Value < std::ssize(Field.Trained); ++Value)
    if (Field.Trained[Value] && (Field.CategoryNames.empty() ||
                                 (Value < std::ssize(Field.CategoryNames) &&
                                  !Field.CategoryNames[Value].empty())))
      Values.push_back(Value);
  return Values;
}

} // namespace

std::set<std::string> variedFields(const plan::Plan &Plan,
                                   const LinkData &Links,
                                   const std::string &Time) {
  // An unknown link has the views of one whose labels are hidden.
  auto IsDeclared = [&](const std::string &Name) {
    return std::ranges::count(Links.all().Views, plan::encodedFrom(Name),
                              &data::Field::Name) == 0;
  };
  std::set<std::string> Names;
  for (const plan::Buffer &Buffer :
       findProgram(Plan.OnCpu, plan::Role::Score).Buffers) {
    if (Buffer.Kind == plan::BufferKind::Field && IsDeclared(Buffer.Name) &&
        isMadeOf(Plan, Buffer.Set, plan::SetKind::Links))
      if (std::string Field = unknownField(Links, Time, Buffer); !Field.empty())
        throw Error("--top-k: the score reads the edge field " + quote(Field) +
                    ", which an unknown link does not have; use --pairs");
    addFieldsRead(Plan, Buffer.Map, Names);
  }
  std::erase_if(Names, std::not_fn(IsDeclared));
  return Names;
}

data::Table listQueries(const plan::Plan &Plan, const data::Dataset &Data,
                        const LinkData &Links, const data::Table &Own,
                        int64_t Present, RowSpan Sources,
                        const std::set<std::string> &Varied) {
  const plan::Table &Declared = Plan.Declared.Tables[Links.table()];
  const data::Table &Starts = Data.Tables[Links.endTable(true)],
                    &Ends = Data.Tables[Links.endTable(false)];
  RowList FirstOfGraph;
  if (Ends.GraphTable >= 0 && Ends.GraphTable == Starts.GraphTable)
    invertRows(asRows(Ends.Graphs), Data.Tables[Ends.GraphTable].Rows,
               FirstOfGraph);
  std::map<std::string, RowList> Tried;
  int64_t Combinations = 1;
  for (const plan::Field &Field : Declared.Fields) {
    if (!Varied.contains(Field.Name))
      continue;
    Tried[Field.Name] = knownValues(Links.all().field(Field.Name));
    Combinations *= std::ssize(Tried[Field.Name]);
    if (Combinations > INT32_MAX / std::max<int64_t>(std::ssize(Sources), 1))
      throw Error("--top-k: there are more than 2147483647 combinations of a "
                  "source and " +
                  quote(Field.Name) + "; give --ids");
  }
  Array<data::NodeId> From, To;
  for (int32_t Source : Sources) {
    // The first node that can be its destination.
    int32_t Partner =
        FirstOfGraph.empty() ? 0 : FirstOfGraph[asRows(Starts.Graphs)[Source]];
    for (int64_t I = 0; Ends.Rows > 0 && Partner >= 0 && I < Combinations;
         ++I) {
      From.append(data::NodeId{Source});
      To.append(data::NodeId{Partner});
    }
  }
  data::Table Asked = data::selectEdges(Data, Links.all(), {});
  Asked.Rows = std::ssize(From);
  Asked.Sources = std::move(From);
  Asked.Destinations = std::move(To);
  for (data::Field &Field : Asked.Fields) {
    if (Field.Kind == plan::FieldKind::Time) {
      Array<int64_t> Times(Asked.Rows);
      std::ranges::fill(Times, Present);
      Field.Times = std::move(Times);
      continue;
    }
    if (!Tried.contains(Field.Name)) {
      Field = data::absentLabel(*plan::findNamed(Declared.Fields, Field.Name),
                                Asked.Rows);
      continue;
    }
    const RowList &Known = Tried[Field.Name];
    Combinations /= std::max<int64_t>(std::ssize(Known), 1);
    Array<int32_t> Values(Asked.Rows);
    for (int64_t Row = 0; Row < Asked.Rows; ++Row)
      Values[Row] = Known[Row / Combinations % std::ssize(Known)];
    Field.Categories = std::move(Values);
  }
  data::encodeLike(Asked, Own, Declared);
  return Asked;
}

void BestLinks::offer(int32_t Query, const ScoredCandidates &Scored,
                      RowSpan Linked) {
  const bool OneSet = Asked.SourceTable == Asked.DestinationTable;
  const int32_t Source = asRows(Asked.Sources)[Query];
  std::vector<Choice> &Heap = Best[Source];
  for (int32_t I = 0; I < std::ssize(Scored.Scores); ++I) {
    Choice Next{-Scored.Scores[I], Query,
                Scored.Nodes ? (*Scored.Nodes)[I] : I};
    if (std::isnan(Next.Cost))
      throw Error("--top-k: a score is NaN, so the links cannot be ranked");
    if ((std::ssize(Heap) == Count && Heap.front() < Next) ||
        (OneSet && Next.Node == Source) ||
        std::ranges::binary_search(Linked, Next.Node))
      continue;
    Heap.push_back(Next);
    std::ranges::push_heap(Heap, std::less<>());
    if (std::ssize(Heap) > Count) {
      std::ranges::pop_heap(Heap, std::less<>());
      Heap.pop_back();
    }
  }
}

data::Table BestLinks::take(const data::Dataset &Data, Channel &Peers,
                            RowSpan Sources) {
  std::vector<Choice> Own;
  for (const auto &[Source, Heap] : std::exchange(Best, {}))
    Own.insert(Own.end(), Heap.begin(), Heap.end());
  for (const Choice &Each : Peers.gather<Choice>(Own))
    Best[asRows(Asked.Sources)[Each.Query]].push_back(Each);

  RowList Rows;
  Array<data::NodeId> Nodes;
  for (int32_t Source : Sources) {
    std::ranges::sort(Best[Source], std::less<>());
    for (const Choice &Each : Best[Source]) {
      Rows.push_back(Each.Query);
      Nodes.append(data::NodeId{Each.Node});
    }
  }
  data::Table Found = data::selectEdges(Data, Asked, Rows);
  Found.Destinations = std::move(Nodes);
  return Found;
}

data::Table findTopLinks(Session &Model, CandidateScorer &Scorer,
                         RowSpan Sources, int64_t Count) {
  const plan::Plan &Plan = Model.plan();
  const std::string &Time = Model.options().Time;
  std::set<std::string> Varied = variedFields(Plan, *Model.links(), Time);
  const Skeleton &Whole = Model.skeleton();
  data::Table Asked =
      listQueries(Plan, Whole.dataset(), *Whole.links(), Model.links()->all(),
                  presentTime(Plan, Model.dataset(), Time), Sources, Varied);
  Channel &Peers = *Model.dataset().Peers;
  std::vector<LinkQuery> Queries;
  for (int32_t Row = 0; Row < Asked.Rows; ++Row)
    if (asRows(Asked.Sources)[Row] % Peers.Size == Peers.Rank)
      Queries.push_back({Row, /*AtSource=*/false});
  KnownLinks Known(*Whole.links(), {Varied.begin(), Varied.end()});
  BestLinks Best(Asked, Count);
  Scorer.score(Asked, Queries,
               [&](size_t Position, const ScoredCandidates &Scored) {
                 Best.offer(Queries[Position].Row, Scored,
                            Known.of(Asked, Queries[Position]));
               });
  return Best.take(Whole.dataset(), Peers, Sources);
}

} // namespace gnnc
