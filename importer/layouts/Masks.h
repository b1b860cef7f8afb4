// Splits that are given as sets which may overlap.

#ifndef GNNC_IMPORTER_LAYOUTS_MASKS_H
#define GNNC_IMPORTER_LAYOUTS_MASKS_H

#include "importer/layouts/Adapters.h"

namespace gnnc::importer {

/// Turns train_mask, val_mask and test_mask into the column `split`, unless
/// there is one. A row in several goes to the last of them, with a note, so
/// nothing that is held out is trained on. Without `Keep`, drops the masks.
Rows withMasksAsSplit(Rows Table, bool Keep);

} // namespace gnnc::importer

#endif
