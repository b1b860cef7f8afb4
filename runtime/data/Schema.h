// Between a model's `data` block and the tables that answer to it.

#ifndef GNNC_RUNTIME_DATA_SCHEMA_H
#define GNNC_RUNTIME_DATA_SCHEMA_H

#include "runtime/data/Dataset.h"

namespace gnnc::data {

/// The floats in a row of a float field, else 1.
int64_t widthOf(const plan::Field &Declared);

/// As a program spells it. A control character, which none can, becomes a
/// space.
std::string stringLiteral(std::string_view Text);

/// As a `data` block spells it, such as "x: float[3]".
std::string describe(const plan::Field &Declared);

/// Such as "edges cites: paper -> paper", without the fields.
std::string describe(const plan::Table &Declared);

/// Tables with their names, kinds and links to each other, and no rows.
Dataset emptyDataset(const plan::Model &Model);

/// A table as a `data` block would declare it, without its fields.
plan::Table shapeOf(const Dataset &Data, const Table &Rows);

/// The narrowest declaration that fits the values. It is a label if some are
/// empty.
plan::Field observe(const Field &Column);

/// What `Options` knows of a category, if anything.
std::optional<Spelling> knownSpelling(const LoadOptions &Options,
                                      const std::string &Table,
                                      const std::string &Field);

/// A label that is empty in every row.
Field absentLabel(const plan::Field &Declared, int64_t Rows);

} // namespace gnnc::data

#endif
