#ifndef GNNC_RUNTIME_EXEC_FIXEDINPUTS_H
#define GNNC_RUNTIME_EXEC_FIXEDINPUTS_H

#include "runtime/device/DeviceBuffer.h"
#include "runtime/exec/Identities.h"
#include "runtime/exec/MemoryReport.h"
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

  /// For rows that have been selected already.
  FixedInputs(std::unique_ptr<Structure> Graph, Device &Target)
      : Target(Target), Graph(std::move(Graph)) {}

  /// Only before `finishLoading`.
  Structure &structure() { return *Graph; }

  std::vector<int> identify(const plan::Program &Program) {
    return Known.identify(Program);
  }
  /// Adds an input, unless `Report` has it, and builds the structure for it.
  void report(const plan::Buffer &Input, int Identity, bool Far,
              MemoryReport &Report);

  /// Both allocate on first use, and an input is then loaded.
  Address addressOf(const plan::Buffer &Input, bool Far = false);
  Address addressOfInvariant(int Identity, size_t Bytes, bool Far);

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
  Loaded load(const plan::Buffer &Input, bool Far);

  Device &Target;
  RowList Graphs;
  std::unique_ptr<Structure> Graph;
  Identities Known;

  std::set<InputKey> Kept;
  std::map<int, DeviceBuffer> Invariants;
  std::map<InputKey, Loaded> Inputs;
};

} // namespace gnnc

#endif
