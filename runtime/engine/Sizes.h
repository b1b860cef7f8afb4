// The sizes that the data gives to a plan.

#ifndef GNNC_RUNTIME_ENGINE_SIZES_H
#define GNNC_RUNTIME_ENGINE_SIZES_H

#include "runtime/abi/SetInfo.h"
#include "runtime/engine/WorkLists.h"

namespace gnnc {

/// What one run of a program is sized for. Sets and lists that the program does
/// not use have 0.
struct Sizes {
  explicit Sizes(const plan::Plan &Plan)
      : Rows(Plan.Sets.size()), Lists(Plan.Lists.size()),
        RowsInUse(Plan.Sets.size()) {}

  PerSet<int64_t> Rows;
  /// In a recording for many batches these size only the grids: tasks read the
  /// true counts from the list, and take several items if need be.
  std::vector<ListSize> Lists;
  /// For a set whose `Rows` is only a bound: where the device finds the count.
  PerSet<Address> RowsInUse;
  /// On parts, `Rows` are the owned ones, which kernels run on, and these
  /// follow them. Elsewhere this is empty.
  PerSet<int64_t> HaloRows;
};

int64_t countOf(const plan::Extent &Extent, const Sizes &Of);

/// The rows that a buffer holds, which may be 0.
int64_t bufferRows(const plan::Plan &Plan, const plan::Buffer &Buffer,
                   const Sizes &Of);

/// The size of a buffer, with at least one row.
size_t bufferBytes(const plan::Plan &Plan, const plan::Buffer &Buffer,
                   const Sizes &Of);

class Device;

/// Gives `Into`, which has the true rows, the size of the work list at `At`.
void readListSize(const plan::Plan &Plan, const plan::Buffer &List,
                  Device &Target, Address At, Sizes &Into);

/// What a step does: its arithmetic, and the sizes of all its buffers.
struct StepCost {
  double Operations = 0;
  size_t Bytes = 0;

  /// Roughly its time.
  double inOperations() const {
    constexpr double PerByte = 4;
    return Operations + (PerByte * static_cast<double>(Bytes));
  }
};
StepCost costOf(const plan::Plan &Plan, const plan::Program &Program,
                const plan::Step &Step, const Sizes &Of);

/// Roughly the time of the steps that are not marked `Once`, in operations.
double costOf(const plan::Plan &Plan, const plan::Program &Program,
              const Sizes &Of);

/// The product, or a size that no machine has if it is too big to add up.
size_t saturatingProduct(size_t Left, size_t Right);

} // namespace gnnc

#endif
