#ifndef GNNC_IMPORTER_FILES_NPZ_H
#define GNNC_IMPORTER_FILES_NPZ_H

#include "runtime/data/formats/Npy.h"
#include "runtime/support/Array.h"

#include <map>

namespace gnnc::importer {

/// A matrix that SciPy saved as CSR, CSC or COO.
struct NpzMatrix {
  struct Entry {
    int32_t Row, Column;
    double Value;
  };
  std::string Origin;
  int64_t Height = 0, Width = 0;
  Array<Entry> Entries;
};

/// The columns `src` and `dst`, and `weight` unless every entry is 1.
data::Rows openEntries(const std::shared_ptr<const NpzMatrix> &Matrix);

/// One column, with a cell for each row. Entries at the same place add up.
data::Rows openMatrixRows(const std::shared_ptr<NpzMatrix> &Matrix,
                          const std::string &Heading);

/// The arrays of a .npz file, unpacked. Failures throw an Error.
class NpzFile {
public:
  explicit NpzFile(const std::filesystem::path &Path);

  const std::string &origin() const { return Origin; }
  /// In the file's order.
  const std::vector<std::string> &names() const { return Names; }
  bool has(const std::string &Name) const { return Arrays.contains(Name); }
  /// Whether it is one value, with no rows.
  bool isScalar(const std::string &Name) const;
  data::NpyHeader header(const std::string &Name) const;

  data::Rows open(const std::string &Name, const std::string &Heading) const;
  /// Opens an array of the shape (2, edges) or (edges, 2) as `src` and `dst`.
  data::Rows openEnds(const std::string &Name) const;

  /// The arrays `Prefix` + "indptr" and so on, if they make a matrix.
  std::vector<std::string> partsOfMatrix(const std::string &Prefix) const;
  std::shared_ptr<NpzMatrix> readMatrix(const std::string &Prefix) const;

  /// Throws a LimitError if a mere number asks for far more rows than a file
  /// of this size could describe.
  void checkRows(int64_t Count) const;

private:
  const data::NpyBytes &find(const std::string &Name) const;
  void readCompressed(const std::string &Prefix, bool ByRows,
                      NpzMatrix &Matrix) const;

  std::string Origin;
  std::vector<std::string> Names;
  std::map<std::string, data::NpyBytes> Arrays;
};

} // namespace gnnc::importer

#endif
