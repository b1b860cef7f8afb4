#include "importer/infer/Ends.h"

#include "importer/infer/Headings.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace gnnc::importer {
namespace {

/// The different ids at one end of some edges.
struct NumberedEnd {
  const char *Heading;
  double Count = 0, Least = HUGE_VAL, Most = -HUGE_VAL;

  double span() const { return Most - Least + 1; }
};

/// Nothing unless all the ids are whole numbers.
std::optional<NumberedEnd> measureEnd(const char *Heading,
                                      const Array<data::NodeId> &Rows,
                                      const data::Names &Ids) {
  Array<uint8_t> Named(Ids.size());
  for (const data::NodeId Row : Rows)
    Named[static_cast<size_t>(rowOf(Row))] = 1;
  NumberedEnd End{Heading};
  for (size_t Row = 0; Row < Named.size(); ++Row) {
    if (Named[Row] == 0)
      continue;
    const auto Number = Ids.areRowNumbers()
                            ? static_cast<int64_t>(Row)
                            : data::parseInteger(Ids.packed(Row));
    if (!Number)
      return std::nullopt;
    ++End.Count;
    End.Least = std::min(End.Least, static_cast<double>(*Number));
    End.Most = std::max(End.Most, static_cast<double>(*Number));
  }
  return End;
}

/// Two sets that are both numbered from the start share ids by chance. The end
/// at the smaller one then fills a range well short of the other's. So do the
/// parents in a tree, but a tree has no more edges than nodes.
void checkOneSet(const data::Table &Edges, const data::Table &Nodes,
                 bool HasTable) {
  auto Narrow = measureEnd("src", *Edges.Sources, *Nodes.Ids);
  auto Wide = measureEnd("dst", *Edges.Destinations, *Nodes.Ids);
  if (!Narrow || !Wide)
    return;
  if (Narrow->span() > Wide->span())
    std::swap(Narrow, Wide);
  const std::string Plain = data::plainName(Nodes.Name);
  if (HasTable && (Plain == "node" || Plain == "nodes" ||
                   isNamedEnd(Edges.Name, Narrow->Heading, Nodes.Name)))
    return;
  constexpr double LeastIds = 16, Share = 0.9;
  if (Narrow->Count < std::max(LeastIds, Share * Narrow->span()) ||
      Narrow->span() > Share * Wide->span() || Narrow->Most < Wide->Least ||
      Narrow->Least > 1 ||
      Share * static_cast<double>(Edges.Rows) < Wide->Count)
    return;
  throw Error(fmt::format(
      "both ends of '{0}' could be '{1}', but the ids in column '{2}' stop at "
      "{3} and the others at {4}, as those of two sets would; say which with "
      "--ends {0}=SOURCE:DESTINATION, where a set needs no table",
      Edges.Name, Nodes.Name, Narrow->Heading, Narrow->Most, Wide->Most));
}

} // namespace

void checkInferredEnds(const Draft &Given, const data::Dataset &Data) {
  for (const data::Table &Edges : Data.Tables) {
    const bool Stated = !Given.AssumesEnds && Given.Stated.contains(Edges.Name);
    if (Stated || Edges.Kind != plan::TableKind::Edges ||
        Edges.SourceTable != Edges.DestinationTable)
      continue;
    const auto Nodes = static_cast<size_t>(Edges.SourceTable);
    checkOneSet(Edges, Data.Tables[Nodes],
                !Given.Model.Tables[Nodes].Origin.File.empty());
  }
}

} // namespace gnnc::importer
