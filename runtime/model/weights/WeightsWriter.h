#ifndef GNNC_RUNTIME_MODEL_WEIGHTS_WEIGHTSWRITER_H
#define GNNC_RUNTIME_MODEL_WEIGHTS_WEIGHTSWRITER_H

#include "runtime/model/weights/ParameterLayout.h"
#include "runtime/model/weights/WeightsFile.h"

namespace gnnc {

/// A slot of `Flat` with the rows of all ranks, which send theirs when it is
/// written.
NamedTensor wholeTensor(std::string Name, const ParameterSlot &Slot,
                        const data::Dataset &Data, std::span<const float> Flat);

/// Writes a run's weights files. It holds all that is the same in each. On
/// parts all ranks make one and then the same calls, and all but the first give
/// empty paths and no `Earlier`.
class WeightsWriter {
public:
  /// `Earlier`, which may be null, is what the run started from. Its ids that
  /// `Data` lacks are kept, with their rows. `Layout` and `Data` must outlive
  /// this.
  WeightsWriter(const ParameterLayout &Layout, const data::Dataset &Data,
                const data::Vocabularies &Categories,
                const WeightsFile *Earlier);

  /// `Flat` follows the layout.
  void save(const std::filesystem::path &Path,
            std::span<const float> Flat) const;
  /// `Tensors` has each parameter under its name, and may have more.
  void write(const std::filesystem::path &Path,
             std::vector<NamedTensor> Tensors, TensorMetadata Further) const;

  /// Goes into every file. The checksum covers keys that start with "gnnc.".
  TensorMetadata Metadata;

private:
  void addIds(const data::Table &Table, const WeightsFile *Earlier);
  void addEncodings(const data::Table &Table);

  const ParameterLayout &Layout;
  const data::Dataset &Data;
  /// By key.
  std::map<std::string, Lazy<data::Names>> Texts;
  std::map<std::string, std::string> Flags;
  std::map<std::string, std::vector<double>> Doubles;
  /// Of those among `Doubles` that are matrices.
  std::map<std::string, int64_t> RowWidths;
  /// By parameter: its rows for the ids that the data lacks.
  std::map<std::string, std::pair<int64_t, Array<float>>> Absent;
};

} // namespace gnnc

#endif
