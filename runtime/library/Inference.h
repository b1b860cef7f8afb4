#ifndef GNNC_RUNTIME_LIBRARY_INFERENCE_H
#define GNNC_RUNTIME_LIBRARY_INFERENCE_H

#include "runtime/device/Device.h"
#include "runtime/infer/serve/Scorer.h"
#include "runtime/library/GivenData.h"
#include "runtime/model/Batching.h"
#include "runtime/model/weights/WeightsFile.h"
#include "runtime/support/CompiledModel.h"

namespace gnnc {

/// A model that predicts on given arrays, or on a store that they add to. One
/// thread, with a stack for kernels, must call `setOption`, whatever takes a
/// store or computes outputs, and destroy it.
class Inference {
public:
  struct Output {
    Array<float> Values;
    size_t Width = 1;
    bool OnEdges = false;
    std::vector<int64_t> Sources, Destinations;
  };

  /// Those that share a store must have the same `Model`.
  explicit Inference(std::shared_ptr<const CompiledModel> Model)
      : Compiled(std::move(Model)), Data(Compiled->plan().Declared) {}

  void setOption(std::string_view Name, std::string_view Value);
  /// Copies the file, so that it may then be changed.
  void loadWeights(const std::filesystem::path &Path);
  /// `Origin` is for messages.
  void setWeights(std::string Origin, std::string Bytes);
  GivenData &data() { return Data; }
  /// Those that the weights, and any store, have for the category "SET.NAME".
  const CategoryNames &namesOf(std::string_view Field) const;
  std::string describe() const;

  /// Both forget the given rows.
  void openStore(const std::filesystem::path &Path);
  /// `Other` may meanwhile be used for anything but these two.
  void shareStore(const Inference &Other);
  /// Throws a UsageError if none is open.
  const serve::OpenStore &store() const;
  void clear() { Data.clear(Store.get()); }

  void predict();
  void score(std::string_view Set, GivenData::Integers Rows);
  void scorePairs();
  void rankLinks(GivenData::Integers Sources, size_t Count);
  const Output &output(std::string_view Name) const;

private:
  /// By "table.field".
  using NamesByField = std::map<std::string, CategoryNames>;

  void checkNoStore(std::string_view What) const;
  void checkWeights() const;
  Batching batching() const;
  void adoptStore(std::shared_ptr<const serve::OpenStore> Opened);
  serve::Scorer &scorer();
  void keepAnswer(serve::Answer Computed);

  const std::shared_ptr<const CompiledModel> Compiled;
  /// Null for a model that predicts on the given arrays alone.
  std::shared_ptr<const serve::OpenStore> Store;
  GivenData Data;
  std::shared_ptr<const WeightsFile> Weights;
  std::shared_ptr<const NamesByField> Categories =
      std::make_shared<NamesByField>();
  const CategoryNames NoNames;
  /// The sets whose rows the weights know by more than their numbers.
  std::set<std::string> NeedIds;
  /// The option `time`, if it has been set.
  std::vector<plan::Setting> TimeFlag;
  /// 0 for the default.
  int Threads = 0;
  /// Null until the CPU is first used.
  std::unique_ptr<Device> Target;
  /// For `Store` and `Target`, once it is needed.
  std::optional<serve::Scorer> Serving;
  std::map<std::string, Output, std::less<>> Outputs;
};

} // namespace gnnc

#endif
