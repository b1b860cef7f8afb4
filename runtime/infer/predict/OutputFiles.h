#ifndef GNNC_RUNTIME_INFER_PREDICT_OUTPUTFILES_H
#define GNNC_RUNTIME_INFER_PREDICT_OUTPUTFILES_H

#include "runtime/data/Vocabulary.h"
#include "runtime/infer/predict/Outputs.h"

namespace gnnc {

enum class OutputFormat : uint8_t { Csv, Npy, Parquet };

/// As `--format` spells it. Empty for the default.
OutputFormat outputFormatNamed(std::string_view Name);

/// Writes outputs under the user's own ids and category names. On parts, all
/// ranks make the same calls, and rank 0 reads and writes the files.
class OutputFiles {
public:
  /// `Whole` must outlive this.
  OutputFiles(Structure &Whole, data::Vocabularies Categories);

  /// For links whose ends are rows of `Other`, which must outlive this.
  void nameLinksFrom(const data::Dataset &Other) { OfLinks = &Other; }

  /// Keeps the nodes and graphs that a file lists, in its order, and the edges
  /// that touch them. Throws an Error for an id that no output has.
  void keepOnly(const std::filesystem::path &IdFile);
  /// After `keepOnly`: the rows of a whole table that it found.
  RowSpan listed(int Table) { return (*Listed)[Table]; }

  /// The file of an output's values, and that of its rows' ids if it is
  /// another.
  static std::vector<std::string> namesOf(const std::string &Output,
                                          OutputFormat Format);

  void write(OutputValues Output, const std::filesystem::path &Folder,
             OutputFormat Format);

private:
  /// A column of ids, of rows of `Table`.
  struct IdColumn {
    int32_t rowFor(int32_t Row) const { return Ends.empty() ? Row : Ends[Row]; }

    const char *Heading;
    int Table;
    Lazy<data::Names> Ids;
    /// Empty if each row has the id of its own number.
    RowSpan Ends;
  };

  /// What a file holds beside an output's values.
  struct Sheet {
    std::vector<IdColumn> Columns;
    std::vector<data::Field> Kinds;
    /// Those that are written, in order.
    RowList Rows;
  };

  const data::Dataset &datasetOf(SetId Set) const;
  std::vector<IdColumn> idColumns(const OutputValues &Output);
  /// The dataset's rows of a set that are written, in their order.
  RowList keptRows(SetId Set, std::span<const IdColumn> Columns);
  /// Makes both those of the whole data, on rank 0.
  void gather(OutputValues &Output, Sheet &Keys);
  const plan::Output &described(const plan::Result &Result) const;
  std::span<const std::string> namesFor(const plan::Result &Result) const;
  std::vector<data::Field> linkCategories(SetId Set) const;
  /// For Npy, it writes only the ids.
  void writeTable(const std::filesystem::path &Path, const OutputValues &Output,
                  const Sheet &Keys, OutputFormat Format) const;

  const plan::Plan &Plan;
  const data::Dataset &Data;
  const data::Dataset *OfLinks = &Data;
  data::Vocabularies Categories;
  Structure &Whole;
  /// The listed rows of each table, if there is a list.
  std::optional<std::map<int, RowList>> Listed;
};

} // namespace gnnc

#endif
