#ifndef GNNC_RUNTIME_EXEC_MEMORYREPORT_H
#define GNNC_RUNTIME_EXEC_MEMORYREPORT_H

#include "runtime/device/Device.h"

namespace gnnc {

/// What a run will allocate, gathered before any of it is.
struct MemoryReport {
  /// One value that a user could make smaller.
  struct Item {
    std::string Name, Place;
    std::vector<int64_t> Shape;
    size_t Bytes = 0;

    bool operator==(const Item &) const = default;
    /// Such as "3.62 GiB  parameter W [31167, 31167] at model.gnn:7".
    std::string describe() const;
  };

  /// Weights, gradients and the optimiser's state.
  size_t Parameters = 0;
  /// Structure and copies of fields.
  size_t Inputs = 0;
  size_t Invariants = 0;
  /// The arena that all programs share.
  size_t Activations = 0;
  std::vector<Item> Items;

  size_t total() const {
    return Parameters + Inputs + Invariants + Activations;
  }
  std::vector<Item> largest(size_t Count) const;

  /// Throws an Error that names the largest items unless all fits `Target`.
  void checkFits(const Device &Target) const;
};

/// Such as "[3, 4]".
std::string formatShape(std::span<const int64_t> Shape);

} // namespace gnnc

#endif
