// Cross-validation. docs/experiments.md has the rules.

#ifndef GNNC_RUNTIME_DATA_LOAD_FOLDS_H
#define GNNC_RUNTIME_DATA_LOAD_FOLDS_H

#include "runtime/data/Dataset.h"

namespace gnnc::data {

struct Fold {
  static constexpr int MostFolds = 10000;

  /// Counted from 1. A `Count` of 0 leaves the data's split as it is.
  int Number = 0, Count = 0;

  /// Such as "2/5".
  std::string spelled() const {
    return std::to_string(Number) + "/" + std::to_string(Count);
  }
};

/// Gives the rows of the losses, or their graphs, the split of one fold. It
/// comes before anything is derived from a split. All ranks call it at once.
/// Throws an Error if no fold would be a fair test.
void splitAsFold(Dataset &Data, const plan::Model &Model,
                 const LoadOptions &Options, Fold Wanted);

} // namespace gnnc::data

#endif
