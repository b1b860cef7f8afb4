#ifndef GNNC_RUNTIME_BATCH_RESIDENTGRAPHS_H
#define GNNC_RUNTIME_BATCH_RESIDENTGRAPHS_H

#include "runtime/batch/Slicing.h"
#include "runtime/exec/FixedInputs.h"

namespace gnnc {

/// The packed dataset in device memory: the inputs of one batch that holds
/// every graph, from which the device cuts smaller ones.
class ResidentGraphs {
public:
  /// Where each graph's rows of a set start, and then the end.
  struct Starts {
    RowList OnHost;
    DeviceBuffer OnDevice;
  };

  ResidentGraphs(const plan::Plan &Plan, const data::Dataset &Data,
                 Device &Target, const PackedGraphs &Packed);

  /// Loads every input of the programs that can be sliced, if together they
  /// take at most `Budget` bytes. Says whether it did. Call it once.
  bool load(std::span<const plan::Program *const> Programs, size_t Budget);

  Address addressOf(const plan::Buffer &Input) {
    return Inputs.addressOf(Input);
  }
  /// Null for a set that no loaded input needs.
  const Starts *startsOf(int Set) const;

private:
  void loadStarts(int Set);

  Device &Target;
  Slicing Rules;
  FixedInputs Inputs;
  std::map<int, Starts> StartsBySet;
};

} // namespace gnnc

#endif
