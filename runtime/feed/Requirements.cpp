#include "runtime/feed/Requirements.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/data/Shards.h"
#include "runtime/engine/Witness.h"
#include "runtime/support/Error.h"

namespace gnnc {

namespace {

/// The first row of a batch that fails a requirement, if any does.
struct FailedRow {
  int32_t Found = 0;
  /// Its number in the whole table, if it is a table's.
  int32_t Global = 0;
  float Shown = 0;
};

} // namespace

static FailedRow findFailedRow(const Runner &Program,
                               const plan::Requirement &Wanted) {
  const std::optional<Witness> Found =
      findWitness(Program.program(), Wanted, Program.device(), Program.sizes(),
                  [&](BufferId Id) { return Program.addressOf(Id); });
  if (!Found)
    return {};
  RowList Labels;
  return {1, Wanted.Labels ? Program.labels(Wanted, Labels)[Found->Row] : 0,
          Found->Shown};
}

std::string nameRow(const Runner &Program, SetId Set, int32_t Global) {
  if (Set == plan::None)
    return "";
  const plan::Set &Whole = Program.plan().Sets[wholeSetOf(Program.plan(), Set)];
  // The rows of a derived set are not the user's.
  if (Whole.Kind != plan::SetKind::Table)
    return " for a row of " + Whole.Name;
  const data::Dataset &Data = Program.dataset();
  const data::Table &Table = Data.Tables[Whole.Table];
  const int32_t Id = data::localRow(Table, Global);
  if (Id < 0)
    return "";
  std::string Of = " of " + quote(Table.Name);
  if (Table.Kind != plan::TableKind::Edges)
    return (Table.Kind == plan::TableKind::Nodes ? " for the node "
                                                 : " for the graph ") +
           quote((*Table.Ids)[Id]) + Of;
  auto End = [&](int Nodes, data::NodeId Node) {
    return quote((*Data.Tables[Nodes].Ids)[data::rowOf(Node)]);
  };
  return " for the edge from " + End(Table.SourceTable, (*Table.Sources)[Id]) +
         " to " + End(Table.DestinationTable, (*Table.Destinations)[Id]) + Of;
}

void checkRequirement(const Runner &Program, const plan::Requirement &Wanted) {
  FailedRow Failed = findFailedRow(Program, Wanted);
  // A sample reaches rows whose ids only other parts have.
  const data::Dataset &Data = Program.dataset();
  const bool Asks = Data.Part && Program.program().Mode == plan::Mode::Sampled;
  if (Asks)
    Failed =
        std::ranges::max(Data.Peers->gatherOne(Failed), {}, &FailedRow::Found);
  if (Failed.Found == 0)
    return;
  std::string Row = nameRow(Program, Wanted.Set, Failed.Global);
  if (Asks)
    Row = std::ranges::max(Data.Peers->gatherBytes(Row));
  throw Error(describeBreach(Program.program(), Wanted, Failed.Shown) + Row);
}

} // namespace gnnc
