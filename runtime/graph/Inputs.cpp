#include "runtime/graph/Inputs.h"

#include "runtime/support/Error.h"
#include "runtime/support/Half.h"

#include <fmt/format.h>

#include <cmath>

namespace gnnc {
namespace {

using plan::BufferKind;
using plan::ElementType;

const data::Table &tableOf(Structure &Graph, const plan::Buffer &Input) {
  return Graph.dataset().Tables[Graph.plan().Sets[Input.Set].Table];
}

void writeField(Structure &Graph, const plan::Buffer &Input, void *To) {
  const data::Field &Field = tableOf(Graph, Input).field(Input.Name);
  std::span<const float> All = Field.Floats->span();
  auto *Floats = static_cast<float *>(To);
  auto *Halves = static_cast<uint16_t *>(To);
  for (int32_t Row : Graph.globalIds(Input.Set)) {
    auto Values = All.subspan(Row * Field.Width, Field.Width);
    if (Input.Type == ElementType::F32) {
      Floats = std::ranges::copy(Values, Floats).out;
    } else if (Input.Type == ElementType::BF16) {
      Halves = std::ranges::transform(Values, Halves, toBF16).out;
    } else {
      Halves = std::ranges::transform(Values, Halves, toF16).out;
    }
  }
}

void writeIndex(Structure &Graph, const plan::Buffer &Input, int32_t *To) {
  RowSpan Values = Graph.values(Input.Map);
  if (Input.Order == plan::None)
    std::ranges::copy(Values, To);
  else
    std::ranges::transform(Graph.order(Input.Order), To,
                           [&](int32_t Row) { return Values[Row]; });
}

void writeGroupSizes(std::span<const int64_t> Offsets, float *To) {
  for (size_t Group = 0; Group + 1 < Offsets.size(); ++Group)
    To[Group] = static_cast<float>(Offsets[Group + 1] - Offsets[Group]);
}

} // namespace

bool isInput(const plan::Buffer &Buffer) {
  switch (Buffer.Kind) {
  case BufferKind::Field:
  case BufferKind::Index:
  case BufferKind::Offsets:
  case BufferKind::Count:
  case BufferKind::Degree:
  case BufferKind::TrainMask:
  case BufferKind::RowCount:
    return true;
  default:
    return false;
  }
}

InputKey inputKey(const plan::Buffer &Input) {
  return {Input.Kind, Input.Kind == BufferKind::Field ? Input.Name : "",
          Input.Type, Input.Map == plan::None ? Input.Set : plan::None,
          Input.Map,  Input.Order};
}

int rowSetOf(const plan::Plan &Plan, const plan::Buffer &Buffer) {
  switch (Buffer.Kind) {
  case BufferKind::Index:
    return Plan.Maps[Buffer.Map].From;
  case BufferKind::Offsets:
  case BufferKind::Count:
  case BufferKind::Degree:
    return Plan.Maps[Buffer.Map].To;
  case BufferKind::RowCount:
    return plan::None;
  default:
    return Buffer.Set;
  }
}

const Lazy<Array<float>> *findInPlace(Structure &Graph,
                                      const plan::Buffer &Input) {
  if (Input.Kind != BufferKind::Field || Input.Type != ElementType::F32 ||
      Graph.rows(Input.Set) == 0 || !Graph.isInInputOrder(Input.Set))
    return nullptr;
  return &tableOf(Graph, Input).field(Input.Name).Floats;
}

void checkInputFits(Structure &Graph, const plan::Buffer &Input) {
  if (Input.Kind != BufferKind::Field || Input.Type != ElementType::F16)
    return;
  const data::Table &Table = tableOf(Graph, Input);
  const data::Field &Field = Table.field(Input.Name);
  std::span<const float> Values = Field.Floats->span();
  auto Found = std::ranges::find_if(Values, [](float Value) {
    return std::abs(Value) >= F16Overflow && std::isfinite(Value);
  });
  if (Found != Values.end())
    throw Error(fmt::format(
        "{}.{} holds {} in the row {}, which is too big for f16 (at most "
        "65504); rescale the data, or compile with --precision bf16 or f32",
        Table.Name, Field.Name, *Found,
        quote((*Table.Ids)[(Found - Values.begin()) / Field.Width])));
}

void writeInput(Structure &Graph, const plan::Buffer &Input, void *To) {
  switch (Input.Kind) {
  case BufferKind::Field:
    return writeField(Graph, Input, To);
  case BufferKind::Index:
    return writeIndex(Graph, Input, static_cast<int32_t *>(To));
  case BufferKind::Offsets:
    std::ranges::copy(Graph.offsets(Input.Map), static_cast<int64_t *>(To));
    return;
  case BufferKind::TrainMask:
    std::ranges::transform(
        Graph.splits(Input.Set), static_cast<float *>(To),
        [](data::Split Row) { return Row == data::Split::Train ? 1.F : 0.F; });
    return;
  case BufferKind::RowCount:
    *static_cast<int64_t *>(To) = Graph.rows(Input.Set);
    return;
  default:
    return writeGroupSizes(Graph.offsets(Input.Map), static_cast<float *>(To));
  }
}

} // namespace gnnc
