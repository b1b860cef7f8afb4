#include "runtime/cli/Placing.h"

#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc {

static void checkListedRanks(const PlacementFile &File, int Ranks) {
  if (File.ListsRanks && std::ssize(File.Ranks) != Ranks)
    throw Error(fmt::format("{}: ranks: it lists {}, and this run has {}; "
                            "change that, or give --placement none",
                            File.Path.string(), File.Ranks.size(), Ranks));
}

void placeJob(const PlacementFile &File, Arguments &Given) {
  for (const RankPlaces &Rank : File.Ranks) {
    if (Given.Threads > 0)
      Rank.refuse("kernels", "threads", "give this or --threads, not both");
    if (Given.FeatureCache)
      Rank.refuse("features", "", "give this or --feature-cache, not both");
  }
  if (std::optional<bool> OnDevice = File.of(0).KernelsOnDevice) {
    const char *Named = *OnDevice ? "cuda" : "cpu";
    if (Given.Device != "auto" && Given.Device != Named)
      File.of(0).refuse("kernels", "on", "--device is " + Given.Device);
    Given.Device = Named;
  }
  if (Given.RanksAreGiven)
    checkListedRanks(File, Given.Ranks);
  else if (File.ListsRanks && !Given.Launched)
    Given.Ranks = static_cast<int>(File.Ranks.size());
}

void placeRank(const PlacementFile &File, const Job *Started,
               Arguments &Given) {
  int Alone = Given.Chosen == Command::Plan ? Given.Ranks : 1;
  checkListedRanks(File, Started ? Started->Self.Size : Alone);
  const RankPlaces &Own = File.of(Started ? Started->Self.Rank : 0);
  Given.Threads = Own.KernelThreads.value_or(Given.Threads);
  if (Own.CachedShare)
    Given.FeatureCache = Own.CachedShare;
}

} // namespace gnnc
