// Writes results. Each file appears whole or not at all.

#ifndef GNNC_RUNTIME_DATA_WRITERS_H
#define GNNC_RUNTIME_DATA_WRITERS_H

#include "runtime/support/AtomicFile.h"

#include <cstdint>
#include <memory>
#include <span>

namespace gnnc::data {

enum class ColumnType : uint8_t { Text, Float, Integer };

struct OutputColumn {
  std::string Name;
  ColumnType Type;
};

/// Writes a table, cell by cell. A cell has its column's type, or is a number
/// in a column of text.
class TableWriter {
public:
  virtual ~TableWriter() = default;

  virtual void text(std::string_view Text) = 0;
  virtual void number(float Value) = 0;
  virtual void integer(int64_t Value) = 0;
  virtual void endRow() = 0;
  virtual void commit() = 0;
};

/// The loader reads it back unchanged, and a spreadsheet runs none of its text.
std::unique_ptr<TableWriter> createCsv(const std::filesystem::path &Path,
                                       std::span<const OutputColumn> Columns);
/// It holds every text exactly.
std::unique_ptr<TableWriter>
createParquet(const std::filesystem::path &Path,
              std::span<const OutputColumn> Columns);

/// Writes an f32 array of `Shape`, whose first axis is the rows.
void writeNpy(const std::filesystem::path &Path, std::span<const float> Values,
              std::span<const int64_t> Shape);

} // namespace gnnc::data

#endif
