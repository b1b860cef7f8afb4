#include "runtime/train/balance/Policy.h"

#include "runtime/support/Error.h"
#include "runtime/train/balance/ShareLog.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <vector>

namespace gnnc {
namespace {

/// In proportion to `Weights`, but for those that would be over `Largest`.
std::vector<double> sharesUpTo(std::span<const double> Weights,
                               double Largest) {
  std::vector<size_t> Order(Weights.size());
  std::iota(Order.begin(), Order.end(), 0);
  std::ranges::sort(Order, {}, [&](size_t Rank) { return -Weights[Rank]; });
  std::vector<double> Shares(Weights.size());
  double Weight = std::accumulate(Weights.begin(), Weights.end(), 0.0);
  double Left = 1;
  for (size_t Rank : Order) {
    Shares[Rank] = std::min(Left * Weights[Rank] / Weight, Largest);
    Left -= Shares[Rank];
    Weight -= Weights[Rank];
  }
  return Shares;
}

/// A step's fixed costs make a rank with few rows look slow. That is no harm:
/// the shares come to rest where all ranks are busy for as long.
class SpeedPolicy {
public:
  void operator()(const GnncMeasures &Measures, std::span<double> Shares) {
    // A smaller gain is within the noise.
    constexpr double LeastGain = 1.03;
    // A rank keeps some rows, so that its recovery is seen.
    constexpr double Slowest = 0.02;
    measure({Measures.Loads, Shares.size()});
    double Fastest = std::ranges::max(Speeds);
    if (Fastest == 0)
      return;
    std::vector<double> Weights;
    for (double Speed : Speeds)
      Weights.push_back(Speed == 0 ? 1 : std::max(Speed / Fastest, Slowest));
    std::vector<double> Wanted = sharesUpTo(Weights, Measures.LargestShare);
    for (size_t Rank = 0; Rank < Shares.size(); ++Rank)
      if (Shares[Rank] > LeastGain * Wanted[Rank]) {
        std::ranges::copy(Wanted, Shares.begin());
        return;
      }
  }

private:
  void measure(std::span<const GnncRankLoad> Loads) {
    Speeds.resize(Loads.size());
    for (size_t Rank = 0; Rank < Loads.size(); ++Rank) {
      auto [Rows, Seconds] = Loads[Rank];
      if (Rows == 0 || Seconds <= 0)
        continue;
      double Now = static_cast<double>(Rows) / Seconds;
      Speeds[Rank] = Speeds[Rank] == 0 ? Now : (Speeds[Rank] + Now) / 2;
    }
  }

  /// Running means, or 0 for a rank that has had no rows.
  std::vector<double> Speeds;
};

} // namespace

SharePolicy policyOfSpeed() { return SpeedPolicy(); }

SharePolicy loadPolicy(const std::string &Library) {
  // It is never closed, since it may have started threads.
  void *Handle = dlopen(Library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!Handle)
    throw Error(std::string("--balance takes speed, off or a shared library, "
                            "and cannot load ") +
                dlerror());
  const auto *Policy =
      static_cast<const GnncPolicy *>(dlsym(Handle, "GnncSharePolicy"));
  if (!Policy)
    throw Error(Library +
                " does not define GnncSharePolicy; see gnnc_policy.h");
  if (Policy->Version != GNNC_POLICY_VERSION)
    throw Error(fmt::format("{} is a policy of version {}, and this trainer "
                            "takes version {}",
                            Library, Policy->Version, GNNC_POLICY_VERSION));
  if (!Policy->Decide)
    throw Error(Library + ": GnncSharePolicy.Decide is null");
  return [=](const GnncMeasures &Measures, std::span<double> Shares) {
    int Status = Policy->Decide(&Measures, Shares.data());
    std::string Fault = Status != 0
                            ? fmt::format("it returned {}", Status)
                            : findFaultInShares(Shares, Measures.LargestShare);
    if (!Fault.empty())
      throw Error(fmt::format("the policy {} failed after {} steps: {}",
                              Library, Measures.Step, Fault));
  };
}

} // namespace gnnc
