#ifndef GNNC_IMPORTER_COMMANDS_H
#define GNNC_IMPORTER_COMMANDS_H

#include "importer/infer/Edits.h"
#include "importer/init/Recipe.h"
#include "importer/positions/Positions.h"
#include "runtime/data/store/Directory.h"

namespace gnnc::importer {

/// How to read the user's data.
struct SourceOptions {
  fs::path Path;
  LayoutOptions Reading;
  Edits Changes;
  std::optional<std::string> Encoding;
  bool DropDangling = false;
  /// In bytes, or 0 for half of what the machine has.
  uint64_t Memory = 0;
  /// Empty for the default.
  fs::path Scratch;
  bool Quiet = false;
};

struct ImportOptions {
  fs::path Output, Model;
  std::vector<std::string> Defines;
  data::FloatType Features = data::FloatType::F32;
  bool Verify = false;
  PositionFlags Encodings;
};

struct PartitionOptions {
  fs::path Output;
  int Parts = 0;
  /// The user's columns of parts, or none.
  std::vector<std::string> Columns;
  uint64_t Seed = 0;
};

/// Each part lists every node's owner, so many more would not pay.
inline constexpr int MostParts = 4096;

inline constexpr uint64_t LeastMemory = uint64_t{128} << 20U;

// Each returns what goes to standard output.

std::string runImport(const SourceOptions &Source,
                      const ImportOptions &Options);
/// Lists a store, and with `Verify` checks and measures it.
std::string runInspect(const SourceOptions &Source, bool Verify);
std::string runInit(const SourceOptions &Source, const InitOptions &Options);
std::string runPartition(const SourceOptions &Source,
                         const PartitionOptions &Options);

} // namespace gnnc::importer

#endif
