#ifndef GNNC_RUNTIME_DATA_FORMATS_JSONLINES_H
#define GNNC_RUNTIME_DATA_FORMATS_JSONLINES_H

#include "runtime/data/formats/Rows.h"

#include <filesystem>

namespace gnnc::data {

/// The headings of files that have a JSON object on each line: all their keys,
/// with those of inner objects as "outer.inner". It reads the files whole.
std::vector<std::string>
findJsonHeadings(std::span<const std::filesystem::path> Files);

/// Opens one of those files. A key that a line lacks is an empty cell, a list
/// of numbers is "[1,2]", and a list of texts is "a|b".
Rows openJsonLines(const std::filesystem::path &Path,
                   std::vector<std::string> Headings);

} // namespace gnnc::data

#endif
