#ifndef GNNC_IMPORTER_STORE_STOREWRITER_H
#define GNNC_IMPORTER_STORE_STOREWRITER_H

#include "runtime/data/Dataset.h"
#include "runtime/data/store/Directory.h"

namespace gnnc::data {

struct StoreOptions {
  /// How to store each float field, by "table.field". The rest are f32.
  std::map<std::string, FloatType> Types;
  /// The sets that had no table of their own.
  std::set<std::string> Implied;
  /// For a part: the directory of the store that it was cut from, which gives
  /// the two above, and what is observed of each field.
  const Directory *Like = nullptr;
  /// Told of each table as it starts.
  std::function<void(const std::string &Table)> ProgressLine;
};

/// Writes a store or a part atomically, with both directions of each edge
/// table. A float field that is mostly zeros is stored sparse.
void writeStore(const std::filesystem::path &Path, const Dataset &Data,
                const StoreOptions &Options = {});

} // namespace gnnc::data

#endif
