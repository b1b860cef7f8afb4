#ifndef GNNC_RUNTIME_DATA_FORMATS_MATRIXMARKET_H
#define GNNC_RUNTIME_DATA_FORMATS_MATRIXMARKET_H

#include "runtime/data/formats/CsvParser.h"

namespace gnnc::data {

/// Reads the entries of a Matrix Market file, in its order. Each entry of a
/// symmetric matrix that is off the diagonal is followed by its mirror image.
class MatrixReader {
public:
  struct Entry {
    /// From 0.
    int32_t Row = 0, Column = 0;
    double Value = 1;
  };

  explicit MatrixReader(const std::filesystem::path &Path);

  int32_t rows() const { return Height; }
  int32_t columns() const { return Width; }
  bool isPattern() const { return Pattern; }
  /// Whether the file lists zeros too.
  bool isDense() const { return Dense; }

  /// Throws a LimitError if the size line asks for more rows or nodes, `Count`
  /// of `What`, than a file of this size may: it alone could fill the disk.
  void checkCount(int64_t Count, std::string_view What) const;

  std::optional<Entry> next();
  std::string place() const { return Parser.place(); }

private:
  enum class Symmetry : uint8_t { General, Symmetric, Skew };

  void readBanner();
  void readSize();
  bool nextLine();
  void expectCells(size_t Count, std::string_view What) const;
  int32_t index(size_t Position, int32_t Limit) const;
  Entry nextPosition();
  [[noreturn]] void fail(const std::string &Cause) const;

  std::filesystem::path File;
  CsvParser Parser;
  Symmetry Kind = Symmetry::General;
  bool Dense = false, Pattern = false;
  int32_t Height = 0, Width = 0;
  int64_t Declared = 0, Seen = 0;
  Entry DensePosition;
  std::optional<Entry> Mirror;
  /// Whether entries were seen below and above the diagonal.
  bool Lower = false, Upper = false;
};

/// Opens a matrix as one column called `Heading`, with a cell for each of its
/// rows. Entries at the same place add up. If nearly all of the matrix is
/// zeros, the cells are sparse.
Rows openMatrixMarket(const std::filesystem::path &Path,
                      const std::string &Heading);

} // namespace gnnc::data

#endif
