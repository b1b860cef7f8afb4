#include "runtime/device/Ranks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <mutex>

namespace gnnc {

bool collectivesAreForced() {
  static const char *Setting = std::getenv("GNNC_FORCE_COLLECTIVES");
  return Setting && std::string_view(Setting) == "1";
}

std::vector<std::string> Ranks::gatherBytes(std::string_view Own) {
  std::vector<size_t> Sizes = gatherOne(Own.size());
  size_t Longest = std::ranges::max(Sizes);
  std::vector<std::string> All(Self.Size);
  std::string Piece, Pieces;
  for (size_t Done = 0; Done < Longest; Done += MostGatheredBytes) {
    size_t Bytes = std::min(Longest - Done, MostGatheredBytes);
    Piece = Own.substr(std::min(Done, Own.size()), Bytes);
    Piece.resize(Bytes);
    Pieces.resize(Bytes * All.size());
    gatherEqual(Piece.data(), Pieces.data(), Bytes);
    for (size_t Rank = 0; Rank < All.size(); ++Rank)
      All[Rank].append(Pieces, Rank * Bytes,
                       std::min(Bytes, Sizes[Rank] - All[Rank].size()));
  }
  return All;
}

void Job::fail(const std::string &Why) {
  std::fputs(fmt::format("error: rank {}: {}\n", Self.Rank, Why).c_str(),
             stderr);
  abort();
}

std::string Job::describeStall() {
  constexpr double LongestGrace = 5;
  // The first thread to come ends the process.
  static std::mutex First;
  First.lock();
  std::vector<int> Silent = findSilent(std::min(Timeout, LongestGrace));
  std::string Who =
      Silent.empty()
          ? "every rank is waiting for the others, and the network may be down"
          : fmt::format("rank{} {} did not answer",
                        Silent.size() > 1 ? "s" : "", fmt::join(Silent, ", "));
  return fmt::format("{} after {:g} s; if that is too soon, raise "
                     "--rank-timeout",
                     Who, Timeout);
}

} // namespace gnnc
