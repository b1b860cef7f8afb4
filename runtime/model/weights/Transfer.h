// From a weights file to a model's parameters, whose data and bounds may differ
// from those that it was trained with.

#ifndef GNNC_RUNTIME_MODEL_WEIGHTS_TRANSFER_H
#define GNNC_RUNTIME_MODEL_WEIGHTS_TRANSFER_H

#include "runtime/model/weights/ParameterLayout.h"
#include "runtime/model/weights/WeightsFile.h"

namespace gnnc {

enum class WeightsUse : uint8_t {
  /// New ids and categories are unseen.
  Infer,
  /// They start as a fresh parameter's would.
  Train,
  /// So does a whole parameter that does not fit.
  TrainInPart,
};

/// Ends the message of an error that TrainInPart avoids.
inline constexpr const char *PartialAdvice =
    "`train --partial-weights` loads the weights that fit and starts the rest "
    "afresh";

/// Parameters, by name, that take nothing from the file.
using FreshParameters = std::set<std::string>;

/// Those that the file lacks, or has in a shape that cannot grow into theirs.
FreshParameters findMisfits(const WeightsFile &File, const plan::Model &Model,
                            const data::Dataset &Data);

/// Copies the file's values over the first values in `Flat`, matching per-node
/// rows by id. A statistic that the file lacks is left alone if the run can
/// measure it. Throws an Error if a parameter that is not `Fresh` does not fit.
/// On parts, all ranks call it at once.
void transferWeights(const WeightsFile &File, const plan::Model &Model,
                     const ParameterLayout &Layout, const data::Dataset &Data,
                     WeightsUse Use, const FreshParameters &Fresh,
                     std::span<float> Flat);

/// Every row that the file has of a per-node parameter, in the file's order and
/// as inference takes it. `transferWeights` must have accepted the parameter.
Array<float> readSavedRows(const WeightsFile &File, const plan::Model &Model,
                           const plan::Parameter &Declared);

/// Whether `transferWeights` overwrites all of a parameter in any case.
bool isWhollyGiven(const WeightsFile &File, const ParameterSlot &Slot,
                   WeightsUse Use, const FreshParameters &Fresh);

} // namespace gnnc

#endif
