#include "runtime/feed/BatchBuilder.h"

namespace gnnc {

BatchInputs::BatchInputs(const plan::Program &Program,
                         const BatchSource &Source, FixedInputs &Whole)
    : Plan(Whole.structure().plan()), Program(Program), Source(Source) {
  std::ranges::copy_if(Program.Sets, std::back_inserter(Sets),
                       [&](SetId Set) { return Source.varies(Set); });
  std::ranges::copy_if(
      Program.Inputs, std::back_inserter(Buffers), [&](BufferId Id) {
        return varies(Program.Buffers[Id]) &&
               Program.Buffers[Id].Kind != plan::BufferKind::RowCount;
      });
  for (const plan::IndexStep &Step : Program.IndexSteps)
    for (BufferId Id : Step.Reads)
      if (varies(Program.Buffers[Step.Writes[0]]) &&
          !varies(Program.Buffers[Id]))
        Constants.try_emplace(
            Program.Buffers[Id].Content,
            std::span(static_cast<const char *>(Whole.onHost(Program, Id)),
                      Whole.rows(Program, domainOf(Plan, Program.Buffers[Id])) *
                          sizeof(int32_t)));
}

BatchBuilder::BatchBuilder(const BatchInputs &Wanted, Indexer &Ops)
    : Found(Wanted.Plan), Addresses(Wanted.Program.Buffers.size()),
      Wanted(Wanted), Graph(Wanted.Source.newStructure(Ops)),
      Indexes(Wanted.Plan, Ops, *this) {}

std::optional<const void *> BatchBuilder::find(const plan::Buffer &Input,
                                               void *To) {
  if (auto Constant = Wanted.Constants.find(Input.Content);
      Constant != Wanted.Constants.end())
    return Graph->indexer().table(Constant->second).Data;
  return Graph->find(Input, To);
}

void BatchBuilder::select(const BatchColumns &Batch) {
  Indexes.clear();
  Graph->start(Batch);
  for (SetId Set : Wanted.Sets) {
    Count Rows = Indexes.rows(Wanted.Program, Set);
    Found.Rows[Set] = Rows.Most;
    if (!Graph->indexer().isHost())
      Found.RowsInUse[Set] = toAddress(
          Rows.InUse ? Rows.InUse : Graph->indexer().store(Rows).InUse);
  }
}

void BatchBuilder::buildInputs() {
  Indexes.buildAll(Wanted.Program, Wanted.Buffers, Addresses, Found);
}

} // namespace gnnc
