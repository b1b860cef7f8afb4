#include "runtime/train/placement/Checks.h"

#include "runtime/support/Error.h"

#include <algorithm>

namespace gnnc {
namespace {

void checkOnCpu(const RankPlaces &Rank) {
  const std::string Why = "this needs a GPU, and the kernels run on the CPU";
  if (Rank.Tasks.BuildsOnDevice == true)
    Rank.refuse("build", "on", Why);
  Rank.refuse("features", "ahead", Why);
  Rank.refuse("parameters", "", Why);
  Rank.refuse("all-reduce", "", Why);
}

void checkRemoteBuilds(const RankPlaces &Rank) {
  const std::string Why = "on parts the ranks build each batch together, ";
  if (Rank.Tasks.BuildsOnDevice == true)
    Rank.refuse("build", "on", Why + "on their hosts");
  if (Rank.Tasks.Builders.value_or(1) != 1)
    Rank.refuse("build", "threads", Why + "each on one thread");
  if (Rank.Tasks.StagedFeatures == false)
    Rank.refuse("features", "on", "on parts a batch brings its own features");
  for (const auto &[Key, Given] : Rank.Spelled)
    if (!Given.IsForAllRanks &&
        (Key.first == "features" || Key == RankPlaces::Key("build", "ahead")))
      Rank.refuse(Key.first, Key.second, Why + "so give this for all ranks");
}

void checkRank(const RankPlaces &Rank, const Runner &Trainer) {
  const Feeder *Batches = Trainer.feeder();
  if (Trainer.device().isHost())
    checkOnCpu(Rank);
  else
    Rank.refuse("kernels", "threads", "the kernels run on a GPU");
  if (!Batches)
    Rank.refuse("build", "",
                "every step takes the same rows, so no batch is built");
  else if (Batches->source().fetchesRemotely())
    checkRemoteBuilds(Rank);
  if (!Batches || !Batches->canStageFeatures())
    Rank.refuse("features", "",
                "only the wide node features of sampled batches can move, and "
                "this run has none");
  if (!Batches ||
      std::ranges::none_of(Trainer.program().Buffers, [](const auto &Buffer) {
        return static_cast<bool>(Buffer.WholeRows);
      }))
    Rank.refuse("parameters", "",
                "only the per-node parameters of sampled batches can move, and "
                "this run has none");
  if (Trainer.peers().isAlone())
    Rank.refuse("all-reduce", "", "a lone rank sums nothing");
}

} // namespace

std::string whySharesAreFixed(const Runner &Trainer) {
  if (!Trainer.feeder())
    return "every step takes the whole graph; give --batch-size or --fanout";
  return Trainer.feeder()->sharesCanMove()
             ? ""
             : "on parts a rank takes the graphs that it owns";
}

void checkPlaces(const PlacementFile &File, const Runner &Trainer) {
  for (const RankPlaces &Rank : File.Ranks)
    checkRank(Rank, Trainer);
  if (std::string Why = whySharesAreFixed(Trainer);
      !File.Shares.empty() && !Why.empty())
    throw Error(File.Path.string() +
                ": ranks[0].share: shares cannot move, because " + Why);
}

void checkObeyed(const PlacementFile &File, const Runner &Trainer,
                 const Placement &Placed) {
  const RankPlaces &Rank = File.of(Trainer.peers().Self.Rank);
  if (Rank.Tasks.BuildsOnDevice == true && !Trainer.feeder()->buildsOnDevice())
    Rank.refuse("build", "on",
                "the device cannot build this kind of batch, or has no room "
                "for the graph and the largest batch");
  if (Rank.Tasks.CopiesAhead == true && !Placed.CopiesAhead)
    Rank.refuse("features", "ahead",
                "the device has no room for a second batch's features");
}

} // namespace gnnc
