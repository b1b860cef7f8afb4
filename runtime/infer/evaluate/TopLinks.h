#ifndef GNNC_RUNTIME_INFER_EVALUATE_TOPLINKS_H
#define GNNC_RUNTIME_INFER_EVALUATE_TOPLINKS_H

#include "runtime/infer/evaluate/CandidateScorer.h"

namespace gnnc {

/// For each of `Sources`, its `Count` best links that the data does not have in
/// any split, best first. Every value of the category fields that the score
/// reads is tried. Ties go to the earlier value, and then to the earlier node.
data::Table findTopLinks(Session &Model, CandidateScorer &Scorer,
                         RowSpan Sources, int64_t Count);

} // namespace gnnc

#endif
