#include "runtime/feed/remote/RemoteSample.h"

#include "runtime/data/OwnerRoute.h"
#include "runtime/feed/remote/ColumnRoute.h"
#include "runtime/feed/remote/HeldRows.h"
#include "runtime/feed/sample/Sample.h"
#include "runtime/support/Stopwatch.h"

#include <atomic>

namespace gnnc {
namespace {

/// Counts what comes from other ranks.
class MeteredChannel final : public Channel {
public:
  explicit MeteredChannel(std::unique_ptr<Channel> Given)
      : Channel(Given->Rank, Given->Size), Inner(std::move(Given)) {}

  Messages exchange(Messages ToEach) override {
    Stopwatch Taken;
    Messages Came = Inner->exchange(std::move(ToEach));
    Seconds += Taken.seconds();
    ++Rounds;
    for (int From = 0; From < Size; ++From)
      Received += From == Rank ? 0 : std::ssize(Came[From]);
    return Came;
  }
  std::unique_ptr<Channel> open() override { return Inner->open(); }

  std::atomic<int64_t> Received = 0, Rounds = 0;
  std::atomic<double> Seconds = 0;

private:
  std::unique_ptr<Channel> Inner;
};

/// Its nodes are rows of the whole tables, and a block's positions are in the
/// lists of the ranks that drew them. Building one takes a round of questions
/// and answers for each hop, and one for each set that has inputs.
///
/// An Indexer that is not the host's only learns the bounds, and asks nothing.
class RemoteSample final : public Sample {
public:
  RemoteSample(std::shared_ptr<const Blocks> Given,
               std::shared_ptr<EdgeSets> OfSkeleton, const RemoteInputs &Inputs,
               Channel &Peers, Indexer &Ops)
      : Sample(std::move(Given), std::move(OfSkeleton), &Ops),
        Part(Whole.dataset()), Inputs(Inputs), Peers(Peers),
        Held(Whole, Local, Ops) {}

  void start(const BatchColumns &Batch) override {
    Fetched.clear();
    Sample::start(Batch);
  }

  std::optional<const void *> find(const plan::Buffer &Input,
                                   void *To) override {
    if (!Inputs.has(Input))
      return Sample::find(Input, To);
    if (!Ops.isHost())
      return Ops.make<char>({}).Data;
    if (!Fetched.contains(Input.Content))
      fetchInputs(rowSetOf(Plan, Input));
    return Fetched.at(Input.Content);
  }

private:
  /// Drawn edges, each with the rank and the question that it answers.
  struct Answers {
    std::vector<Owner> Askers;
    RowList Questions, Positions, OtherEnds;
  };

  /// The table of the nodes that take a block's edges, or of their other ends.
  const data::Table &nodesOf(SetId Block, bool OtherEnds) const {
    return Part
        .Tables[endTable(Plan, Block, Plan.Sets[Block].Reversed != OtherEnds)];
  }

  RowColumn inPart(const data::Table &Table, RowColumn Global) {
    Column<int32_t> Rows = Ops.make<int32_t>(Global.Size);
    std::ranges::transform(spanOf(Global), Rows.Data, [&](int32_t Row) {
      return data::localRow(Table, Row);
    });
    return Rows;
  }

  // A part has all the edges of an end group that matter to it, or none.
  void hide(RowColumn Scored) override {
    RowList Own;
    for (int32_t Edge : spanOf(Scored))
      if (int32_t Row = data::localRow(Whole.links()->training(), Edge);
          Row >= 0)
        Own.push_back(Row);
    Local.hide(columnOf(Own));
  }

  /// A question is a row of a block. They are numbered block after block.
  void drawHop(std::span<const Block> Hop, const Random *Draws) override {
    if (!Ops.isHost())
      return Sample::drawHop(Hop, Draws);
    std::vector<Owner> Owners;
    RowList Blocks, Nodes;
    std::vector<int64_t> Bounds;
    for (int32_t I = 0; I < std::ssize(Hop); ++I) {
      const NodeRows &Rows = rowsOf(Hop[I].Set);
      auto Append = [](auto &To, const auto &Values) {
        To.insert(To.end(), Values.begin(), Values.end());
      };
      Append(Owners, data::ownersOfRows(nodesOf(Hop[I].Set, false),
                                        spanOf(Rows.Nodes)));
      Append(Nodes, spanOf(Rows.Nodes));
      Append(Bounds, spanOf(Rows.Bounds));
      Blocks.resize(Nodes.size(), I);
    }
    checkSampleSize(std::ssize(Nodes));
    Count Questions{std::ssize(Nodes)};
    ColumnRoute There(Peers, Owners, Ops);
    Answers Given =
        answer(Hop, Draws, There,
               There.sendColumns(
                   {RawColumn::of(Blocks.data()), RawColumn::of(Nodes.data()),
                    RawColumn::of(Ops.enumerate(Questions).Data),
                    RawColumn::of(Bounds.data(), Whole.isTimed())}));
    ColumnRoute Back(Peers, Given.Askers, Ops);
    ColumnRoute::Columns Came =
        Back.sendColumns({RawColumn::of(Given.Questions.data()),
                          RawColumn::of(Given.Positions.data()),
                          RawColumn::of(Given.OtherEnds.data())});
    checkSampleSize(Back.came().Most);
    addBlocks(Hop, Questions, {Came[0].as<int32_t>(), Back.came()},
              Came[1].as<int32_t>(), Came[2].as<int32_t>());
  }

  Answers answer(std::span<const Block> Hop, const Random *Draws,
                 const Route &There, const ColumnRoute::Columns &Asked) {
    const auto *Blocks = Asked[0].as<int32_t>(),
               *Nodes = Asked[1].as<int32_t>(),
               *Questions = Asked[2].as<int32_t>();
    const auto *Bounds = Asked[3].as<int64_t>();
    Answers Out;
    for (int Rank = 0; Rank < Peers.Size; ++Rank) {
      int64_t First = There.Coming[Rank];
      for (int32_t I = 0; I < std::ssize(Hop); ++I) {
        Count Size{std::upper_bound(Blocks + First,
                                    Blocks + There.Coming[Rank + 1], I) -
                   (Blocks + First)};
        NodeRows Rows{inPart(nodesOf(Hop[I].Set, false), {Nodes + First, Size}),
                      {Bounds ? Bounds + First : nullptr, Size}};
        Picks Taken = Local.pick(Hop[I], Rows, Nodes + First, Draws);
        RowSpan Global = nodesOf(Hop[I].Set, true).InPart->Global->span();
        for (int64_t Edge = 0; Edge < Taken.Positions.size(); ++Edge) {
          Out.Questions.push_back(Questions[First + Taken.Destinations[Edge]]);
          Out.Positions.push_back(Taken.Positions[Edge]);
          Out.OtherEnds.push_back(Global[Taken.OtherEnds[Edge]]);
        }
        First += Size.Most;
      }
      Out.Askers.resize(Out.Questions.size(), static_cast<Owner>(Rank));
    }
    return Out;
  }

  // One rank answers each question, so a stable sort keeps its order.
  void addBlocks(std::span<const Block> Hop, Count Questions,
                 RowColumn QuestionOf, const int32_t *Positions,
                 const int32_t *OtherEnds) {
    Column<int64_t> Starts = Ops.make<int64_t>(Questions);
    Ops.group(QuestionOf, /*Sorted=*/false, Starts);
    RowColumn Order = Ops.sort(QuestionOf, Starts);
    int32_t First = 0;
    for (const Block &Each : Hop) {
      Column<int64_t> Offsets = Ops.make<int64_t>(rowsOf(Each.Set).Nodes.Size);
      for (int64_t Row = 0; Row <= Offsets.size(); ++Row)
        Offsets[Row] = Starts[First + Row] - Starts[First];
      RowColumn Own{Order.Data + Starts[First], {Offsets[Offsets.size()]}};
      Column<int32_t> Destinations = Ops.take(QuestionOf.Data, Own);
      for (int32_t &Row : spanOf(Destinations))
        Row -= First;
      addBlock(Each.Set, {Ops.take(Positions, Own), Ops.take(OtherEnds, Own),
                          Destinations, Offsets.Data});
      First += static_cast<int32_t>(Offsets.size());
    }
  }

  // A seed edge's owner is its destination's, as a drawn edge's is.
  void fetchInputs(SetId Set) {
    bool AreEdges = isEdgeSet(Plan, Set);
    const data::Table &Table = Part.Tables[rootTable(Plan, Set)];
    RowColumn Nodes = rowsOf(Set).Nodes;
    if (AreEdges)
      Nodes = Ops.take(Nodes.Data, ends(Set, /*AtSource=*/false));
    ColumnRoute There(Peers,
                      data::ownersOfRows(AreEdges ? nodesOf(Set, false) : Table,
                                         spanOf(Nodes)),
                      Ops);
    ColumnRoute::Columns Asked = There.sendColumns(
        {RawColumn::of(positions(Set).Data),
         RawColumn::of(Whole.isTimed() ? seedTimes(Set).Data : nullptr,
                       Whole.isTimed())});
    RowColumn Rows{Asked[0].as<int32_t>(), There.came()};
    Held.select({AreEdges && Set != Plan.Seeds ? Rows : inPart(Table, Rows),
                 {Asked[1].as<int64_t>(), Rows.Size}});
    const std::vector<const plan::Buffer *> &Some = Inputs.BySet.at(Set);
    ColumnRoute::Columns Values;
    for (const plan::Buffer *Input : Some)
      Values.push_back({Held.find(*Input, nullptr).value(),
                        Input->Width * elementBytes(*Input)});
    Values = There.answerColumns(std::move(Values));
    for (size_t I = 0; I < Some.size(); ++I)
      Fetched[Some[I]->Content] = Values[I].Data;
  }

  const data::Dataset &Part;
  const RemoteInputs &Inputs;
  Channel &Peers;
  HeldRows Held;
  /// By content.
  std::map<int, const void *> Fetched;
};

class RemoteSource final : public SampleSource {
public:
  RemoteSource(const std::shared_ptr<Neighbourhoods> &Part,
               const Skeleton &Whole, const plan::Program &Program,
               const Fanouts &Wanted, const std::shared_ptr<BatchOrder> &Seeds)
      : SampleSource(Part, Program, Wanted, Seeds),
        OfSkeleton(std::make_shared<EdgeSets>(Part->plan(), Whole.dataset())),
        Inputs(*Part, Program),
        Peers(std::make_unique<MeteredChannel>(Part->dataset().Peers->open())) {
  }

  std::unique_ptr<Structure> newStructure(Indexer &Ops) const override {
    return std::make_unique<RemoteSample>(Drawn, OfSkeleton, Inputs, *Peers,
                                          Ops);
  }
  bool suits(const Device &, const plan::Program &) const override {
    return false;
  }
  Channel *channel() const override { return Peers.get(); }
  int64_t remoteBytes() const override { return Peers->Received; }
  int64_t remoteRounds() const override { return Peers->Rounds; }
  double remoteSeconds() const override { return Peers->Seconds; }

private:
  std::shared_ptr<EdgeSets> OfSkeleton;
  RemoteInputs Inputs;
  std::unique_ptr<MeteredChannel> Peers;
};

} // namespace

std::unique_ptr<BatchSource>
samplesOfParts(const std::shared_ptr<Neighbourhoods> &Part,
               const Skeleton &Whole, const plan::Program &Program,
               const Fanouts &Wanted,
               const std::shared_ptr<BatchOrder> &Seeds) {
  return std::make_unique<RemoteSource>(Part, Whole, Program, Wanted, Seeds);
}

} // namespace gnnc
