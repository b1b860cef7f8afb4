#include "runtime/batch/ResidentGraphs.h"

#include "runtime/exec/Shape.h"
#include "runtime/graph/SetInfo.h"

namespace gnnc {
namespace {

RowList allGraphs(const PackedGraphs &Packed) {
  RowList Graphs;
  fillIdentity(Graphs, Packed.graphCount());
  return Graphs;
}

} // namespace

ResidentGraphs::ResidentGraphs(const plan::Plan &Plan,
                               const data::Dataset &Data, Device &Target,
                               const PackedGraphs &Packed)
    : Target(Target), Rules(Plan, Packed.graphTable()),
      Inputs(Plan, Data, Target, Packed, allGraphs(Packed)) {}

bool ResidentGraphs::load(std::span<const plan::Program *const> Programs,
                          size_t Budget) {
  std::map<InputKey, const plan::Buffer *> Sliced;
  for (const plan::Program *Program : Programs)
    for (const plan::Buffer &Buffer : Program->Buffers)
      if (Rules.ruleFor(Buffer))
        Sliced.emplace(inputKey(Buffer), &Buffer);

  // Bounds avoid deriving the sets of a dataset that is far too big.
  const plan::Plan &Plan = Inputs.structure().plan();
  std::vector<int64_t> TableRows;
  for (const data::Table &Table : Inputs.structure().dataset().Tables)
    TableRows.push_back(Table.Rows);
  std::vector<int64_t> Rows = boundRows(Plan, TableRows);
  size_t Bytes = 0;
  for (const auto &[Key, Input] : Sliced)
    Bytes += bufferBytes(Plan, *Input, Rows);
  if (Bytes > Budget || std::ranges::max(Rows) > INT32_MAX)
    return false;

  for (const auto &[Key, Input] : Sliced) {
    Inputs.addressOf(*Input);
    Inputs.keep(*Input);
    SliceRule Rule = *Rules.ruleFor(*Input);
    loadStarts(Rule.Rows);
    loadStarts(Rule.Values);
  }
  Inputs.finishLoading();
  return true;
}

void ResidentGraphs::loadStarts(int Set) {
  if (Set == plan::None || StartsBySet.contains(Set))
    return;
  Starts &Loaded = StartsBySet[Set];
  Loaded.OnHost = Inputs.structure().graphStarts(Set);
  Loaded.OnDevice =
      DeviceBuffer::holding(Target, Loaded.OnHost, "the packed dataset");
}

const ResidentGraphs::Starts *ResidentGraphs::startsOf(int Set) const {
  auto Found = StartsBySet.find(Set);
  return Found == StartsBySet.end() ? nullptr : &Found->second;
}

} // namespace gnnc
