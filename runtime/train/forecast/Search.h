#ifndef GNNC_RUNTIME_TRAIN_FORECAST_SEARCH_H
#define GNNC_RUNTIME_TRAIN_FORECAST_SEARCH_H

#include "runtime/train/forecast/Forecast.h"

#include <span>
#include <vector>

namespace gnnc {

/// Varies the threads, the building of batches and the shares. The forecast for
/// the result is no worse than that for `Start`.
std::vector<RankChoice> searchPlacements(const Forecast &Model,
                                         std::vector<RankChoice> Start);

/// `Start`, with every key that a search varies set from `Choices`.
PlacementFile spellChoices(const Runner &Main, const PlacementFile &Start,
                           std::span<const RankChoice> Choices);

} // namespace gnnc

#endif
