#ifndef GNNC_RUNTIME_DATA_FORMATS_CSVLAYOUT_H
#define GNNC_RUNTIME_DATA_FORMATS_CSVLAYOUT_H

#include "runtime/data/formats/CsvParser.h"

namespace gnnc::data {

/// How a table was saved.
struct CsvLayout {
  CsvSyntax Syntax;
  int64_t HeaderLine = 1;
  /// Whether there is text above the header, such as a title.
  bool Preamble = false;
  /// Each row has one cell more than the header, as R's write.table gives it.
  bool OneNameShort = false;
  /// The rows' first cells count them from 1.
  bool Counted = false;
  /// They are whole numbers in quotes, which R alone writes beside bare ones.
  bool QuotedNumbers = false;
};

/// Finds the separator and the header from the top of the file. `Expected`
/// lists headings that it may have. Throws an Error if it is empty.
CsvLayout detectLayout(const std::filesystem::path &Path,
                       std::span<const std::string> Expected);

/// Finds the separator that gives a file with no header this many columns, or
/// throws an Error. `HeaderLine` is the last line above its rows.
CsvLayout detectHeaderless(const std::filesystem::path &Path, size_t Columns);

} // namespace gnnc::data

#endif
