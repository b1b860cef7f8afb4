#include "runtime/train/RunFolder.h"

#include "runtime/abi/SharedJson.h"
#include "runtime/support/AtomicFile.h"
#include "runtime/support/Error.h"

#include <sys/stat.h>

namespace gnnc {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int FormatVersion = 1;
/// The hidden folder of a run that has saved nothing yet, and its name from the
/// moment that it counts as the folder's run.
constexpr const char *StartingRun = ".gnnc-starting",
                     *MovingRun = ".gnnc-moving";

bool holdsWeights(const fs::path &Path) {
  return std::ranges::any_of(
      std::array{run_files::Best, run_files::Last, run_files::Checkpoint},
      [&](const char *Name) { return fs::exists(Path / Name); });
}

/// At every moment `Path` has whole weights, and a checkpoint only beside the
/// other files of the same run. The caller holds the lock.
void finishMoving(const fs::path &Path) {
  const fs::path From = Path / MovingRun;
  if (!fs::exists(From))
    return;
  syncFolder(Path);
  if (fs::exists(From / run_files::Checkpoint))
    fs::remove(Path / run_files::Checkpoint);
  // The first file has yet to move, so this is the older run's.
  if (fs::exists(From / run_files::All.front()))
    fs::remove(Path / run_files::Shares);
  for (const char *Name : run_files::All)
    if (fs::exists(From / Name))
      fs::rename(From / Name, Path / Name);
  syncFolder(Path);
  fs::remove_all(From);
}

std::string describeSettings(Session &Model, const Settings &Given,
                             const fs::path &Weights) {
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
  Json All = {
      {"format_version", FormatVersion},
      {"data", Options.Data.string()},
      {"weights", Weights.empty() ? "" : fs::absolute(Weights).string()},
      {"seed", Options.Seed},
      {"device", Model.device().describe()},
      {"precision", Model.plan().Precision},
      {"ranks", Model.peers().Self.Size},
      {"train", Train},
      {"flags", Flags}};
  return plan::jsonText(All, 2) + "\n";
}

} // namespace

void RunFolder::listFiles(const fs::path &Path, CommandFiles &Files) {
  Files.writes(Path, "--out");
  for (const char *Name : run_files::All)
    Files.writes(Path / Name, "--out");
}

void RunFolder::recover(const fs::path &Path) {
  if (std::error_code Ignored; !fs::exists(Path / MovingRun, Ignored))
    return;
  const OpenFile Lock = lockFolder(Path);
  finishMoving(Path);
}

void RunFolder::checkFree(const fs::path &Path, OlderRun Older) {
  if (fs::exists(Path) && !fs::is_directory(Path))
    throw Error(Path.string() + ": this is a file, and a run needs a folder");
  auto Has = [&](const char *Name) { return fs::exists(Path / Name); };
  if (Older == OlderRun::Refuse && std::ranges::any_of(run_files::All, Has))
    throw Error(Path.string() +
                " already holds a run; give another --out, "
                "--resume to go on with it, or --overwrite to replace it");
  if (Older == OlderRun::Resume && !Has(run_files::Checkpoint) &&
      (Has(run_files::Best) || Has(run_files::Last)))
    throw Error(
        Path.string() +
        " holds weights but no checkpoint to resume; give another --out, with "
        "--weights to start from them, or --overwrite to replace them");
}

fs::path RunFolder::claimFreshPath() {
  createFolder(FreshParent);
  for (int Number = 1;; ++Number) {
    fs::path Path = fs::path(FreshParent) / std::to_string(Number);
    if (mkdir(Path.c_str(), ACCESSPERMS) == 0)
      return Path;
    if (errno != EEXIST)
      throwSystemError("cannot create the folder " + Path.string());
  }
}

fs::path RunFolder::checkpointOf(const fs::path &Path) {
  return Path / run_files::Checkpoint;
}

std::optional<RunFlags> RunFolder::flagsOf(const fs::path &Path) {
  if (!fs::exists(Path / run_files::Settings))
    return std::nullopt;
  try {
    const Json All =
        Json::parse(MappedFile(Path / run_files::Settings).bytes());
    if (All.at("format_version") != FormatVersion)
      throw Error((Path / run_files::Settings).string() +
                  " is in a newer format than this trainer reads");
    RunFlags Found{All.at("seed"), All.at("weights").get<std::string>()};
    for (const Json &Flag : All.at("flags"))
      Found.Settings.push_back({Flag.at(0), Flag.at(1), Flag.at(2)});
    Found.Time = All.at("train").value("time", "");
    return Found;
  } catch (const Json::exception &Problem) {
    throw Error((Path / run_files::Settings).string() +
                " is damaged: " + Problem.what());
  }
}

RunFolder::RunFolder(const RunOrigin &Origin, Session &Model,
                     const Settings &Given, const RunState *Resumed)
    : Path(Origin.Folder), Home(Path), Lock(lockFolder(Path)) {
  // Another run may have come and gone while the data loaded.
  finishMoving(Path);
  checkFree(Path, Origin.Older);
  if (Origin.Older == OlderRun::Resume && !Resumed && holdsWeights(Path))
    throw Error("another run has saved to " + Path.string() +
                " since this one started");
  fs::remove_all(Path / StartingRun);
  if (Resumed) {
    writeFileAtomically(Path / run_files::Log, Resumed->Log);
  } else if (holdsWeights(Path)) {
    createFolder(Home = Path / StartingRun);
  } else {
    for (const char *Name : run_files::All)
      fs::remove(Path / Name);
  }
  writeFileAtomically(Home / run_files::Settings,
                      describeSettings(Model, Given, Origin.Weights));
  Log.open(Home / run_files::Log, std::ios::app);
  if (!Log)
    throwSystemError("cannot write " + (Home / run_files::Log).string());
  Events.emplace(Home / run_files::Events, Resumed ? Resumed->Log : "");
}

RunFolder::~RunFolder() {
  if (std::error_code Ignored; holdsOlderRun())
    fs::remove_all(Home, Ignored);
}

void RunFolder::replaceOlderRun() {
  if (!holdsOlderRun())
    return;
  syncFolder(Home);
  fs::rename(Home, Path / MovingRun);
  Home = Path;
  finishMoving(Path);
}

void RunFolder::saveStep(const std::string &Json) {
  writeFileAtomically(Home / run_files::Step, Json);
}

void RunFolder::log(const std::string &Line) {
  // One write for each line, so that a reader never sees half of one.
  if (!(Log << Line << std::flush))
    throwSystemError("cannot write " + (Home / run_files::Log).string());
  Events->add(Line);
}

} // namespace gnnc
