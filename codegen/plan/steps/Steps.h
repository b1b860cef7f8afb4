// The last passes, which add to the kernels of a plan what running them takes.
// They need no MLIR.

#ifndef GNNC_CODEGEN_PLAN_STEPS_STEPS_H
#define GNNC_CODEGEN_PLAN_STEPS_STEPS_H

#include "runtime/abi/Plan.h"

namespace gnnc::codegen {

/// Sums totals and gradients over the ranks, and gives every step its id.
void addCollectiveSteps(const plan::Plan &Plan, plan::Program &Program);

/// Lists a program's inputs, sets and work lists, and adds the steps that build
/// its indexes from plain maps.
void addIndexSteps(plan::Plan &Plan, plan::Program &Program);

/// Takes all that built sets size out of those lists, and gives it to the steps
/// that build them.
void assignToBuilds(const plan::Plan &Plan, plan::Program &Program);

/// Numbers buffers by how they are made. Training and evaluation often start
/// with the same work on the features, and can then share its result.
void numberContents(plan::Plan &Plan);

/// Says what of a batch of graphs can be cut from the same input of all graphs.
void markSlices(plan::Plan &Plan);

/// Decides which halos travel when, on parts. It comes after `numberContents`.
void placeExchanges(plan::Plan &Plan);

/// All six, on every program.
inline void completePlan(plan::Plan &Plan) {
  for (plan::Programs *Each : {&Plan.OnCpu, &Plan.OnCuda})
    for (plan::Program &Program : *Each) {
      addCollectiveSteps(Plan, Program);
      addIndexSteps(Plan, Program);
      assignToBuilds(Plan, Program);
    }
  numberContents(Plan);
  markSlices(Plan);
  placeExchanges(Plan);
}

} // namespace gnnc::codegen

#endif
