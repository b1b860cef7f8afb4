// Finds in a store what a `data` block names in the files.

#ifndef GNNC_RUNTIME_DATA_STORE_STOREDORIGINS_H
#define GNNC_RUNTIME_DATA_STORE_STOREDORIGINS_H

#include "runtime/data/store/Directory.h"

namespace gnnc::data {

/// Whether `Set` says where its rows are, and `Stored` was read from there.
bool wasReadFrom(const plan::Model &Model, const plan::Table &Set,
                 const StoredTable &Stored, const Table &Contents);

/// Throws an Error at `Place` if `Set` names other columns for its key, ends or
/// graphs than `Stored` was read from.
void checkStoredRoles(const std::string &Place, const plan::Table &Set,
                      const StoredTable &Stored, const Table &Contents);

/// Whether the stored split is that of the column and values that `Origin`
/// gives.
bool hasSameSplit(const plan::TableOrigin &Origin, const StoredTable &Stored);

/// The names that the files' columns have in a stored table.
class StoredNames {
public:
  explicit StoredNames(const StoredTable &Stored);

  /// That of the column that `Origin` gives for a field or for `split`. If it
  /// was not stored, its heading.
  std::string find(const plan::TableOrigin &Origin,
                   const std::string &Name) const;

private:
  /// By stored field.
  std::map<std::string, std::string> Headings;
  /// Stored fields by heading, and by its plain form.
  std::map<std::string, std::string> Exact, Plain;
};

} // namespace gnnc::data

#endif
