#include "runtime/links/LinkData.h"

#include "runtime/graph/SetInfo.h"
#include "runtime/stream/RowBatches.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc {

static uint64_t pairKey(int32_t First, int32_t Second) {
  return (static_cast<uint64_t>(First) << 32) | static_cast<uint32_t>(Second);
}

static std::vector<uint64_t> pairKeys(const data::Table &Edges,
                                      bool Unordered) {
  RowSpan Sources = asRows(Edges.Sources), Ends = asRows(Edges.Destinations);
  std::vector<uint64_t> Keys(Sources.size());
  for (size_t I = 0; I < Keys.size(); ++I)
    Keys[I] = Unordered && Ends[I] < Sources[I] ? pairKey(Ends[I], Sources[I])
                                                : pairKey(Sources[I], Ends[I]);
  return Keys;
}

static RowList numberTwins(const data::Table &Edges) {
  std::vector<uint64_t> Keys =
      pairKeys(Edges, Edges.SourceTable == Edges.DestinationTable);
  RowList Order, Numbers(Keys.size());
  fillIdentity(Order, Keys.size());
  std::ranges::sort(Order, {}, [&](int32_t Edge) { return Keys[Edge]; });
  for (size_t I = 0; I < Order.size(); ++I)
    Numbers[Order[I]] = I > 0 && Keys[Order[I]] == Keys[Order[I - 1]]
                            ? Numbers[Order[I - 1]]
                            : static_cast<int32_t>(I);
  return Numbers;
}

LinkData::LinkData(const plan::Model &Model, data::Dataset &Data)
    : Options(Model.Scored), Data(Data), Table(findTable(Model, Options.Table)),
      All(Data.Tables[Table]) {
  if (!All.Splits->empty())
    Data.Tables[Table] =
        data::selectEdges(Data, All, rowsCovering(All, Coverage::Training));
  for (bool Source : {false, true}) {
    const data::Table &Nodes = Data.Tables[endTable(Source)];
    if (Nodes.GraphTable < 0)
      continue;
    Grouping &Groups = ByGraph[Source];
    countGroups(asRows(Nodes.Graphs), Data.Tables[Nodes.GraphTable].Rows,
                Groups.Offsets);
    sortByGroup(asRows(Nodes.Graphs), Groups.Offsets, Groups.Order);
  }
  Twins = Lazy<RowList>::deferred([this] { return numberTwins(training()); });
  SortedPairs = Lazy<std::vector<uint64_t>>::deferred([this] {
    std::vector<uint64_t> Keys = pairKeys(training(), /*Unordered=*/false);
    std::ranges::sort(Keys);
    return Keys;
  });
}

bool LinkData::isTrainingEdge(int32_t Source, int32_t Destination) const {
  return std::ranges::binary_search(*SortedPairs, pairKey(Source, Destination));
}

RowSpan LinkData::peersOf(bool Source, int32_t Node) const {
  const Grouping &Groups = ByGraph[Source];
  if (Groups.Offsets.empty())
    return {};
  int32_t Graph = asRows(Data.Tables[endTable(Source)].Graphs)[Node];
  return {Groups.Order.data() + Groups.Offsets[Graph],
          Groups.Order.data() + Groups.Offsets[Graph + 1]};
}

int32_t LinkData::drawPeer(bool Source, int32_t Node, Random &Draws) const {
  RowSpan Peers = peersOf(Source, Node);
  return Peers.empty() ? static_cast<int32_t>(
                             Draws.below(Data.Tables[endTable(Source)].Rows))
                       : Peers[Draws.below(std::ssize(Peers))];
}

void LinkData::list(const data::Table &From, RowSpan Rows, int64_t Negatives,
                    Random Draws, LinkRows &Out) const {
  // A node may be linked to every candidate, and then no draw is a negative.
  constexpr int MostTries = 64;
  RowSpan Sources = asRows(From.Sources), Ends = asRows(From.Destinations);
  Out.From = &From;
  Out.clear();
  for (int32_t Row : Rows) {
    size_t Positive = Out.size();
    int64_t FirstId = Row * (Negatives + 1);
    Out.add(Sources[Row], Ends[Row], Row, Positive, FirstId);
    Random Own = Draws.of(Row);
    for (int64_t Copy = 1; Copy <= Negatives; ++Copy) {
      int32_t Source = 0, End = 0, Tries = 0;
      do {
        bool AtSource = Options.CorruptSource &&
                        (!Options.CorruptDestination || Own.below(2) == 0);
        Source = AtSource ? drawPeer(true, Sources[Row], Own) : Sources[Row];
        End = AtSource ? Ends[Row] : drawPeer(false, Ends[Row], Own);
      } while (Options.Filter && ++Tries < MostTries &&
               isTrainingEdge(Source, End));
      Out.add(Source, End, Row, Positive, FirstId + Copy);
    }
  }
}

void LinkData::warnOfReversedLeaks() const {
  if (All.SourceTable != All.DestinationTable)
    return;
  RowSpan Sources = asRows(All.Sources), Ends = asRows(All.Destinations);
  RowList Leaked = rowsCovering(All, Coverage::HeldOut);
  size_t HeldOut = Leaked.size();
  std::erase_if(Leaked, [&](int32_t Row) {
    return Sources[Row] == Ends[Row] ||
           !isTrainingEdge(Ends[Row], Sources[Row]);
  });
  if (Leaked.empty())
    return;
  const data::Names &Ids = *Data.Tables[All.SourceTable].Ids;
  warn(fmt::format(
      "the reverse of {} of the {} validation and test edges of {} is a "
      "training "
      "edge, as with {} -> {}. If the relation is symmetric, the messages give "
      "those answers away; put both directions of a pair in one split",
      Leaked.size(), HeldOut, quote(All.Name), quote(Ids[Sources[Leaked[0]]]),
      quote(Ids[Ends[Leaked[0]]])));
}

} // namespace gnnc
