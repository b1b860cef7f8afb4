#include "runtime/data/store/Directory.h"

#include "runtime/abi/SharedJson.h"
#include "runtime/data/formats/Limits.h"

using Json = nlohmann::json;

namespace gnnc::data {
namespace {

using Spellings = std::array<std::string_view, 3>;
constexpr Spellings TableKinds{"graphs", "nodes", "edges"};
constexpr Spellings FieldKinds{"float", "category", "time"};
constexpr Spellings FloatTypes{"f32", "f16", "bf16"};
constexpr Spellings EdgeChoices{"none", "all", "not_held_out"};

template <typename Enum>
std::string_view spell(const Spellings &All, Enum Value) {
  return All.at(static_cast<size_t>(Value));
}

template <typename Enum> Enum choose(const Spellings &All, const Json &Value) {
  const auto Text = Value.get<std::string>();
  const auto *Found = std::ranges::find(All, Text);
  if (Found == All.end())
    throw Error(quote(Text) + " is unknown");
  return static_cast<Enum>(Found - All.begin());
}

uint64_t count(const Json &Object, const char *Key,
               uint64_t Limit = UINT64_MAX) {
  const Json &Value = Object.at(Key);
  if (!Value.is_number_unsigned() || Value.get<uint64_t>() > Limit)
    throw Error(quote(Key) + " is out of range");
  return Value;
}

Json printBlocks(const Blocks &Parts) {
  Json Result = Json::object();
  for (const auto &[Name, Part] : Parts)
    Result[Name] = {{"offset", Part.Offset},
                    {"bytes", Part.Bytes},
                    {"checksum", Part.Checksum}};
  return Result;
}

Blocks parseBlocks(const Json &Owner) {
  Blocks Parts;
  for (const auto &[Name, Part] : Owner.at("blocks").items())
    Parts[Name] = {count(Part, "offset"), count(Part, "bytes"),
                   count(Part, "checksum")};
  return Parts;
}

Json printField(const StoredField &Field) {
  Json Entry{{"name", Field.Observed.Name},
             {"kind", spell(FieldKinds, Field.Observed.Kind)},
             {"width", Field.Observed.Shape.front()},
             {"type", spell(FloatTypes, Field.Type)},
             {"categories", Field.Observed.Categories},
             {"missing", Field.Observed.Label},
             {"dated", Field.Dated},
             {"blocks", printBlocks(Field.Parts)}};
  if (Field.KeepsDigits)
    Entry["all_digits"] = true;
  if (Field.Encodes != EncodedEdges::None)
    Entry["encodes_edges"] = spell(EdgeChoices, Field.Encodes);
  return Entry;
}

StoredField parseField(const Json &Entry) {
  StoredField Field;
  Field.Observed.Name = Entry.at("name");
  Field.Observed.Kind = choose<plan::FieldKind>(FieldKinds, Entry.at("kind"));
  Field.Observed.Shape = {
      static_cast<int64_t>(count(Entry, "width", MaxWidth))};
  if (Field.Observed.Shape.front() == 0)
    throw Error("a field has no width");
  Field.Type = choose<FloatType>(FloatTypes, Entry.at("type"));
  Field.Observed.Categories =
      static_cast<int64_t>(count(Entry, "categories", MaxRows));
  Field.Observed.Label = Entry.at("missing");
  Field.Dated = Entry.at("dated");
  Field.KeepsDigits = Entry.value("all_digits", false);
  Field.Encodes =
      choose<EncodedEdges>(EdgeChoices, Entry.value("encodes_edges", "none"));
  Field.Parts = parseBlocks(Entry);
  Field.Observed.Names = Field.Parts.contains("names.ends");
  return Field;
}

StoredTable parseTable(const Json &Entry) {
  StoredTable Table;
  Table.Shape.Name = Entry.at("name");
  Table.Shape.Kind = choose<plan::TableKind>(TableKinds, Entry.at("kind"));
  Table.Shape.Graphs = Entry.at("graphs");
  Table.Shape.Source = Entry.at("source");
  Table.Shape.Destination = Entry.at("destination");
  Table.Rows = static_cast<int64_t>(count(Entry, "rows", MaxRows));
  Table.Implied = Entry.at("implied");
  Table.UndeclaredDates = Entry.value("undeclared_dates", "");
  if (const auto From = Entry.find("origin"); From != Entry.end()) {
    Provenance &Origin = Table.ReadFrom.emplace();
    From->at("table").get_to(Origin.Table);
    From->at("columns").get_to(Origin.Columns);
    From->at("foreign_key").get_to(Origin.IsForeignKey);
    From->at("split_values").get_to(Origin.SplitValues);
  }
  Table.Parts = parseBlocks(Entry);
  for (const Json &Field : Entry.at("fields"))
    Table.Fields.push_back(parseField(Field));
  return Table;
}

} // namespace

std::string printDirectory(const Directory &Tables, const Dataset &Of) {
  Json List = Json::array();
  for (const StoredTable &Table : Tables) {
    Json Fields = Json::array();
    for (const StoredField &Field : Table.Fields)
      Fields.push_back(printField(Field));
    List.push_back({{"name", Table.Shape.Name},
                    {"kind", spell(TableKinds, Table.Shape.Kind)},
                    {"graphs", Table.Shape.Graphs},
                    {"source", Table.Shape.Source},
                    {"destination", Table.Shape.Destination},
                    {"rows", Table.Rows},
                    {"implied", Table.Implied},
                    {"blocks", printBlocks(Table.Parts)},
                    {"fields", Fields}});
    if (Of.Part)
      List.back().update(
          {{"owned", Table.Owned}, {"whole_rows", Table.WholeRows}});
    if (!Table.UndeclaredDates.empty())
      List.back()["undeclared_dates"] = Table.UndeclaredDates;
    if (const std::optional<Provenance> &From = Table.ReadFrom)
      List.back()["origin"] = {{"table", From->Table},
                               {"columns", From->Columns},
                               {"foreign_key", From->IsForeignKey},
                               {"split_values", From->SplitValues}};
  }
  Json Root{{"tables", List}};
  if (Of.Part)
    Root["part"] = {{"number", Of.Part->Number},
                    {"parts", Of.Part->Parts},
                    {"cut", Of.Part->Cut},
                    {"store", Of.StoreHash}};
  return plan::jsonText(Root);
}

/// `Part` is null for a store.
static Directory parse(std::string_view Text, Dataset *Part) {
  try {
    const Json Root = Json::parse(Text);
    Directory Tables;
    for (const Json &Entry : Root.at("tables")) {
      StoredTable &Table = Tables.emplace_back(parseTable(Entry));
      if (!Part)
        continue;
      Table.Owned = static_cast<int64_t>(count(Entry, "owned", Table.Rows));
      Table.WholeRows =
          static_cast<int64_t>(count(Entry, "whole_rows", MaxRows));
    }
    if (Part) {
      const Json &Own = Root.at("part");
      Part->Part = {static_cast<int>(count(Own, "number", MostParts)),
                    static_cast<int>(count(Own, "parts", MostParts)),
                    count(Own, "cut")};
      Part->StoreHash = count(Own, "store");
    }
    return Tables;
  } catch (const Json::exception &Failure) {
    throw Error(Failure.what());
  }
}

Directory parseDirectory(std::string_view Text) { return parse(Text, nullptr); }

Directory parsePartDirectory(std::string_view Text, Dataset &Into) {
  return parse(Text, &Into);
}

} // namespace gnnc::data
