// Helpers for the layouts whose files are lines of text.

#ifndef GNNC_IMPORTER_LAYOUTS_LINES_H
#define GNNC_IMPORTER_LAYOUTS_LINES_H

#include "importer/layouts/Adapters.h"
#include "importer/layouts/Layout.h"
#include "runtime/data/formats/CsvParser.h"

namespace gnnc::importer {

using Words = std::vector<std::string>;

/// Makes each line one cell.
inline const data::CsvSyntax WholeLines{'\n', /*Quotes=*/false};

/// Whether a file's name shows no format other than lines of cells.
bool isPlainText(const fs::path &File);

/// The first `Count` rows that have anything in them, from `FirstLine` on.
std::vector<Words> readTop(const fs::path &Path, const data::CsvSyntax &Syntax,
                           int64_t FirstLine = 1, size_t Count = 10);

/// The lines above the data that start with '#' or '%', with that mark.
Words readBanner(const fs::path &Path);

/// The parts of `Text` between each `Separator`, trimmed. A space stands for
/// any run of spaces and tabs.
Words splitLine(std::string_view Text, std::string_view Separator);

/// Fills a row's cells, taking lines from the parser as it needs them, or
/// returns false at the end. The cells may view the function's own state.
using LineReader = std::function<bool(data::CsvParser &, std::span<Cell> Out)>;

Rows openLines(const fs::path &Path, const data::CsvSyntax &Syntax,
               Words Headings, LineReader Read);

/// Moves to the next record that has anything in it. False at the end.
bool nextFilled(data::CsvParser &Parser);

/// Opens a table whose first line is its header, with the separator that a
/// configuration at `Place` states in pandas' terms.
Rows openSeparated(const fs::path &Path, const std::string &Separator,
                   const std::string &Place);

/// The file that `Path` is, or that is alone in it but for a README.
std::optional<fs::path> soleFile(const fs::path &Path);

/// The same, but throws an Error if there is none.
fs::path requireSoleFile(const fs::path &Path);

/// If `Path` is a folder, names its files that are neither `Used` nor a README.
void noteUnusedFiles(const fs::path &Path, std::span<const fs::path> Used);

using SplitFiles = std::vector<std::pair<fs::path, data::Split>>;

/// The files such as `train.txt` in `Folder`, with `Suffix` after the split's
/// name. Those of the training split come first.
SplitFiles findSplitFiles(const fs::path &Folder, std::string_view Suffix = "");

/// Whether the folder is files of splits, and holds no other table.
bool holdsSplitFiles(const fs::path &Folder);

/// The first of a folder's files of splits, or else its sole file.
std::optional<fs::path> firstEdgeFile(const fs::path &Path);

/// Opens `Files` as one table with the column `split`, or with none the sole
/// file of `Path`. `Prepare` is called now, once for each.
std::function<Rows()> joinSplitFiles(
    const fs::path &Path, const SplitFiles &Files,
    const std::function<std::function<Rows()>(const fs::path &)> &Prepare);

} // namespace gnnc::importer

#endif
