#include "runtime/infer/predict/Outputs.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/data/Gathering.h"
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
      if (Whole.dataset().Part &&
          rootTable(Whole.plan(), Output.Set) != plan::None)
        Output.Numbers.emplace();
      Rows = Output.Numbers ? 0 : Whole.rows(Output.Set).Most;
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
      const RowSpan Rows = Set == plan::None
                               ? RowSpan(&OnlyRow, 1)
                               : Predictor.labels(*Output.Result, Ids);
      if (Output.Numbers) {
        Output.Numbers->insert(Output.Numbers->end(), Rows.begin(), Rows.end());
        Output.Values.append(std::span(From, Rows.size() * Output.Width));
        continue;
      }
      for (int32_t Row : Rows) {
        std::copy_n(From, Output.Width, &Output.Values[Row * Output.Width]);
        From += Output.Width;
      }
    }
  }
  return Outputs;
}

void gatherOutput(OutputValues &Output, Channel &Peers, int64_t Count,
                  const std::function<int32_t(int32_t)> &PlaceOf) {
  RowList Places = std::exchange(Output.Numbers, std::nullopt).value();
  std::ranges::transform(Places, Places.begin(), PlaceOf);
  Output.Shape[0] = Peers.Rank == 0 ? Count : 0;
  Array<float> All(Output.Shape[0] * Output.Width);
  data::gatherAtPlaces(Peers, Places, Output.Values.data(),
                       Output.Width * sizeof(float), All.data());
  Output.Values = std::move(All);
}

} // namespace gnnc
