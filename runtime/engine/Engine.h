// Runs a program on given memory. It knows no dataset, model or training loop.

#ifndef GNNC_RUNTIME_ENGINE_ENGINE_H
#define GNNC_RUNTIME_ENGINE_ENGINE_H

#include "runtime/device/CommandIndexer.h"
#include "runtime/engine/Arena.h"
#include "runtime/engine/BuiltSets.h"

namespace gnnc {

/// How a program's AllReduce steps are carried out.
struct Collectives {
  /// Null for a lone rank, which skips them.
  Ranks *Peers = nullptr;
  /// Whether the ranks hold different rows of each set.
  PerSet<char> Divided;
};

/// Some rows' items of a work list, as a list of their own.
struct ItemShare {
  Address List = 0;
  ListSize Size;
};

class Engine {
public:
  /// The first three must outlive this, and so must `Code`, which stands in for
  /// the device's own kernels.
  Engine(const plan::Plan &Plan, const plan::Program &Program, Device &Target,
         Collectives Sums = {}, BuildHints Hints = {}, Kernels *Code = nullptr);

  /// Queues the whole program.
  ///
  /// `Given` has an address or 0 for each buffer, and `Rows` a count for each
  /// set but combinations and built ones. The engine provides temporaries and
  /// invariants (give only those that are results), and builds what an index
  /// step can. Any other buffer that has rows must be given, or this throws
  /// std::invalid_argument. It copies none of them, and touches nothing outside
  /// their rows.
  void run(const PerBuffer<Address> &Given, const PerSet<int64_t> &Rows);

  /// Of the latest `run` or `bind`.
  Address addressOf(BufferId Buffer) const { return Addresses[Buffer]; }

  // The parts of `run`, for a caller that runs the program again and again on
  // memory that it plans itself.

  /// `All` has the buffers that no built set sizes, with room for `Capacity`.
  void bind(PerBuffer<Address> All, const Sizes &Capacity);
  BuiltSets &built() { return Built; }
  /// `Actual`, with the sizes that the built sets had in the latest run.
  const Sizes &trueSizes(const Sizes &Actual) const {
    return Built.trueSizes(Actual, Addresses);
  }

  /// Whether a step is a sum over ranks that has to be made. That cannot be
  /// recorded. The gradients of a bucket, and what lies between them, are one
  /// piece of memory.
  bool communicates(size_t Step) const;
  /// Whether `chooseVariant` would time any of the steps from `Begin` to `End`,
  /// or one has yet to allocate. They must then run before they are recorded.
  bool needsTiming(const Sizes &Now, size_t Begin, size_t End) const;
  /// Times the step if it must, which is harmless just before it is queued,
  /// since it writes nothing that it reads.
  int chooseVariant(const Sizes &Now, size_t Step);
  /// Allocates only for built sets.
  void queueStep(const Sizes &Now, size_t Step, int Variant);
  /// What a SumPartials step does.
  PartialSums partialSums(const Sizes &Now, size_t Step) const;
  /// On parts: the first or the second launch of a step that overlaps.
  void queueShare(const Sizes &Now, size_t Step, int Variant, int Launch,
                  const ItemShare &Items);
  /// Makes later work wait for the sums of gradients.
  void joinCollectives();

private:
  struct BoundStep {
    /// One for each variant, or just one.
    std::vector<KernelHandle> Kernels;
    /// The step's buffers, then room for the number of tasks and the round.
    std::vector<uint64_t> Arguments;
    /// The buffers' addresses, if they are too many to be parameters, or the
    /// count of rows of a step that covers the halo.
    DeviceBuffer Table;
  };

  void provide(const Sizes &Now, PerBuffer<Address> &All);
  void bindSteps(size_t First, const Sizes &Capacity);
  /// `Items` is null to take those of `Now`.
  void queueLaunch(const Sizes &Now, const plan::Step &Step, BoundStep &Bound,
                   int Variant, const ListSize *Items = nullptr);
  void queueAllReduce(const Sizes &Now, const plan::Step &Step);
  std::optional<StepUse> useOf(const Sizes &Now, size_t Step) const;
  DenseProduct operandsOf(const Sizes &Now, const plan::Step &Step) const;

  const plan::Plan &Plan;
  const plan::Program &Program;
  Device &Target;
  Kernels &Code;
  Collectives Sums;
  bool SumsAside = false;
  PerBuffer<Address> Addresses;
  std::vector<BoundStep> Steps;
  /// It caches sizes.
  mutable BuiltSets Built;

  /// What `run` provides. `Blank` stands in for the inputs that have no rows.
  DeviceTables NoTables;
  std::unique_ptr<Indexer> Ops;
  DeviceBuffer Arena, Blank;
};

} // namespace gnnc

#endif
