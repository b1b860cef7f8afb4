#include "runtime/train/Updater.h"

#include "runtime/metrics/Evaluation.h"

namespace gnnc {

static size_t chunksIn(size_t Floats) {
  return (Floats + UpdateChunk::MaxSize - 1) / UpdateChunk::MaxSize;
}

bool usesLossScaling(const plan::Plan &Plan) { return Plan.Precision == "f16"; }

BatchEnd describeBatchEnd(Session &Model, const Runner &Trainer, Address Sum,
                          bool First) {
  auto Find = [&](plan::ResultKind Kind, const std::string &Name) -> Address {
    const plan::Result *Result = findResult(Trainer.program(), Kind, Name);
    return Result ? Trainer.addressOf(Result->Buffer) : 0;
  };
  const std::vector<plan::Loss> &Losses = Model.plan().Losses;
  auto OnSet = std::ranges::find_if(
      Losses, [](const plan::Loss &Loss) { return Loss.Set != plan::None; });
  Address Weight = Find(plan::ResultKind::LossWeight,
                        std::to_string(OnSet - Losses.begin()));
  Address AnyWeight = Find(plan::ResultKind::LossWeight, "any");
  return {.State = Model.state().training(),
          .Loss = Find(plan::ResultKind::Loss, ""),
          .Weight = Weight,
          .Gradients = Model.state().gradients(),
          .Sum = Sum,
          .Count = static_cast<int64_t>(Model.layout().LearnedFloats),
          .First = First ? 1 : 0,
          .AnyWeight = AnyWeight ? AnyWeight : Weight};
}

Updater::Updater(Session &Model, Runner &Trainer, const Settings &Given)
    : Model(Model), Trainer(Trainer), Given(Given),
      Flow(Model, Trainer, /*Clears=*/Given.Accumulate > 1),
      IsSparse(Given.Accumulate == 1 && !Flow.sparse().empty()) {
  // Parameters that the loss does not reach are left out.
  std::set<std::string_view> Whole;
  for (const plan::Buffer &Buffer : Trainer.program().Buffers)
    if (Buffer.Kind == plan::BufferKind::Gradient &&
        !(IsSparse && isSampledParameter(Model.plan(), Buffer)))
      Whole.insert(Buffer.Name);
  for (const ParameterSlot &Slot : Model.layout().Slots)
    if (Whole.contains(Slot.Declared->Name))
      Updated.push_back(&Slot);
  for (unsigned Roles = 0; Roles < Epilogues.size(); ++Roles)
    Epilogues[Roles] = [this, Roles] { queue(Roles); };
  // The number of chunks then differs from batch to batch.
  Trainer.RecordsEpilogue = !IsSparse;
}

UpdateChunk Updater::ratesOf(const ParameterSlot &Slot) const {
  return {.Rate = static_cast<float>(Given.Rate.of(Slot.Declared->Name)),
          .Decay = static_cast<float>(Given.Decay.of(Slot.Declared->Name))};
}

/// Leaves out a frozen parameter.
void Updater::addChunks(const ParameterSlot &Slot, UpdateChunk Rates,
                        size_t First, size_t Count) {
  for (size_t Done = 0; Rates.Rate != 0 && Done < Count;
       Done += UpdateChunk::MaxSize) {
    Rates.Begin = static_cast<int64_t>(Slot.Offset + First + Done);
    Rates.Size = static_cast<int32_t>(
        std::min<size_t>(UpdateChunk::MaxSize, Count - Done));
    Cut.push_back(Rates);
  }
}

size_t Updater::mostChunks() const {
  size_t Count = 0;
  for (const ParameterSlot *Slot : Updated)
    Count += chunksIn(Slot->Count);
  for (const auto &Each : Flow.sparse())
    Count += IsSparse
                 ? Flow.mostTouched(Each) *
                       chunksIn(Trainer.program().Buffers[Each.Buffer].Width)
                 : 0;
  return Count;
}

StateCopies Updater::copies() const {
  return {.Learned = (Given.Kind == Optimizer::Sgd ? 2 : 3) +
                     (Given.Accumulate > 1 ? 1 : 0),
          .Whole = 1,
          .OtherBytes = Flow.bytes() + (mostChunks() * (sizeof(UpdateChunk) +
                                                        sizeof(double)))};
}

void Updater::load() {
  Flow.load();
  const ModelState &State = Model.state();
  const char *Purpose = "the optimiser's state";
  Good = State.newFlat(true, Purpose);
  FirstMoments = State.newFlat(false, Purpose);
  if (Given.Kind != Optimizer::Sgd)
    SecondMoments = State.newFlat(false, Purpose);
  if (Given.Accumulate > 1)
    Sum = State.newFlat(false, Purpose);
  Step = {.State = State.training(),
          .Weights = State.weights(),
          .Gradients = Given.Accumulate > 1 ? Sum.address() : State.gradients(),
          .FirstMoments = FirstMoments.address(),
          .SecondMoments = SecondMoments.address(),
          .Kind = Given.Kind,
          .Momentum = static_cast<float>(Given.Momentum),
          .ClipNorm = static_cast<float>(Given.ClipNorm),
          .DynamicScale = usesLossScaling(Model.plan()) ? 1 : 0};
  Cut.reserve(mostChunks());
  for (const ParameterSlot *Slot : Updated)
    addChunks(*Slot, ratesOf(*Slot), 0, Slot->Count);
  WholeChunks = Cut.size();
  sendChunks();
}

void Updater::sendChunks() {
  Cut.resize(WholeChunks);
  for (const auto &Each : Flow.sparse()) {
    size_t Width = Trainer.program().Buffers[Each.Buffer].Width;
    UpdateChunk Rates = ratesOf(*Each.Slot);
    for (int32_t Row : Each.Touched)
      addChunks(*Each.Slot, Rates, Row * Width, Width);
  }
  if (Chunks.address() == 0 ||
      Cut.size() * sizeof(UpdateChunk) > Chunks.size()) {
    size_t Room = std::max(Cut.size(), mostChunks());
    Chunks = DeviceBuffer(Model.device(), Room * sizeof(UpdateChunk),
                          "the optimiser");
    ChunkSquares =
        DeviceBuffer(Model.device(), Room * sizeof(double), "the optimiser");
  }
  Model.device().upload(Chunks.address(), Cut.data(),
                        Cut.size() * sizeof(UpdateChunk));
  Step.Chunks = Chunks.address();
  Step.ChunkSquares = ChunkSquares.address();
  Step.ChunkCount = std::ssize(Cut);
}

const Epilogue &Updater::after(int64_t Batch, int64_t Batches) const {
  int64_t Accumulate = Given.Accumulate;
  bool Ends = (Batch + 1) % Accumulate == 0 || Batch + 1 == Batches;
  return Epilogues[(Batch % Accumulate == 0 ? StartsSum : 0) |
                   (Ends ? EndsSum : 0) | (Batch == 0 ? StartsEpoch : 0)];
}

void Updater::queue(unsigned Roles) {
  Device &Target = Model.device();
  Target.endBatch(describeBatchEnd(Model, Trainer, Sum.address(),
                                   (Roles & StartsSum) != 0));
  if ((Roles & StartsEpoch) != 0)
    Target.commit(Step.State, Good.address(), Step.Weights,
                  static_cast<int64_t>(Model.layout().TotalFloats));
  if (IsSparse)
    sendChunks();
  if ((Roles & EndsSum) != 0)
    Target.update(Step);
  Model.state().commitStatistics();
}

} // namespace gnnc
