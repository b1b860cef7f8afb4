// Recognises columns of dates that a model does not declare as a `time`.

#ifndef GNNC_RUNTIME_DATA_TABLES_DATECOLUMNS_H
#define GNNC_RUNTIME_DATA_TABLES_DATECOLUMNS_H

#include "runtime/data/Dataset.h"
#include "runtime/data/formats/Rows.h"

namespace gnnc::data {

/// Whether people give this name to moments alone, and not to durations.
bool isTimeName(std::string_view Name);

/// Whether it could number the periods of a calendar, as `year` may.
bool isPeriodName(std::string_view Name);

/// Whether this could be a date of our era, in seconds or a finer unit since
/// 1970.
bool isEpochTime(double Value);

/// Whether a cell seems to hold a date, in any spelling. A number that a model
/// reads as a feature does not.
bool isDate(const Cell &Value, bool IsFeature);

/// Whether `Declared` has no time, and does not say that it needs none.
bool lacksTime(const plan::Table &Declared);

/// The heading of a column that seems to hold dates, by its name or by its
/// first values, or nothing. `Input` is at its start, and gives the first of
/// `Rows`. On parts, all ranks call it at once.
std::string findDateColumn(RowSource &Input, const plan::Table &Declared,
                           const plan::Model &Model, const Dataset &Data,
                           const Table &Rows);

} // namespace gnnc::data

#endif
