#include "runtime/links/StandIns.h"

#include "runtime/data/Times.h"

namespace gnnc {

StandIns::StandIns(const data::Dataset &Data, const data::Table &Nodes,
                   std::string_view Time)
    : Nodes(Nodes), Times(data::timesOf(Nodes, Time)) {
  if (Nodes.GraphTable >= 0) {
    countGroups(asRows(Nodes.Graphs), Data.Tables[Nodes.GraphTable].Rows,
                Groups.Offsets);
    sortByGroup(asRows(Nodes.Graphs), Groups.Offsets, Groups.Order);
  } else if (!Times.empty()) {
    Groups.Offsets = {0, Nodes.Rows};
    fillIdentity(Groups.Order, Nodes.Rows);
  }
  for (size_t End = 1; !Times.empty() && End < Groups.Offsets.size(); ++End)
    std::ranges::sort(Groups.Order.begin() + Groups.Offsets[End - 1],
                      Groups.Order.begin() + Groups.Offsets[End], {},
                      [&](int32_t Node) {
                        return std::pair(data::seenAfter(Times[Node]), Node);
                      });
}

std::optional<RowSpan> StandIns::of(int32_t Node, int64_t Time) const {
  if (Groups.Offsets.empty())
    return std::nullopt;
  int32_t Group = Nodes.GraphTable < 0 ? 0 : asRows(Nodes.Graphs)[Node];
  RowSpan All(Groups.Order.data() + Groups.Offsets[Group],
              Groups.Order.data() + Groups.Offsets[Group + 1]);
  if (Times.empty())
    return All;
  return RowSpan(All.begin(),
                 std::ranges::upper_bound(All, Time, {}, [&](int32_t Other) {
                   return data::seenAfter(Times[Other]);
                 }));
}

int64_t StandIns::count(int32_t Node, int64_t Time) const {
  std::optional<RowSpan> Some = of(Node, Time);
  return Some ? std::ssize(*Some) : Nodes.Rows;
}

int32_t StandIns::draw(int32_t Node, int64_t Time, Random &Draws) const {
  std::optional<RowSpan> Some = of(Node, Time);
  if (!Some)
    return static_cast<int32_t>(Draws.below(Nodes.Rows));
  return Some->empty() ? Node : (*Some)[Draws.below(std::ssize(*Some))];
}

} // namespace gnnc
