// The safetensors format: a length, a JSON header, and then the tensors' bytes.

#ifndef GNNC_RUNTIME_WEIGHTS_SAFETENSORS_H
#define GNNC_RUNTIME_WEIGHTS_SAFETENSORS_H

#include <cstdint>
#include <filesystem>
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

struct NamedTensor {
  std::string Name;
  std::vector<int64_t> Shape;
  std::span<const float> Values;
};

/// Writes F32 tensors atomically.
void writeSafetensors(const std::filesystem::path &Path,
                      std::span<const NamedTensor> Tensors,
                      const TensorMetadata &Metadata);

} // namespace gnnc

#endif
