// One Build or Rank step of a program, as the operations of an Indexer.

#ifndef GNNC_RUNTIME_ENGINE_BUILDSTEP_H
#define GNNC_RUNTIME_ENGINE_BUILDSTEP_H

#include "runtime/engine/BuiltEdges.h"
#include "runtime/engine/IndexBuilder.h"

namespace gnnc {

class BuildStep final : DataArguments {
public:
  /// `Within` and `Addresses` describe all that the step reads, and get what it
  /// writes. `Largest` is the most rows in one of its groups.
  BuildStep(const plan::Plan &Plan, const plan::Program &Program,
            const plan::Step &Step, Indexer &Ops, Sizes &Within,
            PerBuffer<Address> &Addresses, int64_t Largest);

  /// Gives where a search leaves its outcome, or null.
  const SearchOutcome *run(const EdgeRoom &Room);
  /// Of a `radius` or `knn`.
  Points points() const;

private:
  Count rows(SetId Set) override;
  bool hasCombinations(SetId Set) override {
    return builtSetOf(Plan, Set) != Step.Set;
  }
  std::optional<const void *> find(const plan::Buffer &Input,
                                   void *To) override;
  int64_t longestGroup(MapId Map) override;

  BuiltEdges makeEdges(const EdgeRoom &Room);
  Groups groups() const;
  Count given(SetId Set) const;
  const plan::SetRecipe &recipe() const { return Plan.Sets[Step.Set].Recipe; }
  template <typename T> T *read(BufferId Id) const {
    return Id ? pointerTo<T>(Addresses[Id]) : nullptr;
  }

  const plan::Plan &Plan;
  const plan::Program &Program;
  const plan::Step &Step;
  Indexer &Ops;
  Sizes &Within;
  PerBuffer<Address> &Addresses;
  int64_t Largest;
  BuiltEdges Edges;
};

} // namespace gnnc

#endif
