#include "runtime/train/forecast/Machines.h"

#include "runtime/device/cpu/Machine.h"
#include "runtime/train/placement/JsonInput.h"

#include <fmt/format.h>

#include <algorithm>

namespace gnnc {

static constexpr int MostInJob = 1 << 16;

static HostMachine readHost(const JsonInput &Entry) {
  constexpr double Slowest = 1e-6, Fastest = 1e6;
  Entry.allowOnly(
      {"count", "ranks", "cores", "speed", "device_speed", "loaded_speed"});
  auto SpeedAt = [&](const char *Key) {
    std::optional<JsonInput> Given = Entry.find(Key);
    return Given ? Given->number(Slowest, Fastest) : 1;
  };
  std::optional<JsonInput> Ranks = Entry.find("ranks");
  return {Ranks ? static_cast<int>(Ranks->whole(1, MostInJob)) : 0,
          static_cast<int>(Entry.at("cores").whole(1, MaxThreads)),
          SpeedAt("speed"), SpeedAt("device_speed"), SpeedAt("loaded_speed")};
}

/// The machines that name no number divide the other ranks, the first first.
static void seatRanks(const JsonInput &List, int Ranks, Machines &All) {
  int64_t Left = Ranks;
  int64_t Open = std::ranges::count(All.Hosts, 0, &HostMachine::Ranks);
  for (const HostMachine &Host : All.Hosts)
    Left -= Host.Ranks;
  if (Left < 0 || (Left > 0 && Open == 0))
    List.fail(fmt::format("they hold {} ranks, and the job has {}",
                          Ranks - Left, Ranks));
  for (int Number = 0; Number < std::ssize(All.Hosts); ++Number) {
    int &Own = All.Hosts[Number].Ranks;
    if (Own == 0) {
      Own = static_cast<int>((Left + Open - 1) / Open);
      Left -= Own;
      --Open;
    }
    All.HostOfRank.insert(All.HostOfRank.end(), Own, Number);
  }
}

Machines Machines::read(const std::filesystem::path &Path, int Ranks) {
  constexpr double LongestLatency = 1e3, MostBandwidth = 1e18;
  const JsonInput File(readSmallFile(Path), Path.string());
  File.checkVersion();
  File.allowOnly({"format_version", "machines", "link"});
  Machines All;
  for (const JsonInput &Entry : File.at("machines").items()) {
    std::optional<JsonInput> Count = Entry.find("count");
    All.Hosts.insert(All.Hosts.end(), Count ? Count->whole(1, MostInJob) : 1,
                     readHost(Entry));
  }
  seatRanks(File.at("machines"), Ranks, All);
  if (Ranks == 1 && !File.find("link"))
    return All;
  const JsonInput Link = File.at("link");
  Link.allowOnly({"latency", "bandwidth"});
  All.Latency = Link.at("latency").number(0, LongestLatency);
  All.Bandwidth = Link.at("bandwidth").number(1, MostBandwidth);
  return All;
}

} // namespace gnnc
