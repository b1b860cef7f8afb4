// Tables that are saved in several files, one after another.

#ifndef GNNC_RUNTIME_DATA_FORMATS_PARTS_H
#define GNNC_RUNTIME_DATA_FORMATS_PARTS_H

#include "runtime/data/formats/Rows.h"

#include <filesystem>
#include <functional>

namespace gnnc::data {

/// One table after another, each opened in its turn. They must have the same
/// headings, in any order.
Rows concatenate(std::string Origin, std::vector<std::function<Rows()>> Parts);

/// Adds a column for each folder such as "year=2020" in `Partition`, unless the
/// part has that column.
Rows withPartition(Rows Part, const std::filesystem::path &Partition);

} // namespace gnnc::data

#endif
