// What a dataset says ahead of time about the sets that programs build from it.

#ifndef GNNC_RUNTIME_FEED_BUILDPLANS_H
#define GNNC_RUNTIME_FEED_BUILDPLANS_H

#include "runtime/engine/BuiltSets.h"
#include "runtime/feed/FixedInputs.h"

namespace gnnc {

class Runner;

class BuildPlans {
public:
  /// Both must outlive this. `Whole` has all rows that `Program` runs on.
  BuildPlans(const Runner &Program, FixedInputs &Whole)
      : Program(Program), Whole(Whole) {}

  BuildHints hints(size_t MemoryLimit);
  /// Throws if a set cannot be built faithfully on the runner's rows.
  void check();
  /// For the memory plan. A `radius` of fields is measured on a sample of the
  /// points, which throws if it cannot be built.
  int64_t expectedEdges(const BuiltSets &Built, const plan::Step &Step,
                        const Sizes &Capacity);

private:
  struct Largest {
    int64_t Rows = 0;
    int32_t Graph = 0;
  };

  Largest largestGroup(MapId Map);
  double measureDegree(const BuiltSets &Built, const plan::Step &Step);

  const Runner &Program;
  FixedInputs &Whole;
  std::map<MapId, Largest> Groups;
  std::map<SetId, double> Degrees;
};

} // namespace gnnc

#endif
