#include "importer/init/Splitting.h"

#include "runtime/data/Graphs.h"
#include "runtime/data/Schema.h"

#include <cmath>

namespace gnnc::importer {

data::Field asTime(const Summary &Values) {
  if (Values.Field->Kind == plan::FieldKind::Time)
    return *Values.Field;
  Array<int64_t> Times(static_cast<size_t>(Values.Table->Rows));
  for (size_t Row = 0; Row < Times.size(); ++Row) {
    const double Time = Values.valueAt(Row, 0);
    Times[Row] = std::isnan(Time) ? data::NoTime : static_cast<int64_t>(Time);
  }
  return {.Name = Values.Field->Name,
          .Kind = plan::FieldKind::Time,
          .Times = std::move(Times)};
}

std::vector<Lazy<Array<data::Split>>> findSplits(const Recipe &Chosen) {
  const data::Dataset &Data = Chosen.Data;
  data::Dataset Copy = Data;
  plan::Model Model;
  data::LoadOptions Options;
  for (size_t I = 0; I < Data.Tables.size(); ++I) {
    const data::Table &Table = Data.Tables[I];
    Model.Tables.push_back(shapeOf(Data, Table));
    Copy.Tables[I].Fields.clear();
    if (&Table != Chosen.Target)
      continue;
    Model.Tables.back().Judged = true;
    Options.NeedSplit = {Table.Name};
    Options.ScoredTable = Chosen.Goal == Task::Links ? Table.Name : "";
    if (Chosen.Bound != nullptr) {
      Copy.Tables[I].Fields = {asTime(Chosen.Bound->Values)};
      Options.SplitTime = Chosen.Bound->Values.Field->Name;
    }
  }
  data::completeSplits(Copy, Model, Options);
  std::vector<Lazy<Array<data::Split>>> Splits;
  for (const data::Table &Table : Copy.Tables)
    Splits.push_back(Table.Splits);
  return Splits;
}

} // namespace gnnc::importer
