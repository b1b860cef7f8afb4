#include "runtime/exec/FixedRunner.h"

#include "runtime/graph/SetInfo.h"

namespace gnnc {

FixedRunner::FixedRunner(Workspace &Shared, const plan::Program &Program,
                         FixedInputs &Inputs)
    : Runner(Shared, Program), Inputs(Inputs),
      Identities(Inputs.identify(Program)),
      Trains(std::ranges::count(Program.Results, plan::ResultKind::Loss,
                                &plan::Result::Kind) > 0) {
  for (int Set : UsedSets)
    Capacity.Rows[Set] = Inputs.structure().rows(Set);
  for (int List : UsedLists)
    Capacity.Lists[List] = Inputs.structure().listSize(List);
  Current.Sizes = Capacity;
  for (bool Divided : {false, true})
    labelRows(Inputs.structure(), Current, Divided);
}

bool FixedRunner::divides(int Set) const {
  return isMadeOf(plan(), Set, plan::SetKind::Sampled);
}

Address FixedRunner::addressOfKept(int Buffer) {
  if (isInput(Program.Buffers[Buffer]))
    return Inputs.addressOf(Program.Buffers[Buffer], isFar());
  return Inputs.addressOfInvariant(Identities[Buffer], bytesOf(Buffer),
                                   isFar());
}

void FixedRunner::reportKept(MemoryReport &Report) {
  for (int I = 0; I < std::ssize(Program.Buffers); ++I) {
    const plan::Buffer &Buffer = Program.Buffers[I];
    if (isInput(Buffer))
      Inputs.report(Buffer, Identities[I], isFar(), Report);
    else if (Buffer.Kind == plan::BufferKind::Invariant &&
             Report.Counted.emplace(&Inputs, Identities[I]).second)
      (isFar() ? Report.Far : Report.Invariants) += paddedSize(bytesOf(I));
  }
}

void FixedRunner::load() {
  bind();
  queueOnce(Capacity);
  for (const plan::Step &Step : Program.Steps)
    if (!Step.Once || (Trains && KeepsInputs))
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
  queueBatch(0, Capacity, After);
}

} // namespace gnnc
