// Follows what a `data` block says about where its sets come from.

#ifndef GNNC_RUNTIME_DATA_TABLES_ORIGINS_H
#define GNNC_RUNTIME_DATA_TABLES_ORIGINS_H

#include "runtime/abi/Model.h"
#include "runtime/data/tables/Source.h"

namespace gnnc::data {

/// What a column that is left out is called.
inline constexpr std::string_view SkippedHeading = "Unnamed: skipped";

/// Whether a set's `file`, or an entry of `skip`, means this table, which may
/// since have been packed or saved in another format.
bool namesTable(const std::string &Glob, const TableSource &Table);

/// The set in whose table a set's rows are: itself, or a foreign key's source.
const plan::Table &ownerOf(const plan::Model &Model, const plan::Table &Set);

/// What the file calls the first column of a set's field, `split` or other
/// role.
std::string headingOf(const plan::TableOrigin &Origin, const std::string &Name);

/// `Wanted` with the file's own headings too.
Request inFileTerms(Request Wanted, const plan::TableOrigin &Origin);

/// The message for a column that `Set` names for `Name`, and `Table` lacks.
std::string describeAbsent(const RowSource &Table, const plan::Table &Set,
                           const std::string &Name, const std::string &Heading);

/// Whether the `data` block leaves the table out on purpose.
bool isSkipped(const plan::Model &Model, const TableSource &Table);

/// The table that holds a set's rows, or null. A foreign key's are in its
/// source's. Throws an Error if the set names a file that is not there.
const TableSource *findOrigin(const DataSource &Files, const plan::Model &Model,
                              const plan::Table &Set);

/// `Table` with the headings and the spellings that `Set` has for it.
TableSource followOrigin(const TableSource &Table, const plan::Table &Set);

/// A table for each set of `Model` that has one, under the set's name.
DataSource followOrigins(const DataSource &Files, const plan::Model &Model);

/// The rows that `Keep` accepts. It sees all of them in turn.
Rows filterRows(Rows Input, std::function<bool(const RowSource &)> Keep);

} // namespace gnnc::data

#endif
