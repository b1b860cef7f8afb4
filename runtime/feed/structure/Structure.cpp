#include "runtime/feed/structure/Structure.h"

#include "runtime/data/Times.h"
#include "runtime/feed/structure/Inputs.h"

namespace gnnc {

using plan::BufferKind;
using plan::MapKind;
using plan::SetKind;

LinkColumns::LinkColumns(Indexer &Ops, const data::Table &From, Count Size)
    : LinkLists{}, From(&From), Size(Size) {
  for (int32_t **List : {&Sources, &Destinations, &Originals, &Positives, &Ids})
    *List = Ops.make<int32_t>(Size).Data;
}

Structure::Structure(std::shared_ptr<EdgeSets> Given, Indexer *Ops)
    : Plan(Given->plan()), Edges(std::move(Given)), Ops(Ops ? *Ops : OwnOps),
      Links(), Slots(dataset().Tables.size()), Sets(Plan.Sets.size()) {}

void Structure::selectLinks(const LinkColumns &Scored) {
  Links = Scored;
  std::ranges::fill(Sets, Known());
}

bool Structure::areLinks(SetId Set) const {
  return Plan.Sets[wholeSetOf(Plan, Set)].Kind == SetKind::Links;
}

Count Structure::rows(SetId Set) {
  switch (Plan.Sets[Set].Kind) {
  case SetKind::Table:
  case SetKind::Members:
  case SetKind::Listed:
    return {selection().rows(rootTable(Plan, Set))};
  case SetKind::Range:
    return {Plan.Sets[Set].Size};
  case SetKind::Nonzeros:
    return {std::ssize(nonzeros(Set).Rows)};
  case SetKind::Links:
    return Links.Size;
  case SetKind::Undirected:
  case SetKind::WithoutLoops:
  case SetKind::SelfLoops:
    return {std::ssize(Edges->listed(Set).Sources)};
  case SetKind::Built:
    throw std::logic_error("a step builds the set " + Plan.Sets[Set].Name);
  case SetKind::Sampled:
  case SetKind::Combinations:
    break;
  }
  return positions(Set).Size;
}

std::optional<int64_t> Structure::ownedRows(SetId Set) {
  SetKind Kind = Plan.Sets[Set].Kind;
  if (!dataset().Part || Kind == SetKind::Range || Kind == SetKind::Sampled ||
      Kind == SetKind::Links || !isSharded(Plan, Set))
    return std::nullopt;
  bool AreEdges = isEdgeSet(Plan, Set);
  int Nodes = AreEdges ? endTable(Plan, Set, false) : Plan.Sets[Set].Table;
  if (!selection().isWhole(Nodes))
    return std::nullopt;
  int64_t Owned = dataset().Tables[Nodes].InPart.value().Owned;
  return AreEdges ? Edges->stored(Set).Offsets[Owned] : Owned;
}

RowColumn Structure::positions(SetId Set) {
  std::optional<RowColumn> &Held = Sets[Set].Positions;
  return Held ? *Held : Held.emplace(findPositions(Set));
}

RowColumn Structure::findPositions(SetId Set) {
  if (areLinks(Set))
    return Ops.sort(endsOfList(Set, false),
                    {nullptr, {selection().rows(endTable(Plan, Set, false))}});
  return isEdgeSet(Plan, Set) ? Ops.table(Edges->stored(Set).Order)
                              : Ops.enumerate(rows(Set));
}

RowSpan Structure::listedEnds(SetId Set, bool AtSource) {
  return spanOf(endsOfList(Set, AtSource));
}

RowSpan Structure::listedIds(SetId Set) {
  return areLinks(Set) ? spanOf(RowColumn{Links.Ids, Links.Size})
                       : Edges->globalIds(Set);
}

RowColumn Structure::endsOfList(SetId Set, bool AtSource) {
  if (areLinks(Set))
    return {AtSource ? Links.Sources : Links.Destinations, Links.Size};
  const EdgeList &List = Edges->listed(Set);
  return Ops.table(AtSource ? List.Sources : List.Destinations);
}

RowColumn Structure::ends(SetId Set, bool AtSource) {
  if (Plan.Sets[Set].Kind == SetKind::Nonzeros)
    return Ops.table(AtSource ? nonzeros(Set).Columns : nonzeros(Set).Rows);
  return Ops.take(endsOfList(Set, AtSource).Data, positions(Set));
}

const int64_t *Structure::knownOffsets(const plan::Map &Map) {
  if (Map.Kind != MapKind::Destination || areLinks(Map.From) ||
      Plan.Sets[Map.From].Kind == SetKind::Nonzeros)
    return nullptr;
  return Ops.table(Edges->stored(Map.From).Offsets).Data;
}

const Nonzeros &Structure::nonzeros(SetId Set) {
  auto [Entry, New] = Sparse.try_emplace(Set);
  if (New)
    findNonzeros(tableOf(Set).field(Plan.Sets[Set].Field),
                 spanOf(tableRows(Plan.Sets[Set].Base)), Entry->second);
  return Entry->second;
}

const data::Table &Structure::tableOf(SetId Set) const {
  return areLinks(Set) ? *Links.From : dataset().Tables[rootTable(Plan, Set)];
}

RowColumn Structure::inDataset(int Table, RowColumn Selected) {
  return selection().isWhole(Table)
             ? Selected
             : Ops.take(Ops.table(selection().ids(Table)).Data, Selected);
}

RowColumn Structure::tableRows(SetId Set) {
  std::optional<RowColumn> &Held = Sets[Set].TableRows;
  if (Held)
    return *Held;
  RowColumn Rows = positions(Set);
  if (areLinks(Set))
    return Held.emplace(Ops.take(Links.Originals, Rows));
  for (SetId At = wholeSetOf(Plan, Set); Plan.Sets[At].Base;
       At = Plan.Sets[At].Base)
    Rows = Ops.take(Ops.table(Edges->listed(At).Origins).Data, Rows);
  return Held.emplace(inDataset(rootTable(Plan, Set), Rows));
}

RowColumn Structure::globalIds(SetId Set) {
  int Table = rootTable(Plan, Set);
  if (dataset().Part && Table != plan::None && !areLinks(Set)) {
    SetId Whole = wholeSetOf(Plan, Set);
    return isEdgeSet(Plan, Set)
               ? Ops.take(Ops.table(Edges->globalIds(Whole)).Data,
                          positions(Set))
               : Ops.take(Ops.table(Edges->globalIdsOfPart(Whole)).Data,
                          tableRows(Set));
  }
  if (!areLinks(Set) && (Table == plan::None || selection().isWhole(Table)))
    return Plan.Sets[Set].Kind == SetKind::Nonzeros ? Ops.enumerate(rows(Set))
                                                    : positions(Set);
  if (!isEdgeSet(Plan, Set))
    return tableRows(Set);
  std::optional<RowColumn> &Held = Sets[Set].GlobalIds;
  if (!Held)
    Held = Ops.take(areLinks(Set) ? Links.Ids
                                  : Ops.table(Edges->globalIds(Set)).Data,
                    positions(Set));
  return *Held;
}

RowColumn Structure::splits(SetId Set) {
  if (rootTable(Plan, Set) == plan::None)
    return Ops.filled(rows(Set), static_cast<int32_t>(data::Split::Train));
  Column<int32_t> Out = Ops.make<int32_t>(rows(Set));
  static_assert(data::Split() == data::Split::None);
  Ops.forEach(Out.Size, TakeBytes{reinterpret_cast<const uint8_t *>(
                                      Ops.table(*tableOf(Set).Splits).Data),
                                  tableRows(Set).Data, Out.Data});
  return Out;
}

// An empty label, an unseen name and a number out of range go to -1. If the
// range has a row more than the field has values, all that training has not met
// goes there instead.
RowColumn Structure::categories(const plan::Map &Map, RowColumn TableRows) {
  const data::Field &Field = tableOf(Map.From).field(Map.Field);
  const int32_t *Values = Ops.table(*Field.Categories).Data;
  if (Field.Trained.empty())
    return Ops.take(Values, TableRows);
  auto Bound = static_cast<int32_t>(Field.Trained.size());
  bool HasUnseenRow = Plan.Sets[Map.To].Size > Bound;
  bool KeepsNumbers = !HasUnseenRow && Field.CategoryNames.empty();
  Column<int32_t> Out = Ops.make<int32_t>(TableRows.Size);
  Ops.forEach(
      Out.Size,
      TakeCategories{Values, TableRows.Data,
                     KeepsNumbers ? nullptr : Ops.table(Field.Trained).Data,
                     Bound, HasUnseenRow ? Bound : -1, Out.Data});
  return Out;
}

/// Applies a map of whole sets to positions in their lists.
RowColumn Structure::follow(const plan::Map &Map, RowColumn Positions) {
  switch (Map.Kind) {
  case MapKind::Compose:
    return follow(Plan.Maps[Map.Second],
                  follow(Plan.Maps[Map.First], Positions));
  case MapKind::Source:
  case MapKind::Destination:
    return Ops.take(endsOfList(Map.From, Map.Kind == MapKind::Source).Data,
                    Positions);
  case MapKind::Origin:
    return Ops.take(Ops.table(Edges->listed(Map.From).Origins).Data, Positions);
  case MapKind::Positive:
    return Ops.take(Links.Positives, Positions);
  default:
    return categories(Map, areLinks(Map.From)
                               ? Ops.take(Links.Originals, Positions)
                               : Positions);
  }
}

RowColumn Structure::values(const plan::Map &Map) {
  switch (Map.Kind) {
  case MapKind::Source:
  case MapKind::Destination:
    return ends(Map.From, Map.Kind == MapKind::Source);
  case MapKind::Origin:
  case MapKind::Positive: {
    RowColumn Listed = follow(Map, positions(Map.From));
    if (!isEdgeSet(Plan, Map.To))
      return Listed;
    return Ops.take(
        Ops.invert(positions(Map.To), Structure::rows(wholeSetOf(Plan, Map.To)))
            .Data,
        Listed);
  }
  case MapKind::Field:
    return categories(Map, tableRows(Map.From));
  case MapKind::GlobalId:
    return randomKeys(Map.From);
  case MapKind::Slot:
    if (const int32_t *Given = Slots[rootTable(Plan, Map.From)])
      return {Given, rows(Map.From)};
    return globalIds(Map.From);
  case MapKind::Whole:
  case MapKind::Listing:
    return positions(Map.From);
  case MapKind::Graph:
    return Ops.table(selection().graphs(rootTable(Plan, Map.From)));
  case MapKind::Compose:
    return follow(Plan.Maps[Map.Second], positions(Map.From));
  case MapKind::All:
  case MapKind::Identity:
  case MapKind::Prefix:
  case MapKind::CombinationOf:
  case MapKind::CombinationFirst:
  case MapKind::CombinationSecond:
    break;
  }
  throw std::logic_error("a step builds the map " + Map.Name);
}

RowList Structure::imagesOf(const plan::Map &Map) {
  // These last, so they come before the mark.
  positions(Map.From);
  positions(Map.To);
  size_t Mark = Ops.mark();
  RowSpan Rows = spanOf(values(Map));
  RowList Copy(Rows.begin(), Rows.end());
  Ops.keepOnly(Mark, {});
  return Copy;
}

/// See plan::TimeOperand::Depth.
static int derivationDepth(const plan::Plan &Plan, SetId Edges) {
  SetId Base = Plan.Sets[Edges].Base;
  return Base && isEdgeSet(Plan, Base) ? 1 + derivationDepth(Plan, Base) : 0;
}

TimeColumn Structure::timesOf(SetId Set, const plan::TimeOperand &Operand) {
  static_assert(Undated == data::NoTime);
  auto Take = [&](const data::Table &Table, RowColumn Rows) {
    return Ops.take(Ops.table(*Table.field(Operand.Field).Times).Data, Rows,
                    data::NoTime);
  };
  if (Operand.Owner == plan::TimeOwner::Own)
    return Take(tableOf(Set), tableRows(Set));
  bool AtSource = Operand.Owner == plan::TimeOwner::Source;
  int Nodes = endTable(Plan, Set, AtSource);
  if (areLinks(Set) && Operand.Depth == 0)
    return Take(dataset().Tables[Nodes],
                Ops.take(Ops.table(asRows(AtSource ? Links.From->Sources
                                                   : Links.From->Destinations))
                             .Data,
                         tableRows(Set)));
  RowColumn Rows = positions(Set);
  SetId At = wholeSetOf(Plan, Set);
  for (; derivationDepth(Plan, At) > Operand.Depth; At = Plan.Sets[At].Base)
    Rows = Ops.take(Ops.table(Edges->listed(At).Origins).Data, Rows);
  return Take(dataset().Tables[Nodes],
              inDataset(Nodes, Ops.take(endsOfList(At, AtSource).Data, Rows)));
}

std::vector<int64_t> Structure::graphStarts(SetId Set) {
  bool AreEdges = isEdgeSet(Plan, Set);
  std::vector<int64_t> Starts;
  for (int32_t Node : selection().graphStarts(
           AreEdges ? endTable(Plan, Set, false) : Plan.Sets[Set].Table))
    Starts.push_back(AreEdges ? Edges->stored(Set).Offsets[Node] : Node);
  return Starts;
}

const Lazy<Array<float>> *Structure::findInPlace(const plan::Buffer &Input) {
  if (Input.Kind != BufferKind::Field || Input.Type != plan::ElementType::F32 ||
      asTimeInput(Input) || Plan.Sets[Input.Set].Kind != SetKind::Table ||
      rows(Input.Set).Most == 0 || (Input.HasHalo && dataset().Part) ||
      !selection().isWhole(Plan.Sets[Input.Set].Table) ||
      (isEdgeSet(Plan, Input.Set) &&
       !std::ranges::is_sorted(Edges->listed(Input.Set).Destinations)))
    return nullptr;
  return &tableOf(Input.Set).field(Input.Name).Floats;
}

void Structure::writeField(const plan::Buffer &Input, void *To) {
  auto *Floats = static_cast<float *>(To);
  Count Rows = rows(Input.Set);
  // A part has no numbers for its halo's nodes.
  if (std::optional<int64_t> Owned = ownedRows(Input.Set);
      Owned && !isEdgeSet(Plan, Input.Set))
    Rows = {*Owned};
  if (Input.Name == plan::LinkLabel)
    return Ops.forEach(
        Rows,
        MarkFixedPoints{Links.Positives, positions(Input.Set).Data, Floats});
  if (std::optional<TimeInput> Timed = asTimeInput(Input)) {
    const auto &[Function, Operands] = Timed->Value;
    TimeColumn Last = timesOf(Input.Set, Operands.back()), First = Last;
    if (Function == plan::TimeFunction::Age)
      First = seedTimes(Input.Set);
    else if (Operands.size() > 1)
      First = timesOf(Input.Set, Operands.front());
    return Ops.forEach(Rows, ApplyToTimes{Function, data::holdsDates(dataset()),
                                          First.Data, Last.Data, Floats});
  }
  Ops.takeNumbers(Ops.table(*tableOf(Input.Set).field(Input.Name).Floats).Data,
                  Input.Width, {tableRows(Input.Set).Data, Rows}, Input.Type,
                  To);
}

std::optional<const void *> Structure::find(const plan::Buffer &Input,
                                            void *To) {
  if (Input.Kind == BufferKind::Offsets)
    if (const int64_t *Offsets = knownOffsets(Plan.Maps[Input.Map]))
      return Offsets;
  if (Input.BuiltBy != plan::None || Input.Kind == BufferKind::RowCount)
    return std::nullopt;
  if (Input.Kind == BufferKind::Index)
    return values(Plan.Maps[Input.Map]).Data;
  if (Input.Kind == BufferKind::Splits || Input.Kind == BufferKind::RowIds)
    return (Input.Kind == BufferKind::Splits ? splits(Input.Set)
                                             : globalIds(Input.Set))
        .Data;
  if (Plan.Sets[Input.Set].Kind == SetKind::Nonzeros)
    return nonzeros(Input.Set).Values.data();
  Count Rows = rows(Input.Set);
  To = To ? To
          : Ops.make<char>({std::max<int64_t>(Rows.Most, 1) * Input.Width *
                            static_cast<int64_t>(elementBytes(Input))})
                .Data;
  if (Input.Kind == BufferKind::Field)
    writeField(Input, To);
  else
    Ops.forEach(Rows, MarkEqual{splits(Input.Set).Data,
                                static_cast<int32_t>(data::Split::Train),
                                static_cast<float *>(To)});
  return To;
}

} // namespace gnnc
