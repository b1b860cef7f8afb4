#ifndef GNNC_RUNTIME_DATA_EDGEIDS_H
#define GNNC_RUNTIME_DATA_EDGEIDS_H

#include "runtime/data/Dataset.h"

namespace gnnc::data {

/// Names each edge of a whole table by the ids of its ends, with a tab between.
/// Another tab and 2, 3 and so on tell apart those that join the same nodes.
Names edgeIds(const Dataset &Data, const Table &Edges);

} // namespace gnnc::data

#endif
