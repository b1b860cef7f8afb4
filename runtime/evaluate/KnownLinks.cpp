#include "runtime/evaluate/KnownLinks.h"

#include <algorithm>

namespace gnnc {

RowSpan KnownLinks::of(const data::Table &From, LinkQuery Query) {
  int32_t Fixed =
      asRows(Query.AtSource ? From.Destinations : From.Sources)[Query.Row];
  const data::Adjacency &Around =
      Query.AtSource ? *Edges.Incoming : *Edges.Outgoing;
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
  gatherRows(asRows(Query.AtSource ? Edges.Sources : Edges.Destinations), Found,
             Found);
  std::ranges::sort(Found);
  Found.erase(std::ranges::unique(Found).begin(), Found.end());
  return Found;
}

} // namespace gnnc
