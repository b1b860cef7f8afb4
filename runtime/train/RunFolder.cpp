#include "runtime/train/RunFolder.h"

#include "runtime/support/AtomicFile.h"
#include "runtime/support/Error.h"

#include <nlohmann/json.hpp>

namespace gnnc {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int FormatVersion = 1;
constexpr const char *LogName = "metrics.jsonl";
constexpr const char *SettingsName = "settings.json";
constexpr const char *CheckpointName = "checkpoint.safetensors";
constexpr const char *StepName = "step.json";
constexpr std::array RunFiles = {CheckpointName,     LogName,
                                 SettingsName,       StepName,
                                 "best.safetensors", "last.safetensors"};

std::string describeSettings(Session &Model, const Settings &Given) {
  Json Train = Json::object();
  for (const auto &[Key, Pattern, Value] : Given.Spelled) {
    Json Number = Json::parse(Value, nullptr, /*allow_exceptions=*/false);
    Train[Pattern.empty() ? Key : Key + "[" + Pattern + "]"] =
        Number.is_number() ? Number : Json(Value);
  }
  Json Flags = Json::array();
  for (const auto &[Key, Pattern, Value] : Given.Flags)
    Flags.push_back(Json::array({Key, Pattern, Value}));
  const SessionOptions &Options = Model.options();
  Json All = {{"format_version", FormatVersion},
              {"data", Options.Data.string()},
              {"weights", Options.Weights.empty()
                              ? ""
                              : fs::absolute(Options.Weights).string()},
              {"seed", Options.Seed},
              {"device", Model.device().describe()},
              {"precision", Model.plan().Precision},
              {"ranks", Model.peers().Place.Size},
              {"train", Train},
              {"flags", Flags}};
  return All.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace

void RunFolder::checkFree(const fs::path &Path, bool Overwrite) {
  if (fs::exists(Path) && !fs::is_directory(Path))
    throw Error(Path.string() + ": this is a file, and a run needs a folder");
  for (const char *Name : RunFiles)
    if (!Overwrite && fs::exists(Path / Name))
      throw Error(Path.string() +
                  " already holds a run; give another --out, "
                  "--resume to go on with it, or --overwrite to replace it");
}

fs::path RunFolder::freshPath() {
  for (int Number = 1;; ++Number)
    if (fs::path Path = fs::path("runs") / std::to_string(Number);
        !fs::exists(Path))
      return Path;
}

fs::path RunFolder::checkpointOf(const fs::path &Path) {
  return Path / CheckpointName;
}

std::optional<RunFlags> RunFolder::flagsOf(const fs::path &Path) {
  if (!fs::exists(Path / SettingsName))
    return std::nullopt;
  try {
    const Json All = Json::parse(MappedFile(Path / SettingsName).bytes());
    if (All.at("format_version") != FormatVersion)
      throw Error((Path / SettingsName).string() +
                  " is in a newer format than this trainer reads");
    RunFlags Found{All.at("seed"), All.at("weights").get<std::string>()};
    for (const Json &Flag : All.at("flags"))
      Found.Settings.push_back({Flag.at(0), Flag.at(1), Flag.at(2)});
    return Found;
  } catch (const Json::exception &Problem) {
    throw Error((Path / SettingsName).string() +
                " is damaged: " + Problem.what());
  }
}

RunFolder::RunFolder(fs::path Folder, Session &Model, const Settings &Given,
                     const RunState *Resumed)
    : Path(std::move(Folder)), Model(Model),
      Metadata(weightsMetadata(Model.layout(), Model.dataset(),
                               Model.categories())) {
  createFolder(Path);
  if (Resumed)
    writeFileAtomically(Path / LogName, Resumed->Log);
  else
    for (const char *Name : RunFiles)
      fs::remove(Path / Name);
  writeFileAtomically(Path / SettingsName, describeSettings(Model, Given));
  Log.open(Path / LogName, std::ios::app);
  if (!Log)
    throwSystemError("cannot write " + (Path / LogName).string());
}

void RunFolder::saveStep(const std::string &Json) {
  writeFileAtomically(Path / StepName, Json);
}

void RunFolder::log(const std::string &Line) {
  // One write for each line, so that a reader never sees half of one.
  if (!(Log << Line << std::flush))
    throwSystemError("cannot write " + (Path / LogName).string());
}

void RunFolder::save(const char *Name, Address Weights) {
  std::vector<float> Scratch;
  saveWeights(
      Path / Name, Model.layout(),
      viewOnHost(Model.device(), Weights, Model.layout().TotalFloats, Scratch),
      Metadata);
}

} // namespace gnnc
