/* The binary contract between generated code and the runtime.
 *
 * A trainer is the runtime executable followed by its sections and then one
 * GnncTrailer. The plan section is described in Plan.h.
 */
#ifndef GNNC_RUNTIME_ABI_GNNC_ABI_H
#define GNNC_RUNTIME_ABI_GNNC_ABI_H

#include <stdint.h>

#define GNNC_ABI_VERSION 1
#define GNNC_TRAILER_MAGIC "GNNCMODL"

/* Kernels touch only the rows of a buffer, though they may prefetch beyond
 * them. The exception is working memory: a temporary or invariant that is no
 * result. A CPU kernel may read this many bytes past it, which spares masked
 * loads. */
#define GNNC_WORKING_PADDING 64
/* A buffer starts on this boundary. It holds a row even if its set is empty. */
#define GNNC_LEAST_ALIGNMENT 16
/* The boundary for a 16-bit plan on CUDA, whose tensor cores need it. */
#define GNNC_TENSOR_CORE_ALIGNMENT 32
/* The boundary of the runtime's own buffers, which is the fastest. */
#define GNNC_BUFFER_ALIGNMENT 256

/* A range of bytes, counted from the start of the file. */
struct GnncSection {
  uint64_t Offset;
  uint64_t Size;
};

struct GnncTrailer {
  struct GnncSection Plan; /* JSON. */
  struct GnncSection Host; /* An ELF shared object with the CPU kernels. */
  struct GnncSection Ptx;  /* PTX text ending in NUL; empty without CUDA. */
  uint64_t Version;
  char Magic[8];
};

/* A CPU kernel does one of its launch's tasks, in any order and on any thread,
 * with up to 4 MiB of stack. A CUDA kernel takes the same arguments as 64-bit
 * parameters. */
typedef void (*GnncKernel)(const uint64_t *Arguments, int64_t Task);

/* A CUDA kernel has 4 KiB for parameters. One with more buffers than this takes
 * the address of a table of their addresses in their place. */
#define GNNC_MOST_DIRECT_BUFFERS 510

/* A work list cuts the groups of a map into short items. It is one
 * GnncWorkHeader and then the items of each round. A round is one launch. A
 * GPU's list goes on with an int32_t for each piece: the entry that merges it.
 */
#define GNNC_ROUNDS 3

/* In place of a round's number, for a kernel that can: do round 0, and let the
 * task that saves the last piece of an item go on to that item. The later
 * rounds may have up to GNNC_MOST_MERGES items. */
#define GNNC_ALL_ROUNDS (-1)
#define GNNC_MOST_MERGES 16384

struct GnncWorkHeader {
  int32_t Items[GNNC_ROUNDS];
  int32_t Unused;
};

/* In round 0 an item reduces the edges from `Begin` to `End` of one row. In a
 * later round it merges, in order, that range of the pieces saved before. It
 * saves its state as `Piece`, or finishes the row if that is negative.
 *
 * A walk over `complete` has one item for each node. Its range is that node's
 * graph among the nodes in graph order, and `Piece` is -1 less the node's place
 * in that range. */
struct GnncWorkItem {
  int32_t Row, Begin, End, Piece;
};

/* The most sums that one step of a plan adds up. */
#define GNNC_MOST_PARTIAL_SUMS 40

#define GNNC_MIX_FIRST 0x85ebca6bU
#define GNNC_MIX_SECOND 0xc2b2ae35U
#define GNNC_MIX_STEP 0x9e3779b9U

/* The 32-bit finaliser of MurmurHash3. */
static inline uint32_t gnncMix(uint32_t X) {
  X = (X ^ (X >> 16)) * GNNC_MIX_FIRST;
  X = (X ^ (X >> 13)) * GNNC_MIX_SECOND;
  return X ^ (X >> 16);
}

/* The two words of a step's random key. Steps count from 0. */
static inline void gnncRandomKey(uint64_t Seed, uint64_t Step, uint32_t *Key) {
  uint32_t Low = gnncMix((uint32_t)Seed + GNNC_MIX_STEP);
  uint32_t High = gnncMix((uint32_t)(Seed >> 32) ^ Low);
  Key[0] = gnncMix(High + (uint32_t)Step * GNNC_MIX_STEP);
  Key[1] = gnncMix((Low ^ Key[0]) + (uint32_t)(Step >> 32));
}

/* A uniform number is ((bits >> SHIFT) + 0.5) * STEP, which f32 holds exactly.
 */
#define GNNC_UNIFORM_SHIFT 9
#define GNNC_UNIFORM_STEP (1.0 / (1 << 23))

/* The bits that kernels draw for one element of one row. `Row` is the row's
 * global id, or 0 for a shared value. Dropout keeps the element when the bits
 * are at least floor(p * 2^32). */
static inline uint32_t gnncRandomBits(const uint32_t *Key, uint32_t Stream,
                                      uint32_t Row, uint32_t Element) {
  uint32_t Base =
      gnncMix(gnncMix(Row ^ Key[0]) + Key[1] + Stream * GNNC_MIX_STEP);
  return gnncMix(Base + Element * GNNC_MIX_STEP);
}

#endif
