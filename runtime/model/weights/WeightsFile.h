// Weights files: safetensors that also hold the ids and vocabularies which give
// the rows of parameters their meaning.

#ifndef GNNC_RUNTIME_MODEL_WEIGHTS_WEIGHTSFILE_H
#define GNNC_RUNTIME_MODEL_WEIGHTS_WEIGHTSFILE_H

#include "runtime/data/Vocabulary.h"
#include "runtime/model/weights/Format.h"
#include "runtime/support/MappedFile.h"

namespace gnnc {

/// Every function throws an Error that names the file if it is damaged.
class WeightsFile {
public:
  /// `Path` is a file, or a run folder, whose best weights are taken.
  explicit WeightsFile(const std::filesystem::path &Path);
  /// Holds the bytes of a file itself. `Origin` is for messages.
  WeightsFile(std::string Origin, std::string Bytes);

  /// The file that the first constructor reads.
  static std::filesystem::path resolve(const std::filesystem::path &Path);

  const std::string &name() const { return Name; }
  /// Both are null if the file has none.
  const std::string *metadata(const std::string &Key) const;
  const StoredTensor *find(const std::string &Tensor) const;
  const std::map<std::string, StoredTensor> &tensors() const {
    return Parsed.Tensors;
  }

  const data::Vocabularies &vocabularies() const { return Categories; }
  /// Null if the file has none for "table.field".
  const data::Vocabulary *vocabulary(const std::string &Field) const;
  /// The numbers of a tensor in F64, or none if the file lacks it.
  std::vector<double> doubles(const std::string &Tensor) const;
  /// The ids of a table's per-node parameters, if the file has them.
  std::optional<data::Names> idsOf(const std::string &Table) const;

  /// Takes what has been read of a file out of the process's resident memory.
  void evict() const;

private:
  std::optional<data::Names> textsUnder(const std::string &Key) const;
  data::Vocabularies readVocabularies() const;

  std::string Name, Held;
  std::optional<MappedFile> Mapped;
  TensorFile Parsed;
  data::Vocabularies Categories;
};

} // namespace gnnc

#endif
