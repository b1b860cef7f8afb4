#include "runtime/data/Shards.h"

#include <numeric>

namespace gnnc::data {

Owner ownerOf(const Dataset &Data, const Table &Rows, int32_t Row) {
  if (!Rows.InPart)
    return 0;
  if (Rows.Kind == plan::TableKind::Edges)
    return ownerOf(Data, Data.Tables[Rows.DestinationTable],
                   rowOf((*Rows.Destinations)[Row]));
  return (*Rows.InPart->Owners)[globalRow(Rows, Row)];
}

int32_t localRow(const Table &Rows, int32_t Global) {
  if (!Rows.InPart)
    return Global;
  const std::span<const int32_t> All = Rows.InPart->Global->span();
  const size_t First =
      Rows.Kind == plan::TableKind::Edges ? All.size() : Rows.InPart->Owned;
  for (const auto Run : {All.first(First), All.subspan(First)})
    if (const auto Found = std::ranges::lower_bound(Run, Global);
        Found != Run.end() && *Found == Global)
      return static_cast<int32_t>(&*Found - All.data());
  return -1;
}

std::vector<int32_t> gatherGlobalRows(const Dataset &Data, const Table &Rows,
                                      std::span<const int32_t> Own) {
  std::vector<int32_t> Global;
  Global.reserve(Own.size());
  for (const int32_t Row : Own)
    Global.push_back(globalRow(Rows, Row));
  Global = Data.Peers->gather<int32_t>(Global);
  std::ranges::sort(Global);
  return Global;
}

// Each rank orders the numbers of one range.
Positions positionsAmongAll(Channel &Peers, std::span<const int32_t> Numbers,
                            int64_t Limit) {
  std::vector<Owner> Keepers;
  Keepers.reserve(Numbers.size());
  for (const int64_t Number : Numbers)
    Keepers.push_back(static_cast<Owner>(Number * Peers.Size / Limit));
  Route ToKeepers(Peers, Keepers);
  std::vector<int32_t> Came = ToKeepers.send(Numbers);

  const int64_t First = Limit * Peers.Rank / Peers.Size;
  std::vector<int32_t> Before((Limit / Peers.Size) + 3);
  for (const int32_t Number : Came)
    Before[Number - First] = 1;
  std::exclusive_scan(Before.begin(), Before.end(), Before.begin(), 0);
  const std::vector<int64_t> Counts = Peers.gatherOne(int64_t{Before.back()});
  const int64_t Earlier =
      std::reduce(Counts.begin(), Counts.begin() + Peers.Rank);
  for (int32_t &Number : Came)
    Number = static_cast<int32_t>(Earlier + Before[Number - First]);
  return {ToKeepers.answer<int32_t>(Came),
          std::reduce(Counts.begin(), Counts.end())};
}

void renumberEdges(const Dataset &Data, Table &Edges) {
  Shard &Own = Edges.InPart.value();
  const Positions Found =
      positionsAmongAll(*Data.Peers, Own.Global->span(), Own.WholeRows);
  Own.Global = Array<int32_t>(std::span(Found.OfEach));
  Own.WholeRows = Found.Distinct;
  Own.DerivedIds = Shard().DerivedIds;
  Own.Owned = 0;
  for (int32_t Row = 0; Row < Edges.Rows; ++Row)
    Own.Owned += owns(Data, Edges, Row) ? 1 : 0;
}

} // namespace gnnc::data
