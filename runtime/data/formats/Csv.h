#ifndef GNNC_RUNTIME_DATA_FORMATS_CSV_H
#define GNNC_RUNTIME_DATA_FORMATS_CSV_H

#include "runtime/data/formats/CsvParser.h"

namespace gnnc::data {

/// Opens a text table with a header, however it was saved. `Expected` lists
/// headings that it may have. Empty rows are skipped if it has one of the
/// columns `Keys`; otherwise rows are known by their position, so one is kept
/// if the table's other files will confirm the count, and is an Error if it is
/// `Alone`. With `Header`, the file has no header and those are its headings.
Rows openCsv(const std::filesystem::path &Path,
             std::span<const std::string> Expected,
             std::span<const std::string> Keys, bool Alone = true,
             std::span<const std::string> Header = {});

enum class EmptyRows : uint8_t { Skip, Keep };

/// Opens a text table with no header. Its headings are empty, and as many as
/// the cells of its first row, or `Columns` if it has none.
Rows openHeaderless(const std::filesystem::path &Path, const CsvSyntax &Syntax,
                    EmptyRows Empty, size_t Columns = 1);

} // namespace gnnc::data

#endif
