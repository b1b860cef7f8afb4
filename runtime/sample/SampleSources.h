// Batches of seeds, each with a sample of its neighbours.

#ifndef GNNC_RUNTIME_SAMPLE_SAMPLESOURCES_H
#define GNNC_RUNTIME_SAMPLE_SAMPLESOURCES_H

#include "runtime/links/LinkBatches.h"
#include "runtime/sample/SamplePlan.h"

namespace gnnc {

std::unique_ptr<BatchSource>
samplesAround(std::shared_ptr<const SamplePlan> Wanted, RowBatches Seeds);

std::unique_ptr<BatchSource>
samplesAround(std::shared_ptr<const SamplePlan> Wanted,
              std::unique_ptr<LinkBatches> Seeds);

} // namespace gnnc

#endif
