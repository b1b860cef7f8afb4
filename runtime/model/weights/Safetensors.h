// The safetensors format: a length, a JSON header, and then the tensors' bytes.

#ifndef GNNC_RUNTIME_MODEL_WEIGHTS_SAFETENSORS_H
#define GNNC_RUNTIME_MODEL_WEIGHTS_SAFETENSORS_H

#include "runtime/support/Array.h"

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace gnnc {

using TensorMetadata = std::map<std::string, std::string>;

/// A tensor inside the bytes that were parsed.
struct StoredTensor {
  std::string Type;
  std::vector<int64_t> Shape;
  std::string_view Bytes;

  /// Whether it is F64, F32, F16 or BF16. Then `Bytes` matches `Shape`.
  bool isFloat() const;
  /// Converts a float tensor's elements from `First` on.
  void read(size_t First, std::span<float> To) const;
};

struct TensorFile {
  std::map<std::string, StoredTensor> Tensors;
  TensorMetadata Metadata;
};

/// Throws an Error that starts with `Name` if the bytes are not a valid file.
TensorFile parseSafetensors(std::string_view Bytes, const std::string &Name);

using PartVisitor = std::function<void(std::string_view)>;

/// A tensor to write. It views its values.
struct NamedTensor {
  NamedTensor(std::string Name, std::vector<int64_t> Shape,
              std::span<const float> Values)
      : Name(std::move(Name)), Type("F32"), Shape(std::move(Shape)),
        Parts{bytesOf(Values)} {}

  /// One axis of `Count` elements.
  NamedTensor(std::string Name, const char *Type, size_t Count,
              std::string_view Bytes)
      : Name(std::move(Name)), Type(Type), Shape{static_cast<int64_t>(Count)},
        Parts{Bytes} {}

  void forEachPart(const PartVisitor &Visit) const;

  std::string Name, Type;
  std::vector<int64_t> Shape;
  /// If given, it fetches the first `GatheredBytes` from all ranks.
  std::function<void(const PartVisitor &)> Gather;
  size_t GatheredBytes = 0;
  /// Its other bytes are these, end to end.
  std::vector<std::string_view> Parts;
};

/// Writes the tensors atomically, in the order given. With an empty path it
/// only joins in their gathering, for a rank that writes them.
void writeSafetensors(const std::filesystem::path &Path,
                      std::span<const NamedTensor> Tensors,
                      const TensorMetadata &Metadata);

} // namespace gnnc

#endif
