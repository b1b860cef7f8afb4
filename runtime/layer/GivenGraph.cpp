#include "runtime/layer/GivenGraph.h"

#include "runtime/device/DeviceBuffer.h"
#include "runtime/engine/BuiltEdges.h"

#include <fmt/format.h>

namespace gnnc {

using plan::MapKind;
using plan::SetKind;

GivenIntegers integersOf(const GnncLayerIntegers &Given) {
  return {pointerTo<const void>(Given.Values), Given.Size, Given.Bytes};
}

const GnncLayerPart &GivenGraph::part(const std::string &Name) const {
  auto Found = std::ranges::find(Parts, Name, &GnncLayerPart::Name);
  if (Found == Parts.end())
    throw Error(quote(Name) + " was not given");
  if (Found->Integers.Size > INT32_MAX)
    throw Error(fmt::format("{} has {} rows; the limit is {}", quote(Name),
                            Found->Integers.Size, INT32_MAX));
  return *Found;
}

/// The caller gives links as it does a table.
SetId GivenGraph::tableOf(SetId Set) const {
  while (Plan.Sets[Set].Base && Plan.Sets[Set].Kind != SetKind::Links)
    Set = Plan.Sets[Set].Base;
  return Set;
}

RowColumn GivenGraph::narrow(SetId Table, const std::string &Array,
                             std::string To, int64_t Bound) {
  const std::string Name = Plan.Sets[Table].Name + "." + Array;
  const GnncLayerPart &Given = part(Name);
  const Count Size = rows(Table);
  if (Given.Integers.Size != Size.Most)
    throw Error(fmt::format("{} has {} rows, and its set has {}", quote(Name),
                            Given.Integers.Size, Size.Most));
  // A range may have one more row, for the values that are empty.
  const bool HasSpareRow = Given.Categories > 0 && Bound > Given.Categories;
  const auto Most =
      static_cast<int32_t>(HasSpareRow ? Given.Categories : Bound);
  const NarrowRows Work{integersOf(Given.Integers),
                        Given.Least < 0 ? -1 : 0,
                        Most,
                        HasSpareRow ? Most : -1,
                        Ops.make<int32_t>(Size).Data,
                        Ops.filled({1}, 0).Data};
  if (Size.Most > 0 && Most == 0)
    throw IndexError(Name + " is not empty, but " + To + " has no rows");
  Ops.forEach(Size, Work);
  Checks.push_back({Name,
                    Given.Categories > 0
                        ? fmt::format("it is a category({})", Most)
                        : fmt::format("{} has {} rows", To, Most),
                    Work});
  return {Work.To, Size};
}

void GivenGraph::check(Device &Target) const {
  for (const auto &[Name, Meaning, Work] : Checks) {
    std::vector<int32_t> Flag;
    if (viewOnHost(Target, toAddress(Work.Failed), 1, Flag)[0] == 0)
      continue;
    std::vector<char> Copy;
    GivenIntegers Values = Work.From;
    Values.Values = viewOnHost(Target, toAddress(Values.Values),
                               Values.Size * Values.Bytes, Copy)
                        .data();
    for (int64_t I = 0; I < Values.Size; ++I)
      if (Values[I] < Work.Least || Values[I] >= Work.Bound)
        throw IndexError(fmt::format("{} is {} in row {}, but {}", Name,
                                     Values[I], I, Meaning));
    throw IndexError(Name + " changed while it was being read");
  }
}

int64_t GivenGraph::endRows(SetId Set, bool AtSource) const {
  return part(Plan.Declared.Tables[endTable(Plan, Set, AtSource)].Name)
      .Integers.Size;
}

GivenGraph::Listed GivenGraph::derive(SetId Set) {
  const plan::Set &Described = Plan.Sets[Set];
  const Listed &Base = listed(Described.Base);
  const Count Nodes{endRows(Set, false)};
  if (Base.Sources.Size.Most + std::max(Nodes.Most, Base.Sources.Size.Most) >
      INT32_MAX)
    throw Error(fmt::format("{} may have over {} edges, which is the limit",
                            Described.Name, INT32_MAX));
  Column<int64_t> Offsets = Ops.make<int64_t>(Nodes);
  Ops.group(Base.Destinations, /*Sorted=*/false, Offsets);
  const auto [Edges, Keys] = chooseDerived(
      Ops,
      Described.Kind == SetKind::Undirected  ? plan::BuildKind::Undirected
      : Described.Kind == SetKind::SelfLoops ? plan::BuildKind::SelfLoops
                                             : plan::BuildKind::WithoutLoops,
      {Base.Sources, Base.Destinations.Data, Offsets});
  Column<int64_t> Flags = Ops.make<int64_t>(Keys.Size);
  Ops.forEach(Keys.Size, FlagRows{Keys.Data, Flags.Data});
  const RowColumn Chosen = Ops.select(Flags);
  const Count Size = Chosen.Size;
  const ListDerived List{Edges, Chosen.Data, Ops.make<int32_t>(Size).Data,
                         Ops.make<int32_t>(Size).Data,
                         Ops.make<int32_t>(Size).Data};
  Ops.forEach(Size, List);
  return {
      {List.Sources, Size}, {List.Destinations, Size}, {List.Origins, Size}};
}

const GivenGraph::Listed &GivenGraph::listed(SetId Set) {
  if (auto Found = Lists.find(Set); Found != Lists.end())
    return Found->second;
  auto End = [&](const char *Array, bool AtSource) {
    return narrow(tableOf(Set), Array,
                  Plan.Declared.Tables[endTable(Plan, Set, AtSource)].Name,
                  endRows(Set, AtSource));
  };
  Listed Made;
  if (Plan.Sets[Set].Kind == SetKind::Members)
    Made = {Ops.enumerate(rows(Set)), End("(graph)", false)};
  else if (tableOf(Set) == Set)
    Made = {End("(src)", true), End("(dst)", false)};
  else
    Made = derive(Set);
  return Lists[Set] = Made;
}

Count GivenGraph::rows(SetId Set) {
  const plan::Set &Described = Plan.Sets[Set];
  if (Described.Kind == SetKind::Range)
    return {Described.Size};
  if (Described.Kind == SetKind::Members || tableOf(Set) == Set)
    return {part(Plan.Sets[tableOf(Set)].Name).Integers.Size};
  return listed(Set).Sources.Size;
}

RowColumn GivenGraph::order(SetId Set) {
  if (auto Found = Orders.find(Set); Found != Orders.end())
    return Found->second;
  const RowColumn Made =
      isEdgeSet(Plan, Set)
          ? Ops.sort(listed(Set).Destinations, {nullptr, {endRows(Set, false)}})
          : Ops.enumerate(rows(Set));
  return Orders[Set] = Made;
}

RowColumn GivenGraph::values(const plan::Map &Map) {
  RowColumn Rows = order(Map.From);
  auto Array = [&](const std::string &Name) {
    return narrow(tableOf(Map.From), Name, Plan.Sets[Map.To].Name,
                  rows(Map.To).Most)
        .Data;
  };
  switch (Map.Kind) {
  case MapKind::Source:
    return Ops.take(listed(Map.From).Sources.Data, Rows);
  case MapKind::Destination:
    return Ops.take(listed(Map.From).Destinations.Data, Rows);
  case MapKind::Origin:
  case MapKind::Positive:
    Rows = Ops.take(Map.Kind == MapKind::Origin ? listed(Map.From).Origins.Data
                                                : Array("(positive)"),
                    Rows);
    return Ops.take(Ops.invert(order(Map.To), rows(Map.To)).Data, Rows);
  case MapKind::Field:
    for (SetId At = Map.From;
         At != tableOf(At) && Plan.Sets[At].Kind != SetKind::Members;
         At = Plan.Sets[At].Base)
      Rows = Ops.take(listed(At).Origins.Data, Rows);
    return Ops.take(Array(Map.Field), Rows);
  case MapKind::Graph:
    return {Array("(graph)"), Rows.Size};
  case MapKind::GlobalId:
  case MapKind::Listing:
    return Rows;
  // Only samples have these three.
  case MapKind::Whole:
  case MapKind::Prefix:
  case MapKind::Slot:
  case MapKind::Compose:
  case MapKind::All:
  case MapKind::Identity:
  case MapKind::CombinationOf:
  case MapKind::CombinationFirst:
  case MapKind::CombinationSecond:
    break;
  }
  throw std::logic_error("a step builds the map " + Map.Name);
}

std::optional<const void *> GivenGraph::find(const plan::Buffer &Input,
                                             void *) {
  if (Input.Kind == plan::BufferKind::RowIds)
    return order(Input.Set).Data;
  if (Input.Kind == plan::BufferKind::Index && Input.BuiltBy == plan::None)
    return values(Plan.Maps[Input.Map]).Data;
  return std::nullopt;
}

} // namespace gnnc
