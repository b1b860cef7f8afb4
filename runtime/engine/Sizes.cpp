#include "runtime/engine/Sizes.h"

#include "runtime/device/Device.h"

#include <algorithm>

namespace gnnc {

int64_t countOf(const plan::Extent &Extent, const Sizes &Of) {
  int64_t Total = Extent.Constant;
  for (SetId Set : Extent.Sets)
    Total += Extent.Scale * Of.Rows[Set];
  if (Extent.List != plan::None)
    Total += Extent.Scale * Of.Lists[Extent.List].Items[0];
  int64_t Units = (Total + Extent.Grain - 1) / Extent.Grain;
  return std::max<int64_t>(std::min(Units, Extent.Limit), 1);
}

static int64_t haloRows(const plan::Plan &Plan, const plan::Buffer &Buffer,
                        SetId Set, const Sizes &Of) {
  bool HasRoom = Buffer.HasHalo ||
                 (isInput(Buffer) && (Buffer.Kind != plan::BufferKind::Field ||
                                      isEdgeSet(Plan, Set)));
  return HasRoom && !Of.HaloRows.empty() ? Of.HaloRows[Set] : 0;
}

int64_t bufferRows(const plan::Plan &Plan, const plan::Buffer &Buffer,
                   const Sizes &Of) {
  if (Buffer.List != plan::None)
    return Buffer.Kind == plan::BufferKind::WorkList
               ? Of.Lists[Buffer.List].room(Plan.Lists[Buffer.List])
               : Of.Lists[Buffer.List].Pieces;
  if (SetId Set = rowSetOf(Plan, Buffer); Set)
    return Of.Rows[Set] + haloRows(Plan, Buffer, Set, Of) +
           (Buffer.Kind == plan::BufferKind::Offsets ? 1 : 0);
  if (Buffer.Extent == plan::None)
    return 1;
  int64_t Launches = Buffer.HasHalo && !Of.HaloRows.empty() ? 2 : 1;
  return Launches * countOf(Plan.Extents[Buffer.Extent], Of);
}

size_t bufferBytes(const plan::Plan &Plan, const plan::Buffer &Buffer,
                   const Sizes &Of) {
  return saturatingProduct(
      std::max<int64_t>(bufferRows(Plan, Buffer, Of), 1),
      saturatingProduct(Buffer.Width, elementBytes(Buffer)));
}

void readListSize(const plan::Plan &Plan, const plan::Buffer &List,
                  Device &Target, Address At, Sizes &Into) {
  GnncWorkHeader Header{};
  Target.download(&Header, At, sizeof(Header));
  Into.Lists[List.List] = sizeOfList(Header, Into.Rows[Plan.Maps[List.Map].To]);
}

StepCost costOf(const plan::Plan &Plan, const plan::Program &Program,
                const plan::Step &Step, const Sizes &Of) {
  StepCost Cost;
  int64_t MostRows = 0;
  for (auto [Set, Operations] : Step.Arithmetic) {
    int64_t Rows = Set ? Of.Rows[Set] : 1;
    Cost.Operations +=
        static_cast<double>(Operations) * static_cast<double>(Rows);
    MostRows = std::max(MostRows, Rows);
  }
  for (BufferId Id : Step.Buffers) {
    const plan::Buffer &Buffer = Program.Buffers[Id];
    size_t Bytes = bufferBytes(Plan, Buffer, Of);
    // A field that is read by slot has more rows than the step touches.
    Cost.Bytes +=
        Buffer.Kind == plan::BufferKind::Field
            ? std::min(Bytes, MostRows * Buffer.Width * elementBytes(Buffer))
            : Bytes;
  }
  return Cost;
}

double costOf(const plan::Plan &Plan, const plan::Program &Program,
              const Sizes &Of) {
  double Total = 0;
  for (const plan::Step &Step : Program.Steps)
    if (!Step.Once && Step.Kind != plan::StepKind::AllReduce)
      Total += costOf(Plan, Program, Step, Of).inOperations();
  return Total;
}

size_t saturatingProduct(size_t Left, size_t Right) {
  constexpr size_t Limit = size_t{1} << 48;
  return Right != 0 && Left > Limit / Right ? Limit : Left * Right;
}

} // namespace gnnc
