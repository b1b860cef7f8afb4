#include "runtime/data/Dataset.h"

#include "runtime/data/Graphs.h"
#include "runtime/data/store/Store.h"
#include "runtime/data/tables/Folder.h"
#include "runtime/data/tables/Loader.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::data {

const Field &Table::field(std::string_view FieldName) const {
  const auto Found = std::ranges::find(Fields, FieldName, &Field::Name);
  if (Found == Fields.end())
    throw Error(fmt::format("'{}' has no field {}", Name, quote(FieldName)));
  return *Found;
}

const Table &Dataset::table(std::string_view Name) const {
  const auto Found = std::ranges::find(Tables, Name, &Table::Name);
  if (Found == Tables.end())
    throw Error("the data has no table " + quote(Name));
  return *Found;
}

/// An integer's unit is unknown, so it cannot be compared with a date.
static void checkTimesAgree(const Dataset &Data) {
  std::string Dates, Integers;
  for (const Table &Rows : Data.Tables)
    for (const Field &Column : Rows.Fields)
      if (Column.Kind == plan::FieldKind::Time && Column.Present &&
          Rows.Rows > 0)
        (Column.Dated ? Dates : Integers) = Rows.Name + "." + Column.Name;
  if (!Dates.empty() && !Integers.empty())
    throw Error(fmt::format("{} holds dates but {} holds integers, so their "
                            "times cannot be compared; write both the same way",
                            Dates, Integers));
}

Dataset load(const std::filesystem::path &Path, const plan::Model &Model,
             const LoadOptions &Options) {
  const auto Stored = findStore(Path);
  std::error_code Ignored;
  if (!Stored && is_regular_file(Path, Ignored))
    throw Error(Path.string() + " is not a table folder or a store; give the "
                                "folder that holds the tables, or convert the "
                                "file with `gnnc import`");
  Dataset Data = Stored ? Store(*Stored).bind(Model, Options)
                        : readTables(openFolder(Path), Model, Options);
  checkTimesAgree(Data);
  if (Options.Labels)
    completeSplits(Data, Options.NeedSplit);
  return Data;
}

} // namespace gnnc::data
