#include "runtime/cli/Series.h"

#include "runtime/cli/Results.h"
#include "runtime/support/AtomicFile.h"
#include "runtime/support/Error.h"
#include "runtime/support/InputFile.h"
#include "runtime/train/RunFolder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

namespace fs = std::filesystem;

namespace gnnc {

static constexpr int SeriesVersion = 1;
static constexpr const char *SeriesFile = "series.json",
                            *SummaryFile = "summary.json";

bool Series::isWanted(const Arguments &Given) {
  if (!Given.Seeds.empty() || Given.Folds > 0)
    return true;
  if (std::error_code Ignored; Given.Chosen != Command::Train ||
                               Given.Out.empty() ||
                               !fs::exists(Given.Out / SeriesFile, Ignored))
    return false;
  if (!Given.Resume)
    throw Error(Given.Out.string() +
                " holds a series of runs; give another --out, or --resume to "
                "go on with it");
  return true;
}

std::optional<Series::Shape> Series::readShape() const {
  const fs::path Path = Given.Out / SeriesFile;
  if (!fs::exists(Path))
    return std::nullopt;
  try {
    const auto All = nlohmann::json::parse(readWholeFile(Path));
    if (All.at("format_version") != SeriesVersion)
      throw Error(Path.string() +
                  " is in a newer format than this trainer reads");
    Shape Found{All.at("seeds").get<std::vector<uint64_t>>(), All.at("folds")};
    if (Found.Folds > data::Fold::MostFolds ||
        (Found.Folds < 2 && (Found.Folds != 0 || Found.Seeds.size() < 2)))
      throw Error(Path.string() + " is damaged: its runs are impossible");
    return Found;
  } catch (const nlohmann::json::exception &Problem) {
    throw Error(Path.string() + " is damaged: " + Problem.what());
  }
}

std::vector<Series::Member> Series::membersOf(const Shape &Runs) const {
  std::vector<std::optional<uint64_t>> Seeds(Runs.Seeds.begin(),
                                             Runs.Seeds.end());
  if (Seeds.empty())
    Seeds.emplace_back();
  std::vector<Member> All;
  for (const std::optional<uint64_t> &Seed : Seeds)
    for (int Fold = std::min(Runs.Folds, 1); Fold <= Runs.Folds; ++Fold) {
      std::string Name = Seed ? fmt::format("seed-{}", *Seed) : "";
      if (Fold > 0)
        Name += fmt::format("{}fold-{}", Seed ? "-" : "", Fold);
      All.push_back({Given.Out / Name, Seed, Fold});
    }
  return All;
}

/// More seeds may follow those that it had.
void Series::adopt(const Shape &Older) {
  if (Given.Seeds.empty())
    Given.Seeds = Older.Seeds;
  if (Given.Folds == 0)
    Given.Folds = Older.Folds;
  const auto Refuse = [&](const std::string &Has) {
    throw Error("cannot resume " + Given.Out.string() + ": the series has " +
                Has);
  };
  const bool NamesFold =
      std::ranges::count(Given.Settings, "fold", &plan::Setting::Key) > 0;
  if (Given.Folds != Older.Folds || (NamesFold && Older.Folds > 0))
    Refuse(Older.Folds > 0 ? fmt::format("--folds {}", Older.Folds)
                           : "no --folds");
  if (Older.Seeds.empty() && !Given.Seeds.empty())
    Refuse("no --seeds");
  if (std::ranges::mismatch(Older.Seeds, Given.Seeds).in1 !=
          Older.Seeds.end() ||
      (Given.Seed && !Older.Seeds.empty()))
    Refuse(fmt::format("--seeds {}, to which more can only be added",
                       fmt::join(Older.Seeds, ",")));
  if (!Given.Trace.empty())
    throw UsageError("--trace needs a single run, and " + Given.Out.string() +
                     " holds a series");
}

Series::Series(Arguments Asked) : Given(std::move(Asked)) {
  if (fs::exists(Given.Out) && !fs::is_directory(Given.Out))
    throw Error(Given.Out.string() +
                ": this is a file, and a series needs a folder");
  for (const char *Name : run_files::All)
    if (fs::exists(Given.Out / Name))
      throw Error(Given.Out.string() +
                  " holds a single run; give the series another --out");
  const std::optional<Shape> Older = readShape();
  if (Older && Given.Resume)
    adopt(*Older);
  else if (Older && !Given.Overwrite)
    throw Error(Given.Out.string() +
                " already holds a series; give another --out, --resume to go "
                "on with it, or --overwrite to replace it");
  Members = membersOf({Given.Seeds, Given.Folds});
  if (!Given.Overwrite && !Given.Resume)
    for (const Member &Each : Members)
      RunFolder::checkFree(Each.Folder, OlderRun::Refuse);
  if (Given.Overwrite && !Given.Weights.empty() &&
      realPath(Given.Weights)
          .native()
          .starts_with((realPath(Given.Out) / "").native()))
    throw Error("--overwrite would remove the weights " +
                Given.Weights.string() +
                ", which every run reads; give another --out");
}

void Series::select(size_t Number, Arguments &Run) const {
  const Member &Own = Members[Number];
  Run.Out = Own.Folder;
  Run.Seed = Own.Seed ? Own.Seed : Given.Seed;
  Run.Weights = Given.Weights;
  Run.Settings = Given.Settings;
  // The first run has every flag that the series has been given.
  if (std::optional<RunFlags> First =
          Given.Resume && Number > 0 ? RunFolder::flagsOf(Members[0].Folder)
                                     : std::nullopt) {
    // `auto` may have given a run that has begun another size.
    if (RunFolder::flagsOf(Own.Folder))
      std::erase_if(First->Settings, [](const plan::Setting &Each) {
        return Each.Key == "batch_size";
      });
    Run.Settings.insert(Run.Settings.begin(), First->Settings.begin(),
                        First->Settings.end());
    Run.Seed = Run.Seed.value_or(First->Seed);
    if (Run.Weights.empty())
      Run.Weights = First->Weights;
  }
  if (Own.Fold > 0)
    Run.Settings.push_back(
        {"fold", "", data::Fold{Own.Fold, Given.Folds}.spelled()});
}

// They all go before any run starts, or `--resume` could mix two series.
void Series::removeOlderRuns() const {
  fs::remove(Given.Out / SummaryFile);
  std::vector<Member> All = Members;
  if (const std::optional<Shape> Older = readShape())
    std::ranges::copy(membersOf(*Older), std::back_inserter(All));
  for (const Member &Each : All) {
    if (!fs::is_directory(Each.Folder))
      continue;
    RunFolder::recover(Each.Folder);
    const OpenFile InUse = lockFolder(Each.Folder);
    for (const char *Name : run_files::All)
      fs::remove(Each.Folder / Name);
    if (fs::is_empty(Each.Folder))
      fs::remove(Each.Folder);
  }
}

void Series::begin(size_t Number) {
  if (Number > 0) {
    // It no longer describes the first run.
    fs::remove(Given.Out / SummaryFile);
    return;
  }
  createFolder(Given.Out);
  Lock = lockFolder(Given.Out);
  if (Given.Overwrite)
    removeOlderRuns();
  const nlohmann::ordered_json All = {{"format_version", SeriesVersion},
                                      {"seeds", Given.Seeds},
                                      {"folds", Given.Folds}};
  writeFileAtomically(Given.Out / SeriesFile, All.dump() + "\n");
}

std::string Series::finish(std::span<const Scores> Results) const {
  const RunSummary Summary(Results);
  std::vector<std::string> Runs;
  Runs.reserve(size());
  for (size_t I = 0; I < size(); ++I)
    Runs.push_back(fmt::format("    \"{}\": {}",
                               Members[I].Folder.filename().string(),
                               Results[I].toJson()));
  const std::string Mean = Summary.Mean.toJson(),
                    Deviation = Summary.Deviation.toJson();
  writeFileAtomically(
      Given.Out / SummaryFile,
      fmt::format("{{\n  \"mean\": {},\n  \"std\": {},\n  \"runs\": "
                  "{{\n{}\n  }}\n}}\n",
                  Mean, Deviation, fmt::join(Runs, ",\n")));
  note(fmt::format("the mean and standard deviation of {} runs, each at its "
                   "best epoch:{}",
                   size(), Summary.toTable()));
  return fmt::format("{{\"mean\": {}, \"std\": {}}}\n", Mean, Deviation);
}

} // namespace gnnc
