// What a time bound asks of a model's data. On parts, all ranks call each
// function but `selectDatedEdges` and `edgesBeforeTheirEnds` at once.

#ifndef GNNC_RUNTIME_MODEL_TIMEBOUND_H
#define GNNC_RUNTIME_MODEL_TIMEBOUND_H

#include "runtime/abi/Plan.h"
#include "runtime/data/Vocabulary.h"
#include "runtime/feed/structure/Selection.h"

namespace gnnc {

/// Throws an Error if the model reaches a table whose dates it does not
/// declare, or reads an age with no bound or a calendar part of integers. Notes
/// undated rows. `Time` may be empty, for no bound.
void checkTimes(const plan::Plan &Plan, const data::Dataset &Data,
                const std::string &Time);

/// Gives an undated mirror of a dated edge table the times of its originals,
/// and takes the seeds of `edgesBeforeTheirEnds` out of their splits. Gives
/// those mirrors, each with the table of its originals.
std::map<int, int> applyBound(const plan::Plan &Plan, data::Dataset &Data,
                              const std::string &Time);

/// Leaves out the edges that no seed sees, because they or an end are undated.
void selectDatedEdges(const plan::Plan &Plan, Selection &Rows,
                      const std::string &Time);

/// The edges that cannot be seeds, because the row of an end is later than they
/// are, or undated. None if `Rows` holds no edges.
RowList edgesBeforeTheirEnds(const data::Dataset &Data, const data::Table &Rows,
                             const std::string &Time);

/// For a message, or nothing if no part has any. `Fate` follows the word
/// "they".
std::string describeEarlyEdges(const data::Dataset &Data,
                               const data::Table &Edges, RowSpan Early,
                               std::string_view Fate);

/// Leaves out the rows that no training step can read, because they are undated
/// or later than every training seed.
data::RowFilter rowsInTrainingTime(const plan::Plan &Plan,
                                   const data::Dataset &Data,
                                   const data::Table &Rows,
                                   const std::string &Time);

} // namespace gnnc

#endif
