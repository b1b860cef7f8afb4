// The runtime's own GPU kernels. Clang compiles them to PTX with no CUDA
// toolkit. Every sum has
// an order that the data's size fixes, so a run repeats bit for bit.

#include "runtime/device/cuda/Builtins.h"

namespace gnnc::cuda {

/// Shares the numbers from `Begin` to `End` among all threads of the grid.
template <typename F>
GNNC_DEVICE void forEachInGrid(int64_t Begin, int64_t End, F Visit) {
  int64_t Threads = int64_t{__nvvm_read_ptx_sreg_nctaid_x()} * BlockSize;
#pragma nounroll
  for (int64_t I = Begin + block() * BlockSize + thread(); I < End;
       I += Threads)
    Visit(I);
}

/// The block's threads share the rows of `Columns` columns, thread T taking
/// column T % Columns. The first `Columns` threads get the totals. The whole
/// block must call this.
template <typename F>
GNNC_DEVICE float sumColumn(int Columns, bool Wanted, int64_t Rows, F Term) {
  constexpr int InFlight = 16;
  GNNC_SHARED float Shares[BlockSize];
  int Step = BlockSize / Columns;
  float Sum = 0;
#pragma nounroll
  for (int64_t Row = thread() / Columns; Wanted && Row < Rows;
       Row += InFlight * Step) {
    float Terms[InFlight];
#pragma unroll
    for (int I = 0; I < InFlight; ++I)
      Terms[I] = Term(Row + I * Step < Rows ? Row + I * Step : Row);
#pragma unroll
    for (int I = 0; I < InFlight; ++I)
      Sum += Row + I * Step < Rows ? Terms[I] : 0;
  }
  for (int Half = BlockSize / 2; Half >= Columns; Half /= 2) {
    if (thread() >= Half && thread() < 2 * Half)
      Shares[thread()] = Sum;
    __syncthreads();
    if (thread() < Half)
      Sum += Shares[thread() + Half];
  }
  return Sum;
}

/// The first thread gets the total. The whole block must call this.
GNNC_DEVICE double sumBlock(double Sum) {
  GNNC_SHARED double Shares[BlockSize / WarpSize];
  for (int Step = WarpSize / 2; Step > 0; Step /= 2) {
    auto Other = [&](int Word) {
      return __nvvm_shfl_sync_bfly_i32(AllLanes, Word, Step, WarpSize - 1);
    };
    Sum +=
        __nvvm_lohi_i2d(Other(__nvvm_d2i_lo(Sum)), Other(__nvvm_d2i_hi(Sum)));
  }
  if (lane() == 0)
    Shares[warp()] = Sum;
  __syncthreads();
  if (thread() == 0)
    for (int Group = 1; Group < warps(); ++Group)
      Sum += Shares[Group];
  return Sum;
}

/// Each sum in turn has a block for each summedColumns. The first threads get
/// the addresses of their columns, and the others 0. Blocks after those of the
/// last sum get their number among the rest in `Beyond`, and the others -1.
GNNC_DEVICE Address sumPartials(const PartialSums &Sums, float &Total,
                                int &Beyond) {
  PartialSums::Part Own;
  int First = static_cast<int>(block()), Column = 0, Columns = 0;
  // Indexing parameters would copy them to local memory.
#pragma unroll
  for (auto [Partials, Sum, Width, Rows] : Sums.Each) {
    if (First < 0 || Width == 0)
      break;
    Own = {Partials, Sum, Width, Rows};
    Columns = summedColumns(Rows);
    Column = First * Columns + (thread() & (Columns - 1));
    First -= (Width + Columns - 1) >> __builtin_ctz(Columns);
  }
  Beyond = First < 0 ? -1 : First;
  if (First >= 0)
    return 0;
  Total = sumColumn(Columns, Column < Own.Width, Own.Rows, [&](int64_t Row) {
    return pointerTo<const float>(Own.Partials)[Row * Own.Width + Column];
  });
  if (thread() >= Columns || Column >= Own.Width)
    return 0;
  pointerTo<float>(Own.Sum)[Column] = Total;
  return Own.Sum + Column * sizeof(float);
}

GNNC_KERNEL(BlockSize) gnncSumPartials(PartialSums Sums) {
  float Total = 0;
  int Beyond = 0;
  sumPartials(Sums, Total, Beyond);
}

/// Zeroes the rows of both operands that a batch does not use.
GNNC_KERNEL(BlockSize) gnncZeroTails(OuterSum S) {
  int64_t Used = S.RowFactor * *pointerTo<const int64_t>(S.RowsInUse);
  auto Clear = [&](Address Operand, int64_t Width) {
    forEachInGrid(Used * Width, S.RowFactor * S.Rows * Width, [&](int64_t I) {
      if (S.Format == OperandFormat::F32)
        pointerTo<uint32_t>(Operand)[I] = 0;
      else
        pointerTo<uint16_t>(Operand)[I] = 0;
    });
  };
  Clear(S.A, S.K);
  Clear(S.G, S.N);
}

GNNC_DEVICE float readOperand(OperandFormat Format, Address From, int64_t I) {
  if (Format == OperandFormat::F32)
    return pointerTo<const float>(From)[I];
  if (Format == OperandFormat::F16)
    return pointerTo<const _Float16>(From)[I];
  return pointerTo<const __bf16>(From)[I];
}

/// Follows cuBLAS, and sums again the elements that came out infinite or NaN,
/// with such elements of A as 0. A block for each 32 elements of W, which
/// nearly always ends after reading them.
GNNC_KERNEL(BlockSize) gnncRepairOuterSum(OuterSum S) {
  int64_t Element = block() * WarpSize + lane();
  float *W = pointerTo<float>(S.W);
  bool Broken = Element < S.K * S.N && !__builtin_isfinite(W[Element]);
  // All warps read the same elements, so the block leaves as one.
  if (!__nvvm_vote_any_sync(AllLanes, Broken))
    return;
  int64_t K = Element / S.N;
  int64_t N = Element % S.N;
  float Sum =
      sumColumn(WarpSize, Broken, S.RowFactor * S.Rows, [&](int64_t Row) {
        float A = readOperand(S.Format, S.A, Row * S.K + K);
        return (__builtin_isfinite(A) ? A : 0) *
               readOperand(S.Format, S.G, Row * S.N + N);
      });
  if (warp() == 0 && Broken)
    W[Element] = Sum;
}

GNNC_KERNEL(BlockSize) gnncEndBatch(BatchEnd End) {
  if (End.Sum) {
    float Weight = batchWeight(End);
    forEachInGrid(0, End.Count,
                  [&](int64_t I) { accumulateElement(End, Weight, I); });
  }
  if (block() == 0 && thread() == 0)
    noteBatch(End);
}

/// The blocks of a launch that have finished. Launches do not overlap.
__attribute__((device)) int32_t Finished;

GNNC_DEVICE double squaresOf(const Update &Step, const UpdateChunk &Chunk) {
  double Sum = 0;
#pragma unroll 8
  for (int I = thread(); I < Chunk.Size; I += warps() * WarpSize) {
    double Gradient = pointerTo<const float>(Step.Gradients)[Chunk.Begin + I];
    Sum += Gradient * Gradient;
  }
  return Sum;
}

/// Adds up `Own` over the launch, in an order that its size fixes. Returns true
/// in one thread, which has the total.
GNNC_DEVICE bool sumGrid(const Update &Step, double &Own) {
  auto *Squares = pointerTo<double>(Step.ChunkSquares);
  int Blocks = __nvvm_read_ptx_sreg_nctaid_x();
  Own = sumBlock(Own);
  if (Blocks == 1)
    return thread() == 0;
  if (thread() == 0)
    Squares[block()] = Own;
  if (!arrivesLast(&Finished, Blocks))
    return false;
  Own = 0;
#pragma unroll 8
  for (int I = thread(); I < Blocks; I += warps() * WarpSize)
    Own += Squares[I];
  Own = sumBlock(Own);
  return thread() == 0;
}

GNNC_DEVICE UpdateChunk chunkAt(const Update &Step, int64_t Number,
                                int64_t Count) {
  return Number < Count ? pointerTo<const UpdateChunk>(Step.Chunks)[Number]
                        : UpdateChunk();
}

/// A block for each chunk, and at least one.
GNNC_KERNEL(BlockSize) gnncNoteNorm(ChunkNorm Norm) {
  double Sum =
      squaresOf(Norm.Of, chunkAt(Norm.Of, block(), Norm.Of.ChunkCount));
  if (sumGrid(Norm.Of, Sum))
    noteNorm(Norm, Sum);
}

/// Whether noteBatch took the latest batch that gnncDecideUpdate noted.
__attribute__((device)) int32_t BatchWasTaken;

/// The blocks of the sums, and then one for each chunk, and at least one. The
/// block that makes a gradient squares it. `Batch` may be empty.
GNNC_KERNEL(BlockSize) gnncDecideUpdate(StepEnd End) {
  float Total = 0;
  int Beyond = 0;
  Address Made = sumPartials(End.Sums, Total, Beyond);
  double Sum = 0;
  if (Beyond >= 0) {
    UpdateChunk Chunk =
        chunkAt(End.Step, Beyond, End.Step.ChunkCount - End.Step.OwnChunks);
    Address Start = End.Step.Gradients + Chunk.Begin * sizeof(float);
#pragma unroll
    for (auto [Partials, To, Width, Rows] : End.Sums.Each)
      Chunk.Size = Start - To < Width * sizeof(float) ? 0 : Chunk.Size;
    Sum = squaresOf(End.Step, Chunk);
  } else if (Made - End.Step.Gradients < End.Batch.Count * sizeof(float)) {
    Sum = static_cast<double>(Total) * Total;
  }
  if (!sumGrid(End.Step, Sum))
    return;
  if (End.Batch.State) {
    noteBatch(End.Batch);
    BatchWasTaken = pointerTo<const TrainingState>(End.Step.State)->Take;
  }
  decideUpdate(End.Step, Sum);
}

/// A thread for each element, in a column of blocks for each chunk, and then
/// for as many of the statistics.
GNNC_KERNEL(BlockSize) gnncUpdate(Applying Work) {
  const Update &Step = Work.Step;
  TrainingState State = *pointerTo<const TrainingState>(Step.State);
  int64_t Later = (block() - Step.ChunkCount) * UpdateChunk::MaxSize;
  UpdateChunk Chunk = chunkAt(Step, block(), Step.ChunkCount);
  if (Later >= 0)
    Chunk = {static_cast<int64_t>((Work.Statistics.To - Step.Weights) /
                                  sizeof(float)) +
                 Later,
             static_cast<int32_t>(lesser<int64_t>(Work.Statistics.Count - Later,
                                                  UpdateChunk::MaxSize))};
  int I = __nvvm_read_ptx_sreg_ctaid_y() * BlockSize + thread();
  if (I >= Chunk.Size)
    return;
  float &Weight = pointerTo<float>(Step.Weights)[Chunk.Begin + I];
  if (Work.Kept && BatchWasTaken)
    pointerTo<float>(Work.Kept)[Chunk.Begin + I] = Weight;
  if (State.Take && Later >= 0)
    Weight = pointerTo<const float>(Work.Statistics.From)[Later + I];
  else if (State.Take)
    updateElement(Step.Kind, Step, State, Chunk, Chunk.Begin + I);
}

GNNC_KERNEL(BlockSize) gnncCommit(Commit C) {
  if (!pointerTo<const TrainingState>(C.State)->Take)
    return;
  float Share = latestShare(C);
  forEachInGrid(0, C.Count, [&](int64_t I) { commitElement(C, Share, I); });
}

/// A warp for each row.
GNNC_KERNEL(BlockSize) gnncSumRows(RowSums Sums) {
  if (int64_t Row = block() * warps() + warp(); Row < Sums.Rows.get())
    sumRow(Sums, Row, lane(), WarpSize);
}

GNNC_KERNEL(BlockSize) gnncCopyRows(RowCopies Copies) {
  if (int64_t Row = block() * warps() + warp(); Row < Copies.Rows)
    copyRow(Copies, Row, lane(), WarpSize);
}

} // namespace gnnc::cuda
