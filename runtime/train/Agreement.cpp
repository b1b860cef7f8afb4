#include "runtime/train/Agreement.h"

#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"
#include "runtime/train/Settings.h"

#include <fmt/format.h>

namespace gnnc {

std::map<std::string, uint64_t> fingerprintTables(const Session &Model) {
  std::map<std::string, uint64_t> Hashes;
  const std::vector<data::Table> &Tables = Model.dataset().Tables;
  for (int Table = 0; Table < std::ssize(Tables); ++Table)
    Hashes[Tables[Table].Name] = data::fingerprint(
        Model.links() ? Model.links()->asLoaded(Table) : Tables[Table]);
  return Hashes;
}

void requireAgreement(Ranks &Peers, const Facts &Own) {
  for (const auto &[What, Value] : Own) {
    std::vector<std::string> All = Peers.gatherBytes(Value);
    auto Other =
        std::ranges::find_if(All, [&](auto &Each) { return Each != All[0]; });
    if (Other != All.end())
      throw Error(fmt::format("ranks 0 and {} differ in {}: {} and {}",
                              Other - All.begin(), What, All[0], *Other));
  }
}

void requireSameJob(Session &Model, std::span<const plan::Setting> Settings) {
  if (Model.peers().isAlone())
    return;
  auto Hashed = [](uint64_t Hash) { return fmt::format("hash {:016x}", Hash); };
  // Ranks on different machines may be built for different processors.
  uint64_t Code = hashBytes(Model.plan().Precision);
  for (const plan::Operation &Op : Model.plan().Outline)
    Code = hashBytes("", Code ^ Op.Hash);
  for (const plan::Step &Step : Model.program(plan::Role::Train).Steps)
    Code = hashBytes(Step.Kernel, Code);
  Facts Own = {{"their models", Hashed(Code)},
               {"their seeds", std::to_string(Model.options().Seed)}};
  for (const auto &[Table, Hash] : fingerprintTables(Model))
    Own.emplace_back("the data's table " + quote(Table), Hashed(Hash));
  std::string Flags;
  for (const auto &[Key, Pattern, Value] : Settings)
    Flags += fmt::format("{}{} {}{}{}", Flags.empty() ? "" : " ", flagFor(Key),
                         Pattern, Pattern.empty() ? "" : "=", Value);
  Own.emplace_back("their settings", "`" + Flags + "`");
  requireAgreement(Model.peers(), Own);
}

RequestPoll::Answer RequestPoll::next() {
  constexpr double WantedSeconds = 0.25;
  constexpr int32_t LongestInterval = 1024;
  if (--Left > 0)
    return {};
  Answer Own{Asked.Stop, Asked.Save.exchange(false)};
  if (Peers.isAlone()) {
    Left = 1;
    return Own;
  }
  bool Soon = SinceConferred.seconds() < WantedSeconds / 2;
  Own.Interval =
      std::clamp(Soon ? 2 * Interval : Interval / 2, 1, LongestInterval);
  for (const Answer &Each : Peers.gatherOne(Own))
    Own = {Own.Stop || Each.Stop, Own.Save || Each.Save,
           std::min(Own.Interval, Each.Interval)};
  Left = Interval = Own.Interval;
  SinceConferred = {};
  return Own;
}

} // namespace gnnc
