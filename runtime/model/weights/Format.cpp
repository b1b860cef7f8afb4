#include "runtime/model/weights/Format.h"

#include "runtime/support/Error.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

namespace gnnc {
namespace {

constexpr const char *Version = "2";
constexpr const char *ChecksumKey = "gnnc.checksum";

/// A CRC-32, which every language has at hand. It does not depend on how the
/// file is laid out, so another library may save the same content again.
class Checksum {
public:
  explicit Checksum(const TensorMetadata &Metadata) {
    for (const auto &[Key, Value] : Metadata)
      if (Key.starts_with(weight_keys::Own) && Key != ChecksumKey)
        add(Key + '\0' + Value + '\0');
  }

  /// Takes tensors in the order of their names. Each one's bytes come next.
  void startTensor(std::string_view Name, std::string_view Type,
                   std::span<const int64_t> Shape) {
    add(fmt::format("{1}{0}{2}{0}{3}{0}", '\0', Name, Type,
                    fmt::join(Shape, ",")));
  }

  void add(std::string_view Bytes) {
    // zlib takes a null pointer as a request to start again.
    if (!Bytes.empty())
      Sum = crc32_z(Sum, reinterpret_cast<const Bytef *>(Bytes.data()),
                    Bytes.size());
  }

  std::string text() const { return fmt::format("{:08x}", Sum); }

private:
  uLong Sum = 0;
};

} // namespace

TensorMetadata versionMetadata() { return {{weight_keys::Version, Version}}; }

TensorFile parseWeights(std::string_view Bytes, const std::string &Name) {
  TensorFile File = parseSafetensors(Bytes, Name);
  if (auto Found = File.Metadata.find(weight_keys::Version);
      Found != File.Metadata.end() && Found->second != "1" &&
      Found->second != Version)
    throw Error(fmt::format("{}: these weights are in version {} of the "
                            "format, and this trainer reads versions up to {}; "
                            "compile it with a newer gnnc",
                            Name, quote(Found->second), Version));
  auto Expected = File.Metadata.find(ChecksumKey);
  if (Expected == File.Metadata.end())
    return File;
  Checksum Sum(File.Metadata);
  for (const auto &[Key, Tensor] : File.Tensors) {
    Sum.startTensor(Key, Tensor.Type, Tensor.Shape);
    Sum.add(Tensor.Bytes);
  }
  if (Sum.text() != Expected->second)
    throw Error(fmt::format(
        "{}: the file is damaged: its content does not match its checksum. "
        "Restore it from a copy. If it was edited on purpose, save it again "
        "without the metadata key '{}'",
        Name, ChecksumKey));
  return File;
}

void writeWeights(const std::filesystem::path &Path,
                  std::span<const NamedTensor> Tensors,
                  TensorMetadata Metadata) {
  Metadata[weight_keys::Version] = Version;
  std::map<std::string_view, const NamedTensor *> ByName;
  for (const NamedTensor &Tensor : Tensors)
    ByName[Tensor.Name] = &Tensor;
  Checksum Sum(Metadata);
  // The checksum comes first in the file, and no rank may have room for a whole
  // parameter, so the rows of other ranks come twice.
  for (const auto &[Name, Tensor] : ByName) {
    Sum.startTensor(Name, Tensor->Type, Tensor->Shape);
    Tensor->forEachPart([&](std::string_view Part) { Sum.add(Part); });
  }
  Metadata[ChecksumKey] = Sum.text();
  writeSafetensors(Path, Tensors, Metadata);
}

} // namespace gnnc
