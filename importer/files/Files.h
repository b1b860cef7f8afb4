// The file formats that only `gnnc import` reads.

#ifndef GNNC_IMPORTER_FILES_FILES_H
#define GNNC_IMPORTER_FILES_FILES_H

#include "importer/layouts/Layout.h"

namespace gnnc::importer {

// Layouts, as in Layout.h.

/// Any folder with something in it that may be data.
bool holdsAnyTable(const fs::path &Path);
void readTables(const fs::path &Path, const LayoutOptions &Options,
                Layout &Out);
/// One workbook, one file of JSON Lines, or one folder of parts.
bool isLoneTable(const fs::path &Path);
void readLoneTable(const fs::path &Path, const LayoutOptions &Options,
                   Layout &Out);
bool isForeignFile(const fs::path &Path);
void refuseForeignFile(const fs::path &Path, const LayoutOptions &Options,
                       Layout &Out);
bool isGraphMl(const fs::path &Path);
void readGraphMl(const fs::path &Path, const LayoutOptions &Options,
                 Layout &Out);
bool isNTriples(const fs::path &Path);
void readNTriples(const fs::path &Path, const LayoutOptions &Options,
                  Layout &Out);
bool isXyz(const fs::path &Path);
void readXyz(const fs::path &Path, const LayoutOptions &Options, Layout &Out);
bool isNpzGraph(const fs::path &Path);
void readNpzGraph(const fs::path &Path, const LayoutOptions &Options,
                  Layout &Out);

// Tables, as data::ImportReaders asks for them.

std::vector<data::TableSource> listSheets(const fs::path &Path);

class NpzFile;
/// Opens the arrays as the columns of a table, or if `Column` is not empty, the
/// only array or matrix as that column.
data::Rows openNpzTable(const std::shared_ptr<const NpzFile> &File,
                        const std::string &Column);

// Helpers for the layouts.

/// Whether there are such files, and each has one of the `Extensions`.
bool holdsOnly(const fs::path &Path,
               std::initializer_list<std::string_view> Extensions);

/// The split that each file's name says, as "train.xyz" does. They are all
/// empty unless there are several files, and each name says one.
std::vector<std::string> splitsOfFiles(const std::vector<fs::path> &Files,
                                       const LayoutOptions &Options);

/// Says which entries of a folder are not read because they are no tables.
void noteIgnored(const fs::path &Path);

} // namespace gnnc::importer

#endif
