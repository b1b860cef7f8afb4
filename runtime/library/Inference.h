#ifndef GNNC_RUNTIME_LIBRARY_INFERENCE_H
#define GNNC_RUNTIME_LIBRARY_INFERENCE_H

#include "runtime/device/Device.h"
#include "runtime/library/GivenData.h"
#include "runtime/model/weights/WeightsFile.h"
#include "runtime/support/CompiledModel.h"

namespace gnnc {

/// A model that predicts on given arrays. One thread, with a stack for kernels,
/// must call `setOption` and `predict` and destroy it.
class Inference {
public:
  struct Output {
    Array<float> Values;
    size_t Width = 1;
    bool OnEdges = false;
    std::vector<int64_t> Sources, Destinations;
  };

  /// `Sections` must outlive this.
  explicit Inference(std::string_view Sections)
      : Compiled(Sections), Data(Compiled.plan().Declared) {}

  void setOption(std::string_view Name, std::string_view Value);
  /// Copies the file, so that it may then be changed.
  void loadWeights(const std::filesystem::path &Path);
  /// `Origin` is for messages.
  void setWeights(std::string Origin, std::string Bytes);
  GivenData &data() { return Data; }
  /// Those that the weights have for the category "SET.NAME".
  std::span<const std::string> namesOf(std::string_view Field) const;

  void predict();
  const Output &output(std::string_view Name) const;

private:
  const CompiledModel Compiled;
  GivenData Data;
  std::shared_ptr<const WeightsFile> Weights;
  data::Vocabularies Categories;
  /// The sets whose rows the weights know by more than their numbers.
  std::set<std::string> NeedIds;
  /// The option `time`, if it has been set.
  std::vector<plan::Setting> TimeFlag;
  /// 0 for the machine's default.
  int Threads = 0;
  /// Null until the CPU is first used.
  std::unique_ptr<Device> Target;
  std::map<std::string, Output, std::less<>> Outputs;
};

} // namespace gnnc

#endif
