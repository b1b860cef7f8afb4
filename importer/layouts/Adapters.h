// Pieces from which the layouts build their tables.

#ifndef GNNC_IMPORTER_LAYOUTS_ADAPTERS_H
#define GNNC_IMPORTER_LAYOUTS_ADAPTERS_H

#include "runtime/data/Dataset.h"
#include "runtime/data/formats/Parts.h"
#include "runtime/data/tables/Source.h"

namespace gnnc::importer {

using data::Cell;
using data::concatenate;
using data::Rows;
using data::RowSource;

/// Fills a row's cells from those of the input, or returns false to drop it.
/// The cells may view the function's own state.
using RowMapper = std::function<bool(const RowSource &In, std::span<Cell> Out)>;

Rows mapRows(Rows Input, std::vector<std::string> Headings, RowMapper Map);

/// Adds a column in front, whose cell `Make` gives for each row in turn.
Rows prependColumn(Rows Input, std::string Heading,
                   std::function<Cell(const RowSource &In)> Make);

/// Adds the column `id`, counting from 1.
Rows withIdsFromOne(Rows Input);

/// One column of `Count` rows. The cell may view the function's own state.
Rows generateColumn(std::string Origin, std::string Heading, int64_t Count,
                    std::function<Cell(int64_t Row)> Make);

/// The column `id`, counting from `First`.
Rows generateIds(std::string Origin, int64_t Count, int64_t First);

/// Gives a table with no header these headings. It must have as many columns.
Rows withHeadings(Rows Input, std::vector<std::string> Headings);

/// Calls a lone column `Name`, and several `Name`, `Joint` and a number. With
/// "_" they make one float field; with "" each is a field.
Rows withNumberedHeadings(Rows Input, const std::string &Name,
                          std::string_view Joint);

/// A cell of the current row as a number below `Limit`, or else an Error that
/// calls it `What`.
int64_t readIndex(const RowSource &In, size_t Column, int64_t Limit,
                  std::string_view What);

/// A split given as lists of row numbers.
class ListedSplit {
public:
  explicit ListedSplit(int64_t Rows);

  /// Puts the row that the first cell of `In` names in a split, and returns it.
  size_t assign(const RowSource &In, data::Split Part);

  Rows column(std::string Origin) const;

private:
  std::shared_ptr<Array<data::Split>> Splits;
};

std::string_view spell(data::Split Part);

} // namespace gnnc::importer

#endif
