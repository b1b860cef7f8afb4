// The second half of fusion: which roots share a kernel, and what it computes.

#ifndef GNNC_PASSES_SCHEDULE_GROUPS_H
#define GNNC_PASSES_SCHEDULE_GROUPS_H

#include "dialect/GnnOps.h"

#include "llvm/ADT/SetVector.h"

#include <string>
#include <vector>

namespace gnnc::gnn {

/// The ops of one kernel. An op may be in several.
struct Group {
  Schedule Kind = Schedule::Rows;
  SetAttr Domain;
  MapAttr Walk;
  bool Once = false;
  /// It depends on a seed, so it cannot run until the caller has the outputs.
  bool Seeded = false;
  /// No other root may join it.
  bool Closed = false;
  /// The elements that its walk accumulates in registers.
  int64_t Accumulated = 0;
  /// The width of the rows that it cuts into strips, if they are too wide for
  /// registers.
  int64_t CutWidth = 0;
  llvm::SetVector<Operation *> Ops;
  /// Why it is not part of the group that it reads from.
  std::string ApartBecause;
};

struct Grouping {
  /// In an order in which they can run.
  std::vector<Group> Groups;
  /// The group that stores an op's results if anything else needs them.
  llvm::DenseMap<Operation *, size_t> Owners;
};

Grouping formGroups(ProgramOp Program);

} // namespace gnnc::gnn

#endif
