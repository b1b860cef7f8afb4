#include "importer/partition/Metis.h"

#include "importer/partition/Refine.h"
#include "runtime/support/Error.h"
#include "runtime/support/OpenFile.h"

#include <metis.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <fcntl.h>
#include <malloc.h>
#include <numeric>
#include <unistd.h>

namespace gnnc::importer {
namespace {

/// METIS adds up weights in 32 bits, and doubles some sums.
constexpr int64_t LargestMetisSum = int64_t{1} << 29U;

/// METIS prints a complaint whenever one of its halves comes out empty.
class MutedOutput {
public:
  MutedOutput() : Saved(dup(STDOUT_FILENO)) {
    (void)std::fflush(stdout);
    const OpenFile Nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
    if (!Saved || !Nowhere || dup2(Nowhere.Number, STDOUT_FILENO) < 0)
      throwSystemError("cannot set standard output aside");
  }
  ~MutedOutput() {
    (void)std::fflush(stdout);
    dup2(Saved.Number, STDOUT_FILENO);
  }

private:
  OpenFile Saved;
};

/// Each vertex's loads side by side. Rounding running totals loses no load,
/// even if every vertex has less than the divisor.
std::vector<idx_t> metisLoads(const WeightedGraph &Graph) {
  const size_t Count = Graph.Loads.size();
  std::vector<idx_t> Scaled(Count * Graph.vertices());
  for (size_t L = 0; L < Count; ++L) {
    const int64_t Divisor = (totalOf(Graph.Loads[L]) / LargestMetisSum) + 1;
    int64_t Carried = 0;
    for (int32_t V = 0; V < Graph.vertices(); ++V) {
      Carried += Graph.Loads[L][V];
      Scaled[(V * Count) + L] = static_cast<idx_t>(Carried / Divisor);
      Carried %= Divisor;
    }
  }
  return Scaled;
}

std::vector<idx_t> metisWeights(const WeightedGraph &Graph) {
  const int64_t Total =
      std::accumulate(Graph.Weights.begin(), Graph.Weights.end(), int64_t{0});
  const int64_t Divisor = (Total / LargestMetisSum) + 1;
  std::vector<idx_t> Scaled(Graph.arcs());
  for (int64_t Arc = 0; Arc < Graph.arcs(); ++Arc)
    Scaled[Arc] =
        static_cast<idx_t>(std::max<int64_t>(Graph.weight(Arc) / Divisor, 1));
  return Scaled;
}

std::vector<idx_t> callMetis(const WeightedGraph &Graph, idx_t Parts,
                             idx_t Seed) {
  // METIS reads in no order, so it gets copies that cannot be evicted.
  std::vector<idx_t> Offsets(Graph.Offsets.begin(), Graph.Offsets.end());
  std::vector<idx_t> Ends(Graph.Ends.begin(), Graph.Ends.end());
  std::vector<idx_t> Loads = metisLoads(Graph), Weights = metisWeights(Graph);
  idx_t Vertices = Graph.vertices(), Cut = 0;
  auto Constraints = static_cast<idx_t>(Graph.Loads.size());
  std::vector<real_t> Slack(Constraints, static_cast<real_t>(EasyLoad));
  std::array<idx_t, METIS_NOPTIONS> Options{};
  METIS_SetDefaultOptions(Options.data());
  Options[METIS_OPTION_SEED] = Seed;
  std::vector<idx_t> Result(Vertices);
  const MutedOutput Muted;
  const int Status = METIS_PartGraphKway(
      &Vertices, &Constraints, Offsets.data(), Ends.data(), Loads.data(),
      /*vsize=*/nullptr, Weights.data(), &Parts, /*tpwgts=*/nullptr,
      Slack.data(), Options.data(), &Cut, Result.data());
  if (Status == METIS_ERROR_MEMORY)
    throw Error("METIS ran out of memory; give a lower --memory-limit");
  // It catches SIGTERM, and reports that as a failure of its own.
  if (Status != METIS_OK)
    throw Error("METIS failed or was interrupted");
  return Result;
}

} // namespace

int64_t arcsForMetis(int64_t Vertices, uint64_t Bytes) {
  // METIS keeps all of its levels. At worst the arcs do not get fewer until the
  // vertices are too few to have that many.
  constexpr double VertexBytes = 200, ArcBytes = 8, Shrink = 1.6, Copies = 5;
  const auto Count = static_cast<double>(Vertices);
  const double Left = static_cast<double>(Bytes) - (VertexBytes * Count);
  if (Left <= 0)
    return -1;
  constexpr double UsualLevels = 16;
  const double Dense = std::sqrt(Left / (ArcBytes * UsualLevels));
  const double Levels =
      Copies + (std::log(std::max(Count / Dense, 1.)) / std::log(Shrink));
  return static_cast<int64_t>(
      std::min<double>(Left / (ArcBytes * Levels), LargestMetisSum));
}

Array<Owner> cutWithMetis(const WeightedGraph &Graph, int Parts, Random Draws) {
  auto Owners = Array<Owner>::pinned(Graph.vertices());
  // METIS divides by zero for one part, and has nothing to go by in the rest.
  if (Parts == 1 || Graph.arcs() == 0 || Graph.vertices() < 2 * Parts) {
    for (int32_t V = 0; V < Graph.vertices(); ++V)
      Owners[V] = static_cast<Owner>(V % Parts);
    return Owners;
  }
  std::ranges::copy(
      callMetis(Graph, Parts, static_cast<idx_t>(Draws.below(INT32_MAX))),
      Owners.begin());
  malloc_trim(0);
  return Owners;
}

} // namespace gnnc::importer
