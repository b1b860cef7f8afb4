#include "runtime/train/Updater.h"

#include "runtime/metrics/Evaluation.h"

namespace gnnc {
namespace {

/// Leaves out the parameters that are frozen or that the loss does not reach.
std::vector<UpdateChunk> cutIntoChunks(const ParameterLayout &Layout,
                                       const plan::Program &Train,
                                       const Settings &Given) {
  std::set<std::string_view> Reached;
  for (const plan::Buffer &Buffer : Train.Buffers)
    if (Buffer.Kind == plan::BufferKind::Gradient)
      Reached.insert(Buffer.Name);
  std::vector<UpdateChunk> Chunks;
  for (const ParameterSlot &Slot : Layout.Slots) {
    const std::string &Name = Slot.Declared->Name;
    auto Rate = static_cast<float>(Given.Rate.of(Name));
    auto Decay = static_cast<float>(Given.Decay.of(Name));
    if (Rate == 0 || !Reached.contains(Name))
      continue;
    for (size_t Done = 0; Done < Slot.Count; Done += UpdateChunk::MaxSize) {
      size_t Size = std::min<size_t>(UpdateChunk::MaxSize, Slot.Count - Done);
      Chunks.push_back({static_cast<int64_t>(Slot.Offset + Done),
                        static_cast<int32_t>(Size), Rate, Decay});
    }
  }
  return Chunks;
}

} // namespace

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
  return {.State = Model.state().training(),
          .Loss = Find(plan::ResultKind::Loss, ""),
          .Weight = Find(plan::ResultKind::LossWeight,
                         std::to_string(OnSet - Losses.begin())),
          .Gradients = Model.state().gradients(),
          .Sum = Sum,
          .Count = static_cast<int64_t>(Model.layout().LearnedFloats),
          .First = First ? 1 : 0};
}

StateCopies Updater::copiesFor(const Settings &Given) {
  return {.Learned = (Given.Kind == Optimizer::Sgd ? 2 : 3) +
                     (Given.Accumulate > 1 ? 1 : 0),
          .Whole = 1};
}

Updater::Updater(Session &Model, Runner &Trainer, const Settings &Given)
    : Model(Model), Trainer(Trainer), Accumulate(Given.Accumulate) {
  Device &Target = Model.device();
  const char *Purpose = "the optimiser's state";
  size_t Bytes = Model.layout().LearnedFloats * sizeof(float);
  Good = DeviceBuffer(Target, Model.state().weightBytes(), Purpose);
  FirstMoments = DeviceBuffer::zeroed(Target, Bytes, Purpose);
  if (Given.Kind != Optimizer::Sgd)
    SecondMoments = DeviceBuffer::zeroed(Target, Bytes, Purpose);
  if (Accumulate > 1)
    Sum = DeviceBuffer::zeroed(Target, Bytes, Purpose);
  std::vector<UpdateChunk> Cut =
      cutIntoChunks(Model.layout(), Trainer.program(), Given);
  Chunks = DeviceBuffer::holding(Target, Cut, Purpose);
  ChunkSquares = DeviceBuffer(Target, Cut.size() * sizeof(double), Purpose);

  Step = {.State = Model.state().training(),
          .Weights = Model.state().weights(),
          .Gradients =
              Accumulate > 1 ? Sum.address() : Model.state().gradients(),
          .FirstMoments = FirstMoments.address(),
          .SecondMoments = SecondMoments.address(),
          .Chunks = Chunks.address(),
          .ChunkSquares = ChunkSquares.address(),
          .ChunkCount = std::ssize(Cut),
          .Kind = Given.Kind,
          .Momentum = static_cast<float>(Given.Momentum),
          .ClipNorm = static_cast<float>(Given.ClipNorm),
          .DynamicScale = usesLossScaling(Model.plan()) ? 1 : 0};
  for (unsigned Roles = 0; Roles < Epilogues.size(); ++Roles)
    Epilogues[Roles] = [this, Roles] { queue(Roles); };
}

const Epilogue &Updater::after(int64_t Batch, int64_t Batches) const {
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
  if ((Roles & EndsSum) != 0)
    Target.update(Step);
  Model.state().commitStatistics();
}

} // namespace gnnc
