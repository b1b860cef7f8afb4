#include "runtime/train/Gradient.h"

#include "runtime/support/Error.h"
#include "runtime/train/Faults.h"
#include "runtime/train/Updater.h"

#include <cmath>

namespace gnnc {
namespace {

class GradientPass {
public:
  GradientPass(Session &Model, Runner &Trainer)
      : Model(Model), Trainer(Trainer), Batches(Trainer.startPass(0)),
        Sum(Model.state().newFlat(false, "gradients")) {}

  /// At the loss scale that is set.
  Gradient run() {
    double Loss = 0, Weight = 0;
    IsDefined = false;
    for (int64_t Batch = 0; Batch < Batches; ++Batch) {
      Model.state().setStep(Model.options().Seed, Batch, 1);
      Trainer.run(Batch, nullptr);
      BatchEnd End =
          describeBatchEnd(Model, Trainer, Sum.address(), Batch == 0);
      // A lone batch is the answer even if it has no weight.
      if (Batches == 1)
        End.Weight = 0;
      Model.device().endBatch(End);
      IsDefined |= End.AnyWeight == 0 || readFloat(End.AnyWeight) != 0;
      double BatchWeight = End.Weight == 0 ? 1 : readFloat(End.Weight);
      Loss += BatchWeight * readFloat(End.Loss);
      Weight += BatchWeight;
    }
    Weight = Weight == 0 ? 1 : Weight;
    Gradient Result{static_cast<float>(Loss / Weight),
                    std::vector<float>(Model.layout().LearnedFloats)};
    Model.device().download(Result.Flat.data(), Sum.address(), Sum.size());
    double Divisor = Weight * Model.state().readTraining().LossScale;
    for (float &Value : Result.Flat)
      Value = static_cast<float>(Value / Divisor);
    return Result;
  }

  std::string explain() {
    std::string Why;
    for (int64_t Batch = 0; Batch < Batches && Why.empty(); ++Batch) {
      Model.state().setStep(Model.options().Seed, Batch, 1);
      Why = explainNonFinite(Trainer, Batch);
    }
    return Why;
  }

  /// Whether any row had weight in the last pass.
  bool IsDefined = false;

private:
  float readFloat(Address From) {
    float Value = 0;
    Model.device().download(&Value, From, sizeof(Value));
    return Value;
  }

  Session &Model;
  Runner &Trainer;
  int64_t Batches;
  DeviceBuffer Sum;
};

} // namespace

Gradient computeGradient(Session &Model, Runner &Trainer) {
  GradientPass Pass(Model, Trainer);
  Gradient Result;
  bool Finite = searchLossScale(Model, [&] {
    Result = Pass.run();
    return allFinite(Model, Result.Flat);
  });
  if (!Finite && usesLossScaling(Model.plan())) {
    // The last scale tried is so low that it loses the finite gradients too.
    Model.state().writeTraining({});
    Result = Pass.run();
  }
  if (!Pass.IsDefined) {
    Result.Loss = NAN;
    warn("no training row has a label and a weight, so the loss is undefined");
  } else if (!Finite || !std::isfinite(Result.Loss))
    warn(std::string(std::isfinite(Result.Loss) ? "a gradient" : "the loss") +
         " is not finite." + Pass.explain());
  return Result;
}

} // namespace gnnc
