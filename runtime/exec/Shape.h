// The sizes that the data gives to a plan.

#ifndef GNNC_RUNTIME_EXEC_SHAPE_H
#define GNNC_RUNTIME_EXEC_SHAPE_H

#include "runtime/abi/Plan.h"
#include "runtime/device/StepMath.h"

#include <span>

namespace gnnc {

/// What one run of a program is sized for. Sets and maps that the program does
/// not use have 0.
struct Shape {
  Shape() = default;
  explicit Shape(const plan::Plan &Plan)
      : Rows(Plan.Sets.size()), LongestGroup(Plan.Maps.size()),
        RowsInUse(Plan.Sets.size()) {}

  std::vector<int64_t> Rows;
  std::vector<int64_t> LongestGroup;
  /// For a set whose `Rows` is only a bound: where the device finds the count.
  std::vector<Address> RowsInUse;
};

/// The sets whose row counts a program depends on.
std::vector<int> setsUsedBy(const plan::Plan &Plan,
                            const plan::Program &Program);

/// The maps whose longest groups a program depends on.
std::vector<int> hubMapsOf(const plan::Program &Program);

int64_t countOf(const plan::Extent &Extent, std::span<const int64_t> Rows);

size_t elementBytes(const plan::Buffer &Buffer);

/// The rows that a buffer holds, which may be 0.
int64_t bufferRows(const plan::Plan &Plan, const plan::Buffer &Buffer,
                   std::span<const int64_t> Rows);

/// The size of a buffer, with at least one row and without padding.
size_t bufferBytes(const plan::Plan &Plan, const plan::Buffer &Buffer,
                   std::span<const int64_t> Rows);

/// The arithmetic of a step, and the sizes of all its buffers.
double operationsOf(const plan::Step &Step, std::span<const int64_t> Rows);
size_t bytesOf(const plan::Plan &Plan, const plan::Program &Program,
               const plan::Step &Step, std::span<const int64_t> Rows);

/// The product, or a size that no machine has if it is too big to add up.
size_t saturatingProduct(size_t Left, size_t Right);

} // namespace gnnc

#endif
