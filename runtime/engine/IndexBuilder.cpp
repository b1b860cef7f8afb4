#include "runtime/engine/IndexBuilder.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace gnnc {

using plan::IndexKind;

void IndexBuilder::clear() {
  std::ranges::fill(Built, std::nullopt);
  std::ranges::fill(Combined, std::nullopt);
}

Count IndexBuilder::rows(const plan::Program &Program, SetId Set) {
  if (Plan.Sets[Set].Kind != plan::SetKind::Combinations ||
      Given.hasCombinations(Set))
    return Given.rows(Set);
  for (const plan::IndexStep &Step : Program.IndexSteps)
    if (!Combined[Set] && Step.Kind == IndexKind::Unique &&
        Program.Buffers[Step.Writes[1]].Set == Set)
      run(Program, Step, nullptr);
  return Combined[Set].value();
}

Count IndexBuilder::ownedRows(const plan::Program &Program, SetId Set) {
  Count All = rows(Program, Set);
  std::optional<int64_t> Owned =
      Plan.Sets[Set].First && !Given.hasCombinations(Set)
          ? OwnedCombinations[Set]
          : Given.ownedRows(Set);
  return Owned ? Count{*Owned} : All;
}

const void *IndexBuilder::build(const plan::Program &Program, BufferId Input,
                                void *To) {
  const plan::Buffer &Wanted = Program.Buffers[Input];
  std::optional<const void *> &Known = Built[Wanted.Content];
  if (!Known)
    Known = Given.find(Wanted, To);
  if (!Known && Wanted.Kind == plan::BufferKind::RowCount) {
    Count Rows = ownedRows(Program, Wanted.Set);
    Known = Rows.InUse ? Rows.InUse : Ops.store(Rows).InUse;
  }
  if (!Known && Wanted.BuiltBy == plan::None)
    throw std::invalid_argument("the argument `" + Wanted.Name +
                                "` was not given");
  if (!Known)
    run(Program, Program.IndexSteps[Wanted.BuiltBy], To);
  return (To && Known == To ? std::exchange(Known, std::nullopt) : Known)
      .value();
}

ListSize IndexBuilder::boundOf(const plan::Program &Program,
                               const plan::Buffer &List) {
  const plan::Map &Map = Plan.Maps[List.Map];
  return boundList(Plan.Lists[List.List], rows(Program, Map.To).Most,
                   rows(Program, Map.From).Most, Given.longestGroup(List.Map));
}

ListSize IndexBuilder::listSize(const plan::Program &Program, BufferId List) {
  const plan::Buffer &Described = Program.Buffers[List];
  if (!Ops.isHost())
    return boundOf(Program, Described);
  return sizeOfList(*static_cast<const GnncWorkHeader *>(build(Program, List)),
                    ownedRows(Program, Plan.Maps[Described.Map].To).Most);
}

void IndexBuilder::buildAll(const plan::Program &Program,
                            std::span<const BufferId> Inputs,
                            PerBuffer<Address> &Addresses, Sizes &Found) {
  Lists.clear();
  for (BufferId Id : Inputs) {
    const plan::Buffer &Input = Program.Buffers[Id];
    if (Input.Kind != plan::BufferKind::WorkList) {
      Addresses[Id] = toAddress(build(Program, Id));
      continue;
    }
    build(Program, Program.IndexSteps[Input.BuiltBy].Reads[0]);
    Found.Lists[Input.List] = listSize(Program, Id);
    Lists.push_back(Id);
  }
  auto Cut = [&](size_t I) {
    Addresses[Lists[I]] = toAddress(build(Program, Lists[I]));
  };
  Ops.sideBySide(Lists.size(), std::ref(Cut));
}

/// A row counts towards a group that all ranks have on its owner alone.
RowColumn IndexBuilder::keysToGroup(const plan::Program &Program,
                                    const plan::Map &Map, RowColumn Keys) {
  int64_t Owned = ownedRows(Program, Map.From).Most;
  if (Owned == Keys.Size.Most || isSharded(Plan, Map.To))
    return Keys;
  Column<int32_t> Kept = Ops.filled(Keys.Size, -1);
  std::copy_n(Keys.Data, Owned, Kept.Data);
  return Kept;
}

/// Orders `ByFirst` by the rows' second parts. With `Owned`, those whose first
/// part is in a halo come last.
static RowColumn sortBySecond(Indexer &Ops, RowColumn ByFirst, RowColumn Firsts,
                              RowColumn Seconds, Count Groups,
                              std::optional<int64_t> Owned) {
  Column<int32_t> Keys = Ops.take(Seconds.Data, ByFirst);
  for (int64_t I = 0; Owned && I < Keys.size(); ++I)
    if (Keys[I] >= 0 && Firsts[ByFirst[I]] >= *Owned)
      Keys[I] += static_cast<int32_t>(Groups.Most);
  return Ops.sort(Keys, {nullptr, Owned ? Count{2 * Groups.Most} : Groups});
}

void IndexBuilder::run(const plan::Program &Program,
                       const plan::IndexStep &Step, void *To) {
  const plan::Buffer &Result = Program.Buffers[Step.Writes[0]];
  const plan::Map &Map = Plan.Maps[Result.Order ? Result.Order : Result.Map];
  std::array<const void *, 5> Read{};
  std::array<const void *, 3> Written{};
  std::ranges::transform(Step.Reads, Read.begin(),
                         [&](BufferId Id) { return build(Program, Id); });
  Count Rows = rows(Program, Map.From);
  auto RowsAt = [&](int I) {
    return RowColumn{static_cast<const int32_t *>(Read[I]), Rows};
  };
  auto OffsetsAt = [&](int I) { return static_cast<const int64_t *>(Read[I]); };
  // Asking may make columns that others use, so it comes before the mark.
  Count Groups;
  if (Step.Kind == IndexKind::Unique)
    Groups = rows(Program, Plan.Maps[Plan.Sets[Map.To].Second].To);
  else if (Step.Kind == IndexKind::Cut)
    Groups = ownedRows(Program, Map.To);
  else if (Step.Kind == IndexKind::Scan || Step.Kind == IndexKind::Sort ||
           Step.Kind == IndexKind::Sizes)
    Groups = rows(Program, Map.To);
  int64_t Firsts =
      Step.Kind == IndexKind::Unique
          ? rows(Program, Plan.Maps[Plan.Sets[Map.To].First].To).Most
          : 0;
  size_t Mark = Ops.mark();

  switch (Step.Kind) {
  case IndexKind::Enumerate:
    Written[0] = Ops.enumerate(Rows).Data;
    break;
  case IndexKind::Zeros:
    Written[0] = Ops.filled(Rows, 0).Data;
    break;
  case IndexKind::Hash: {
    int32_t *Out = Ops.make<int32_t>(Rows).Data;
    Ops.forEach(Rows, HashRows{{RowsAt(0).Data, RowsAt(1).Data},
                               {RowsAt(2).Data, RowsAt(3).Data},
                               static_cast<const float *>(Read[4]),
                               Out});
    Written[0] = Out;
    break;
  }
  case IndexKind::Compose: {
    int32_t *Out =
        To ? static_cast<int32_t *>(To) : Ops.make<int32_t>(Rows).Data;
    Ops.forEach(Rows, Take<int32_t>{RowsAt(0).Data, RowsAt(1).Data, -1, Out});
    Written[0] = Out;
    break;
  }
  case IndexKind::Scan: {
    Column<int64_t> Offsets = Ops.make<int64_t>(Groups);
    Ops.group(keysToGroup(Program, Map, RowsAt(0)), isSorted(Map), Offsets);
    Written[0] = Offsets.Data;
    break;
  }
  case IndexKind::Sort:
    Written[0] =
        Ops.sort(keysToGroup(Program, Map, RowsAt(0)), {OffsetsAt(1), Groups})
            .Data;
    break;
  case IndexKind::Sizes: {
    float *Out = Ops.make<float>(Groups).Data;
    Ops.forEach(Groups, MeasureGroups<float>{OffsetsAt(0), nullptr, Out});
    Written[0] = Out;
    break;
  }
  case IndexKind::Cut:
    Written[0] = cutList(Ops, Plan.Lists[Result.List], {OffsetsAt(0), Groups},
                         boundOf(Program, Result));
    break;
  case IndexKind::Unique: {
    std::optional<int64_t> Owned =
        Given.ownedRows(Plan.Maps[Plan.Sets[Map.To].First].To);
    RowColumn BySecond =
        sortBySecond(Ops, RowsAt(2), RowsAt(0), RowsAt(1), Groups, Owned);
    FlagRuns Runs{Ops.take(RowsAt(2).Data, BySecond).Data, RowsAt(0).Data,
                  RowsAt(1).Data, Ops.make<int64_t>(Rows).Data};
    Ops.forEach(Rows, Runs);
    Count Distinct =
        Ops.scan({Runs.To, Rows}, std::min(Rows.Most, Firsts * Groups.Most));
    NumberRuns Numbers{Runs, Ops.make<int32_t>(Rows).Data,
                       Ops.make<int32_t>(Distinct).Data,
                       Ops.make<int32_t>(Distinct).Data};
    Ops.forEach(Rows, Numbers);
    Combined[Map.To] = Distinct;
    if (Owned)
      OwnedCombinations[Map.To] = firstNot(0, Distinct.Most, [&](int64_t I) {
        return Numbers.Firsts[I] < *Owned;
      });
    Written = {Numbers.RunOf, Numbers.Firsts, Numbers.Seconds};
    break;
  }
  }
  Ops.keepOnly(Mark, Written);
  for (size_t I = 0; I < Step.Writes.size(); ++I)
    Built[Program.Buffers[Step.Writes[I]].Content] = Written[I];
}

} // namespace gnnc
