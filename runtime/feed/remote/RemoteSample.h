// Samples of a graph that is cut into parts. They equal a lone rank's.

#ifndef GNNC_RUNTIME_FEED_REMOTE_REMOTESAMPLE_H
#define GNNC_RUNTIME_FEED_REMOTE_REMOTESAMPLE_H

#include "runtime/feed/remote/Skeleton.h"
#include "runtime/feed/sample/Blocks.h"

namespace gnnc {

/// All ranks call it at once, with `Seeds` that have as many batches on each.
/// Seeds and nodes are rows of `Whole`, which must outlive the source.
std::unique_ptr<BatchSource>
samplesOfParts(const std::shared_ptr<Neighbourhoods> &Part,
               const Skeleton &Whole, const plan::Program &Program,
               const Fanouts &Wanted, const std::shared_ptr<BatchOrder> &Seeds);

} // namespace gnnc

#endif
