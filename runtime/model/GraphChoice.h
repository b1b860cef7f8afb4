// Decides whether a model runs graph by graph, and on which graphs.

#ifndef GNNC_RUNTIME_MODEL_GRAPHCHOICE_H
#define GNNC_RUNTIME_MODEL_GRAPHCHOICE_H

#include "runtime/abi/Plan.h"
#include "runtime/feed/RowBatches.h"
#include "runtime/feed/structure/PackedGraphs.h"

namespace gnnc {

/// The tables that have a loss, the first loss's first.
std::vector<int> lossTables(const plan::Plan &Plan);

/// The graph table of the first loss, or of the first output if no loss is on
/// a table, or else the first that is declared. May be None.
int batchedGraphTable(const plan::Plan &Plan);

/// Why the model cannot run on some graphs at a time, or nothing if it can.
std::string batchingObstacle(const plan::Plan &Plan, const data::Dataset &Data);

/// Leaves out the rows of held-out graphs.
RowList inTrainingGraphs(const data::Table &Table, RowList Rows);

/// The graphs that hold the rows, in increasing order.
RowList graphsCovering(const plan::Plan &Plan, const data::Dataset &Data,
                       const PackedGraphs &Packed, Coverage Rows);

} // namespace gnnc

#endif
