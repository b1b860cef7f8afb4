#ifndef GNNC_RUNTIME_DATA_TABLES_FOLDER_H
#define GNNC_RUNTIME_DATA_TABLES_FOLDER_H

#include "runtime/data/formats/FileKinds.h"
#include "runtime/data/tables/Source.h"

#include <filesystem>

namespace gnnc::data {

/// The readers that need shared libraries, which a trainer does not have.
struct ImportReaders {
  /// Opens a Parquet file or a folder of Parquet parts.
  std::function<Rows(const std::filesystem::path &)> OpenParquet;
  /// The sheets of a workbook that are not empty, by their own names.
  std::function<std::vector<TableSource>(const std::filesystem::path &)>
      ListSheets;
  /// Opens a .npz file as a table, or as the column that is named.
  std::function<Rows(const std::filesystem::path &, const std::string &)>
      OpenNpz;
};

/// Lists the tables of a table folder. Whatever may hold data is listed:
/// opening a table that cannot be read throws an Error that says how to convert
/// it.
DataSource openFolder(const std::filesystem::path &Folder,
                      const ImportReaders &Readers = {});

/// The same for some files and folders of parts.
DataSource openEntries(const std::filesystem::path &Origin,
                       std::span<const std::filesystem::path> Entries,
                       const ImportReaders &Readers);

/// The table that a file or folder in a table folder would be part of.
std::optional<std::string> tableOf(const std::filesystem::path &Entry);

/// The format of such an entry. A folder has that of its parts.
FileKind kindOf(const std::filesystem::path &Entry);

/// Whether such an entry is a table that only `gnnc import` reads.
bool needsImport(const std::filesystem::path &Entry);

bool isFolder(const std::filesystem::path &Path);

/// What `Folder` holds, in order, without hidden files. Throws an Error if it
/// cannot be listed.
std::vector<std::filesystem::path>
listFolder(const std::filesystem::path &Folder);

/// The files of a table that Spark or the like saved as a folder, in order.
/// None if `Folder` is not such a table.
std::vector<std::filesystem::path>
listParts(const std::filesystem::path &Folder);

/// Those of them that are in Parquet.
std::vector<std::filesystem::path>
listParquetParts(const std::filesystem::path &Folder);

} // namespace gnnc::data

#endif
