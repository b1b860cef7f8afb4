// The time bound that weights were trained under, and the unit of their times,
// which every later use keeps.

#ifndef GNNC_RUNTIME_TRAIN_CARRIEDTIME_H
#define GNNC_RUNTIME_TRAIN_CARRIEDTIME_H

#include "runtime/train/Settings.h"

namespace gnnc {

/// For the weights of a run.
void recordTime(const Settings &Chosen, const Session &Model,
                TensorMetadata &Metadata);

/// Adds the weights' bound to `Flags`, unless they have one. A new training
/// does not inherit a `--time none`. Throws an Error if the model cannot keep
/// it.
void addCarriedTime(const plan::Plan &Plan, const WeightsFile &Weights,
                    bool TrainsAnew, std::vector<plan::Setting> &Flags);

/// The time field by which the weights' run made a missing split, or nothing if
/// it went by the ids. It is `Bound` for weights that come from no run.
std::string carriedSplitTime(const WeightsFile &Weights,
                             const std::string &Bound);

/// Throws an Error if the model reads times as values, and the data has dates
/// where the weights had integers, or the reverse.
void checkTimeUnit(const Session &Model);

/// For times that were given as bare numbers. They are dates if the weights'
/// were, or if the model reads a calendar part. `Weights` may be null.
void assumeTimeUnit(const plan::Plan &Plan, const WeightsFile *Weights,
                    data::Dataset &Data);

} // namespace gnnc

#endif
