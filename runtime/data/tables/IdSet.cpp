#include "runtime/data/tables/IdSet.h"

#include "runtime/data/formats/Limits.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/MemoryBudget.h"

namespace gnnc::data {

static constexpr size_t BatchSize = 256;

void IdSet::define(std::string_view Id) {
  if (Ids.areRowNumbers() &&
      static_cast<size_t>(parseRowNumber(Id)) == Ids.size())
    defineRowNumbers(Ids.size() + 1);
  else
    Ids.append(Id);
}

size_t IdSet::costOf(size_t Row) const {
  // An index that grows is up to two thirds empty, and briefly held twice.
  return Ids.packed(Row).size() + sizeof(uint64_t) + (Open ? 34 : 12);
}

std::optional<IdSet::Repeat> IdSet::openWindow(size_t First) {
  const size_t Room = MemoryBudget::windowBytes();
  WindowStart = WindowEnd = First;
  for (WindowCost = 0; WindowEnd < Ids.size() && WindowCost < Room;)
    WindowCost += costOf(WindowEnd++);
  Index.emplace(Ids, WindowEnd - First);
  constexpr size_t Lookahead = 16;
  for (size_t Row = First; Row < WindowEnd; ++Row) {
    if (Row + Lookahead < WindowEnd)
      Index->prefetch(static_cast<int32_t>(Row + Lookahead));
    const auto Added = static_cast<int32_t>(Row);
    if (const int32_t Earlier = Index->insert(Added); Earlier != Added)
      return Repeat{Earlier, Added};
  }
  return std::nullopt;
}

/// Under a budget, the sets that are not in use may hold no index.
void IdSet::rewind() {
  if (WindowStart > 0 || MemoryBudget::windowBytes() != SIZE_MAX)
    Index.reset();
}

std::optional<IdSet::Repeat> IdSet::findRepeat() {
  for (size_t First = 0; !isNumbered() && First < Ids.size();
       First = WindowEnd) {
    if (const auto Found = openWindow(First))
      return Found;
    for (size_t Row = WindowEnd; Row < Ids.size(); ++Row)
      if (const int32_t Earlier = Index->find(Ids.packed(Row)); Earlier >= 0)
        return Repeat{Earlier, static_cast<int32_t>(Row)};
  }
  rewind();
  return std::nullopt;
}

void IdSet::refer(int64_t Id, Array<NodeId> &Rows) {
  if (!isNumbered()) {
    refer(std::to_string(Id), Rows);
    return;
  }
  const bool Known = static_cast<size_t>(Id) < Ids.size();
  SawUnknown |= !Known;
  Rows.append(Known ? static_cast<NodeId>(Id) : UnknownNode);
}

void IdSet::refer(std::string_view Id, Array<NodeId> &Rows) {
  if (isNumbered()) {
    refer(parseRowNumber(Id), Rows);
    return;
  }
  const unsigned Side = Waiting[0] == nullptr || Waiting[0] == &Rows ? 0 : 1;
  Waiting[Side] = &Rows;
  Rows.append(UnknownNode);
  enqueue(Id, (static_cast<uint32_t>(Rows.size() - 1) * 2) + Side);
}

void IdSet::enqueue(std::string_view Id, uint32_t Target) {
  Pending.Texts.append(Id);
  Pending.Targets.append(Target);
  if (Pending.Targets.size() == BatchSize)
    resolvePending();
}

/// The row of an id that the window lacked, or -1, or nothing if a later window
/// must decide.
std::optional<int32_t> IdSet::resolveMiss(std::string_view Id) {
  // An earlier reference of the same batch may have added it.
  if (const int32_t Row = Open ? Index->find(Id) : -1; Row >= 0)
    return Row;
  if (WindowEnd < Ids.size() ||
      (Open && WindowCost >= MemoryBudget::windowBytes()))
    return std::nullopt;
  if (!Open) {
    SawUnknown = true;
    return -1;
  }
  if (Ids.size() == MaxRows)
    throw LimitError("a set has over " + std::to_string(MaxRows) +
                     " ids, which is the limit");
  Ids.append(Id);
  WindowCost += costOf(WindowEnd);
  return Index->insert(static_cast<int32_t>(WindowEnd++));
}

void IdSet::resolvePending() {
  if (Pending.Targets.empty())
    return;
  if (!Index)
    openWindow(0);
  std::array<int32_t, BatchSize> Found{};
  Index->findAll(Pending.Texts, Found);
  for (size_t I = 0; I < Pending.Targets.size(); ++I) {
    const uint32_t Target = Pending.Targets[I];
    const auto Row =
        Found[I] >= 0 ? Found[I] : resolveMiss(Pending.Texts.packed(I));
    if (Row) {
      (*Waiting[Target % 2])[Target / 2] = NodeId{*Row};
    } else {
      Deferred.Texts.append(Pending.Texts.packed(I));
      Deferred.Targets.append(Target);
    }
  }
  Pending.Texts.clear();
  Pending.Targets.resize(0);
}

void IdSet::settle() {
  resolvePending();
  while (!Deferred.Targets.empty()) {
    const Queue Work = std::exchange(Deferred, {});
    openWindow(WindowEnd);
    for (size_t I = 0; I < Work.Targets.size(); ++I)
      enqueue(Work.Texts.packed(I), Work.Targets[I]);
    resolvePending();
  }
  rewind();
  Waiting = {};
  SawUnknown = false;
}

Names IdSet::take() {
  Index.reset();
  return std::move(Ids);
}

} // namespace gnnc::data
