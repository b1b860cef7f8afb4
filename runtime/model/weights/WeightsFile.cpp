#include "runtime/model/weights/WeightsFile.h"

#include "runtime/support/Error.h"
#include "runtime/support/RunFiles.h"

#include <nlohmann/json.hpp>

namespace gnnc {
namespace {

using Json = nlohmann::json;

template <typename Map>
const typename Map::mapped_type *lookUp(const Map &In, const std::string &Key) {
  auto Found = In.find(Key);
  return Found == In.end() ? nullptr : &Found->second;
}

/// The count of row numbers, or in version 1 a list of texts.
std::optional<data::Names> parseTexts(const std::string &Text) {
  const Json List = Json::parse(Text, nullptr, /*allow_exceptions=*/false);
  if (List.is_number_unsigned() && List.get<uint64_t>() <= INT32_MAX)
    return data::Names::rowNumbers(List.get<size_t>());
  if (!List.is_array())
    return std::nullopt;
  data::Names Texts;
  for (const Json &Item : List) {
    if (!Item.is_string())
      return std::nullopt;
    Texts.append(Item.get_ref<const std::string &>());
  }
  return Texts;
}

/// A tensor of the type `Type`. One that another tool has converted to F32 or
/// F64 serves too, if that cannot have rounded it.
template <typename T>
std::optional<Array<T>> readIntegers(const StoredTensor *Tensor,
                                     const char *Type) {
  if (Tensor && Tensor->Type == Type && Tensor->Bytes.size() % sizeof(T) == 0) {
    Array<T> Values(Tensor->Bytes.size() / sizeof(T));
    std::ranges::copy(Tensor->Bytes, reinterpret_cast<char *>(Values.data()));
    return Values;
  }
  if (!Tensor || (Tensor->Type != "F32" && Tensor->Type != "F64"))
    return std::nullopt;
  std::vector<float> Floats(Tensor->Bytes.size() /
                            (Tensor->Type == "F32" ? 4 : 8));
  Tensor->read(0, Floats);
  Array<T> Values;
  for (float Value : Floats) {
    if (!(Value >= 0 && Value < (sizeof(T) == 1 ? 0x1p8F : 0x1p24F)))
      return std::nullopt;
    Values.append(static_cast<T>(static_cast<int32_t>(Value)));
  }
  return Values;
}

std::optional<data::Names> unpackTexts(const StoredTensor *Bytes,
                                       const StoredTensor *Ends) {
  auto Text = readIntegers<char>(Bytes, "U8");
  auto Stops = readIntegers<uint64_t>(Ends, "I64");
  if (!Text || !Stops || Stops->size() > INT32_MAX ||
      !std::ranges::is_sorted(*Stops) ||
      (Stops->empty() ? 0 : Stops->span().back()) != Text->size())
    return std::nullopt;
  return data::Names(std::move(*Text), std::move(*Stops));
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
      Parsed(parseWeights(Mapped->bytes(), Name)),
      Categories(readVocabularies()) {
  evict();
}

WeightsFile::WeightsFile(std::string Origin, std::string Bytes)
    : Name(std::move(Origin)), Held(std::move(Bytes)),
      Parsed(parseWeights(Held, Name)), Categories(readVocabularies()) {}

const std::string *WeightsFile::metadata(const std::string &Key) const {
  return lookUp(Parsed.Metadata, Key);
}

const StoredTensor *WeightsFile::find(const std::string &Tensor) const {
  return lookUp(Parsed.Tensors, Tensor);
}

const data::Vocabulary *
WeightsFile::vocabulary(const std::string &Field) const {
  return lookUp(Categories, Field);
}

std::vector<double> WeightsFile::doubles(const std::string &Tensor) const {
  const StoredTensor *Found = find(Tensor);
  if (!Found)
    return {};
  if (Found->Type != "F64")
    throw Error(Name + ": " + quote(Tensor) +
                " is not in F64, so it has lost digits; keep it as gnnc wrote "
                "it");
  std::vector<double> Values(Found->Bytes.size() / sizeof(double));
  std::ranges::copy(Found->Bytes, reinterpret_cast<char *>(Values.data()));
  return Values;
}

std::optional<data::Names>
WeightsFile::textsUnder(const std::string &Key) const {
  const StoredTensor *Bytes = find(Key + weight_keys::Bytes);
  const StoredTensor *Ends = find(Key + weight_keys::Ends);
  const std::string *Text = metadata(Key);
  if (!Bytes && !Ends && !Text)
    return std::nullopt;
  auto Texts = Text ? parseTexts(*Text) : unpackTexts(Bytes, Ends);
  if (!Texts)
    throw Error(Name + (Text ? ": the metadata " + quote(Key) +
                                   " is not a count or a JSON list of strings"
                             : ": the tensors of " + quote(Key) +
                                   " are not texts in U8 and their ends in "
                                   "I64; keep them as gnnc wrote them"));
  return Texts;
}

std::optional<data::Names> WeightsFile::idsOf(const std::string &Table) const {
  return textsUnder(weight_keys::Ids + Table);
}

data::Vocabularies WeightsFile::readVocabularies() const {
  const std::string Prefix = weight_keys::Categories;
  data::Vocabularies All;
  for (const auto &[Key, Text] : Parsed.Metadata)
    if (Key.starts_with(Prefix) && !Text.starts_with('['))
      throw Error(Name + ": the metadata " + quote(Key) +
                  " is not a JSON list of strings");
    else if (Key.starts_with(Prefix))
      All.try_emplace(Key.substr(Prefix.size()));
  for (const auto &[Key, Tensor] : Parsed.Tensors)
    if (Key.starts_with(Prefix))
      All.try_emplace(
          Key.substr(Prefix.size(), Key.rfind('.') - Prefix.size()));
  for (auto &[Field, Each] : All) {
    const data::Names Names =
        textsUnder(Prefix + Field).value_or(data::Names());
    for (size_t I = 0; I < Names.size(); ++I)
      Each.Names.push_back(Names[I]);
    const std::string Key = Prefix + Field + weight_keys::Trained;
    if (const auto Flags = readIntegers<char>(find(Key), "U8"))
      Each.Trained.assign(Flags->begin(), Flags->end());
    else if (find(Key))
      throw Error(Name + ": " + quote(Key) +
                  " is not in U8; keep it as gnnc wrote it");
  }
  return All;
}

void WeightsFile::evict() const {
  if (Mapped)
    Mapped->evict(Mapped->bytes());
}

} // namespace gnnc
