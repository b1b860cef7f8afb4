// What a file's name says of its format, and how to convert those not read.

#ifndef GNNC_RUNTIME_DATA_FORMATS_FILEKINDS_H
#define GNNC_RUNTIME_DATA_FORMATS_FILEKINDS_H

#include <cstdint>
#include <filesystem>
#include <string>

namespace gnnc::data {

/// Of a table's files with many columns, that of the earliest kind is read.
enum class FileKind : uint8_t {
  Csv,
  Parquet,
  /// A text table by another name, such as .txt or .dat.
  Text,
  JsonLines,
  Workbook,
  Npz,
  Npy,
  MatrixMarket,
  /// A whole graph, which `gnnc import` reads by itself and not as a table.
  Graph,
  /// A known format that is not read.
  Foreign,
  Unknown,
  /// Such as a README, an image or a script.
  NotData,
};

struct FileName {
  FileKind Kind = FileKind::NotData;
  /// Without the extension, and without one for packing such as ".gz".
  std::string Stem;
  /// In lower case, with its dot.
  std::string Extension;
};

/// Goes by the name, but looks into a .json file, which may be JSON Lines.
FileName classifyFile(const std::filesystem::path &Path);

/// The start of an error for a file that is no table: its path, its format and
/// how to convert it.
std::string explainUnread(const std::filesystem::path &Path);

/// The same without the path, if a file that starts with `Bytes` is known not
/// to be a text table. Otherwise empty.
std::string explainSignature(std::string_view Bytes);

} // namespace gnnc::data

#endif
