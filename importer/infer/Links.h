#ifndef GNNC_IMPORTER_INFER_LINKS_H
#define GNNC_IMPORTER_INFER_LINKS_H

#include "importer/infer/Survey.h"

#include <deque>
#include <map>
#include <unordered_map>

namespace gnnc::importer {

/// Finds the set that each `src`, `dst` and `graph` column refers to, by which
/// table holds a sample of its ids.
class Links {
public:
  /// Stands for the name of a set that is still to be found.
  static constexpr std::string_view Unknown = "?";

  /// Starts a table, which must come after all that may refer to it. Marks the
  /// columns that it needs, and returns whether it needs the rows.
  bool startTable(const plan::Table &Set, const data::RowSource &Input,
                  std::vector<bool> &Wanted);
  void addRow(const data::RowSource &Input);

  /// Replaces each `Unknown`.
  void resolve(std::span<plan::Table> Sets);

private:
  struct Reference {
    std::string Table, Heading;
    IdSample Sample;
    /// How many of the sample each table has.
    std::map<std::string, size_t> Hits;
    std::string Target;
  };

  std::vector<std::string> bestTables(const Reference &Column,
                                      std::span<const plan::Table> Sets) const;
  std::string chooseTable(const Reference &Column,
                          std::vector<std::string> Tables) const;
  void nameImpliedSets(std::span<const plan::Table> Sets);

  std::deque<Reference> References;
  std::map<std::string, int64_t> RowCounts;

  // For the current table:
  std::string Current;
  std::vector<std::pair<size_t, IdSample *>> Sampled;
  std::unordered_multimap<uint64_t, Reference *> Sought;
  std::optional<size_t> IdColumn;
  int64_t *Rows = nullptr;
  std::string Scratch;
};

} // namespace gnnc::importer

#endif
