#ifndef GNNC_RUNTIME_DATA_FORMATS_NPY_H
#define GNNC_RUNTIME_DATA_FORMATS_NPY_H

#include "runtime/data/formats/Rows.h"

#include <filesystem>

namespace gnnc {
class MappedFile;
} // namespace gnnc

namespace gnnc::data {

/// The contents of a .npy file, which `Owner` keeps in memory.
struct NpyBytes {
  std::string Name;
  std::string_view Bytes;
  std::shared_ptr<const void> Owner;
  /// The file, if they are its mapping.
  const MappedFile *Mapped = nullptr;
  /// A single value is read as one row, and not refused.
  bool MayBeScalar = false;
};

NpyBytes mapNpy(const std::filesystem::path &Path);

/// What the header of a .npy file says.
struct NpyHeader {
  /// NumPy's letter for the kind of element, such as 'f'.
  char Kind = 'f';
  size_t ItemBytes = 0;
  bool BigEndian = false, FortranOrder = false;
  /// For a datetime64: one of its units is `Multiplier / Divisor` microseconds.
  int64_t Multiplier = 1, Divisor = 1;
  /// A single value has the shape (1), and is `Scalar`.
  std::vector<int64_t> Shape;
  bool Scalar = false;
  /// The elements in a row.
  size_t Width = 1;
  size_t DataOffset = 0;
};

/// Parses the header, and checks that the data after it has the right size.
NpyHeader parseNpyHeader(std::string_view File, const std::string &Name);

/// Opens an array as one column called `Heading`, with a cell for each index of
/// its first axis. It holds a few rows in memory at a time.
Rows openNpy(NpyBytes Array, const std::string &Heading);

/// Opens row 0 or 1 of an array of shape (2, edges) as a column.
Rows openNpyEnd(NpyBytes Array, const std::string &Heading, int64_t Row);

} // namespace gnnc::data

#endif
