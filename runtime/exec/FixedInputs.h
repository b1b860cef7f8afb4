#ifndef GNNC_RUNTIME_EXEC_FIXEDINPUTS_H
#define GNNC_RUNTIME_EXEC_FIXEDINPUTS_H

#include "runtime/device/DeviceBuffer.h"
#include "runtime/exec/Identities.h"
#include "runtime/graph/Inputs.h"

#include <map>
#include <set>

namespace gnnc {

/// The inputs and invariants of rows that never change, put on the device once
/// for all programs. The host uses a field in place if it can.
class FixedInputs {
public:
  /// For the whole dataset.
  FixedInputs(const plan::Plan &Plan, const data::Dataset &Data,
              Device &Target);
  /// For some graphs. `Packed` must outlive this.
  FixedInputs(const plan::Plan &Plan, const data::Dataset &Data, Device &Target,
              const PackedGraphs &Packed, RowList Graphs);

  Structure &structure() { return *Graph; }

  std::vector<int> identify(const plan::Program &Program) {
    return Known.identify(Program);
  }
  /// True the first time for each identity, so that each is counted once.
  bool claim(int Identity) { return Claimed.insert(Identity).second; }
  bool isUsedInPlace(const plan::Buffer &Input) {
    return Target.isHost() && findInPlace(*Graph, Input);
  }

  /// Both allocate on first use, and an input is then loaded.
  Address addressOf(const plan::Buffer &Input);
  Address addressOfInvariant(int Identity, size_t Bytes);

  /// Marks a buffer as read after loading.
  void keep(const plan::Buffer &Buffer) { Kept.insert(inputKey(Buffer)); }
  /// Frees the structure, and the inputs that are not marked, whose address
  /// becomes 0.
  void finishLoading();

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
  Identities Known;
  std::set<int> Claimed;
  std::set<InputKey> Kept;
  std::map<int, DeviceBuffer> Invariants;
  std::map<InputKey, Loaded> Inputs;
};

} // namespace gnnc

#endif
