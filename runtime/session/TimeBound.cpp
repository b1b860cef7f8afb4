#include "runtime/session/TimeBound.h"

#include "runtime/data/Schema.h"
#include "runtime/data/Times.h"
#include "runtime/data/formats/Rows.h"
#include "runtime/graph/SetInfo.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc {

void checkTimes(const plan::Plan &Plan, const data::Dataset &Data,
                const std::string &Time) {
  for (int Position : reachedTables(Plan)) {
    const data::Table &Table = Data.Tables[Position];
    if (!Table.UndeclaredDates.empty())
      throw Error(fmt::format(
          "the column {0} of {1} seems to hold dates, but the model gives {1} "
          "no time, so seeds would see its later rows; declare `{2}: time` in "
          "it, or write `{3} timeless` if every seed may see all of its rows",
          quote(Table.UndeclaredDates), quote(Table.Name),
          data::plainName(Table.UndeclaredDates),
          data::describe(Plan.Declared.Tables[Position])));
    if (auto Undated =
            std::ranges::count(data::timesOf(Table, Time), data::NoTime))
      note(
          fmt::format("no seed sees the rows of {} that have no time: {} of {}",
                      quote(Table.Name), Undated, Table.Rows));
  }
}

} // namespace gnnc
