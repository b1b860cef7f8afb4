/* The contract between a trainer and a policy that decides the ranks' shares of
 * each batch. A policy is a shared library that defines GnncSharePolicy, and
 * `train --balance LIBRARY` loads it. examples/policy.c is one.
 */
#ifndef GNNC_RUNTIME_ABI_GNNC_POLICY_H
#define GNNC_RUNTIME_ABI_GNNC_POLICY_H

#include <stdint.h>

#define GNNC_POLICY_VERSION 1

#ifdef __cplusplus
extern "C" {
#endif

/* What one rank did in the steps that were timed since the last call. */
struct GnncRankLoad {
  /* Its seeds, links or graphs. There may be none. */
  int64_t Rows;
  /* Its time, without the time that it waited for other ranks. */
  double BusySeconds;
};

struct GnncMeasures {
  int32_t Ranks;
  /* One for each rank. */
  const struct GnncRankLoad *Loads;
  /* The steps of the run so far, and the first that the answer applies to.
   * Batches are built ahead, so those in between keep their shares. */
  int64_t Step, FirstAffectedStep;
  /* Buffers have no room for a larger share. */
  double LargestShare;
};

struct GnncPolicy {
  /* GNNC_POLICY_VERSION. */
  int32_t Version;
  /* `Shares` has the latest decision, with a number for each rank. It may be
   * changed to others from 0 to LargestShare that add up to 1. Any result but 0
   * ends the run.
   *
   * Only the first rank calls this, and from one thread. So it may keep state
   * in static variables, and need not be deterministic. */
  int (*Decide)(const struct GnncMeasures *Measures, double *Shares);
};

extern const struct GnncPolicy GnncSharePolicy;

#ifdef __cplusplus
}
#endif

#endif
