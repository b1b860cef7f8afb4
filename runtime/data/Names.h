#ifndef GNNC_RUNTIME_DATA_NAMES_H
#define GNNC_RUNTIME_DATA_NAMES_H

#include "runtime/support/Array.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gnnc::data {

/// A list of texts, packed end to end: the ids of a table's rows. Ids that are
/// just their row numbers take no memory.
class Names {
public:
  Names() = default;
  /// `Ends` holds where each text stops in `Bytes`.
  Names(Array<char> Bytes, Array<uint64_t> Ends)
      : Count(Ends.size()), Bytes(std::move(Bytes)), Ends(std::move(Ends)) {}

  explicit Names(std::span<const std::string> Texts) {
    for (const std::string &Text : Texts)
      append(Text);
  }
  /// "0", "1" and so on.
  static Names rowNumbers(size_t Count);

  size_t size() const { return Count; }
  bool areRowNumbers() const { return Ends.empty(); }

  std::string operator[](size_t Row) const;

  /// A text in place. Not for row numbers.
  std::string_view packed(size_t Row) const {
    const uint64_t Start = Row == 0 ? 0 : Ends[Row - 1];
    return {Bytes.data() + Start, Ends[Row] - Start};
  }

  void append(std::string_view Text);

  void clear();

  const Array<char> &bytes() const { return Bytes; }
  const Array<uint64_t> &ends() const { return Ends; }

private:
  size_t Count = 0;
  Array<char> Bytes;
  Array<uint64_t> Ends;
};

/// The row of each of `Texts` in `List`, or -1.
std::vector<int32_t> findEach(const Names &Texts, const Names &List);

/// Finds the row of a text. `List` must outlive it.
class NameIndex {
public:
  /// Indexes `List`; of equal texts, the first is found.
  explicit NameIndex(const Names &List);

  /// Indexes nothing yet, and has room for `Expected` rows.
  NameIndex(const Names &List, size_t Expected);

  /// The row, or -1.
  int32_t find(std::string_view Text) const;

  /// Finds each of `Texts`. This is several times faster than finding them one
  /// by one in a list that is bigger than the cache.
  void findAll(const Names &Texts, std::span<int32_t> Found) const;

  /// Indexes a row of `List`, unless its text is known. Returns the row that
  /// `find` now gives.
  int32_t insert(int32_t Row);

  /// Starts to fetch what inserting `Row` will need.
  void prefetch(int32_t Row) const;

private:
  size_t home(uint32_t Hash) const { return (Hash * Slots.size()) >> 32U; }
  /// The first slot from `Slot` on that is free or has this hash.
  size_t probe(size_t Slot, uint32_t Hash) const;
  size_t slotOf(std::string_view Text, uint32_t Hash) const;
  void grow();

  struct Entry {
    uint32_t Hash;
    /// 0 in a free slot.
    uint32_t RowPlusOne;
  };

  const Names *List;
  Array<Entry> Slots;
  size_t Used = 0;
};

} // namespace gnnc::data

#endif
