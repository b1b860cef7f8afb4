#include "runtime/infer/evaluate/KnownLinks.h"

#include <algorithm>

namespace gnnc {

KnownLinks::KnownLinks(const LinkData &Links, std::vector<std::string> Fields,
                       bool WholeSplit)
    : Links(Links), Edges(Links.all()), Fields(std::move(Fields)),
      WholeSplit(WholeSplit),
      BarsLoops(Links.isSymmetric() &&
                std::ranges::equal(*Edges.Sources, *Edges.Destinations,
                                   std::not_equal_to())) {}

RowSpan KnownLinks::of(const data::Table &From, LinkQuery Query) {
  int32_t Fixed =
      asRows(Query.AtSource ? From.Destinations : From.Sources)[Query.Row];
  Nodes.assign(BarsLoops ? 1 : 0, Fixed);
  addNeighbours(From, Query, Fixed, Query.AtSource);
  if (Links.isSymmetric())
    addNeighbours(From, Query, Fixed, !Query.AtSource);
  std::ranges::sort(Nodes);
  Nodes.erase(std::ranges::unique(Nodes).begin(), Nodes.end());
  return Nodes;
}

void KnownLinks::addNeighbours(const data::Table &From, LinkQuery Query,
                               int32_t Fixed, bool AtSource) {
  const data::Adjacency &Around = AtSource ? *Edges.Incoming : *Edges.Outgoing;
  Found.clear();
  for (int64_t I = Around.Offsets[Fixed]; I < Around.Offsets[Fixed + 1]; ++I)
    Found.push_back(data::rowOf(Around.Edges[I]));
  for (const std::string &Name : Fields) {
    RowSpan Values = Edges.field(Name).Categories->span();
    int32_t Wanted = (*From.field(Name).Categories)[Query.Row];
    std::erase_if(Found, [&](int32_t Edge) { return Values[Edge] != Wanted; });
  }
  if (std::span<const int64_t> Times = Links.timesOf(Edges); !Times.empty())
    std::erase_if(Found, [&,
                          At = Links.timesOf(From)[Query.Row]](int32_t Edge) {
      return Times[Edge] > At && !(WholeSplit && (*Edges.Splits)[Edge] ==
                                                     (*From.Splits)[Query.Row]);
    });
  RowSpan Ends = asRows(AtSource ? Edges.Sources : Edges.Destinations);
  for (int32_t Edge : Found)
    Nodes.push_back(Ends[Edge]);
}

} // namespace gnnc
