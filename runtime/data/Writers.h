// Writes results. Each file appears whole or not at all.

#ifndef GNNC_RUNTIME_DATA_WRITERS_H
#define GNNC_RUNTIME_DATA_WRITERS_H

#include "runtime/support/AtomicFile.h"

#include <cstdint>
#include <span>

namespace gnnc::data {

/// Writes CSV that the loader reads back unchanged.
class CsvWriter {
public:
  explicit CsvWriter(const std::filesystem::path &Path) : File(Path) {}

  /// Adds a cell that stays text, such as a heading, an id or a name.
  void text(std::string_view Text);
  /// Adds the shortest number that reads back as `Value`.
  void number(float Value);
  void integer(int64_t Value);
  void endRow();
  void commit() { File.commit(); }

private:
  void startCell();

  AtomicFile File;
  std::string Row;
  bool FirstCell = true, Warned = false;
};

/// Writes an f32 array of `Shape`, whose first axis is the rows.
void writeNpy(const std::filesystem::path &Path, std::span<const float> Values,
              std::span<const int64_t> Shape);

} // namespace gnnc::data

#endif
