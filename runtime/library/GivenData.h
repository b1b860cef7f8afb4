#ifndef GNNC_RUNTIME_LIBRARY_GIVENDATA_H
#define GNNC_RUNTIME_LIBRARY_GIVENDATA_H

#include "runtime/infer/serve/OpenStore.h"
#include "runtime/library/CategoryNames.h"

namespace gnnc {

/// A dataset, or the rows to add to a store, that a caller builds from arrays.
/// Every function throws a UsageError, and changes nothing, if they do not fit
/// the model.
class GivenData {
public:
  using Integers = std::span<const int64_t>;
  using Texts = std::span<const char *const>;

  /// `Model` must outlive this.
  explicit GivenData(const plan::Model &Model);

  /// Forgets every set. From here on, rows are numbered after those of `Base`,
  /// which must outlive this or be null.
  void clear(const serve::OpenStore *Base);

  void setRows(std::string_view Set, size_t Count);
  void setEdges(std::string_view Set, Integers Sources, Integers Destinations);
  void setGraphs(std::string_view Set, Integers Graphs);
  void setIds(std::string_view Set, Texts Ids);
  void setSplit(std::string_view Set, Texts Names);
  /// `Field` is "SET.NAME".
  void setFloats(std::string_view Field, std::span<const float> Values);
  void setDoubles(std::string_view Field, std::span<const double> Values);
  void setIntegers(std::string_view Field, Integers Values);
  void setNames(std::string_view Field, Texts Names,
                const CategoryNames &Known);

  /// The key that weights have for a category field's names.
  std::string categoryKey(std::string_view Field) const;
  /// Removes the fields that `setNames` numbered.
  void forgetNames();
  bool hasIds(std::string_view Set) const { return Sets[find(Set)].HasIds; }

  /// Checks that the sets are complete and agree with each other.
  data::Dataset dataset() const;
  /// The links to score, if they were given.
  std::optional<data::Table> pairs(const data::Dataset &Data) const;

  // The rest need a store, and count its rows too.

  /// The position of a set of the `data` block.
  int table(std::string_view Set) const;
  /// Refuses numbers that are not rows of the table.
  RowList checkedRows(int Table, Integers Rows) const;
  void findRows(std::string_view Set, Texts Ids, std::span<int64_t> Rows) const;
  std::string idOf(std::string_view Set, int64_t Row) const;
  /// The rows that were given, with none for the other sets.
  data::Dataset added() const;
  data::Table askedPairs() const;

private:
  struct GivenSet {
    std::string Name;
    const plan::Table *Declared;
    data::Table Rows;
    bool Started = false, HasIds = false;
    std::set<std::string> Numbered;
  };
  struct FieldInTable {
    size_t Set;
    const plan::Field *Declared;
  };

  size_t find(std::string_view Set) const;
  FieldInTable findField(std::string_view Field) const;
  GivenSet &restart(size_t Set, size_t Count);
  void checkCount(size_t Set, std::string_view What, size_t Count,
                  size_t Width = 1) const;
  void store(FieldInTable Where, data::Field Values);
  template <typename T>
  void setReals(std::string_view Field, std::span<const T> Values);
  void storeFloats(std::string_view Field, FieldInTable Where,
                   Array<float> Floats, Array<double> Rest);
  void storeTexts(FieldInTable Where, Texts Cells);
  int64_t rowsOf(int Table) const;
  int tableWithIds(std::string_view Set) const;
  void checkWithin(const Array<data::NodeId> &Rows, int Target,
                   std::string_view Set, std::string_view What) const;
  data::Table complete(const GivenSet &Set) const;

  const plan::Model &Model;
  const serve::OpenStore *Store = nullptr;
  /// The model's tables, and then its pairs.
  std::vector<GivenSet> Sets;
};

} // namespace gnnc

#endif
