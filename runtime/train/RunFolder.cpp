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
constexpr std::array RunFiles = {LogName, SettingsName, "best.safetensors",
                                 "last.safetensors"};

std::string describeSettings(Session &Model, const Settings &Given) {
  Json Train = Json::object();
  for (const auto &[Key, Pattern, Value] : Given.Spelled) {
    Json Number = Json::parse(Value, nullptr, /*allow_exceptions=*/false);
    Train[Pattern.empty() ? Key : Key + "[" + Pattern + "]"] =
        Number.is_number() ? Number : Json(Value);
  }
  const SessionOptions &Options = Model.options();
  Json All = {{"format_version", FormatVersion},
              {"data", Options.Data.string()},
              {"weights", Options.Weights.string()},
              {"seed", Options.Seed},
              {"device", Model.device().describe()},
              {"precision", Model.plan().Precision},
              {"train", Train}};
  return All.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace

void RunFolder::checkFree(const fs::path &Path, bool Overwrite) {
  if (fs::exists(Path) && !fs::is_directory(Path))
    throw Error(Path.string() + ": this is a file, and a run needs a folder");
  for (const char *Name : RunFiles)
    if (!Overwrite && fs::exists(Path / Name))
      throw Error(Path.string() + " already holds a run; give another --out, "
                                  "or --overwrite to replace it");
}

fs::path RunFolder::freshPath() {
  for (int Number = 1;; ++Number)
    if (fs::path Path = fs::path("runs") / std::to_string(Number);
        !fs::exists(Path))
      return Path;
}

RunFolder::RunFolder(fs::path Folder, Session &Model, const Settings &Given)
    : Path(std::move(Folder)), Model(Model),
      Metadata(weightsMetadata(Model.layout(), Model.dataset(),
                               Model.categories())) {
  createFolder(Path);
  for (const char *Name : RunFiles)
    fs::remove(Path / Name);
  writeFileAtomically(Path / SettingsName, describeSettings(Model, Given));
  Log.open(Path / LogName);
  if (!Log)
    throwSystemError("cannot write " + (Path / LogName).string());
}

void RunFolder::log(const Scores &Epoch) {
  // One write for each line, so that a reader never sees half of one.
  if (!(Log << Epoch.toJson() + "\n" << std::flush))
    throwSystemError("cannot write " + (Path / LogName).string());
}

void RunFolder::save(const char *Name, Address Weights) {
  std::vector<float> Scratch;
  saveWeights(
      Path / Name, Model.layout(),
      viewOnHost(Model.device(), Weights, Model.layout().TotalFloats, Scratch),
      Metadata);
}

void createFolder(const fs::path &Path) {
  std::error_code Problem;
  fs::create_directories(Path, Problem);
  if (Problem)
    throw Error("cannot create the folder " + Path.string() + ": " +
                Problem.message());
}

} // namespace gnnc
