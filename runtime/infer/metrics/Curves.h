// Measures of how well scores rank positives above negatives. Both reorder
// their rows, none of which may be NaN.

#ifndef GNNC_RUNTIME_INFER_METRICS_CURVES_H
#define GNNC_RUNTIME_INFER_METRICS_CURVES_H

#include <span>

namespace gnnc {

struct RankedRow {
  double Score;
  bool Positive;
};

/// Ties take their mean rank. NaN without both kinds of row.
double rocAuc(std::span<RankedRow> Rows);

/// The mean over positives of the precision at their score, so tied rows share
/// one precision. NaN without a positive.
double averagePrecision(std::span<RankedRow> Rows);

} // namespace gnnc

#endif
