#ifndef GNNC_RUNTIME_DATA_NAMES_H
#define GNNC_RUNTIME_DATA_NAMES_H

#include "runtime/support/Array.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gnnc::data {

/// A list of texts, packed end to end: the ids of a table's rows. Ids that are
/// just their row numbers take no memory.
class Names {
public:
  Names() = default;
  /// `Ends` holds where each text stops in `Bytes`.
  Names(Array<char> Bytes, Array<uint64_t> Ends)
      : Count(Ends.size()), Bytes(std::move(Bytes)), Ends(std::move(Ends)) {}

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

  const Array<char> &bytes() const { return Bytes; }
  const Array<uint64_t> &ends() const { return Ends; }

private:
  size_t Count = 0;
  Array<char> Bytes;
  Array<uint64_t> Ends;
};

/// Finds the row of a text. `List` must outlive it.
class NameIndex {
public:
  /// Indexes `List`; of equal texts, the first is found.
  explicit NameIndex(const Names &List);

  /// The row, or -1.
  int32_t find(std::string_view Text) const;

private:
  const Names *List;
  Array<uint64_t> Slots;
};

} // namespace gnnc::data

#endif
