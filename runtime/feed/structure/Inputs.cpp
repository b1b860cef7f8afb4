#include "runtime/feed/structure/Inputs.h"

#include "runtime/data/Times.h"
#include "runtime/support/Error.h"
#include "runtime/support/Half.h"

#include <fmt/format.h>

#include <cmath>

namespace gnnc {

std::optional<TimeInput> asTimeInput(const plan::Buffer &Buffer) {
  if (Buffer.Kind == plan::BufferKind::Field)
    if (auto Value = plan::timeValueNamed(Buffer.Name))
      return TimeInput{std::move(*Value), Buffer.Set};
  return std::nullopt;
}

std::vector<TimeInput> timeInputsOf(const plan::Plan &Plan) {
  std::vector<TimeInput> Found;
  for (const plan::Program &Program : Plan.OnCpu)
    if (takesWholeSets(Program.Mode))
      for (const plan::Buffer &Buffer : Program.Buffers)
        if (std::optional<TimeInput> Input = asTimeInput(Buffer))
          Found.push_back(std::move(*Input));
  return Found;
}

bool readsAges(const plan::Plan &Plan) {
  return std::ranges::any_of(timeInputsOf(Plan), [](const TimeInput &Input) {
    return Input.Value.Function == plan::TimeFunction::Age;
  });
}

int64_t presentTime(const plan::Plan &Plan, const data::Dataset &Data,
                    std::string_view Time) {
  int64_t Latest = data::Always;
  for (int Table : reachedTables(Plan)) {
    const data::Field *Times = data::timeField(Data.Tables[Table], Time);
    if (!Times)
      continue;
    Latest = std::max(Latest, Times->LatestOfAll);
    for (int64_t Each : *Times->Times)
      Latest = std::max(Latest, Each);
  }
  return Latest < data::Now ? Latest + 1 : data::Now;
}

void checkInputFits(const plan::Plan &Plan, const data::Dataset &Data,
                    const plan::Buffer &Input) {
  if (Input.Kind != plan::BufferKind::Field ||
      Input.Type != plan::ElementType::F16 || Input.Name == plan::LinkLabel)
    return;
  const data::Table &Table = Data.Tables[rootTable(Plan, Input.Set)];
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

} // namespace gnnc
