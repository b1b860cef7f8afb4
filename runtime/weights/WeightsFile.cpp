#include "runtime/weights/WeightsFile.h"

#include "runtime/exec/MemoryReport.h"
#include "runtime/support/Error.h"
#include "runtime/support/RunFiles.h"

#include <nlohmann/json.hpp>

namespace gnnc {
namespace {

using Json = nlohmann::json;

constexpr const char *VersionKey = "gnnc.format_version";
constexpr const char *Version = "1";
/// Each is followed by a name, and holds a JSON list of strings. Ids that are
/// row numbers are given as their count instead.
constexpr std::string_view CategoriesPrefix = "gnnc.categories.";
constexpr const char *IdsPrefix = "gnnc.ids.";

std::vector<std::string> parseTexts(const Json &List,
                                    const std::string &Place) {
  auto IsText = [](const Json &Item) { return Item.is_string(); };
  if (!List.is_array() || !std::all_of(List.begin(), List.end(), IsText))
    throw Error(Place + " is not a JSON list of strings");
  return List.get<std::vector<std::string>>();
}

data::Names parseIds(const std::string &Text, const std::string &Place) {
  const Json Parsed = Json::parse(Text, nullptr, /*allow_exceptions=*/false);
  if (Parsed.is_number_unsigned() && Parsed.get<uint64_t>() <= INT32_MAX)
    return data::Names::rowNumbers(Parsed.get<size_t>());
  data::Names Ids;
  for (const std::string &Id : parseTexts(Parsed, Place))
    Ids.append(Id);
  return Ids;
}

std::string formatIds(const data::Names &Ids) {
  if (Ids.areRowNumbers())
    return std::to_string(Ids.size());
  std::string Text = "[";
  for (size_t Row = 0; Row < Ids.size(); ++Row)
    Text += Json(Ids.packed(Row)).dump() + ",";
  Text.back() = ']';
  return Text;
}

} // namespace

std::filesystem::path WeightsFile::resolve(const std::filesystem::path &Path) {
  if (!std::filesystem::is_directory(Path))
    return Path;
  for (const char *Name : {run_files::Best, run_files::Last})
    if (std::filesystem::exists(Path / Name))
      return Path / Name;
  throw Error(Path.string() +
              ": this folder holds no best.safetensors or last.safetensors");
}

WeightsFile::WeightsFile(const std::filesystem::path &Path)
    : Name(resolve(Path)), Mapped(std::in_place, Name),
      Parsed(parseSafetensors(Mapped->bytes(), Name)) {
  checkVersion();
}

WeightsFile::WeightsFile(std::string Origin, std::string Bytes)
    : Name(std::move(Origin)), Held(std::move(Bytes)),
      Parsed(parseSafetensors(Held, Name)) {
  checkVersion();
}

void WeightsFile::checkVersion() const {
  auto Found = Parsed.Metadata.find(VersionKey);
  if (Found != Parsed.Metadata.end() && Found->second != Version)
    throw Error(Name + ": these weights are in version " +
                quote(Found->second) + " of the format, and this trainer " +
                "reads version " + Version + "; compile it with a newer gnnc");
}

CategoryNames WeightsFile::categories() const {
  CategoryNames Names;
  for (const auto &[Key, Text] : Parsed.Metadata)
    if (Key.starts_with(CategoriesPrefix))
      Names[Key.substr(CategoriesPrefix.size())] =
          parseTexts(Json::parse(Text, nullptr, /*allow_exceptions=*/false),
                     Name + ": the metadata " + quote(Key));
  return Names;
}

std::optional<data::Names> WeightsFile::idsOf(const std::string &Table) const {
  auto Found = Parsed.Metadata.find(IdsPrefix + Table);
  if (Found == Parsed.Metadata.end())
    return std::nullopt;
  return parseIds(Found->second,
                  Name + ": the metadata " + quote(Found->first));
}

WeightsFile::SavedRows WeightsFile::matchIds(const data::Table &Table) const {
  std::optional<data::Names> Ids = idsOf(Table.Name);
  if (!Ids)
    return {Table.Rows, {}};
  data::NameIndex Index(*Ids);
  SavedRows Saved{static_cast<int64_t>(Ids->size()), {}};
  for (int64_t Row = 0; Row < Table.Rows; ++Row)
    Saved.Rows.push_back(Index.find((*Table.Ids)[Row]));
  if (auto Unseen = std::ranges::count(Saved.Rows, -1)) {
    size_t First = std::ranges::find(Saved.Rows, -1) - Saved.Rows.begin();
    warn(std::to_string(Unseen) + " of the " + std::to_string(Table.Rows) +
         " ids of " + Table.Name + ", such as " + quote((*Table.Ids)[First]) +
         ", are not in the weights; their parameters are zeros");
  }
  return Saved;
}

void WeightsFile::loadOne(const ParameterSlot &Slot, const SavedRows *Saved,
                          std::span<float> To) const {
  const plan::Parameter &Declared = *Slot.Declared;
  std::string Place = Name + ": " + quote(Declared.Name);
  std::string Source = Declared.Place.empty() ? "the model" : Declared.Place;
  std::vector<int64_t> Shape = Slot.Shape;
  if (Saved)
    Shape[0] = Saved->Count;
  if (!has(Declared.Name))
    throw Error(Place + " is missing; " + Source + " needs it with the shape " +
                formatShape(Shape));
  const StoredTensor &Tensor = Parsed.Tensors.at(Declared.Name);
  if (!Tensor.isFloat())
    throw Error(Place + " has the type " + quote(Tensor.Type) +
                ", not F32, F64, F16 or BF16");
  if (Tensor.Shape != Shape)
    throw Error(Place + " has the shape " + formatShape(Tensor.Shape) +
                ", but " + Source + " needs " + formatShape(Shape));
  if (!Saved || Saved->Rows.empty())
    return Tensor.read(0, To);
  std::ranges::fill(To, 0.0F);
  size_t Width = To.size() / Saved->Rows.size();
  for (size_t Row = 0; Row < Saved->Rows.size(); ++Row)
    if (Saved->Rows[Row] >= 0)
      Tensor.read(Saved->Rows[Row] * Width, To.subspan(Row * Width, Width));
}

void WeightsFile::load(const ParameterLayout &Layout, const data::Dataset &Data,
                       std::span<float> Flat) const {
  std::map<std::string, SavedRows> Matched;
  for (const ParameterSlot &Slot : Layout.Slots) {
    const std::string &Table = Slot.Declared->Table;
    if (!Slot.Declared->Learned && !has(Slot.Declared->Name))
      continue;
    if (!Table.empty() && !Matched.contains(Table))
      Matched[Table] = matchIds(Data.table(Table));
    loadOne(Slot, Table.empty() ? nullptr : &Matched[Table], Slot.in(Flat));
  }
  warnOfUnused(Layout);
  if (Mapped)
    Mapped->evict(Mapped->bytes());
}

void WeightsFile::warnOfUnused(const ParameterLayout &Layout) const {
  std::set<std::string> Unused;
  for (const auto &[Key, Tensor] : Parsed.Tensors)
    if (!Key.starts_with("gnnc."))
      Unused.insert(Key);
  for (const ParameterSlot &Slot : Layout.Slots)
    Unused.erase(Slot.Declared->Name);
  if (!Unused.empty())
    warn(Name + ": the model does not use " + std::to_string(Unused.size()) +
         " of its tensors, such as " + quote(*Unused.begin()));
}

TensorMetadata versionMetadata() { return {{VersionKey, Version}}; }

TensorMetadata weightsMetadata(const ParameterLayout &Layout,
                               const data::Dataset &Data,
                               const CategoryNames &Categories) {
  TensorMetadata Metadata = versionMetadata();
  for (const auto &[Field, Names] : Categories)
    Metadata[std::string(CategoriesPrefix) + Field] = Json(Names).dump();
  for (const ParameterSlot &Slot : Layout.Slots) {
    const std::string &Table = Slot.Declared->Table;
    if (!Table.empty() && !Metadata.contains(IdsPrefix + Table))
      Metadata[IdsPrefix + Table] = formatIds(*Data.table(Table).Ids);
  }
  return Metadata;
}

void saveWeights(const std::filesystem::path &Path,
                 const ParameterLayout &Layout, std::span<const float> Flat,
                 const TensorMetadata &Metadata) {
  std::vector<NamedTensor> Tensors;
  for (const ParameterSlot &Slot : Layout.Slots)
    Tensors.push_back({Slot.Declared->Name, Slot.Shape, Slot.in(Flat)});
  writeSafetensors(Path, Tensors, Metadata);
}

} // namespace gnnc
