#include "runtime/device/cpu/VectorLoops.h"

#include <algorithm>
#include <array>
#include <numeric>

#define GNNC_EVERY_WIDTH                                                       \
  __attribute__((target_clones("avx512f", "avx2", "default")))

namespace gnnc {
namespace {

GNNC_EVERY_WIDTH void addRow(const float *__restrict Row, float *__restrict Sum,
                             int64_t Count) {
  for (int64_t I = 0; I < Count; ++I)
    Sum[I] += Row[I];
}

GNNC_EVERY_WIDTH double addSquares(const float *Values, int64_t Count) {
  constexpr int64_t Lanes = 32;
  std::array<double, Lanes> Sums{};
  int64_t Done = 0;
  for (; Done + Lanes <= Count; Done += Lanes)
    for (int64_t I = 0; I < Lanes; ++I)
      Sums[I] += static_cast<double>(Values[Done + I]) * Values[Done + I];
  for (int64_t I = 0; Done + I < Count; ++I)
    Sums[I] += static_cast<double>(Values[Done + I]) * Values[Done + I];
  return std::accumulate(Sums.begin(), Sums.end(), 0.0);
}

/// Takes copies, which the compiler knows that the stores cannot change.
template <Optimizer Kind>
GNNC_ANY_DEVICE void updateRange(Update Step, TrainingState State,
                                 UpdateChunk Chunk) {
  for (int64_t I = Chunk.Begin; I < Chunk.Begin + Chunk.Size; ++I)
    updateElement(Kind, Step, State, Chunk, I);
}

GNNC_EVERY_WIDTH void updateByKind(const Update &Step,
                                   const UpdateChunk &Chunk) {
  const TrainingState &State = *pointerTo<TrainingState>(Step.State);
  switch (Step.Kind) {
  case Optimizer::Adam:
    return updateRange<Optimizer::Adam>(Step, State, Chunk);
  case Optimizer::AdamW:
    return updateRange<Optimizer::AdamW>(Step, State, Chunk);
  case Optimizer::Sgd:
    return updateRange<Optimizer::Sgd>(Step, State, Chunk);
  }
}

} // namespace

void sumColumns(const float *Partials, int64_t Rows, int64_t Stride, float *Sum,
                int64_t Count) {
  std::fill_n(Sum, Count, 0.0F);
  for (int64_t Row = 0; Row < Rows; ++Row)
    addRow(Partials + (Row * Stride), Sum, Count);
}

double sumSquares(const float *Values, int64_t Count) {
  return addSquares(Values, Count);
}

void accumulateRange(BatchEnd End, int64_t Begin, int64_t Count) {
  float Weight = batchWeight(End);
  for (int64_t I = Begin; I < Begin + Count; ++I)
    accumulateElement(End, Weight, I);
}

void commitRange(Commit Copy, int64_t Begin, int64_t Count) {
  float Share = latestShare(Copy);
  if (Share == 1) {
    std::copy_n(pointerTo<const float>(Copy.From) + Begin, Count,
                pointerTo<float>(Copy.To) + Begin);
    return;
  }
  for (int64_t I = Begin; I < Begin + Count; ++I)
    commitElement(Copy, Share, I);
}

void updateChunk(Update Step, UpdateChunk Chunk) { updateByKind(Step, Chunk); }

} // namespace gnnc
