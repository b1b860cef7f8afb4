/* All that a trainer asks of MPI, whose libraries share no binary interface.
 * For another MPI than the one gnnc was built with:
 *
 *     mpicc -shared -fPIC MpiShim.c -o shim.so
 *
 * and name that file in GNNC_MPI_SHIM. MPI's own handler ends the job on an
 * error.
 */
#ifndef GNNC_RUNTIME_RANKS_MPISHIM_H
#define GNNC_RUNTIME_RANKS_MPISHIM_H

#define GNNC_MPI_SHIM_SYMBOL "GnncMpiVersion2"

struct GnncMpi {
  /* Gives the rank and size of the job, and then those on this machine. */
  void (*Start)(int *Numbers);
  void (*Finish)();
  void (*Abort)();

  /* Each starts a collective, which is over once IsDone says so. */
  void (*BeginSum)(float *Values, int Count);
  void (*BeginGather)(const void *Own, void *All, int Bytes);
  void (*BeginBroadcast)(void *Values, int Bytes);
  int (*IsDone)();

  /* Each starts a message, whose tag is not 0. IsOver frees the request once it
   * says so. */
  void *(*BeginSend)(const void *Values, int Bytes, int To, int Tag);
  void *(*BeginReceive)(void *Values, int Bytes, int From, int Tag);
  int (*IsOver)(void *Request);

  /* A rank that has waited too long tells the others. HearWaiting gives one
   * that has, or -1. */
  void (*SayWaiting)(int To);
  int (*HearWaiting)();
};

#endif
