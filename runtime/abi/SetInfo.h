// What the plan alone says about its sets, maps and buffers.

#ifndef GNNC_RUNTIME_ABI_SETINFO_H
#define GNNC_RUNTIME_ABI_SETINFO_H

#include "runtime/abi/Plan.h"

#include <span>

namespace gnnc {

/// The position of a table in the model, which must have it.
int findTable(const plan::Model &Model, std::string_view Name);

/// The table that a set's rows come from, or None for a range or combinations.
int rootTable(const plan::Plan &Plan, SetId Set);

/// The set that a sampled set is a sample of. Any other set, and None, stay.
SetId wholeSetOf(const plan::Plan &Plan, SetId Set);

/// The set whose rows a set of combinations comes from. Any other stays.
SetId combinedSetOf(const plan::Plan &Plan, SetId Set);

/// Whether the set is of this kind, or combines the rows of one that is.
bool isMadeOf(const plan::Plan &Plan, SetId Set, plan::SetKind Kind);

/// The built set that decides a set's rows, or None.
SetId builtSetOf(const plan::Plan &Plan, SetId Set);

/// Whether it has a table, and its rows have ends.
bool isEdgeSet(const plan::Plan &Plan, SetId Set);

/// Whether, on parts, each row of a set has one owner. All ranks have the
/// others.
bool isSharded(const plan::Plan &Plan, SetId Set);

/// The table at one end of an edge set.
int endTable(const plan::Plan &Plan, SetId Set, bool AtSource);

/// The graph table that a table is, or whose nodes or edges it holds, or None.
int graphTableOf(const plan::Model &Model, int Table);

/// The tables whose rows the model can read or count, in order.
std::vector<int> reachedTables(const plan::Plan &Plan);

/// The most rows that a whole set can have, given the rows of each table.
int64_t boundRows(const plan::Plan &Plan, SetId Set,
                  std::span<const int64_t> TableRows);

/// Whether the rows of a map's domain are in its order.
bool isSorted(const plan::Map &Map);

/// Whether the data alone decides a buffer's content.
bool isInput(const plan::Buffer &Buffer);

size_t elementBytes(const plan::Buffer &Buffer);

/// The set whose rows decide an input's content.
SetId domainOf(const plan::Plan &Plan, const plan::Buffer &Input);

/// The set that a buffer has a row for, or None.
SetId rowSetOf(const plan::Plan &Plan, const plan::Buffer &Buffer);

} // namespace gnnc

#endif
