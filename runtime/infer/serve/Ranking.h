#ifndef GNNC_RUNTIME_INFER_SERVE_RANKING_H
#define GNNC_RUNTIME_INFER_SERVE_RANKING_H

#include "runtime/infer/serve/Scorer.h"

namespace gnnc::serve {

struct RankedLinks {
  /// The outputs on pairs.
  Answer Outputs;
  /// By field: each link's value of the categories that the score reads.
  std::map<std::string, RowList> Categories;
};

/// What `findTopLinks` finds in the store with the request's rows, and the
/// outputs for those links.
///
/// If the score is a dot product with a factor of the destination, the store
/// keeps that factor, and only those that the request changes are computed.
/// Any other score is computed link by link.
RankedLinks rankLinks(Scorer &Model, const Request &Graph, RowSpan Sources,
                      int64_t Count);

} // namespace gnnc::serve

#endif
