// The arithmetic around a training step, written once for every device.

#ifndef GNNC_RUNTIME_DEVICE_MATH_STEPMATH_H
#define GNNC_RUNTIME_DEVICE_MATH_STEPMATH_H

#include "runtime/abi/gnnc_abi.h"
#include "runtime/device/math/Column.h"

namespace gnnc {

/// Why training stopped. Once set, no later step changes the weights.
enum class Fault : int32_t { None, Loss, Gradient, Requirement };

/// What steps decide without the host. It lives in device memory.
struct TrainingState {
  /// The plan's LossScale buffer, so it comes first.
  float LossScale = 1;
  /// The schedule's factor on every rate, set by the host.
  float RateFactor = 1;
  Fault Stopped = Fault::None;
  /// Whether the step under way changes weights and statistics.
  int32_t Take = 0;
  /// Totals since the start of the run.
  int64_t Batches = 0, Updates = 0, Skipped = 0;
  /// Updates since the loss scale last changed.
  int64_t CalmUpdates = 0;
  /// The batches in which no row had weight: in the run, and since the host
  /// cleared `LossTotal`.
  int64_t Weightless = 0, LatelyWeightless = 0;
  /// The sum of the other batches' losses since the host cleared it.
  double LossTotal = 0;
  /// The weight of the batches accumulated since the last update.
  double PendingWeight = 0;
  /// Adam's betas to the power of `Updates`.
  double FirstDecay = 1, SecondDecay = 1;
  /// Undoes the loss scale and the accumulated weight, and clips.
  float GradientFactor = 1;
  /// Adam's 1 / (1 - beta1^t) and 1 / sqrt(1 - beta2^t).
  float FirstCorrection = 1, SecondCorrection = 1;
};

/// Follows the backward pass of every batch.
struct BatchEnd {
  Address State = 0;
  /// One f32 each. With no `Weight`, a batch weighs 1.
  Address Loss = 0, Weight = 0;
  /// `Count` f32 each. `Sum` is 0 unless gradients are accumulated.
  Address Gradients = 0, Sum = 0;
  int64_t Count = 0;
  /// Whether this batch starts a new sum.
  int32_t First = 1;
  /// If given, one f32 that is 0 if no row of any loss has weight.
  Address AnyWeight = 0;
  /// If given, one f32 for each requirement: the rows that fail it.
  Address Failures = 0;
  int64_t Requirements = 0;
};

GNNC_ANY_DEVICE float batchWeight(const BatchEnd &End) {
  return End.Weight ? *pointerTo<const float>(End.Weight) : 1.0F;
}

GNNC_ANY_DEVICE void accumulateElement(const BatchEnd &End, float Weight,
                                       int64_t I) {
  float *Sum = pointerTo<float>(End.Sum);
  float Term = Weight * pointerTo<const float>(End.Gradients)[I];
  Sum[I] = End.First ? Term : Sum[I] + Term;
}

/// Run by one thread.
GNNC_ANY_DEVICE void noteBatch(const BatchEnd &End) {
  TrainingState &State = *pointerTo<TrainingState>(End.State);
  State.Take = 0;
  if (State.Stopped != Fault::None)
    return;
  float Loss = *pointerTo<const float>(End.Loss);
  if (!__builtin_isfinite(Loss))
    State.Stopped = Fault::Loss;
  for (int64_t I = 0; I < End.Requirements; ++I)
    if (pointerTo<const float>(End.Failures)[I] != 0)
      State.Stopped = Fault::Requirement;
  if (State.Stopped != Fault::None)
    return;
  State.Take = 1;
  State.Batches += 1;
  if (End.AnyWeight && *pointerTo<const float>(End.AnyWeight) == 0) {
    State.Weightless += 1;
    State.LatelyWeightless += 1;
  } else {
    State.LossTotal += Loss;
  }
  State.PendingWeight =
      (End.First ? 0 : State.PendingWeight) + (End.Sum ? batchWeight(End) : 1);
}

enum class Optimizer : int32_t { Adam, AdamW, Sgd };

/// A piece of one parameter, in elements of the flat buffers.
struct UpdateChunk {
  static constexpr int32_t MaxSize = 4096;
  int64_t Begin = 0;
  int32_t Size = 0;
  float Rate = 0, Decay = 0;
};

/// For each piece of each row that there is room for: its chunk, which is empty
/// unless the row is among `Rows`. `Whole` is the parameter's first.
struct CutRowChunks {
  RowColumn Rows;
  int64_t Width, Pieces;
  UpdateChunk Whole, *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    UpdateChunk Chunk = Whole;
    if (int64_t Done = I % Pieces * UpdateChunk::MaxSize;
        I / Pieces < Rows.size()) {
      Chunk.Begin += Rows[I / Pieces] * Width + Done;
      Chunk.Size = static_cast<int32_t>(
          lesser<int64_t>(UpdateChunk::MaxSize, Width - Done));
    }
    To[I] = Chunk;
  }
};

/// Adam's constants. The defaults are PyTorch's.
struct AdamRates {
  double Beta1 = 0.9, Beta2 = 0.999;
  float Epsilon = 1e-8F;
  /// These follow from the betas, so that no element works in double.
  float FirstShare = static_cast<float>(1 - Beta1);
  float SecondShare = static_cast<float>(1 - Beta2);
  float SecondKept = static_cast<float>(Beta2);
};

/// One optimiser step over all parameters.
struct Update {
  Address State = 0;
  /// Flat f32 buffers with one layout. SGD has no `SecondMoments`.
  Address Weights = 0, Gradients = 0, FirstMoments = 0, SecondMoments = 0;
  /// An UpdateChunk and a double of scratch for each of `ChunkCount`.
  Address Chunks = 0, ChunkSquares = 0;
  int64_t ChunkCount = 0;
  Optimizer Kind = Optimizer::Adam;
  float Momentum = 0;
  /// 0 for no clipping.
  float ClipNorm = 0;
  /// Whether an overflow skips the step and lowers the loss scale.
  int32_t DynamicScale = 0;
  /// The last `OwnChunks` are of rows that only this rank has. All ranks must
  /// decide alike, so those count only through `RankNorms`: an f32 for each of
  /// `Ranks`, from a ChunkNorm.
  int64_t OwnChunks = 0, Ranks = 0;
  Address RankNorms = 0;
  AdamRates Adam;
};

/// The f32 at `To` becomes the norm of the gradients in all chunks of `Of`.
struct ChunkNorm {
  Update Of;
  Address To = 0;
};

/// Run by one thread. The norm is finite if the gradients are.
GNNC_ANY_DEVICE void noteNorm(const ChunkNorm &Norm, double Squares) {
  double Root = __builtin_sqrt(Squares);
  *pointerTo<float>(Norm.To) = static_cast<float>(
      __builtin_isfinite(Root) ? lesser<double>(Root, __FLT_MAX__) : Root);
}

inline constexpr float MinLossScale = 0x1p-14F, MaxLossScale = 0x1p24F;
inline constexpr int64_t LossScaleGrowthInterval = 2000;

/// Run by one thread, given the sum of the squares of the raw gradients that
/// all ranks have.
GNNC_ANY_DEVICE void decideUpdate(const Update &Step, double Squares) {
  TrainingState &State = *pointerTo<TrainingState>(Step.State);
  if (!State.Take)
    return;
  for (int64_t Rank = 0; Rank < Step.Ranks; ++Rank) {
    double Norm = pointerTo<const float>(Step.RankNorms)[Rank];
    Squares += Norm * Norm;
  }
  if (!__builtin_isfinite(Squares)) {
    State.Take = 0;
    if (!Step.DynamicScale || State.LossScale <= MinLossScale) {
      State.Stopped = Fault::Gradient;
      return;
    }
    State.Skipped += 1;
    State.CalmUpdates = 0;
    State.LossScale *= 0.5F;
    return;
  }
  double Weight = State.PendingWeight > 0 ? State.PendingWeight : 1;
  double Factor = 1 / (State.LossScale * Weight);
  double Clip = Step.ClipNorm / (__builtin_sqrt(Squares) * Factor + 1e-6);
  if (Step.ClipNorm > 0 && Clip < 1)
    Factor *= Clip;
  State.GradientFactor = static_cast<float>(Factor);
  State.Updates += 1;
  State.FirstDecay *= Step.Adam.Beta1;
  State.SecondDecay *= Step.Adam.Beta2;
  State.FirstCorrection = static_cast<float>(1 / (1 - State.FirstDecay));
  State.SecondCorrection =
      static_cast<float>(1 / __builtin_sqrt(1 - State.SecondDecay));
  if (Step.DynamicScale && ++State.CalmUpdates >= LossScaleGrowthInterval &&
      State.LossScale < MaxLossScale) {
    State.CalmUpdates = 0;
    State.LossScale *= 2;
  }
}

/// Updates element `I` of the flat buffers, which lies in `Chunk`, as
/// PyTorch's optimisers do. `Kind` is `Step.Kind`, given apart so that a loop
/// can make it a constant.
GNNC_ANY_DEVICE void updateElement(Optimizer Kind, const Update &Step,
                                   const TrainingState &State,
                                   const UpdateChunk &Chunk, int64_t I) {
  float Rate = Chunk.Rate * State.RateFactor;
  float Weight = pointerTo<float>(Step.Weights)[I];
  float Gradient = pointerTo<float>(Step.Gradients)[I] * State.GradientFactor;
  if (Kind == Optimizer::AdamW)
    Weight *= 1 - Rate * Chunk.Decay;
  else
    Gradient += Chunk.Decay * Weight;

  float &First = pointerTo<float>(Step.FirstMoments)[I];
  float Direction = 0;
  if (Kind == Optimizer::Sgd) {
    Direction = First = Step.Momentum * First + Gradient;
  } else {
    float &Second = pointerTo<float>(Step.SecondMoments)[I];
    float Mean = First + Step.Adam.FirstShare * (Gradient - First);
    float Square = Step.Adam.SecondKept * Second +
                   Step.Adam.SecondShare * Gradient * Gradient;
    First = Mean;
    Second = Square;
    Direction =
        Mean * State.FirstCorrection /
        (__builtin_sqrtf(Square) * State.SecondCorrection + Step.Adam.Epsilon);
  }
  pointerTo<float>(Step.Weights)[I] = Weight - Rate * Direction;
}

/// Each `Sum` of `Width` f32 becomes the sum of the `Rows` rows of `Partials`.
struct PartialSums {
  struct Part {
    Address Partials = 0, Sum = 0;
    int32_t Width = 0, Rows = 0;
  };

  int64_t Count = 0;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): freestanding.
  Part Each[GNNC_MOST_PARTIAL_SUMS];
};

/// `Count` f32 that are copied if TrainingState::Take is set.
struct Commit {
  Address State = 0, To = 0, From = 0;
  int64_t Count = 0;
  /// Below 1, `To` is a moving average, in which `From` gets at least this.
  float LeastShare = 1;
};

/// The share of the latest values. It is larger in the first updates, so that
/// an average soon forgets the weights that it began with.
GNNC_ANY_DEVICE float latestShare(const Commit &Copy) {
  auto Updates =
      static_cast<float>(pointerTo<const TrainingState>(Copy.State)->Updates);
  float Early = 9 / (10 + Updates);
  return Early > Copy.LeastShare ? Early : Copy.LeastShare;
}

GNNC_ANY_DEVICE void commitElement(const Commit &Copy, float Share, int64_t I) {
  float Latest = pointerTo<const float>(Copy.From)[I];
  float &Kept = pointerTo<float>(Copy.To)[I];
  // A frozen weight may be infinite.
  Kept = Share == 1 || Latest == Kept ? Latest : Kept + Share * (Latest - Kept);
}

/// All that follows a backward pass, which a GPU does in two launches: the last
/// partial sums, noteBatch, the update, and the commits. Every learned number
/// is in one of the update's chunks, and nothing is accumulated.
struct StepEnd {
  PartialSums Sums;
  BatchEnd Batch;
  Update Step;
  /// The statistics, which follow the learned numbers in `Step.Weights`.
  Commit Statistics;
  /// If given, gets all weights as they were, if noteBatch takes the batch.
  Address Kept = 0;
};

/// A StepEnd needs a double of `ChunkSquares` for so many columns of a sum.
inline constexpr int ColumnsForASquare = 4;

/// Moves f32 rows between a table and a batch: for each I below `Rows`, row
/// `ToRows[I]` becomes the sum of the rows `FromRows[J]`, for J from
/// `Starts[I]` up to `Starts[I + 1]`. A list that is null counts 0, 1, 2 and so
/// on.
struct RowSums {
  Address To = 0, From = 0;
  const int32_t *ToRows = nullptr, *FromRows = nullptr;
  const int64_t *Starts = nullptr;
  Count Rows;
  int64_t Width = 1;
};

/// Does the share of thread `Lane`, out of `Lanes`, for one row.
GNNC_ANY_DEVICE void sumRow(const RowSums &Sums, int64_t I, int64_t Lane,
                            int64_t Lanes) {
  auto At = [](const auto *List, int64_t J) -> int64_t {
    return List ? List[J] : J;
  };
  float *To = pointerTo<float>(Sums.To) + At(Sums.ToRows, I) * Sums.Width;
  for (int64_t K = Lane; K < Sums.Width; K += Lanes)
    To[K] = 0;
  for (int64_t J = At(Sums.Starts, I), End = At(Sums.Starts, I + 1); J < End;
       ++J) {
    const float *From =
        pointerTo<const float>(Sums.From) + At(Sums.FromRows, J) * Sums.Width;
    for (int64_t K = Lane; K < Sums.Width; K += Lanes)
      To[K] += From[K];
  }
}

/// Copies rows of `Halves` times two bytes: row `FromRows[I]` to `ToRows[I]`,
/// where a list that is null counts 0, 1, 2 and so on.
struct RowCopies {
  Address To = 0, From = 0;
  const int32_t *ToRows = nullptr, *FromRows = nullptr;
  int64_t Rows = 0, Halves = 1;
  /// If given, the values are i32 row numbers for the rank `Peer`. Each becomes
  /// the row's number there, or -1 unless that is the other rank that has it.
  const int32_t *NumbersThere = nullptr;
  const uint16_t *OtherRanks = nullptr;
  int32_t Peer = 0;
};

GNNC_ANY_DEVICE void copyRow(const RowCopies &Copies, int64_t I, int64_t Lane,
                             int64_t Lanes) {
  Address To =
      Copies.To + (Copies.ToRows ? Copies.ToRows[I] : I) * Copies.Halves * 2;
  Address From = Copies.From +
                 (Copies.FromRows ? Copies.FromRows[I] : I) * Copies.Halves * 2;
  if (!Copies.NumbersThere) {
    for (int64_t K = Lane, End = Copies.Halves; K < End; K += Lanes)
      pointerTo<uint16_t>(To)[K] = pointerTo<const uint16_t>(From)[K];
    return;
  }
  for (int64_t K = Lane; K < Copies.Halves / 2; K += Lanes) {
    int32_t Row = pointerTo<const int32_t>(From)[K];
    pointerTo<int32_t>(To)[K] =
        Row >= 0 && Copies.OtherRanks[Row] == Copies.Peer
            ? Copies.NumbersThere[Row]
            : -1;
  }
}

} // namespace gnnc

#endif
