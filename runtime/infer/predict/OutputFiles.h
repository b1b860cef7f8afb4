#ifndef GNNC_RUNTIME_INFER_PREDICT_OUTPUTFILES_H
#define GNNC_RUNTIME_INFER_PREDICT_OUTPUTFILES_H

#include "runtime/data/Vocabulary.h"
#include "runtime/infer/predict/Outputs.h"

namespace gnnc {

enum class OutputFormat : uint8_t { Csv, Npy, Parquet };

/// As `--format` spells it. Empty for the default.
OutputFormat outputFormatNamed(std::string_view Name);

/// Writes outputs under the user's own ids and category names.
class OutputFiles {
public:
  /// `Whole` must outlive this.
  OutputFiles(Structure &Whole, data::Vocabularies Categories);

  /// Keeps the nodes and graphs that a file lists, in its order, and the edges
  /// that touch them. Throws an Error for an id that no output has.
  void keepOnly(const std::filesystem::path &IdFile);
  /// After `keepOnly`: the rows of a table that it found.
  RowSpan listed(int Table) { return (*Listed)[Table]; }

  /// The file of an output's values, and that of its rows' ids if it is
  /// another.
  static std::vector<std::string> namesOf(const std::string &Output,
                                          OutputFormat Format);

  void write(const OutputValues &Output, const std::filesystem::path &Folder,
             OutputFormat Format);

private:
  /// A column of ids: for each row, a row of `Table`.
  struct IdColumn {
    const char *Heading;
    int Table;
    RowSpan Rows;
  };

  std::vector<IdColumn> idColumns(SetId Set, const plan::Result &Result);
  RowList chooseRows(SetId Set, std::span<const IdColumn> Columns);
  const plan::Output &described(const plan::Result &Result) const;
  std::span<const std::string> namesFor(const plan::Result &Result) const;
  std::vector<const data::Field *> linkCategories(SetId Set) const;
  /// For Npy, it writes only the ids.
  void writeTable(const std::filesystem::path &Path, const OutputValues &Output,
                  std::span<const IdColumn> Columns, RowSpan Rows,
                  OutputFormat Format) const;

  const plan::Plan &Plan;
  const data::Dataset &Data;
  data::Vocabularies Categories;
  Structure &Whole;
  /// The listed rows of each table, if there is a list.
  std::optional<std::map<int, RowList>> Listed;
};

} // namespace gnnc

#endif
