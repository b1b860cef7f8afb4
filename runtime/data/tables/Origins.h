// Gives tables the headings and spellings that a `data` block has for them.

#ifndef GNNC_RUNTIME_DATA_TABLES_ORIGINS_H
#define GNNC_RUNTIME_DATA_TABLES_ORIGINS_H

#include "runtime/data/tables/Source.h"

namespace gnnc::data {

/// What a column that is left out is called.
inline constexpr std::string_view SkippedHeading = "Unnamed: skipped";

/// What the file calls the first column of a set's field, `split` or other
/// role.
std::string headingOf(const plan::TableOrigin &Origin, const std::string &Name);

/// `Wanted` with the file's own headings too.
Request inFileTerms(Request Wanted, const plan::TableOrigin &Origin);

/// The message for a column that `Set` names for `Name`, and `Table` lacks.
std::string describeAbsent(const RowSource &Table, const plan::Table &Set,
                           const std::string &Name, const std::string &Heading);

/// `Table` with the headings and the spellings that `Set` has for it.
TableSource followOrigin(const TableSource &Table, const plan::Table &Set);

/// A table for each set of `Model` that has one, under the set's name.
DataSource followOrigins(const DataSource &Files, const plan::Model &Model);

/// The rows that `Keep` accepts. It sees all of them in turn.
Rows filterRows(Rows Input, std::function<bool(const RowSource &)> Keep);

} // namespace gnnc::data

#endif
