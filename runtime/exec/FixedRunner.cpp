#include "runtime/exec/FixedRunner.h"

namespace gnnc {

FixedRunner::FixedRunner(Workspace &Shared, const plan::Program &Program,
                         FixedInputs &Inputs)
    : Runner(Shared, Program), Inputs(Inputs),
      Identities(Inputs.identify(Program)) {
  for (int Set : UsedSets)
    Capacity.Rows[Set] = Inputs.structure().rows(Set);
  for (int Map : HubMaps)
    Capacity.LongestGroup[Map] = Inputs.structure().longestGroup(Map);
  Current.Sizes = Capacity;
}

Address FixedRunner::addressOfKept(int Buffer) {
  if (isInput(Program.Buffers[Buffer]))
    return Inputs.addressOf(Program.Buffers[Buffer]);
  return Inputs.addressOfInvariant(Identities[Buffer], bytesOf(Buffer));
}

void FixedRunner::reportKept(MemoryReport &Report) {
  for (int I = 0; I < std::ssize(Program.Buffers); ++I) {
    const plan::Buffer &Buffer = Program.Buffers[I];
    if (!Inputs.claim(Identities[I]))
      continue;
    if (Buffer.Kind == plan::BufferKind::Invariant)
      Report.Invariants += paddedSize(bytesOf(I));
    else if (isInput(Buffer) && !Inputs.isUsedInPlace(Buffer))
      Report.Inputs += paddedSize(bytesOf(I));
  }
}

void FixedRunner::load() {
  labelRows(Inputs.structure(), Current);
  bind();
  Bound->queue(Capacity, /*Once=*/true);
  for (const plan::Step &Step : Program.Steps)
    if (!Step.Once)
      for (int Buffer : Step.Buffers)
        Inputs.keep(Program.Buffers[Buffer]);
  for (const plan::Result &Result : Program.Results)
    Inputs.keep(Program.Buffers[Result.Buffer]);
}

int64_t FixedRunner::startPass(uint64_t Epoch) {
  bind();
  return 1;
}

void FixedRunner::run(int64_t Batch, const Epilogue *After) {
  replay(0, After, [this] { Bound->queue(Capacity, /*Once=*/false); });
}

void FixedRunner::trace(int64_t Batch, const StepWatcher &Watcher) {
  for (size_t Step = 0; Step < Program.Steps.size(); ++Step) {
    if (Program.Steps[Step].Once)
      Watcher(Step, true);
    else
      queueWatched(Step, Watcher);
  }
}

} // namespace gnnc
