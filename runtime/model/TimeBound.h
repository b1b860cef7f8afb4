// What a time bound asks of a model's data. On parts, all ranks call each
// function but `edgesBeforeTheirEnds` at once.

#ifndef GNNC_RUNTIME_MODEL_TIMEBOUND_H
#define GNNC_RUNTIME_MODEL_TIMEBOUND_H

#include "runtime/abi/Plan.h"
#include "runtime/data/Vocabulary.h"
#include "runtime/feed/structure/Rows.h"

namespace gnnc {

/// Throws an Error if the model reaches a table whose dates it does not
/// declare, or reads an age with no bound or a calendar part of integers. Notes
/// undated rows. `Time` may be empty, for no bound.
void checkTimes(const plan::Plan &Plan, const data::Dataset &Data,
                const std::string &Time);

/// Gives an undated mirror of a dated edge table the times of its originals,
/// and takes the seeds of `edgesBeforeTheirEnds` out of their splits.
void applyBound(const plan::Plan &Plan, data::Dataset &Data,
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
