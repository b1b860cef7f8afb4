// Works out, on the host and a number at a time, the values that a step keeps
// in registers.

#ifndef GNNC_RUNTIME_TRAIN_NAN_STEPVALUES_H
#define GNNC_RUNTIME_TRAIN_NAN_STEPVALUES_H

#include "runtime/abi/Formula.h"
#include "runtime/abi/Functions.h"
#include "runtime/feed/Runner.h"

namespace gnnc {

/// Waits for `Count` numbers of a buffer, from the one numbered `First`.
std::vector<double> readNumbers(const Runner &Program, BufferId Buffer,
                                int64_t First, int64_t Count);

/// One number of a formula's node.
struct Site {
  int Node = plan::None;
  int64_t Row = 0, Element = 0;
};

/// One of the values that a number combines, or the only one that it has.
struct Contribution {
  double Value = 0;
  std::array<Site, 3> Sites;
  plan::Operands Operands{};
  size_t Count = 0;
};

/// It reads the step's inputs, so no later step may have run.
class StepValues {
public:
  StepValues(const Runner &Program, const plan::Step &Step);

  const plan::Formula &formula() const { return Formula; }
  double at(Site Where);
  /// Visits what a number is made from, until `Visit` says false. Inputs,
  /// constants, indexes and masks are made from nothing.
  void forContributions(Site Where,
                        const std::function<bool(const Contribution &)> &Visit);

private:
  struct Cache {
    /// For each element, the row that its value is of.
    std::vector<int64_t> Rows;
    std::vector<double> Values;
    plan::Function Apply = nullptr, Combine = nullptr;
  };

  /// The rows of a group are `Rows` from `Ranges[group].first` to `.second`.
  struct Groups {
    std::vector<std::pair<int64_t, int64_t>> Ranges;
    std::vector<int32_t> Rows;
  };

  double compute(Site Where);
  double draw(Site Where);
  Site origin(Site Where);
  int64_t follow(MapId Map, int64_t Row);
  const Groups &groupsOf(MapId Map);
  /// On parts: the map whose groups give this rank its rows of `Set`, if any.
  MapId walkOver(SetId Set) const;
  BufferId
  findBuffer(const std::function<bool(const plan::Buffer &)> &Wanted) const;
  template <typename T> std::vector<T> read(BufferId Buffer) const;

  const Runner &Program;
  const plan::Step &Step;
  plan::Formula Formula;
  std::vector<Cache> Caches;
  std::map<MapId, std::vector<int32_t>> Maps;
  std::map<MapId, Groups> Walks;
  std::vector<uint32_t> RandomKey;
};

} // namespace gnnc

#endif
