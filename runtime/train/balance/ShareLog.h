// The decisions of a run about the ranks' shares, as shares.jsonl holds them.

#ifndef GNNC_RUNTIME_TRAIN_BALANCE_SHARELOG_H
#define GNNC_RUNTIME_TRAIN_BALANCE_SHARELOG_H

#include "runtime/abi/gnnc_policy.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gnnc {

struct ShareDecision {
  /// `Loads` are what it was made from, if anything.
  static ShareDecision make(int64_t Step, std::vector<double> Shares,
                            std::span<const GnncRankLoad> Loads = {});

  /// The first step of the run that it applies to, from 0.
  int64_t Step = 0;
  std::vector<double> Shares;
  /// Its line of the log.
  std::string Line;
};

struct ShareLog {
  /// Throws an Error that names `Origin` and the line.
  static ShareLog parse(std::string_view Text, const std::string &Origin);

  std::string text() const;
  /// The one that is in force at a step.
  const ShareDecision &at(int64_t Step) const;

  /// What a policy was held to, and the buffers were sized for.
  std::optional<double> LargestShare;
  /// Their steps rise, from 0.
  std::vector<ShareDecision> Decisions;
};

/// What keeps these numbers from being shares of a batch, or nothing.
std::string findFaultInShares(std::span<const double> Shares, double Largest);

} // namespace gnnc

#endif
