#include "runtime/train/Agreement.h"

#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"
#include "runtime/train/Settings.h"

#include <fmt/format.h>

namespace gnnc {

std::map<std::string, uint64_t> fingerprintTables(const Session &Model) {
  std::map<std::string, uint64_t> Hashes;
  if (Model.dataset().Part)
    return Hashes;
  const std::vector<data::Table> &Tables = Model.dataset().Tables;
  for (int Table = 0; Table < std::ssize(Tables); ++Table)
    Hashes[Tables[Table].Name] = data::fingerprint(
        Model.links() ? Model.links()->asLoaded(Table) : Tables[Table]);
  return Hashes;
}

/// Each is a description and a value.
using Facts = std::vector<std::pair<std::string, std::string>>;

static std::string asHash(uint64_t Hash) {
  return fmt::format("hash {:016x}", Hash);
}

static void requireAgreement(Ranks &Peers, const Facts &Own) {
  for (const auto &[What, Value] : Own) {
    std::vector<std::string> All = Peers.gatherBytes(Value);
    auto Other =
        std::ranges::find_if(All, [&](auto &Each) { return Each != All[0]; });
    if (Other != All.end())
      throw Error(fmt::format("ranks 0 and {} differ in {}: {} and {}",
                              Other - All.begin(), What, All[0], *Other));
  }
}

void requireSameJob(Ranks &Peers, const plan::Plan &Plan, const Device &Target,
                    uint64_t Seed, std::span<const plan::Setting> Settings) {
  if (Peers.isAlone())
    return;
  // Ranks on different machines may be built for different processors.
  uint64_t Code = hashBytes(Plan.Precision);
  for (const plan::Operation &Op : Plan.Outline)
    Code = hashBytes("", Code ^ Op.Hash);
  for (const plan::Step &Step :
       findProgram(Target.isHost() ? Plan.OnCpu : Plan.OnCuda,
                   plan::Role::Train)
           .Steps)
    Code = hashBytes(Step.Kernel, Code);
  std::string Flags;
  for (const auto &[Key, Pattern, Value] : Settings)
    Flags += fmt::format("{}{} {}{}{}", Flags.empty() ? "" : " ", flagFor(Key),
                         Pattern, Pattern.empty() ? "" : "=", Value);
  requireAgreement(Peers, {{"their models", asHash(Code)},
                           {"their seeds", std::to_string(Seed)},
                           {"their settings", "`" + Flags + "`"}});
}

// Parts were checked to be of one cut when they were opened.
void requireSameData(Session &Model) {
  if (Model.peers().isAlone())
    return;
  Facts Own;
  for (const auto &[Table, Hash] : fingerprintTables(Model))
    Own.emplace_back("the data's table " + quote(Table), asHash(Hash));
  requireAgreement(Model.peers(), Own);
}

void requireSameStart(Session &Model, int64_t Steps) {
  if (Model.peers().isAlone())
    return;
  uint64_t Hash = 0;
  std::vector<float> Scratch;
  for (const ParameterSlot &Slot : Model.layout().Slots)
    if (!Slot.isDivided())
      Hash = hashBytes(bytesOf(viewOnHost(Model.device(),
                                          Model.state().weights() +
                                              (Slot.Offset * sizeof(float)),
                                          Slot.Count, Scratch)),
                       Hash);
  requireAgreement(Model.peers(),
                   {{"the steps that they resume after", std::to_string(Steps)},
                    {"their first weights", asHash(Hash)}});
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
