#include "runtime/infer/predict/Outputs.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/data/Gathering.h"
#include "runtime/support/Error.h"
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
    if (!Result.Ends.empty()) {
      if (Whole.dataset().Part)
        throw Error("the output " + quote(Result.Name) + " is on " +
                    Whole.plan().Sets[Result.Set].Name +
                    ", which parts cannot write; use the store that they were "
                    "cut from");
      Output.Shape.insert(Output.Shape.begin(), Rows = 0);
    } else if (Result.Set != plan::None) {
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

void appendEdges(const Runner &Predictor, std::span<const float> Values,
                 OutputValues &To) {
  const std::vector<BufferId> &Ends = To.Result->Ends;
  auto Read = [&](BufferId Id, RowList &Scratch) {
    return viewOnHost(Predictor.device(), Predictor.addressOf(Id),
                      Predictor.rowsOf(Predictor.program().Buffers[Id].Set),
                      Scratch);
  };
  RowList OfRows, OfIds;
  for (size_t End : {0, 2}) {
    const RowSpan Ids = Read(Ends[End + 1], OfIds);
    for (int32_t Row : Read(Ends[End], OfRows))
      (End == 0 ? To.Sources : To.Destinations).push_back(Ids[Row]);
  }
  To.Values.append(Values);
  To.Shape[0] = std::ssize(To.Sources);
}

/// A batch has its nodes graph by graph, and the dataset may not.
void sortEdges(OutputValues &Of) {
  if (std::ranges::is_sorted(Of.Destinations))
    return;
  Grouping Into;
  Into.sort(Of.Destinations, size_t{1} + std::ranges::max(Of.Destinations));
  const Array<float> Before = std::exchange(Of.Values, {});
  for (int32_t Edge : Into.Order)
    Of.Values.append(Before.span().subspan(Edge * Of.Width, Of.Width));
  for (RowList *Ends : {&Of.Sources, &Of.Destinations})
    gatherRows(RowList(*Ends), Into.Order, *Ends);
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
      const std::span<const float> Values =
          Predictor.read(*Output.Result, Scratch);
      if (!Output.Result->Ends.empty()) {
        appendEdges(Predictor, Values, Output);
        continue;
      }
      const float *From = Values.data();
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
  std::ranges::for_each(Outputs, sortEdges);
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
