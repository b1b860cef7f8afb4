#include "runtime/exec/Shape.h"

#include "runtime/graph/Inputs.h"

#include <algorithm>
#include <set>

namespace gnnc {
namespace {

std::vector<int> withoutNone(std::set<int> Numbers) {
  Numbers.erase(plan::None);
  return {Numbers.begin(), Numbers.end()};
}

/// With the sampled sets that a composed map passes through.
void addDomains(const plan::Plan &Plan, int Map, std::set<int> &Sets) {
  Sets.insert(Plan.Maps[Map].From);
  if (int Next = Plan.Maps[Map].Second;
      Next != plan::None &&
      Plan.Sets[Plan.Maps[Next].From].Kind == plan::SetKind::Sampled)
    addDomains(Plan, Next, Sets);
}

} // namespace

std::vector<int> setsUsedBy(const plan::Plan &Plan,
                            const plan::Program &Program) {
  std::set<int> Sets;
  auto AddExtent = [&](int Extent) {
    if (Extent != plan::None)
      Sets.insert(Plan.Extents[Extent].Sets.begin(),
                  Plan.Extents[Extent].Sets.end());
  };
  for (const plan::Buffer &Buffer : Program.Buffers) {
    Sets.insert({Buffer.Set, rowSetOf(Plan, Buffer)});
    if (Buffer.Map != plan::None && Buffer.Kind != plan::BufferKind::Degree)
      addDomains(Plan, Buffer.Map, Sets);
    AddExtent(Buffer.Extent);
  }
  for (const plan::Step &Step : Program.Steps) {
    Sets.insert(Step.Set);
    for (const plan::Work &Each : Step.Arithmetic)
      Sets.insert(Each.Set);
    AddExtent(Step.Tasks);
  }
  for (const plan::Result &Result : Program.Results)
    Sets.insert(Result.Set);
  return withoutNone(std::move(Sets));
}

std::vector<int> hubMapsOf(const plan::Program &Program) {
  std::set<int> Maps;
  for (const plan::Step &Step : Program.Steps)
    Maps.insert(Step.HubMap);
  return withoutNone(std::move(Maps));
}

int64_t countOf(const plan::Extent &Extent, std::span<const int64_t> Rows) {
  int64_t Total = Extent.Constant;
  for (int Set : Extent.Sets)
    Total += Extent.Scale * Rows[Set];
  int64_t Units = (Total + Extent.Grain - 1) / Extent.Grain;
  return std::max<int64_t>(std::min(Units, Extent.Limit), 1);
}

size_t elementBytes(const plan::Buffer &Buffer) {
  switch (Buffer.Type) {
  case plan::ElementType::F16:
  case plan::ElementType::BF16:
    return 2;
  case plan::ElementType::I64:
    return 8;
  default:
    return 4;
  }
}

int64_t bufferRows(const plan::Plan &Plan, const plan::Buffer &Buffer,
                   std::span<const int64_t> Rows) {
  if (int Set = rowSetOf(Plan, Buffer); Set != plan::None)
    return Rows[Set] + (Buffer.Kind == plan::BufferKind::Offsets ? 1 : 0);
  return Buffer.Extent == plan::None
             ? 1
             : countOf(Plan.Extents[Buffer.Extent], Rows);
}

size_t bufferBytes(const plan::Plan &Plan, const plan::Buffer &Buffer,
                   std::span<const int64_t> Rows) {
  return saturatingProduct(
      std::max<int64_t>(bufferRows(Plan, Buffer, Rows), 1),
      saturatingProduct(Buffer.Width, elementBytes(Buffer)));
}

double operationsOf(const plan::Step &Step, std::span<const int64_t> Rows) {
  double Total = 0;
  for (auto [Set, Operations] : Step.Arithmetic)
    Total += static_cast<double>(Operations) *
             static_cast<double>(Set == plan::None ? 1 : Rows[Set]);
  return Total;
}

size_t bytesOf(const plan::Plan &Plan, const plan::Program &Program,
               const plan::Step &Step, std::span<const int64_t> Rows) {
  // A field that is read by slot has more rows than the step touches.
  int64_t MostRows = 0;
  for (const plan::Work &Each : Step.Arithmetic)
    MostRows = std::max(MostRows, Each.Set == plan::None ? 1 : Rows[Each.Set]);
  size_t Total = 0;
  for (int Number : Step.Buffers) {
    const plan::Buffer &Buffer = Program.Buffers[Number];
    size_t Bytes = bufferBytes(Plan, Buffer, Rows);
    Total +=
        Buffer.Kind == plan::BufferKind::Field
            ? std::min(Bytes, MostRows * Buffer.Width * elementBytes(Buffer))
            : Bytes;
  }
  return Total;
}

size_t saturatingProduct(size_t Left, size_t Right) {
  constexpr size_t Limit = size_t{1} << 48;
  return Right != 0 && Left > Limit / Right ? Limit : Left * Right;
}

} // namespace gnnc
