/* Runs what `gnnc compile --forward-backward` wrote, on a caller's memory and
 * stream. The Python package calls these functions, and ships with them.
 *
 * Any thread may call them, and calls on one device take turns. On a GPU they
 * make its primary context current. Each gives a GnncLayerStatus.
 */
#ifndef GNNC_RUNTIME_LAYER_GNNC_LAYER_H
#define GNNC_RUNTIME_LAYER_GNNC_LAYER_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum GnncLayerStatus { GnncLayerDone, GnncLayerFailed, GnncLayerBadIndex };

/* Devices and layers last as long as the process. */
struct GnncLayerDevice;
struct GnncLayer;
/* All that layers have built from one content of a graph's arrays. */
struct GnncLayerGraph;

/* `Size` integers of 4 or 8 `Bytes` in the device's memory. */
struct GnncLayerIntegers {
  uint64_t Values;
  int64_t Size, Bytes;
};

/* A table with its rows, or an array of `gnnc compile --interface`. */
struct GnncLayerPart {
  const char *Name;
  struct GnncLayerIntegers Integers;
  /* For a category: the least value, and the number of values. */
  int64_t Least, Categories;
};

/* Gives memory on a boundary of 64 bytes, or 0. For a `Slot` of -1 it has
 * `Size` bytes and lasts as long as the graph. Otherwise it has `Size` rows. */
typedef uint64_t (*GnncLayerAllocate)(int64_t Slot, int64_t Size);

/* Why this thread's latest call failed. */
const char *gnncLayerError(void);

/* `Ordinal` is a GPU's, or -1 for the CPU. That runs on the three functions of
 * `OpenMp` (see BorrowedTeam.h) or, if that is null, on threads of its own. */
int gnncLayerOpenDevice(int64_t Ordinal, void *const *OpenMp,
                        struct GnncLayerDevice **Opened);

/* `Description` is JSON: see Layer.h. */
int gnncLayerLoad(struct GnncLayerDevice *Device, const char *Path,
                  struct GnncLayer **Loaded, const char **Description);

/* A hash of the array's contents. It waits for a GPU. */
int gnncLayerHash(struct GnncLayerDevice *Device, void *Stream,
                  const struct GnncLayerIntegers *Array, uint64_t *Hash);

int gnncLayerNewGraph(struct GnncLayerGraph **Made);
int gnncLayerFreeGraph(struct GnncLayerGraph *Graph);

/* Builds what the graph lacks for this layer, and then waits for a GPU. `Sizes`
 * gets the bytes of saved values, those of working memory for each direction,
 * and the rows of each slot of both, or -1 on a built set. */
int gnncLayerBind(struct GnncLayer *Layer, struct GnncLayerGraph *Graph,
                  void *Stream, const struct GnncLayerPart *Parts,
                  int64_t Count, GnncLayerAllocate Allocate, int64_t *Sizes);

/* Queues one direction on a graph that is bound. `Addresses` has those of the
 * saved values, of working memory and of each slot, all on boundaries of 32
 * bytes. `Allocate` gives the slots that it writes on built sets. */
int gnncLayerRun(struct GnncLayer *Layer, struct GnncLayerGraph *Graph,
                 void *Stream, int64_t Backward, const uint64_t *Addresses,
                 GnncLayerAllocate Allocate);

#ifdef __cplusplus
}
#endif

#endif
