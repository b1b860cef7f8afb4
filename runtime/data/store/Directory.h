// The layout of a store, which docs/data.md describes for other programs.

#ifndef GNNC_RUNTIME_DATA_STORE_DIRECTORY_H
#define GNNC_RUNTIME_DATA_STORE_DIRECTORY_H

#include "runtime/data/Dataset.h"

#include <array>
#include <bit>
#include <map>

namespace gnnc::data {

static_assert(std::endian::native == std::endian::little);

inline constexpr uint64_t StoreVersion = 1;

struct StoreHeader {
  std::array<char, 8> Magic{'G', 'N', 'N', 'C', 'S', 'T', 'O', 'R'};
  uint64_t Version = StoreVersion;
};

/// A part of a cut is laid out as a store is. docs/partition.md has the rest.
inline constexpr StoreHeader PartHeader{
    {'G', 'N', 'N', 'C', 'P', 'A', 'R', 'T'}, 1};
inline constexpr std::string_view PartExtension = ".gnnpart";
inline constexpr int MostParts = std::numeric_limits<Owner>::max();

/// A run of bytes in the file.
struct Block {
  uint64_t Offset = 0, Bytes = 0, Checksum = 0;
};

/// A checksum hashes pieces of this size, each seeded with the last one's hash.
inline constexpr size_t ChecksumPiece = size_t{1} << 20U;

/// The end of the file. The directory comes just before it.
struct StoreTrailer {
  Block Directory;
  std::array<char, 8> Magic{'G', 'N', 'N', 'C', '_', 'E', 'N', 'D'};
};

/// Blocks by what they hold. A reader ignores the names that it does not know,
/// which leaves room for more indexes.
using Blocks = std::map<std::string, Block>;

enum class FloatType : uint8_t { F32, F16, BF16 };

struct StoredField {
  /// `Label` means that some values are empty, and `Categories` is one more
  /// than the largest.
  plan::Field Observed;
  FloatType Type = FloatType::F32;
  bool Dated = false;
  Blocks Parts;
  /// As in Field.
  bool KeepsDigits = false;
  EncodedEdges Encodes = EncodedEdges::None;
};

struct StoredTable {
  /// Without its fields.
  plan::Table Shape;
  int64_t Rows = 0;
  /// It had no file, so a model may call it by any name.
  bool Implied = false;
  /// A column of dates that `import --model` left out, or nothing.
  std::string UndeclaredDates;
  Blocks Parts;
  std::vector<StoredField> Fields;
  std::optional<Provenance> ReadFrom;
  /// In a part: as in Shard.
  int64_t Owned = 0, WholeRows = 0;
};

using Directory = std::vector<StoredTable>;

/// `Of` says whether it is a part's, and which.
std::string printDirectory(const Directory &Tables, const Dataset &Of = {});

/// Throws an Error if `Text` is not a directory.
Directory parseDirectory(std::string_view Text);
/// The same for a part's. It also sets `Part` and `StoreHash`.
Directory parsePartDirectory(std::string_view Text, Dataset &Into);

} // namespace gnnc::data

#endif
