#include "runtime/train/Updater.h"

#include "runtime/infer/metrics/Evaluation.h"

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

/// Whether a step changes only the rows of per-node parameters that it touched.
/// With no fanout, a link model on parts samples only to stand in for the whole
/// graph.
static bool leavesOtherRows(const Session &Model, const Settings &Given) {
  return Given.Accumulate == 1 &&
         (!Model.links() || Given.Batch.Neighbours.anyLimit() ||
          !Given.Batch.Time.empty());
}

Updater::Updater(Session &Model, Runner &Trainer, const Settings &Given)
    : Model(Model), Trainer(Trainer), Given(Given),
      Sparse(Model, Trainer, /*Clears=*/!leavesOtherRows(Model, Given)),
      IsSparse(leavesOtherRows(Model, Given) && !Sparse.all().empty()),
      Ops(indexerOn(Model.device(), Model.deviceTables())),
      Average(Model, Given.AverageDecay) {
  // Parameters that the loss does not reach are left out.
  std::set<std::string_view> Whole;
  for (const plan::Buffer &Buffer : Trainer.program().Buffers)
    if (Buffer.Kind == plan::BufferKind::Gradient &&
        !(IsSparse && Buffer.WholeRows))
      Whole.insert(Buffer.Name);
  for (const ParameterSlot &Slot : Model.layout().Slots)
    if (Whole.contains(Slot.Declared->Name))
      Updated.push_back(&Slot);
  for (unsigned Roles = 0; Roles < Epilogues.size(); ++Roles)
    Epilogues[Roles] = [this, Roles] { queue(Roles); };
  // Ranks must stop at the same step, and the CPU has nothing to wait for.
  Trainer.EpilogueChecks = Model.peers().isAlone() && !Model.device().isHost();
  Trainer.EpilogueSums =
      std::ranges::any_of(Model.layout().Slots, &ParameterSlot::isDivided);
  auto IsUpdated = [&](const ParameterSlot &Slot) {
    return Slot.Offset >= Model.layout().LearnedFloats ||
           (std::ranges::count(Updated, &Slot) > 0 && ratesOf(Slot).Rate != 0);
  };
  Trainer.EpilogueTakesSums = EndsAtOnce =
      Given.Accumulate == 1 && !Trainer.EpilogueSums &&
      Trainer.program().Requirements.empty() &&
      std::ranges::all_of(Model.layout().Slots, IsUpdated);
}

UpdateChunk Updater::ratesOf(const ParameterSlot &Slot) const {
  return {.Begin = static_cast<int64_t>(Slot.Offset),
          .Rate = static_cast<float>(Given.Rate.of(Slot.Declared->Name)),
          .Decay = static_cast<float>(Given.Decay.of(Slot.Declared->Name))};
}

size_t Updater::mostChunks() const {
  size_t Count = 0;
  for (const ParameterSlot *Slot : Updated)
    Count += chunksIn(Slot->Count);
  for (const auto &Each : Sparse.all())
    Count += IsSparse
                 ? Sparse.mostTouched(Each) *
                       chunksIn(Trainer.program().Buffers[Each.Buffer].Width)
                 : 0;
  return Count;
}

size_t Updater::squaresOfSums() const {
  const plan::Program &Program = Trainer.program();
  size_t Count = 0;
  for (const plan::Buffer &Each : Program.Buffers)
    if (Each.IsPartialSum && !Model.device().isHost())
      Count += (Each.Width / ColumnsForASquare) + 1;
  return Count;
}

StateCopies Updater::copies() const {
  return {.Learned = (Given.Kind == Optimizer::Sgd ? 2 : 3) +
                     (Given.Accumulate > 1 ? 1 : 0) + Average.copies(),
          .Whole = 1,
          .OtherBytes =
              Sparse.bytes() + (squaresOfSums() * sizeof(double)) +
              (mostChunks() * (sizeof(UpdateChunk) + sizeof(double)))};
}

void Updater::load() {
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
          .DynamicScale = usesLossScaling(Model.plan()) ? 1 : 0,
          .Adam = Given.Adam};
  Average.load();
  Failures = DeviceBuffer(Model.device(),
                          Trainer.program().Requirements.size() * sizeof(float),
                          Purpose);
  for (const ParameterSlot *Slot : Updated) {
    UpdateChunk Next = ratesOf(*Slot);
    // A frozen parameter is left out.
    for (size_t Done = 0; Next.Rate != 0 && Done < Slot->Count;
         Done += Next.Size, Next.Begin += Next.Size) {
      Next.Size = static_cast<int32_t>(
          std::min<size_t>(UpdateChunk::MaxSize, Slot->Count - Done));
      WholeChunks.push_back(Next);
      SharedChunks += Slot->isDivided() ? 0 : 1;
    }
  }
  if (Trainer.EpilogueSums) {
    Step.Ranks = Model.peers().Self.Size;
    RankNorms =
        DeviceBuffer(Model.device(), Step.Ranks * sizeof(float), Purpose);
    Step.RankNorms = RankNorms.address();
  }
  reserveChunks(Step.ChunkCount = std::ssize(WholeChunks));
}

void Updater::reserveChunks(size_t Count) {
  if (Chunks.address() != 0 && Count * sizeof(UpdateChunk) <= Chunks.size())
    return;
  Count = std::max(Count, mostChunks());
  Chunks = DeviceBuffer(Model.device(), Count * sizeof(UpdateChunk),
                        "the optimiser");
  ChunkSquares = DeviceBuffer(Model.device(),
                              (Count + 1 + squaresOfSums()) * sizeof(double),
                              "the optimiser");
  Model.device().upload(Chunks.address(), WholeChunks.data(),
                        WholeChunks.size() * sizeof(UpdateChunk));
  Step.Chunks = Chunks.address();
  Step.ChunkSquares = ChunkSquares.address();
}

void Updater::cutTouchedRows() {
  auto ForEachParameter = [&](const auto &Visit) {
    Step.ChunkCount = std::ssize(WholeChunks);
    for (const auto &Each : Sparse.all()) {
      int64_t Width = Trainer.program().Buffers[Each.Buffer].Width;
      CutRowChunks Cut{
          Each.Touched, Width, static_cast<int64_t>(chunksIn(Width)),
          ratesOf(*Each.Slot),
          pointerTo<UpdateChunk>(Step.Chunks +
                                 (Step.ChunkCount * sizeof(UpdateChunk)))};
      int64_t Count =
          Cut.Whole.Rate == 0 ? 0 : Each.Touched.Size.Most * Cut.Pieces;
      Visit(Count, Cut);
      Step.ChunkCount += Count;
    }
  };
  ForEachParameter([](int64_t, const CutRowChunks &) {});
  reserveChunks(Step.ChunkCount);
  Ops->prepare([&] {
    ForEachParameter([&](int64_t Count, const CutRowChunks &Cut) {
      Ops->forEach({Count}, Cut);
    });
  });
  Ops->queue();
}

// Each rank adds its norm to the others' zeros, so nothing is rounded.
void Updater::shareNorms() {
  Step.OwnChunks = Step.ChunkCount - SharedChunks;
  ChunkNorm Own{Step,
                Step.RankNorms + (Model.peers().Self.Rank * sizeof(float))};
  Own.Of.Chunks += SharedChunks * sizeof(UpdateChunk);
  Own.Of.ChunkCount = Step.OwnChunks;
  Model.device().zero(Step.RankNorms, Step.Ranks * sizeof(float));
  Model.device().measure(Own);
  Model.peers().sum(Step.RankNorms, Step.Ranks);
}

const Epilogue &Updater::after(int64_t Batch, int64_t Batches) const {
  int64_t Accumulate = Given.Accumulate;
  bool Ends = (Batch + 1) % Accumulate == 0 || Batch + 1 == Batches;
  return Epilogues[(Batch % Accumulate == 0 ? StartsSum : 0) |
                   (Ends ? EndsSum : 0) | (Batch == 0 ? StartsEpoch : 0)];
}

void Updater::queue(unsigned Roles) {
  Device &Target = Model.device();
  BatchEnd End =
      describeBatchEnd(Model, Trainer, Sum.address(), (Roles & StartsSum) != 0);
  Commit Statistics = Model.state().statisticsCommit();
  if (EndsAtOnce) {
    Target.endStep({Trainer.takeLastSums(), End, Step, Statistics,
                    (Roles & StartsEpoch) != 0 ? Good.address() : 0});
    return Average.queueUpdate();
  }
  End.Failures = Failures.address();
  for (const plan::Requirement &Each : Trainer.program().Requirements)
    if (Trainer.EpilogueChecks)
      Target.copy(End.Failures + (End.Requirements++ * sizeof(float)),
                  Trainer.addressOf(Each.Failures), sizeof(float));
  Target.endBatch(End);
  if ((Roles & StartsEpoch) != 0)
    Target.commit({Step.State, Good.address(), Step.Weights,
                   static_cast<int64_t>(Model.layout().TotalFloats)});
  if (IsSparse)
    cutTouchedRows();
  if ((Roles & EndsSum) != 0 && Trainer.EpilogueSums)
    shareNorms();
  if ((Roles & EndsSum) != 0) {
    Target.update(Step);
    Average.queueUpdate();
  }
  Target.commit(Statistics);
}

} // namespace gnnc
