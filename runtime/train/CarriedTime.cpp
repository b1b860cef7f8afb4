#include "runtime/train/CarriedTime.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/data/Times.h"
#include "runtime/feed/structure/Inputs.h"
#include "runtime/support/Error.h"
#include "runtime/support/RunFiles.h"
#include "runtime/train/RunFolder.h"

#include <fmt/format.h>

namespace gnnc {
namespace {

constexpr const char *BoundKey = "gnnc.time";
constexpr const char *SplitKey = "gnnc.split_time";
constexpr const char *UnitKey = "gnnc.time_unit";

/// "dates" or "integers", or nothing if no result depends on which.
std::string timeUnitOf(const Session &Model) {
  if (timeInputsOf(Model.plan()).empty())
    return "";
  if (data::holdsDates(Model.dataset()))
    return "dates";
  for (const data::Table &Table : Model.dataset().Tables)
    if (std::ranges::any_of(Table.Fields, data::hasTimes))
      return "integers";
  return "";
}

/// The last of them counts.
std::string timeAmong(std::span<const plan::Setting> Settings) {
  std::string Time;
  for (const plan::Setting &Each : Settings)
    if (Each.Key == "time")
      Time = Each.Value;
  return Time;
}

bool isFirstFormat(const WeightsFile &Weights) {
  const std::string *Version = Weights.metadata(weight_keys::Version);
  return Version && *Version == "1";
}

/// Weights of format 1 have their bound in their run folder's settings. Without
/// that folder it is not known.
std::optional<std::string> boundOf(const WeightsFile &Weights) {
  if (const std::string *Bound = Weights.metadata(BoundKey))
    return *Bound;
  if (!isFirstFormat(Weights))
    return "";
  const std::filesystem::path Path = Weights.name();
  if (std::ranges::count(run_files::All, Path.filename().string()) > 0)
    if (std::optional<RunFlags> Run = RunFolder::flagsOf(Path.parent_path()))
      return Run->Time;
  return std::nullopt;
}

/// If the model names no bound, but could have been given one as a flag.
void askForBound(const plan::Plan &Plan, const WeightsFile &Weights) {
  if (Plan.Seeds == plan::None || !timeAmong(Plan.Declared.Settings).empty())
    return;
  for (const plan::Field &Field :
       Plan.Declared.Tables[rootTable(Plan, Plan.Seeds)].Fields)
    if (Field.Kind == plan::FieldKind::Time)
      throw Error(fmt::format(
          "{} is of format 1, which does not say whether it was trained under "
          "a time bound; give its run folder, or --time {}, or --time none",
          Weights.name(), Field.Name));
}

} // namespace

void recordTime(const Settings &Chosen, const Session &Model,
                TensorMetadata &Metadata) {
  const SessionOptions &Options = Model.options();
  if (std::string Unit = timeUnitOf(Model); !Unit.empty())
    Metadata[UnitKey] = Unit;
  if (!timeAmong(Chosen.Spelled).empty())
    Metadata[BoundKey] = Options.Time.empty() ? "none" : Options.Time;
  Metadata[SplitKey] = Options.SplitTime;
}

void addCarriedTime(const plan::Plan &Plan, const WeightsFile &Weights,
                    bool TrainsAnew, std::vector<plan::Setting> &Flags) {
  if (!timeAmong(Flags).empty())
    return;
  const std::optional<std::string> Known = boundOf(Weights);
  if (!Known)
    return askForBound(Plan, Weights);
  const std::string &Bound = *Known;
  if (Bound.empty() || (TrainsAnew && Bound == "none"))
    return;
  if (!findTimeField(Plan, Bound))
    throw Error(fmt::format(
        "{} was trained under the time bound {}, which is no time field of "
        "this model's first loss's set; declare it, or choose another bound or "
        "none with --time",
        Weights.name(), quote(Bound)));
  Flags.push_back({"time", "", Bound});
}

std::string carriedSplitTime(const WeightsFile &Weights,
                             const std::string &Bound) {
  if (const std::string *Field = Weights.metadata(SplitKey))
    return *Field;
  return isFirstFormat(Weights) ? "" : Bound;
}

void checkTimeUnit(const Session &Model) {
  const WeightsFile *Weights = Model.givenWeights();
  const std::string *Trained = Weights ? Weights->metadata(UnitKey) : nullptr;
  if (!Trained)
    return;
  if (std::string Unit = timeUnitOf(Model); !Unit.empty() && Unit != *Trained)
    throw Error(fmt::format(
        "{} was trained on times that are {}, but this data's are {}, so ages "
        "and differences could have another unit; write them as in training",
        Weights->name(), *Trained, Unit));
}

void assumeTimeUnit(const plan::Plan &Plan, const WeightsFile *Weights,
                    data::Dataset &Data) {
  const std::string *Trained = Weights ? Weights->metadata(UnitKey) : nullptr;
  const bool Dates =
      (Trained && *Trained == "dates") ||
      std::ranges::any_of(timeInputsOf(Plan), [](const TimeInput &Input) {
        return plan::isCalendarPart(Input.Value.Function);
      });
  for (data::Table &Table : Data.Tables)
    for (data::Field &Field : Table.Fields)
      Field.Dated = Dates && Field.Kind == plan::FieldKind::Time;
}

} // namespace gnnc
