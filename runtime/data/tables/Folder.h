#ifndef GNNC_RUNTIME_DATA_TABLES_FOLDER_H
#define GNNC_RUNTIME_DATA_TABLES_FOLDER_H

#include "runtime/data/tables/Source.h"

#include <filesystem>

namespace gnnc::data {

/// Opens a Parquet file or a folder of Parquet parts.
using ParquetOpener = std::function<Rows(const std::filesystem::path &)>;

/// Lists the tables of a table folder. Without `OpenParquet`, opening a table
/// that is in Parquet is an error that points to `gnnc import`.
DataSource openFolder(const std::filesystem::path &Folder,
                      const ParquetOpener &OpenParquet = nullptr);

/// The table that a file or folder in a table folder would be part of.
std::optional<std::string> tableOf(const std::filesystem::path &Entry);

bool isFolder(const std::filesystem::path &Path);

/// What `Folder` holds, in order, without hidden files. Throws an Error if it
/// cannot be listed.
std::vector<std::filesystem::path>
listFolder(const std::filesystem::path &Folder);

/// The Parquet files in `Folder` and the folders below it, in order.
std::vector<std::filesystem::path>
listParquetParts(const std::filesystem::path &Folder);

} // namespace gnnc::data

#endif
