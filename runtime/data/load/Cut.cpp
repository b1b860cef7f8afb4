#include "runtime/data/load/Cut.h"

#include "runtime/data/Totals.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace fs = std::filesystem;

namespace gnnc::data {
namespace {

/// What a rank found under its part's name. `Parts` is 0 if that is nothing.
PartOfCut describePart(const std::optional<Store> &Opened) {
  return Opened ? Opened->contents().Part.value() : PartOfCut{.Parts = 0};
}

void requireOneCut(const fs::path &Folder, const std::vector<PartOfCut> &All) {
  const auto First = std::ranges::find_if(
      All, [](const PartOfCut &Each) { return Each.Parts > 0; });
  const auto Name = [&](int64_t Rank) {
    return partPath(Folder, static_cast<int>(Rank)).string();
  };
  for (int Rank = 0; Rank < std::ssize(All); ++Rank)
    if (All[Rank].Parts > 0 && All[Rank].Cut != First->Cut)
      throw Error(fmt::format(
          "{} and {} are parts of different cuts; copy all the parts from one "
          "run of `gnnc partition`",
          Name(First - All.begin()), Name(Rank)));
  if (First != All.end() && First->Parts != std::ssize(All))
    throw Error(fmt::format(
        "{0} is a cut into {1} parts, and each needs a rank of its own, but "
        "this job has {2}; give --ranks {1}, or `mpirun -n {1}`. A placement "
        "that lists ranks must list {1}",
        Folder.string(), First->Parts, All.size()));
  for (int Rank = 0; Rank < std::ssize(All); ++Rank) {
    if (All[Rank].Parts == 0)
      throw Error(fmt::format("{} is missing, and rank {} needs it; copy it "
                              "there, or partition the store again",
                              Name(Rank), Rank));
    if (All[Rank].Number != Rank)
      throw Error(fmt::format("{} holds part {}; give each part the name that "
                              "`gnnc partition` gave it",
                              Name(Rank), All[Rank].Number));
  }
}

} // namespace

std::optional<Store> openOwnPart(const fs::path &Path, Channel &Peers) {
  if (Path.extension() == PartExtension)
    throw Error(Path.string() + " is one part of a cut; give its folder, and a "
                                "rank for each part");
  if (!onAnyRank(Peers, holdsParts(Path)))
    return std::nullopt;
  std::optional<Store> Opened;
  if (const fs::path Own = partPath(Path, Peers.Rank); fs::exists(Own))
    Opened.emplace(Own);
  requireOneCut(Path, Peers.gatherOne(describePart(Opened)));
  return Opened;
}

} // namespace gnnc::data
