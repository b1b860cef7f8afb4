#include "runtime/infer/predict/Outputs.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/support/Integers.h"

namespace gnnc {
namespace {

std::vector<OutputValues> emptyOutputs(const Runner &Predictor,
                                       Structure &Whole) {
  std::vector<OutputValues> Outputs;
  for (const plan::Result &Result : Predictor.program().Results) {
    if (Result.Kind != plan::ResultKind::Output)
      continue;
    OutputValues Output{&Result, wholeSetOf(Predictor.plan(), Result.Set),
                        Result.Shape, productOf(Result.Shape)};
    int64_t Rows = 1;
    if (Result.Set != plan::None) {
      Rows = Whole.rows(Output.Set).Most;
      Output.Shape.insert(Output.Shape.begin(), Rows);
    }
    Output.Values.resize(Rows * Output.Width);
    Outputs.push_back(std::move(Output));
  }
  return Outputs;
}

} // namespace

std::vector<OutputValues> collectOutputs(Runner &Predictor, Structure &Whole) {
  static constexpr int32_t OnlyRow = 0;
  std::vector<OutputValues> Outputs = emptyOutputs(Predictor, Whole);
  std::vector<float> Scratch;
  RowList Ids;
  int64_t Batches = Predictor.startPass(0);
  for (int64_t Batch = 0; Batch < Batches; ++Batch) {
    Predictor.run(Batch, nullptr);
    for (OutputValues &Output : Outputs) {
      SetId Set = Output.Result->Set;
      if (Batch > 0 && (Set == plan::None || !Predictor.divides(Set)))
        continue;
      const float *From = Predictor.read(*Output.Result, Scratch).data();
      for (int32_t Row : Set == plan::None
                             ? RowSpan(&OnlyRow, 1)
                             : Predictor.labels(*Output.Result, Ids)) {
        std::copy_n(From, Output.Width, &Output.Values[Row * Output.Width]);
        From += Output.Width;
      }
    }
  }
  return Outputs;
}

} // namespace gnnc
