// The CPU device's own inner loops. Each is built for several vector widths,
// all of which give the same bits.

#ifndef GNNC_RUNTIME_DEVICE_CPU_VECTORLOOPS_H
#define GNNC_RUNTIME_DEVICE_CPU_VECTORLOOPS_H

#include "runtime/device/math/StepMath.h"

namespace gnnc {

/// Adds `Count` columns of `Rows` rows that lie `Stride` floats apart.
void sumColumns(const float *Partials, int64_t Rows, int64_t Stride, float *Sum,
                int64_t Count);

double sumSquares(const float *Values, int64_t Count);

void accumulateRange(BatchEnd End, int64_t Begin, int64_t Count);

void commitRange(Commit Copy, int64_t Begin, int64_t Count);

void updateChunk(Update Step, UpdateChunk Chunk);

} // namespace gnnc

#endif
