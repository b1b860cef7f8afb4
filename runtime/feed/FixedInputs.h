#ifndef GNNC_RUNTIME_FEED_FIXEDINPUTS_H
#define GNNC_RUNTIME_FEED_FIXEDINPUTS_H

#include "runtime/device/DeviceBuffer.h"
#include "runtime/feed/MemoryReport.h"
#include "runtime/feed/halo/Halos.h"

namespace gnnc {

/// The inputs and invariants of rows that never change, put on the device once
/// for all programs. The host uses a field in place if it can.
class FixedInputs {
public:
  /// For the rows that `Graph` has, or will have before anything is asked for.
  FixedInputs(std::unique_ptr<Structure> Graph, Device &Target);

  /// These come only before `finishLoading`.
  Structure &structure() { return *Graph; }
  /// Of the sets and lists of a program whose rows `Varies` does not accept.
  Sizes sizesOf(const plan::Program &Program,
                const std::function<bool(SetId)> &Varies);
  int64_t rows(const plan::Program &Program, SetId Set) {
    return Indexes.rows(Program, Set).Most;
  }
  size_t bytesOf(const plan::Program &Program, BufferId Input);
  const void *onHost(const plan::Program &Program, BufferId Input) {
    return Indexes.build(Program, Input);
  }
  /// Adds an input, unless `Report` has it, and builds what it is made from.
  void report(const plan::Program &Program, BufferId Input, bool Offloaded,
              MemoryReport &Report);

  /// Null unless the dataset is one of several parts.
  Halos *halos() { return Exchanges ? &*Exchanges : nullptr; }

  /// Both allocate on first use, and an input is then loaded.
  Address addressOf(const plan::Program &Program, BufferId Input,
                    bool Offloaded = false);
  Address addressOfInvariant(const plan::Buffer &Value, size_t Bytes,
                             bool Offloaded);

  /// Marks a buffer as read after loading.
  void keep(const plan::Buffer &Buffer) { Kept.insert(Buffer.Content); }
  /// Frees the structure, and the inputs that are not marked, whose address
  /// becomes 0.
  void finishLoading();

private:
  struct Loaded {
    Address Where = 0;
    DeviceBuffer Owned;
    Lazy<Array<float>> Borrowed;
  };

  void countRows(const plan::Program &Program, SetId Set, Sizes &Into);
  Loaded load(const plan::Program &Program, BufferId Input, bool Offloaded);

  Device &Target;
  std::unique_ptr<Structure> Graph;
  IndexBuilder Indexes;
  std::optional<Halos> Exchanges;
  /// By content.
  std::set<int> Kept;
  std::map<int, DeviceBuffer> Invariants;
  std::map<int, Loaded> Inputs;
};

} // namespace gnnc

#endif
