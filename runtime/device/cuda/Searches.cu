// The kernel that searches for edges, from one command of a CommandIndexer.

#include "runtime/device/cuda/Builtins.h"
#include "runtime/device/math/Commands.h"

namespace gnnc::cuda {

template <typename Function> GNNC_DEVICE void run(Function Row, int64_t Rows) {
  if (int64_t I = block() * SearchThreads + thread(); I < Rows)
    Row(I);
}

GNNC_DEVICE int64_t fromLane(int64_t Key, int Lane) {
  auto Word = [&](int64_t Own) -> uint32_t {
    return __nvvm_shfl_sync_idx_i32(AllLanes, static_cast<int>(Own), Lane,
                                    WarpSize - 1);
  };
  return (int64_t{Word(Key >> 32)} << 32) | Word(Key);
}

/// The `Wanted` least keys above `After`, in order, one in each lane.
GNNC_DEVICE int64_t nearestAfter(const CompareAll &Work, int64_t At,
                                 int64_t After, int Wanted) {
  // One load of the point's own coordinate serves this many candidates.
  constexpr int Together = CompareAll::Padding / WarpSize;
  int32_t Row = Work.From.Rows.Order[At];
  const float *Own = Work.From.Values + Row * Work.From.Width;
  int64_t End = Work.From.Rows.end(Row), Held = INT64_MAX, Worst = INT64_MAX;
  for (int64_t First = Work.From.Rows.begin(Row) + lane(); First - lane() < End;
       First += Together * WarpSize) {
    float Sums[Together] = {};
    const float *Column = Work.Columns + First;
#pragma unroll 4
    for (int Axis = 0; Axis < static_cast<int>(Work.From.Width);
         ++Axis, Column += Work.Stride) {
#pragma unroll
      for (int I = 0; I < Together; ++I) {
        float Apart = Column[I * WarpSize] - Own[Axis];
        Sums[I] = __builtin_fmaf(Apart, Apart, Sums[I]);
      }
    }
#pragma unroll
    for (int I = 0; I < Together; ++I) {
      int64_t Other = First + I * WarpSize, Key = nearnessKey(Sums[I], Other);
      if (Other >= End || Other == At || Key <= After)
        Key = INT64_MAX;
      while (uint32_t Nearer = __nvvm_vote_ballot_sync(AllLanes, Key < Worst)) {
        int64_t New = fromLane(Key, 31 - __builtin_clz(Nearer)),
                Before = fromLane(Held, lane() - (lane() > 0));
        if (Held > New)
          Held = lane() > 0 && Before > New ? Before : New;
        Worst = fromLane(Held, Wanted - 1);
        Key = Key == New ? INT64_MAX : Key;
      }
    }
  }
  return Held;
}

/// A warp for each point.
GNNC_DEVICE void run(CompareAll Work, int64_t Rows) {
  int64_t At = block() * (SearchThreads / WarpSize) + warp();
  if (At >= Rows)
    return;
  int32_t Row = Work.From.Rows.Order[At];
  int64_t First = Work.To.Offsets[Row], *Keys = Work.To.Keys + First, Last = -1;
  auto Size = static_cast<int>(Work.To.Offsets[Row + 1] - First);
  for (int Done = 0; Done < Size; Done += WarpSize) {
    int Wanted = lesser(Size - Done, WarpSize);
    int64_t Held = nearestAfter(Work, At, Last, Wanted);
    if (lane() < Wanted)
      Keys[Done + lane()] = Held & INT32_MAX;
    Last = fromLane(Held, Wanted - 1);
  }
  __nvvm_bar_warp_sync(AllLanes);
  for (int I = lane(); I < Size; I += WarpSize) {
    int64_t Edge = First;
    for (int Other = 0; Other < Size; ++Other)
      Edge += Keys[Other] < Keys[I];
    Work.To.Sources[Edge] = Work.From.Rows.Order[Keys[I]];
    Work.To.Destinations[Edge] = Row;
  }
}

template <typename... T>
GNNC_DEVICE void dispatch(const IndexCommand &Next, TypeList<T...>) {
  int Kind = Next.Kind;
  (void)((Kind-- == 0 &&
          (run(*reinterpret_cast<const T *>(Next.Arguments), Next.Rows.get()),
           true)) ||
         ...);
}

// With no least number of blocks, ptxas spills to make room for a fifth.
GNNC_KERNEL(SearchThreads, 4) gnncSearch(CommandLaunch Launch) {
  dispatch(Launch.Commands[Launch.Runs->Begin], SearchKinds());
}

} // namespace gnnc::cuda
