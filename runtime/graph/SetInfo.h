// What the plan alone says about its sets and maps.

#ifndef GNNC_RUNTIME_GRAPH_SETINFO_H
#define GNNC_RUNTIME_GRAPH_SETINFO_H

#include "runtime/abi/Plan.h"

#include <span>

namespace gnnc {

/// The position of a table in the model. Throws an Error if there is none.
int findTable(const plan::Model &Model, std::string_view Name);

/// The table that a set's rows come from, or None for a range or for pairs.
int rootTable(const plan::Plan &Plan, int Set);

/// The set that a sampled set is a sample of. Any other set, and None, stay.
int wholeSetOf(const plan::Plan &Plan, int Set);

/// Whether the set is of this kind, or is pairs of the rows of one that is.
bool isMadeOf(const plan::Plan &Plan, int Set, plan::SetKind Kind);

bool isEdgeSet(const plan::Plan &Plan, int Set);

/// The tables at the ends of an edge set.
int sourceTable(const plan::Plan &Plan, int Set);
int destinationTable(const plan::Plan &Plan, int Set);

/// The graph table that a table is, or whose nodes or edges it holds, or None.
int graphTableOf(const plan::Model &Model, int Table);

/// The tables whose rows the model can read or count, in order.
std::vector<int> reachedTables(const plan::Plan &Plan);

/// The most rows that each set can have, given the rows of each table.
std::vector<int64_t> boundRows(const plan::Plan &Plan,
                               std::span<const int64_t> TableRows);

} // namespace gnnc

#endif
