// Adds up the blocks' shares of a GPU kernel's totals in the same launch. The
// last block of each group to finish adds up the group's, and so on upwards.
// The order of the sums depends on the number of blocks alone.

#ifndef GNNC_CODEGEN_KERNEL_BLOCKTOTALS_H
#define GNNC_CODEGEN_KERNEL_BLOCKTOTALS_H

#include "codegen/kernel/Frame.h"

namespace gnnc::codegen {

/// Ends a kernel, for those of its results that are `isSummedAtOnce`.
void sumTotalsOfBlocks(Frame &F);

} // namespace gnnc::codegen

#endif
