#include "runtime/train/placement/PlacementFile.h"

#include "runtime/device/cpu/Machine.h"
#include "runtime/support/Error.h"
#include "runtime/train/placement/JsonInput.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace gnnc {
namespace {

/// Each batch ahead takes a batch's memory.
constexpr int MostAhead = 64;

bool isOnDevice(const JsonInput &Where) {
  return Where.isSecondOf("host", "device");
}

void readKernels(const JsonInput &Task, bool ForAllRanks, RankPlaces &To) {
  Task.allowOnly({"on", "threads"});
  if (auto On = Task.find("on"); On && !ForAllRanks)
    On->fail("all ranks use one kind of device, so give this for all");
  else if (On)
    To.KernelsOnDevice = isOnDevice(*On);
  if (auto Threads = Task.find("threads"))
    To.KernelThreads = Threads->whole(1, MaxThreads);
}

void readBuild(const JsonInput &Task, TaskPlaces &To) {
  Task.allowOnly({"on", "threads", "ahead", "priority"});
  if (auto On = Task.find("on"))
    To.BuildsOnDevice = isOnDevice(*On);
  if (auto Threads = Task.find("threads"))
    To.Builders = Threads->whole(0, MostAhead);
  if (auto Ahead = Task.find("ahead"))
    To.Ahead = Ahead->whole(0, MostAhead);
  if (auto Priority = Task.find("priority"))
    To.BuildersYield = Priority->isSecondOf("normal", "low");
}

void readFeatures(const JsonInput &Task, RankPlaces &To) {
  Task.allowOnly({"on", "cache", "ahead"});
  if (auto On = Task.find("on"))
    To.Tasks.StagedFeatures = !isOnDevice(*On);
  if (auto Cache = Task.find("cache"))
    To.CachedShare = Cache->number(0, 1);
  if (auto Ahead = Task.find("ahead"))
    To.Tasks.CopiesAhead = Ahead->whole(0, 1) == 1;
}

void readTask(const std::string &Name, const JsonInput &Task, bool ForAllRanks,
              RankPlaces &To) {
  if (Name == "kernels") {
    readKernels(Task, ForAllRanks, To);
  } else if (Name == "build") {
    readBuild(Task, To.Tasks);
  } else if (Name == "features") {
    readFeatures(Task, To);
  } else if (Name == "parameters") {
    Task.allowOnly({"on"});
    if (auto On = Task.find("on"))
      To.Tasks.OffloadsEmbeddings = !isOnDevice(*On);
  } else {
    Task.allowOnly({"ahead"});
    if (auto Ahead = Task.find("ahead"))
      To.Tasks.OverlapsSums = Ahead->whole(0, 1) == 1;
  }
  for (const std::string &Key : Task.keys())
    To.Spelled[{Name, Key}] = {Task.at(Key).text(), Task.at(Key).place(),
                               ForAllRanks};
}

void readTasks(const JsonInput &Owner, bool ForAllRanks, RankPlaces &To) {
  std::optional<JsonInput> Tasks = Owner.find("tasks");
  if (!Tasks)
    return;
  for (const char *Node : {"sample", "fetch", "gather"})
    if (auto Found = Tasks->find(Node))
      Found->fail("it is a part of the task `build`, so place that");
  for (const char *Node : {"load", "copy", "exchange", "update"})
    if (auto Found = Tasks->find(Node))
      Found->fail("it cannot move by itself");
  Tasks->allowOnly(
      {"kernels", "build", "features", "parameters", "all-reduce"});
  for (const std::string &Name : Tasks->keys())
    readTask(Name, Tasks->at(Name), ForAllRanks, To);
}

/// Refuses keys that contradict each other, and settles what others imply.
void reconcile(RankPlaces &Rank) {
  TaskPlaces &Tasks = Rank.Tasks;
  for (const char *Key : {"threads", "ahead", "priority"}) {
    if (Tasks.BuildsOnDevice == true)
      Rank.refuse("build", Key, "a device builds each batch within its step");
    if (Rank.Spelled.contains({"build", Key}))
      Tasks.BuildsOnDevice = false;
  }
  for (const char *Key : {"cache", "ahead"}) {
    if (Tasks.StagedFeatures == false)
      Rank.refuse("features", Key, "this is for features on the host");
    if (Rank.Spelled.contains({"features", Key}))
      Tasks.StagedFeatures = true;
  }
  if (Tasks.BuildsOnDevice == true) {
    if (Tasks.StagedFeatures == true)
      Rank.refuse("build", "on", "that needs the features on the device too");
    Tasks.StagedFeatures = false;
  }
  if (Tasks.Builders == 0 && Tasks.Ahead > 1)
    Rank.refuse("build", "ahead", "more than 1 needs a thread of its own");
  if (Tasks.Builders == 0 && Tasks.BuildersYield)
    Rank.refuse("build", "priority", "that needs a thread of its own");
  if (Tasks.Ahead && Tasks.Builders > std::max(*Tasks.Ahead, 1))
    Rank.refuse("build", "threads",
                "each thread builds a batch of its own, so raise `ahead`");
}

std::vector<double> readShares(const JsonInput &Ranks) {
  constexpr double Largest = 1e9;
  std::vector<JsonInput> Each = Ranks.items();
  if (std::ranges::none_of(
          Each, [](auto &Rank) { return Rank.find("share").has_value(); }))
    return {};
  std::vector<double> Shares;
  for (const JsonInput &Rank : Each)
    Shares.push_back(Rank.at("share").number(0, Largest));
  double Total = std::accumulate(Shares.begin(), Shares.end(), 0.0);
  if (Total == 0)
    Ranks.fail("every share is 0");
  if (std::ranges::count(Shares, Shares[0]) == std::ssize(Shares))
    return {};
  for (double &Share : Shares)
    Share /= Total;
  return Shares;
}

/// Each task of `Rank` as a member of an object, with the keys that are
/// `Wanted`.
std::vector<std::string> spellTasks(const RankPlaces &Rank,
                                    const auto &Wanted) {
  std::map<std::string, std::vector<std::string>> ByTask;
  for (const auto &[Key, Given] : Rank.Spelled)
    if (Wanted(Key))
      ByTask[Key.first].push_back(
          fmt::format("\"{}\": {}", Key.second, Given.Value));
  std::vector<std::string> Tasks;
  for (const auto &[Task, Keys] : ByTask)
    Tasks.push_back(fmt::format("\"{}\": {{{}}}", Task, fmt::join(Keys, ", ")));
  return Tasks;
}

} // namespace

void RankPlaces::refuse(const std::string &Task, const std::string &Name,
                        const std::string &Why) const {
  for (const auto &[Each, Given] : Spelled)
    if (Each.first == Task && (Name.empty() || Each.second == Name))
      throw Error(Given.Place + ": " + Why);
}

PlacementFile PlacementFile::read(const std::filesystem::path &Path) {
  if (std::error_code Ignored; !std::filesystem::exists(Path, Ignored))
    throw Error("the placement " + Path.string() +
                " is missing; a resumed run reads its own again, unless it is "
                "given another or --placement none");
  const JsonInput All(readSmallFile(Path), Path.string());
  All.checkVersion();
  All.allowOnly({"format_version", "tasks", "ranks"});
  PlacementFile File{Path};
  readTasks(All, /*ForAllRanks=*/true, File.Ranks[0]);
  if (std::optional<JsonInput> Ranks = All.find("ranks")) {
    const RankPlaces Common = File.Ranks[0];
    File.Ranks.clear();
    File.ListsRanks = true;
    for (const JsonInput &Rank : Ranks->items()) {
      Rank.allowOnly({"share", "tasks"});
      readTasks(Rank, /*ForAllRanks=*/false, File.Ranks.emplace_back(Common));
    }
    File.Shares = readShares(*Ranks);
  }
  std::ranges::for_each(File.Ranks, reconcile);
  return File;
}

std::string PlacementFile::toJson() const {
  auto IsCommon = [&](const RankPlaces::Key &Key) {
    return std::ranges::all_of(Ranks, [&](const RankPlaces &Rank) {
      return Rank.Spelled.contains(Key) &&
             Rank.Spelled.at(Key).Value == Ranks[0].Spelled.at(Key).Value;
    });
  };
  std::string Text = "{\n  \"format_version\": 1";
  if (auto Common = spellTasks(Ranks[0], IsCommon); !Common.empty())
    Text += fmt::format(",\n  \"tasks\": {{\n    {}\n  }}",
                        fmt::join(Common, ",\n    "));
  std::vector<std::string> Lines;
  for (size_t Rank = 0; ListsRanks && Rank < Ranks.size(); ++Rank) {
    std::vector<std::string> Members;
    if (!Shares.empty())
      Members.push_back(fmt::format("\"share\": {:.4g}", Shares[Rank]));
    auto Own =
        spellTasks(Ranks[Rank], [&](auto &Key) { return !IsCommon(Key); });
    if (!Own.empty())
      Members.push_back(fmt::format("\"tasks\": {{{}}}", fmt::join(Own, ", ")));
    Lines.push_back(fmt::format("{{{}}}", fmt::join(Members, ", ")));
  }
  if (ListsRanks)
    Text += fmt::format(",\n  \"ranks\": [\n    {}\n  ]",
                        fmt::join(Lines, ",\n    "));
  return Text + "\n}\n";
}

} // namespace gnnc
