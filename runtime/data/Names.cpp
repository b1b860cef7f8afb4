#include "runtime/data/Names.h"

#include "runtime/data/formats/Values.h"
#include "runtime/support/Hash.h"

#include <array>

namespace gnnc::data {

Names Names::rowNumbers(size_t Count) {
  Names Result;
  Result.Count = Count;
  return Result;
}

std::string Names::operator[](size_t Row) const {
  return areRowNumbers() ? std::to_string(Row) : std::string(packed(Row));
}

void Names::append(std::string_view Text) {
  const auto Pack = [&](std::string_view Next) {
    Bytes.append(std::span(Next));
    Ends.append(Bytes.size());
  };
  while (Ends.size() < Count)
    Pack(std::to_string(Ends.size()));
  Pack(Text);
  ++Count;
}

void Names::clear() {
  Count = 0;
  Bytes.resize(0);
  Ends.resize(0);
}

static uint32_t hashName(std::string_view Text) {
  return static_cast<uint32_t>(hashBytes(Text));
}

NameIndex::NameIndex(const Names &List, size_t Expected)
    : List(&List), Slots(Array<Entry>::pinned(Expected + (Expected / 2) + 16)) {
}

NameIndex::NameIndex(const Names &List)
    : NameIndex(List, List.areRowNumbers() ? 0 : List.size()) {
  for (size_t Row = 0; !List.areRowNumbers() && Row < List.size(); ++Row)
    insert(static_cast<int32_t>(Row));
}

size_t NameIndex::probe(size_t Slot, uint32_t Hash) const {
  for (;; ++Slot) {
    Slot = Slot == Slots.size() ? 0 : Slot;
    if (Slots[Slot].RowPlusOne == 0 || Slots[Slot].Hash == Hash)
      return Slot;
  }
}

size_t NameIndex::slotOf(std::string_view Text, uint32_t Hash) const {
  size_t Slot = probe(home(Hash), Hash);
  while (Slots[Slot].RowPlusOne != 0 &&
         List->packed(Slots[Slot].RowPlusOne - 1) != Text)
    Slot = probe(Slot + 1, Hash);
  return Slot;
}

int32_t NameIndex::find(std::string_view Text) const {
  if (!List->areRowNumbers())
    return static_cast<int32_t>(
               Slots[slotOf(Text, hashName(Text))].RowPlusOne) -
           1;
  const int32_t Row = parseRowNumber(Text);
  return static_cast<size_t>(Row) < List->size() ? Row : -1;
}

void NameIndex::findAll(const Names &Texts, std::span<int32_t> Found) const {
  // A search misses the cache three times, each miss depending on the last.
  // Taking a group through one miss at a time overlaps them.
  constexpr size_t Group = 64;
  std::array<uint32_t, Group> Hashes{}, Guesses{};
  for (size_t First = 0; First < Texts.size(); First += Group) {
    const size_t Count = std::min(Group, Texts.size() - First);
    for (size_t I = 0; I < Count; ++I) {
      Hashes[I] = hashName(Texts.packed(First + I));
      __builtin_prefetch(&Slots[home(Hashes[I])]);
    }
    for (size_t I = 0; I < Count; ++I) {
      Guesses[I] = Slots[probe(home(Hashes[I]), Hashes[I])].RowPlusOne;
      if (Guesses[I] > 1) {
        __builtin_prefetch(&List->ends()[Guesses[I] - 2]);
        __builtin_prefetch(&List->ends()[Guesses[I] - 1]);
      }
    }
    for (size_t I = 0; I < Count; ++I) {
      if (Guesses[I] == 0)
        continue;
      const std::string_view Guess = List->packed(Guesses[I] - 1);
      __builtin_prefetch(Guess.data());
      __builtin_prefetch(Guess.data() + Guess.size());
    }
    for (size_t I = 0; I < Count; ++I) {
      const size_t Slot = slotOf(Texts.packed(First + I), Hashes[I]);
      Found[First + I] = static_cast<int32_t>(Slots[Slot].RowPlusOne) - 1;
    }
  }
}

std::vector<int32_t> findEach(const Names &Texts, const Names &List) {
  const NameIndex Index(List);
  std::vector<int32_t> Rows(Texts.size());
  if (!Texts.areRowNumbers() && !List.areRowNumbers())
    Index.findAll(Texts, Rows);
  else
    for (size_t Row = 0; Row < Rows.size(); ++Row)
      Rows[Row] = Index.find(Texts[Row]);
  return Rows;
}

void NameIndex::grow() {
  constexpr size_t MostSlots = size_t{1} << 32U;
  const Array<Entry> Old = std::exchange(
      Slots, Array<Entry>::pinned(std::min(2 * Slots.size(), MostSlots)));
  for (const Entry &Moved : Old) {
    if (Moved.RowPlusOne == 0)
      continue;
    size_t Slot = probe(home(Moved.Hash), Moved.Hash);
    while (Slots[Slot].RowPlusOne != 0)
      Slot = probe(Slot + 1, Moved.Hash);
    Slots[Slot] = Moved;
  }
}

void NameIndex::prefetch(int32_t Row) const {
  __builtin_prefetch(
      &Slots[home(hashName(List->packed(static_cast<size_t>(Row))))]);
}

int32_t NameIndex::insert(int32_t Row) {
  if (Used * 10 > Slots.size() * 7)
    grow();
  const std::string_view Text = List->packed(static_cast<size_t>(Row));
  const uint32_t Hash = hashName(Text);
  Entry &Slot = Slots[slotOf(Text, Hash)];
  if (Slot.RowPlusOne == 0) {
    Slot = {Hash, static_cast<uint32_t>(Row) + 1};
    ++Used;
  }
  return static_cast<int32_t>(Slot.RowPlusOne) - 1;
}

} // namespace gnnc::data
