#include "runtime/model/weights/Safetensors.h"

#include "runtime/support/AtomicFile.h"
#include "runtime/support/Error.h"
#include "runtime/support/Half.h"

#include <nlohmann/json.hpp>

#include <cstring>

namespace gnnc {
namespace {

using Json = nlohmann::json;

constexpr const char *MetadataKey = "__metadata__";

size_t floatBytes(const std::string &Type) {
  if (Type == "F64")
    return 8;
  if (Type == "F32")
    return 4;
  return Type == "F16" || Type == "BF16" ? 2 : 0;
}

template <typename T, typename Function>
void convert(const char *From, std::span<float> To, Function ToFloat) {
  for (float &Value : To) {
    T Element;
    std::memcpy(&Element, From, sizeof(T));
    Value = static_cast<float>(ToFloat(Element));
    From += sizeof(T);
  }
}

std::vector<int64_t> readSizes(const Json &Entry, const char *Key) {
  auto Found = Entry.find(Key);
  if (Found == Entry.end() || !Found->is_array())
    throw Error(std::string("has no ") + Key);
  std::vector<int64_t> Sizes;
  for (const Json &Size : *Found) {
    if (!Size.is_number_unsigned() || Size.get<uint64_t>() > INT64_MAX)
      throw Error(std::string("has a bad number in its ") + Key);
    Sizes.push_back(Size.get<int64_t>());
  }
  return Sizes;
}

StoredTensor parseTensor(const Json &Entry, std::string_view Body) {
  auto Type = Entry.find("dtype");
  if (Type == Entry.end() || !Type->is_string())
    throw Error("has no dtype");
  std::vector<int64_t> Range = readSizes(Entry, "data_offsets");
  if (Range.size() != 2 || Range[0] > Range[1] || Range[1] > std::ssize(Body))
    throw Error("lies outside the file, which may be cut short");
  StoredTensor Tensor{Type->get<std::string>(), readSizes(Entry, "shape"),
                      Body.substr(Range[0], Range[1] - Range[0])};
  size_t Expected = floatBytes(Tensor.Type);
  for (int64_t Size : Tensor.Shape)
    if (__builtin_mul_overflow(Expected, Size, &Expected))
      throw Error("has too large a shape");
  if (Tensor.isFloat() && Expected != Tensor.Bytes.size())
    throw Error("has " + std::to_string(Tensor.Bytes.size()) +
                " bytes, but its shape needs " + std::to_string(Expected));
  return Tensor;
}

TensorMetadata parseMetadata(const Json &Entry) {
  if (!Entry.is_object() && !Entry.is_null())
    throw Error("is not an object");
  TensorMetadata Metadata;
  for (const auto &[Key, Value] : Entry.items()) {
    if (!Value.is_string())
      throw Error("holds a value that is not a string");
    Metadata[Key] = Value.get<std::string>();
  }
  return Metadata;
}

bool anyOverlap(const TensorFile &File) {
  std::vector<std::pair<const char *, size_t>> Ranges;
  for (const auto &[Name, Tensor] : File.Tensors)
    if (!Tensor.Bytes.empty())
      Ranges.emplace_back(Tensor.Bytes.data(), Tensor.Bytes.size());
  std::ranges::sort(Ranges);
  return std::ranges::adjacent_find(Ranges, [](auto Left, auto Right) {
           return Left.first + Left.second > Right.first;
         }) != Ranges.end();
}

} // namespace

bool StoredTensor::isFloat() const { return floatBytes(Type) != 0; }

void StoredTensor::read(size_t First, std::span<float> To) const {
  const char *From = Bytes.data() + (First * floatBytes(Type));
  if (Type == "F64")
    convert<double>(From, To, std::identity());
  else if (Type == "F32")
    convert<float>(From, To, std::identity());
  else
    convert<uint16_t>(From, To, Type == "F16" ? fromF16 : fromBF16);
}

TensorFile parseSafetensors(std::string_view Bytes, const std::string &Name) {
  auto Invalid = [&](const std::string &Why) {
    return Error(Name + ": not a valid safetensors file: " + Why);
  };
  uint64_t Length = 0;
  if (Bytes.size() < sizeof(Length))
    throw Invalid("it is too short");
  std::memcpy(&Length, Bytes.data(), sizeof(Length));
  Bytes.remove_prefix(sizeof(Length));
  if (Length > Bytes.size())
    throw Invalid("its header runs past its end");
  const Json Header = Json::parse(Bytes.substr(0, Length), nullptr,
                                  /*allow_exceptions=*/false);
  if (!Header.is_object())
    throw Invalid("its header is not a JSON object");

  TensorFile File;
  for (const auto &[Key, Entry] : Header.items()) {
    try {
      if (Key == MetadataKey)
        File.Metadata = parseMetadata(Entry);
      else
        File.Tensors[Key] = parseTensor(Entry, Bytes.substr(Length));
    } catch (const Error &Problem) {
      throw Invalid(quote(Key) + " " + Problem.what());
    }
  }
  if (anyOverlap(File))
    throw Invalid("two tensors share their bytes");
  return File;
}

void NamedTensor::forEachPart(const PartVisitor &Visit) const {
  if (Gather)
    Gather(Visit);
  for (std::string_view Part : Parts)
    Visit(Part);
}

void writeSafetensors(const std::filesystem::path &Path,
                      std::span<const NamedTensor> Tensors,
                      const TensorMetadata &Metadata) {
  if (Path.empty()) {
    for (const NamedTensor &Tensor : Tensors)
      Tensor.forEachPart([](std::string_view) {});
    return;
  }
  Json Header = {{MetadataKey, Metadata}};
  size_t Offset = 0;
  for (const NamedTensor &Tensor : Tensors) {
    size_t End = Offset + Tensor.GatheredBytes;
    for (std::string_view Part : Tensor.Parts)
      End += Part.size();
    Header[Tensor.Name] = {{"dtype", Tensor.Type},
                           {"shape", Tensor.Shape},
                           {"data_offsets", {Offset, End}}};
    Offset = End;
  }
  std::string Text = Header.dump();
  Text.resize((Text.size() + 7) / 8 * 8, ' ');
  const uint64_t Length = Text.size();

  AtomicFile File(Path);
  File.write(std::span(&Length, 1));
  File.write(Text);
  for (const NamedTensor &Tensor : Tensors)
    Tensor.forEachPart([&](std::string_view Part) { File.write(Part); });
  File.commit();
}

} // namespace gnnc
