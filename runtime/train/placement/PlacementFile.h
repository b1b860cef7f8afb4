// A user's file of where the step's tasks run. docs/placement.md describes it.

#ifndef GNNC_RUNTIME_TRAIN_PLACEMENT_PLACEMENTFILE_H
#define GNNC_RUNTIME_TRAIN_PLACEMENT_PLACEMENTFILE_H

#include "runtime/feed/TaskPlaces.h"

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace gnnc {

/// All that the file says of one rank.
struct RankPlaces {
  /// A task, and one of its keys.
  using Key = std::pair<std::string, std::string>;
  struct Spelling {
    /// As JSON.
    std::string Value;
    /// The file and the path within it.
    std::string Place;
    bool IsForAllRanks = false;
  };

  /// Throws an Error if the file gives that key, or any if it is empty.
  void refuse(const std::string &Task, const std::string &Name,
              const std::string &Why) const;

  TaskPlaces Tasks;
  std::optional<bool> KernelsOnDevice;
  std::optional<int> KernelThreads;
  std::optional<double> CachedShare;
  std::map<Key, Spelling> Spelled;
};

/// By itself it decides nothing.
struct PlacementFile {
  /// Throws an Error for whatever is wrong with any model and device.
  static PlacementFile read(const std::filesystem::path &Path);

  const RankPlaces &of(int Rank) const { return Ranks[ListsRanks ? Rank : 0]; }
  /// Writes what is spelled, and the shares.
  std::string toJson() const;

  std::filesystem::path Path;
  /// One for each rank if it lists them, and otherwise one for all.
  std::vector<RankPlaces> Ranks = {RankPlaces()};
  bool ListsRanks = false;
  /// They add up to 1. Empty for equal shares.
  std::vector<double> Shares;
};

} // namespace gnnc

#endif
