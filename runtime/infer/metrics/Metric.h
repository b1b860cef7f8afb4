#ifndef GNNC_RUNTIME_INFER_METRICS_METRIC_H
#define GNNC_RUNTIME_INFER_METRICS_METRIC_H

#include "runtime/abi/Plan.h"

#include <memory>

namespace gnnc {

/// One metric over the rows of one split.
///
/// A class is predicted by one logit, by one column for each class, or as a
/// category. Targets of NaN are skipped, and label columns are averaged, apart
/// from those on which the metric is undefined. With more than two classes, f1
/// and the ranking metrics average each class against the rest.
class Metric {
public:
  /// Throws an Error if the function is unknown or the widths do not fit it.
  static std::unique_ptr<Metric> create(const plan::Metric &Described,
                                        int64_t PredictionWidth,
                                        int64_t TargetWidth);
  virtual ~Metric() = default;

  virtual void add(const float *Prediction, const float *Target) = 0;
  /// NaN if it is undefined, or if a prediction was NaN.
  virtual double finish() = 0;
};

bool isHigherBetter(const plan::Metric &Described);

} // namespace gnnc

#endif
