#include "runtime/library/Description.h"

#include "runtime/data/Encoding.h"

#include <nlohmann/json.hpp>

namespace gnnc {

static const char *typeOf(const plan::Field &Field, bool Dates) {
  switch (Field.Kind) {
  case plan::FieldKind::Category:
    return "category";
  case plan::FieldKind::Time:
    return Dates ? "date" : "time";
  case plan::FieldKind::Float:
    break;
  }
  return data::holdsText(Field) ? "text" : "float";
}

std::string describeInterface(const plan::Plan &Plan, bool Dates) {
  using Json = nlohmann::json;
  Json Sets = Json::object(), Outputs = Json::object();
  for (const plan::Table &Table : Plan.Declared.Tables) {
    Json &Set = Sets[Table.Name] = {{"fields", Json::object()}};
    for (const plan::Field &Field : Table.Fields)
      Set["fields"][Field.Name] = typeOf(Field, Dates);
    if (!Table.Graphs.empty())
      Set["graph"] = Table.Graphs;
    if (Table.Kind == plan::TableKind::Edges)
      Set.update({{"src", Table.Source}, {"dst", Table.Destination}});
    if (Table.Name == Plan.Declared.Scored.Table)
      Sets["pairs(" + Table.Name + ")"] = Set;
  }
  for (const plan::Result &Result :
       findProgram(Plan.OnCpu, plan::Role::Predict).Results) {
    Json &Output =
        Outputs[Result.Name] = {{"shape", Result.Shape}, {"set", nullptr}};
    if (!Result.Set)
      continue;
    const plan::Set &Set = Plan.Sets[Result.Set];
    if (Set.Kind == plan::SetKind::Table)
      Output["set"] = Plan.Declared.Tables[Set.Table].Name;
    else if (Set.Kind == plan::SetKind::Links)
      Output["set"] = "pairs(" + Plan.Declared.Scored.Table + ")";
  }
  return Json{{"sets", Sets}, {"outputs", Outputs}}.dump();
}

} // namespace gnnc
