// Weights files: safetensors whose metadata holds the category names and the
// ids that give the rows of parameters their meaning.

#ifndef GNNC_RUNTIME_WEIGHTS_WEIGHTSFILE_H
#define GNNC_RUNTIME_WEIGHTS_WEIGHTSFILE_H

#include "runtime/support/MappedFile.h"
#include "runtime/weights/ParameterLayout.h"
#include "runtime/weights/Safetensors.h"

namespace gnnc {

/// By "table.field". An empty list means that the data gave numbers.
using CategoryNames = std::map<std::string, std::vector<std::string>>;

class WeightsFile {
public:
  /// `Path` is a file, or a run folder, whose best weights are taken.
  explicit WeightsFile(const std::filesystem::path &Path);
  /// Holds the bytes of a file itself. `Origin` is for messages.
  WeightsFile(std::string Origin, std::string Bytes);

  /// The file that the first constructor reads.
  static std::filesystem::path resolve(const std::filesystem::path &Path);

  CategoryNames categories() const;
  /// The ids of a table's per-node parameters, if the file has them.
  std::optional<data::Names> idsOf(const std::string &Table) const;
  bool has(const std::string &Name) const {
    return Parsed.Tensors.contains(Name);
  }

  /// Copies every parameter into `Flat`, matching per-node rows by id. A
  /// statistic that the file lacks is left alone. Throws an Error if the file
  /// does not fit the model.
  void load(const ParameterLayout &Layout, const data::Dataset &Data,
            std::span<float> Flat) const;

private:
  struct SavedRows {
    int64_t Count = 0;
    /// For each row of the table, its row in the file or -1. Empty if the file
    /// has no ids.
    std::vector<int32_t> Rows;
  };

  void checkVersion() const;
  SavedRows matchIds(const data::Table &Table) const;
  void loadOne(const ParameterSlot &Slot, const SavedRows *Saved,
               std::span<float> To) const;
  void warnOfUnused(const ParameterLayout &Layout) const;

  std::string Name, Held;
  std::optional<MappedFile> Mapped;
  TensorFile Parsed;
};

/// The metadata that marks a file as this version of the format.
TensorMetadata versionMetadata();

/// That, with the categories and the ids of the tables that have parameters.
TensorMetadata weightsMetadata(const ParameterLayout &Layout,
                               const data::Dataset &Data,
                               const CategoryNames &Categories);

void saveWeights(const std::filesystem::path &Path,
                 const ParameterLayout &Layout, std::span<const float> Flat,
                 const TensorMetadata &Metadata);

} // namespace gnnc

#endif
