#ifndef GNNC_RUNTIME_EXEC_FIXEDINPUTS_H
#define GNNC_RUNTIME_EXEC_FIXEDINPUTS_H

#include "runtime/device/DeviceBuffer.h"
#include "runtime/graph/Inputs.h"

#include <map>
#include <set>

namespace gnnc {

/// The inputs of rows that never change, put on the device once for all
/// programs. The host uses a field in place if it can.
class FixedInputs {
public:
  /// For the whole dataset.
  FixedInputs(const plan::Plan &Plan, const data::Dataset &Data,
              Device &Target);
  /// For some graphs. `Packed` must outlive this.
  FixedInputs(const plan::Plan &Plan, const data::Dataset &Data, Device &Target,
              const PackedGraphs &Packed, RowList Graphs);

  Structure &structure() { return *Graph; }

  /// The device memory that an input will take, or 0 if it was asked about
  /// before.
  size_t claimBytes(const plan::Buffer &Input);
  /// Loads the input if this is its first use.
  Address addressOf(const plan::Buffer &Input);
  /// Frees all that loading needed. Only `addressOf` a loaded input is left.
  void finishLoading() { Graph.reset(); }

private:
  struct Loaded {
    Address Where = 0;
    DeviceBuffer Owned;
    Lazy<Array<float>> Borrowed;
  };

  size_t bytesOf(const plan::Buffer &Input);
  Loaded load(const plan::Buffer &Input);

  Device &Target;
  RowList Graphs;
  std::unique_ptr<Structure> Graph;
  std::set<InputKey> Claimed;
  std::map<InputKey, Loaded> Inputs;
};

} // namespace gnnc

#endif
