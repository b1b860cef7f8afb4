#include "runtime/exec/FixedRunner.h"

namespace gnnc {

FixedRunner::FixedRunner(Workspace &Shared, const plan::Program &Program,
                         FixedInputs &Inputs)
    : Runner(Shared, Program), Inputs(Inputs) {
  for (int Set : UsedSets)
    Capacity.Rows[Set] = Inputs.structure().rows(Set);
  for (int Map : HubMaps)
    Capacity.LongestGroup[Map] = Inputs.structure().longestGroup(Map);
  Current.Sizes = Capacity;
}

size_t FixedRunner::inputBytes() {
  size_t Bytes = 0;
  for (const plan::Buffer &Buffer : Program.Buffers)
    if (isInput(Buffer))
      Bytes += Inputs.claimBytes(Buffer);
  return Bytes;
}

void FixedRunner::load() {
  for (const plan::Buffer &Buffer : Program.Buffers)
    if (isInput(Buffer))
      Inputs.addressOf(Buffer);
  labelRows(Inputs.structure(), Current);
}

int64_t FixedRunner::startPass(uint64_t Epoch) {
  bind();
  return 1;
}

void FixedRunner::run(int64_t Batch, const Epilogue *After) {
  if (!std::exchange(HasInvariants, true))
    Bound->queue(Capacity, /*Once=*/true);
  replay(0, After, [this] { Bound->queue(Capacity, /*Once=*/false); });
}

} // namespace gnnc
