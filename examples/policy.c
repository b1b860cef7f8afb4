/* A policy for the ranks' shares of each batch: the rank that was busy for
 * longest hands some of its share to the one that was idle for longest.
 *
 *   cc -shared -fPIC -I runtime/abi examples/policy.c -o policy.so
 *   ./model train --data DIR --batch-size 1024 --ranks 2 --balance policy.so
 */
#include "gnnc_policy.h"

static int decide(const struct GnncMeasures *Measures, double *Shares) {
  const struct GnncRankLoad *Loads = Measures->Loads;
  int Last = 0, First = 0;
  for (int Rank = 1; Rank < Measures->Ranks; ++Rank) {
    if (Loads[Rank].BusySeconds > Loads[Last].BusySeconds)
      Last = Rank;
    if (Loads[Rank].BusySeconds < Loads[First].BusySeconds)
      First = Rank;
  }
  if (Last == First)
    return 0;

  /* Half of the gap would close it. A quarter does not overshoot. */
  double Gap = 1 - (Loads[First].BusySeconds / Loads[Last].BusySeconds);
  double Moved = Shares[Last] * Gap / 4;
  if (Moved > Measures->LargestShare - Shares[First])
    Moved = Measures->LargestShare - Shares[First];
  Shares[Last] -= Moved;
  Shares[First] += Moved;
  return 0;
}

const struct GnncPolicy GnncSharePolicy = {GNNC_POLICY_VERSION, decide};
