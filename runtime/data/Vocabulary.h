// What the numbers of a category mean to a model's weights.

#ifndef GNNC_RUNTIME_DATA_VOCABULARY_H
#define GNNC_RUNTIME_DATA_VOCABULARY_H

#include "runtime/data/Dataset.h"

namespace gnnc::data {

/// A value that has a meaning in no vocabulary.
inline constexpr int32_t UnseenCategory = -2;

struct Vocabulary {
  /// The name of each number, or none if the data gave numbers. A number with
  /// no name has an empty one, and the last of those stands for empty cells.
  std::vector<std::string> Names;
  /// For each number below the bound, whether training has met it. It is empty
  /// if the weights do not say, and then it has met all that have a meaning.
  std::vector<uint8_t> Trained;

  bool operator==(const Vocabulary &) const = default;
};

/// By "table.field".
using Vocabularies = std::map<std::string, Vocabulary>;

/// Picks rows of a table. A null one picks none.
using RowFilter = std::function<bool(int64_t Row)>;

/// Renumbers a category's names, and works out `Column.Trained`. Those of
/// `Known`, which may be null, keep their numbers. Those in the rows that are
/// `Learned` from come next, in their present order, so no other row has a say
/// in their numbers. The rest follow, past the bound if need be, and are
/// unseen. A category of numbers keeps them. Unless `Learned` is null, all
/// `Peers` call it at once.
void numberCategories(Channel &Peers, Field &Column,
                      const plan::Field &Declared, const Vocabulary *Known,
                      const RowFilter &Learned);

/// Numbers the categories of further rows for a table as its own are.
void numberLike(Table &Further, const Table &Own, const plan::Table &Declared);

/// The part of a numbered category that weights keep.
Vocabulary vocabularyOf(const Field &Column);

/// The number of an empty cell among `Names`, or NoCategory.
int32_t emptyCategory(std::span<const std::string> Names,
                      const plan::Field &Declared);

/// The value of a whole number that may be out of any range.
constexpr int32_t toCategory(int64_t Number) {
  return Number == NoCategory ? UnseenCategory
                              : static_cast<int32_t>(std::clamp<int64_t>(
                                    Number, INT32_MIN, INT32_MAX));
}

/// Whether a numbered category's value is one that training has met.
inline bool isTrained(const Field &Column, int32_t Value) {
  return static_cast<size_t>(Value) < Column.Trained.size() &&
         Column.Trained[Value];
}

} // namespace gnnc::data

#endif
