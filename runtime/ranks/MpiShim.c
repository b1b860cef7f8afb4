#include "MpiShim.h"

#include <mpi.h>
#include <stdlib.h>

static MPI_Request Pending = MPI_REQUEST_NULL;

static void start(int *Numbers) {
  int Provided = 0;
  MPI_Comm Machine = MPI_COMM_NULL;
  MPI_Init_thread(0, 0, MPI_THREAD_SERIALIZED, &Provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &Numbers[0]);
  MPI_Comm_size(MPI_COMM_WORLD, &Numbers[1]);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, Numbers[0],
                      MPI_INFO_NULL, &Machine);
  MPI_Comm_rank(Machine, &Numbers[2]);
  MPI_Comm_size(Machine, &Numbers[3]);
  MPI_Comm_free(&Machine);
}

static void finish(void) { MPI_Finalize(); }

static void abortJob(void) { MPI_Abort(MPI_COMM_WORLD, 1); }

static void beginSum(float *Values, int Count) {
  MPI_Iallreduce(MPI_IN_PLACE, Values, Count, MPI_FLOAT, MPI_SUM,
                 MPI_COMM_WORLD, &Pending);
}

static void beginGather(const void *Own, void *All, int Bytes) {
  MPI_Iallgather(Own, Bytes, MPI_BYTE, All, Bytes, MPI_BYTE, MPI_COMM_WORLD,
                 &Pending);
}

static void beginBroadcast(void *Values, int Bytes) {
  MPI_Ibcast(Values, Bytes, MPI_BYTE, 0, MPI_COMM_WORLD, &Pending);
}

static int isDone(void) {
  int Done = 0;
  MPI_Test(&Pending, &Done, MPI_STATUS_IGNORE);
  return Done;
}

static MPI_Request *newRequest(void) {
  MPI_Request *Request = (MPI_Request *)malloc(sizeof(MPI_Request));
  if (!Request)
    abortJob();
  return Request;
}

static void *beginSend(const void *Values, int Bytes, int To, int Tag) {
  MPI_Request *Request = newRequest();
  MPI_Isend(Values, Bytes, MPI_BYTE, To, Tag, MPI_COMM_WORLD, Request);
  return Request;
}

static void *beginReceive(void *Values, int Bytes, int From, int Tag) {
  MPI_Request *Request = newRequest();
  MPI_Irecv(Values, Bytes, MPI_BYTE, From, Tag, MPI_COMM_WORLD, Request);
  return Request;
}

static int isOver(void *Request) {
  int Done = 0;
  MPI_Test((MPI_Request *)Request, &Done, MPI_STATUS_IGNORE);
  if (Done)
    free(Request);
  return Done;
}

static void sayWaiting(int To) {
  MPI_Request Sent = MPI_REQUEST_NULL;
  MPI_Isend(0, 0, MPI_BYTE, To, 0, MPI_COMM_WORLD, &Sent);
  MPI_Request_free(&Sent);
}

static int hearWaiting(void) {
  int Arrived = 0;
  MPI_Status From;
  MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &Arrived, &From);
  if (!Arrived)
    return -1;
  MPI_Recv(0, 0, MPI_BYTE, From.MPI_SOURCE, 0, MPI_COMM_WORLD,
           MPI_STATUS_IGNORE);
  return From.MPI_SOURCE;
}

const struct GnncMpi GnncMpiVersion2 = {
    start,  finish,    abortJob,     beginSum, beginGather, beginBroadcast,
    isDone, beginSend, beginReceive, isOver,   sayWaiting,  hearWaiting};
