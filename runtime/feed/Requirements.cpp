#include "runtime/feed/Requirements.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc {

/// Such as " for the node `b` of `paper`".
static std::string nameRow(const Runner &Program,
                           const plan::Requirement &Wanted, int64_t Row) {
  SetId Set = Wanted.Set;
  if (Set == plan::None)
    return "";
  const plan::Set &Whole = Program.plan().Sets[wholeSetOf(Program.plan(), Set)];
  // The rows of a derived set are not the user's.
  if (Whole.Kind != plan::SetKind::Table)
    return " for a row of " + Whole.Name;
  const data::Dataset &Data = Program.dataset();
  const data::Table &Table = Data.Tables[Whole.Table];
  RowList Scratch;
  int32_t Id = Program.labels(Wanted, Scratch)[Row];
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
  std::vector<float> Scratch;
  if (viewOnHost(Program.device(), Program.addressOf(Wanted.Failures), 1,
                 Scratch)[0] == 0)
    return;
  int64_t Width = Program.program().Buffers[Wanted.Witness].Width;
  int64_t Rows =
      Wanted.Set == plan::None ? 1 : Program.sizes().Rows[Wanted.Set];
  std::span<const float> Witness =
      viewOnHost(Program.device(), Program.addressOf(Wanted.Witness),
                 Rows * Width, Scratch);
  for (int64_t Row = 0; Row < Rows; ++Row) {
    if (Witness[Row * Width] == 0)
      continue;
    std::string Shown =
        Width > 1 ? fmt::format(" ({:g})", Witness[(Row * Width) + 1]) : "";
    throw Error(Wanted.Place + ": " + Wanted.Message + Shown +
                nameRow(Program, Wanted, Row));
  }
}

} // namespace gnnc
