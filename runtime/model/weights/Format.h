// What makes a safetensors file gnnc's: a version, a checksum, and the names
// under which it keeps ids and vocabularies.

#ifndef GNNC_RUNTIME_MODEL_WEIGHTS_FORMAT_H
#define GNNC_RUNTIME_MODEL_WEIGHTS_FORMAT_H

#include "runtime/model/weights/Safetensors.h"

namespace gnnc {

namespace weight_keys {
/// Starts every key and tensor that is gnnc's own.
inline constexpr const char *Own = "gnnc.";
inline constexpr const char *Version = "gnnc.format_version";
/// The language's `epoch`, for a model that reads it.
inline constexpr const char *Epoch = "gnnc.epoch_value";
/// These are followed by a table's or a field's name, and then by a suffix.
inline constexpr const char *Ids = "gnnc.ids.";
inline constexpr const char *Categories = "gnnc.categories.";
inline constexpr const char *Bytes = ".bytes";
inline constexpr const char *Ends = ".ends";
inline constexpr const char *Trained = ".trained";
/// Followed by a field's name alone.
inline constexpr const char *Fills = "gnnc.fills.";
inline constexpr const char *References = "gnnc.references.";

/// `Field` is "table.field".
inline std::string centre(const std::string &Field, bool Log) {
  return "gnnc.centres." + Field + (Log ? ".log" : "");
}
} // namespace weight_keys

/// The metadata that marks a file as this version of the format.
TensorMetadata versionMetadata();

/// Throws an Error that starts with `Name` if the bytes are not a valid file,
/// are in a newer format, or differ from a checksum that they hold.
TensorFile parseWeights(std::string_view Bytes, const std::string &Name);

/// As `writeSafetensors`, with the version and a checksum.
void writeWeights(const std::filesystem::path &Path,
                  std::span<const NamedTensor> Tensors,
                  TensorMetadata Metadata);

} // namespace gnnc

#endif
