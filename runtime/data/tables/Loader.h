#ifndef GNNC_RUNTIME_DATA_TABLES_LOADER_H
#define GNNC_RUNTIME_DATA_TABLES_LOADER_H

#include "runtime/data/Dataset.h"
#include "runtime/data/tables/Source.h"

namespace gnnc::data {

/// What an import asks for beyond what a trainer does.
struct ReadHooks {
  /// Called now and then with the rows read so far.
  std::function<void(const std::string &Table, int64_t Rows)> Progress;
  /// If set, edges that name an unknown id are left out, not refused. It is
  /// given their number and the description of the first.
  std::function<void(const std::string &Table, int64_t Count,
                     const std::string &First)>
      Dangling;
};

/// Reads the tables that `Model` declares, from where it says, and notes what
/// it leaves out. Splits are as the files and the `data` block give them.
Dataset readTables(const DataSource &Source, const plan::Model &Model,
                   const LoadOptions &Options, const ReadHooks &Hooks = {});

/// Reads a CSV file of further rows for the edge table `Position` of `Data`,
/// whose categories keep their numbers.
Table loadEdges(const std::filesystem::path &Path, const plan::Model &Model,
                const Dataset &Data, size_t Position,
                const LoadOptions &Options);

} // namespace gnnc::data

#endif
