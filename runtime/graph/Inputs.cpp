#include "runtime/graph/Inputs.h"

#include "runtime/graph/SetInfo.h"
#include "runtime/graph/TimeInputs.h"
#include "runtime/support/Error.h"
#include "runtime/support/Half.h"

#include <fmt/format.h>

#include <cmath>

namespace gnnc {
namespace {

using plan::BufferKind;
using plan::ElementType;

template <typename T, typename Function>
void convertRows(const data::Field &Field, RowSpan Rows, T *To,
                 Function Convert) {
  constexpr size_t Ahead = 8, LineFloats = 16, MostLines = 8;
  const float *All = Field.Floats->data();
  size_t Width = Field.Width;
  for (size_t I = 0; I < Rows.size(); ++I, To += Width) {
    if (I + Ahead < Rows.size() && Rows[I + Ahead] >= 0)
      for (size_t K = 0; K < std::min(Width, MostLines * LineFloats);
           K += LineFloats)
        __builtin_prefetch(All + (Rows[I + Ahead] * Width) + K);
    if (Rows[I] < 0)
      std::fill_n(To, Width, T{});
    else
      std::ranges::transform(std::span(All + (Rows[I] * Width), Width), To,
                             Convert);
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

} // namespace

bool isInput(const plan::Buffer &Buffer) {
  switch (Buffer.Kind) {
  case BufferKind::Field:
  case BufferKind::Index:
  case BufferKind::Offsets:
  case BufferKind::WorkList:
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
          Input.Map,  Input.Order,
          Input.List};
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
      Graph.rows(Input.Set) == 0 || !Graph.isInInputOrder(Input.Set) ||
      asTimeInput(Input))
    return nullptr;
  return &Graph.tableOf(Input.Set).field(Input.Name).Floats;
}

void checkInputFits(Structure &Graph, const plan::Buffer &Input) {
  if (Input.Kind != BufferKind::Field || Input.Type != ElementType::F16 ||
      Input.Name == plan::LinkLabel)
    return;
  const data::Table &Table =
      Graph.dataset().Tables[rootTable(Graph.plan(), Input.Set)];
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

void prepareInput(Structure &Graph, const plan::Buffer &Input) {
  if (Input.Kind == BufferKind::Index)
    Graph.values(Input.Map);
  else if (Input.Kind == BufferKind::TrainMask)
    Graph.splits(Input.Set);
  else if (std::optional<TimeInput> Timed = asTimeInput(Input))
    prepareTimeInput(Graph, *Timed);
  else if (isMadeOf(Graph.plan(), Input.Set, plan::SetKind::Entries) &&
           Input.Kind == BufferKind::Field)
    Graph.entries(Input.Set);
  else if (Input.Kind == BufferKind::Field && !findInPlace(Graph, Input))
    Graph.tableRows(Input.Set);
  else if (Input.Map != plan::None && Input.Kind != BufferKind::Degree)
    Graph.offsets(Input.Map);
  if (Input.Order != plan::None)
    Graph.order(Input.Order);
}

void writeFieldRows(const data::Field &Field, RowSpan Rows, ElementType Type,
                    void *To) {
  if (Type == ElementType::F32)
    convertRows(Field, Rows, static_cast<float *>(To), std::identity());
  else if (Type == ElementType::BF16)
    convertRows(Field, Rows, static_cast<uint16_t *>(To),
                [](float X) { return toBF16(X); });
  else
    convertRows(Field, Rows, static_cast<uint16_t *>(To),
                [](float X) { return toF16(X); });
}

void writeInput(Structure &Graph, const plan::Buffer &Input, void *To) {
  switch (Input.Kind) {
  case BufferKind::Field:
    if (Input.Name == plan::LinkLabel)
      return Graph.writeLinkLabels(Input.Set, static_cast<float *>(To));
    if (std::optional<TimeInput> Timed = asTimeInput(Input))
      return writeTimeInput(Graph, *Timed, static_cast<float *>(To));
    if (isMadeOf(Graph.plan(), Input.Set, plan::SetKind::Entries)) {
      std::ranges::copy(Graph.entries(Input.Set).Values,
                        static_cast<float *>(To));
      return;
    }
    return writeFieldRows(Graph.tableOf(Input.Set).field(Input.Name),
                          Graph.tableRows(Input.Set), Input.Type, To);
  case BufferKind::Index:
    return writeIndex(Graph, Input, static_cast<int32_t *>(To));
  case BufferKind::Offsets:
    std::ranges::copy(Graph.offsets(Input.Map), static_cast<int64_t *>(To));
    return;
  case BufferKind::WorkList:
    writeList(Graph.plan().Lists[Input.List], Graph.offsets(Input.Map), To);
    return;
  case BufferKind::TrainMask:
    std::ranges::transform(
        Graph.splits(Input.Set), static_cast<float *>(To),
        [](data::Split Row) { return Row == data::Split::Train ? 1.F : 0.F; });
    return;
  case BufferKind::RowCount:
    *static_cast<int64_t *>(To) = Graph.rows(Input.Set);
    return;
  case BufferKind::Degree:
    return Graph.writeDegrees(Input.Map, static_cast<float *>(To));
  default:
    return Graph.writeCounts(Input.Map, static_cast<float *>(To));
  }
}

} // namespace gnnc
