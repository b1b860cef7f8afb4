#ifndef GNNC_RUNTIME_TRAIN_BALANCE_BALANCER_H
#define GNNC_RUNTIME_TRAIN_BALANCE_BALANCER_H

#include "runtime/feed/Runner.h"
#include "runtime/support/OpenFile.h"
#include "runtime/train/balance/Policy.h"
#include "runtime/train/balance/ShareLog.h"

#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <vector>

namespace gnnc {

struct Balancing {
  static constexpr const char *BySpeed = "speed";

  /// `BySpeed`, the path of a library, or empty.
  std::string Policy;
  /// The steps between decisions, or 0 for the device's usual number.
  int64_t Every = 0;
  /// A log to follow instead, or empty.
  std::filesystem::path Replayed;
};

/// Decides each rank's share of each batch of training, and logs that. All
/// ranks make the same calls, but for those on the log's file.
class Balancer {
public:
  /// Comes before the trainer is added to `Shared`, whose buffers it sizes.
  /// `Shares` are the first, or empty for equal ones.
  Balancer(Workspace &Shared, Balancing Asked, std::vector<double> Shares);

  /// Throws an Error if shares are to move, and the trainer's cannot.
  void check(const Runner &Trainer) const;
  /// Comes before the first step that this process runs. `OldLog` is that of a
  /// run that resumes, if it has one. `Collectives` are the nodes of the step's
  /// graph in which a rank waits for others.
  void start(Runner &Trainer, int64_t Step, const std::filesystem::path &OldLog,
             std::set<std::string> Collectives);

  /// Both do nothing if the shares have always been equal.
  void openLog(const std::filesystem::path &Path);
  /// Comes before a checkpoint, which relies on the log.
  void syncLog() const;

  /// Whether a step's shares may differ from those of the one before.
  bool moves() const { return decides() || !Asked.Replayed.empty(); }
  /// The next pass starts at this step of the run.
  void startPass(int64_t Step);
  /// Calls `Run`, which runs that step, and measures and decides when it is
  /// due.
  void step(int64_t Step, const std::function<void()> &Run);

private:
  bool decides() const { return !Asked.Policy.empty() && Peers.Self.Size > 1; }
  bool suitsRanks(const ShareDecision &Each) const {
    return std::ssize(Each.Shares) == Peers.Self.Size;
  }
  void sizeBuffers();
  void measure(const std::function<void()> &Run);
  void decide(int64_t Step);
  void adopt(const ShareDecision &Next);

  Workspace &Shared;
  Ranks &Peers;
  Balancing Asked;
  /// Until `start`, what was asked for. Then the whole run's decisions.
  ShareLog Log;
  bool IsLogged = false;
  std::filesystem::path LogPath;
  OpenFile LogFile;

  Runner *Trainer = nullptr;
  /// Only rank 0 has one.
  SharePolicy Policy;
  /// The most batches that any rank builds ahead.
  int64_t Delay = 0;
  std::set<std::string> Collectives;
  Trace Spans;
  GnncRankLoad Load{};
};

} // namespace gnnc

#endif
