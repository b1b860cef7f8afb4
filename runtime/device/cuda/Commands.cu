// The kernel that builds indexes and samples, from the commands of a
// CommandIndexer. Its atomics are on integers, and no result depends on their
// order.

#include "runtime/device/cuda/Builtins.h"
#include "runtime/device/math/Commands.h"

namespace gnnc::cuda {

constexpr int Warps = CommandThreads / WarpSize;

/// What a command is run with.
struct Share {
  int64_t Rows, Block;
  int Blocks;

  /// The part of the rows that one of `Parts` takes, in whole warps.
  __attribute__((device, always_inline)) void
  part(int64_t Number, int Parts, int64_t &Begin, int64_t &End) const {
    int64_t Each =
        (static_cast<uint32_t>(Rows) / Parts + WarpSize) / WarpSize * WarpSize;
    Begin = lesser(Number * Each, Rows);
    End = lesser(Begin + Each, Rows);
  }
};

/// The sum of the block's values before this thread's, and in `Total` of all.
/// The whole block must call this.
GNNC_DEVICE int64_t scanBlock(int64_t Value, int64_t &Total) {
  GNNC_SHARED int64_t OfWarp[Warps];
  int64_t Sum = Value;
  for (int Distance = 1; Distance < WarpSize; Distance *= 2) {
    auto Below = [&](int64_t Word) -> uint32_t {
      return __nvvm_shfl_sync_up_i32(AllLanes, static_cast<int>(Word), Distance,
                                     0);
    };
    int64_t Earlier = (int64_t{Below(Sum >> 32)} << 32) | Below(Sum);
    Sum += lane() >= Distance ? Earlier : 0;
  }
  if (lane() == WarpSize - 1)
    OfWarp[warp()] = Sum;
  __syncthreads();
  Total = 0;
  for (int Other = 0; Other < Warps; ++Other) {
    Sum += Other == warp() ? Total : 0;
    Total += OfWarp[Other];
  }
  __syncthreads();
  return Sum - Value;
}

GNNC_DEVICE void run(SumParts Scan, Share Work) {
  int64_t Begin, End, Sum = 0, Total;
  Work.part(Work.Block, Work.Blocks, Begin, End);
  for (int64_t I = Begin + thread(); I < End; I += CommandThreads)
    Sum += Scan.Values[I];
  scanBlock(Sum, Total);
  if (thread() == 0)
    Scan.Parts[Work.Block] = Total;
}

GNNC_DEVICE void run(ScanParts Scan, Share Work) {
  constexpr int Run = 4;
  int64_t Begin, End, Before = 0, Total;
  Work.part(Work.Block, Work.Blocks, Begin, End);
  if (Work.Block > 0)
    scanBlock(thread() < Work.Block ? Scan.Parts[thread()] : 0, Before);
  for (; Begin < End; Begin += Run * CommandThreads, Before += Total) {
    int64_t First = Begin + Run * thread(), Own[Run], Sum = 0;
#pragma unroll
    for (int I = 0; I < Run; ++I)
      Sum += Own[I] = First + I < End ? Scan.Values[First + I] : 0;
    Sum = Before + scanBlock(Sum, Total);
#pragma unroll
    for (int I = 0; I < Run; Sum += Own[I++])
      if (First + I < End)
        Scan.Values[First + I] = Sum;
  }
  if (Work.Block == Work.Blocks - 1 && thread() == 0)
    *Scan.Total = Scan.Values[Work.Rows] = Before;
}

GNNC_DEVICE void run(SortDigit Sort, Share Work) {
  GNNC_SHARED int32_t OfWarp[Warps][1 << SortDigit::MostBits];
  int32_t *Cursors = OfWarp[warp()];
  int64_t Own = Work.Block * Warps + warp(), All = Work.Blocks * Warps, Begin,
          End;
  Work.part(Own, All, Begin, End);
  for (int Digit = lane(); Digit < 1 << Sort.Bits; Digit += WarpSize)
    Cursors[Digit] = Sort.To ? Sort.Counts[Digit * All + Own] : 0;
  __nvvm_bar_warp_sync(AllLanes);
  for (int64_t I = Begin + lane(); I - lane() < End; I += WarpSize) {
    int32_t Row = I < End && Sort.From ? Sort.From[I] : I;
    int32_t Key = I < End ? Sort.Keys[Row] : 0;
    int Digit =
        ((Key < 0 ? Sort.Last : Key) >> Sort.Shift) & ((1 << Sort.Bits) - 1);
    // The lanes that have the same digit.
    uint32_t Alike = __nvvm_vote_ballot_sync(AllLanes, I < End);
    for (int Bit = 0; Bit < Sort.Bits; ++Bit) {
      bool IsSet = (Digit >> Bit) & 1;
      Alike &=
          __nvvm_vote_ballot_sync(AllLanes, IsSet) ^ (IsSet ? 0 : AllLanes);
    }
    int32_t At =
        Cursors[Digit] + __builtin_popcount(Alike & ((1U << lane()) - 1));
    __nvvm_bar_warp_sync(AllLanes);
    if (I < End && Sort.To)
      Sort.To[At] = Row;
    if (Alike >> lane() == 1)
      Cursors[Digit] = At + 1;
    __nvvm_bar_warp_sync(AllLanes);
  }
  for (int Digit = lane(); !Sort.To && Digit < 1 << Sort.Bits;
       Digit += WarpSize)
    Sort.Counts[Digit * All + Own] = Cursors[Digit];
}

template <typename Function>
GNNC_DEVICE void runRow(const Function &Row, int64_t I) {
  Row(I);
}

GNNC_DEVICE void runRow(const CountKeys &Work, int64_t I) {
  if (Work.Keys[I] >= 0)
    __nvvm_atom_add_gen_l(Work.Counts + Work.Keys[I], 1);
}

GNNC_DEVICE void runRow(const NumberNodes &Work, int64_t Entry) {
  int64_t FirstNew = Work.Known.Size.Most, Known = Work.Known.size(),
          I = Entry - FirstNew;
  if (Work.Step == NumberNodes::Assign && Entry == 0)
    *Work.Total = Known + Work.Flags[Work.New.size()];
  if (I < 0 ? Entry >= Known : I >= Work.New.size())
    return;
  auto NodeOf = [&](int64_t At) {
    return At < FirstNew ? Work.Known[At] : Work.New[At - FirstNew];
  };
  auto BoundOf = [&](int64_t At) -> int64_t {
    if (!Work.NewBounds)
      return 0;
    return At < FirstNew ? Work.KnownBounds[At] : Work.NewBounds[At - FirstNew];
  };
  if (Work.Step == NumberNodes::Insert) {
    int32_t Node = NodeOf(Entry);
    int64_t Bound = BoundOf(Entry), At = hashOfRow(Node, Bound) & Work.Mask;
    for (;; At = (At + 1) & Work.Mask)
      if (int32_t Held = __nvvm_atom_cas_gen_i(Work.Slots + At, -1, Entry);
          Held < 0 || (NodeOf(Held) == Node && BoundOf(Held) == Bound))
        break;
    __nvvm_atom_min_gen_i(Work.Slots + At, Entry);
    if (I >= 0)
      Work.Rows[I] = At;
    return;
  }
  int64_t First = I < 0 ? Entry : Work.Slots[Work.Rows[I]];
  if (Work.Step == NumberNodes::Flag) {
    if (I >= 0)
      Work.Flags[I] = First == Entry;
    return;
  }
  int64_t Row = First < FirstNew ? First : Known + Work.Flags[First - FirstNew];
  if (I >= 0)
    Work.Rows[I] = Row;
  if (First == Entry)
    Work.Nodes[Row] = NodeOf(Entry);
  if (First == Entry && Work.Bounds)
    Work.Bounds[Row] = BoundOf(Entry);
}

GNNC_DEVICE void store(float Value, float *To) { *To = Value; }
GNNC_DEVICE void store(float Value, F16Bits *To) {
  *reinterpret_cast<_Float16 *>(To) = Value;
}
GNNC_DEVICE void store(float Value, BF16Bits *To) {
  *reinterpret_cast<__bf16 *>(To) = Value;
}

template <typename T>
GNNC_DEVICE void runRow(const TakeNumber<T> &Field, int64_t I) {
  int64_t Row = Field.Rows[I / Field.Width];
  store(Row < 0 ? 0 : Field.Values[Row * Field.Width + I % Field.Width],
        Field.To + I);
}

template <typename Function> GNNC_DEVICE void run(Function Row, Share Work) {
#pragma nounroll
  for (int64_t I = Work.Block * CommandThreads + thread(); I < Work.Rows;
       I += Work.Blocks * CommandThreads)
    runRow(Row, I);
}

template <typename... T>
GNNC_DEVICE void dispatch(const IndexCommand &Next, int64_t Block, int Blocks,
                          TypeList<T...>) {
  Share Work{Next.Rows.get(), Block, Blocks};
  int64_t Kind = Next.Kind;
  (void)((Kind-- == 0 &&
          (run(*reinterpret_cast<const T *>(Next.Arguments), Work), true)) ||
         ...);
}

/// A row of blocks for each run.
GNNC_KERNEL(CommandThreads) gnncRunCommands(CommandLaunch Launch) {
  CommandRun &Shared = Launch.Runs[__nvvm_read_ptx_sreg_ctaid_y()];
  int End = Shared.End, Blocks = Shared.Blocks;
  int64_t Block = block();
  for (int I = Shared.Begin; I < End && Block < Blocks; ++I) {
    dispatch(Launch.Commands[I], Block, Blocks, CommandKinds());
    __syncthreads();
    if (Blocks > 1 && (I + 1 == End || !arrivesLast(&Shared.Finished, Blocks)))
      return;
    Block = 0;
    Blocks = 1;
  }
}

} // namespace gnnc::cuda
