#include "runtime/train/Fitting.h"

#include "runtime/support/Error.h"
#include "runtime/train/Training.h"

namespace gnnc {

/// Larger batches seldom learn as much in an epoch.
static constexpr int64_t LargestChosenBatch = 1024;

static bool fits(Session &Model, const Settings &Tried) {
  Model.removeRunners();
  bool Fits = Model.place(Training(Model, Tried).copies()).Shortage.empty();
  Model.removeRunners();
  return Fits;
}

/// 0 if none fits.
static int64_t largestBatch(Session &Model, Settings Tried, int64_t Most) {
  for (Tried.Batch.Size = Most; Tried.Batch.Size > 0 && !fits(Model, Tried);)
    Tried.Batch.Size /= 2;
  return Tried.Batch.Size;
}

int64_t chooseBatchSize(Session &Model, const Settings &Given) {
  int64_t Own =
      std::max<int64_t>(largestBatch(Model, Given, LargestChosenBatch), 1);
  return std::ranges::min(Model.peers().gatherOne(Own));
}

std::string suggestSettings(Session &Model, const Settings &Given) {
  constexpr int64_t UsualFanout = 10;
  Settings Tried = Given;
  std::string Flags;
  if (Model.plan().Seeds != plan::None && !Given.Batch.Neighbours.anyLimit() &&
      !Given.Batch.Budget.any()) {
    Tried.Batch.Neighbours.ByTable = {{"", {UsualFanout}}};
    Flags = " --fanout " + std::to_string(UsualFanout);
  }
  int64_t Most = Given.Batch.Size > 0 ? Given.Batch.Size : LargestChosenBatch;
  try {
    for (bool Evaluates : {true, false}) {
      Tried.EvalEvery = Evaluates ? Given.EvalEvery : 0;
      if (int64_t Size = largestBatch(Model, Tried, Most))
        return "It would fit with --batch-size " + std::to_string(Size) +
               Flags + (Evaluates ? "." : " --eval-every 0.");
    }
  } catch (const Error &) {
    // The model cannot be batched.
    Model.removeRunners();
  }
  return "No batch size would fit. Make those values smaller" +
         std::string(Model.plan().Precision == "f32"
                         ? ", or halve the activations with --precision bf16."
                         : ".");
}

} // namespace gnnc
