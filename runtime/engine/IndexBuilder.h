#ifndef GNNC_RUNTIME_ENGINE_INDEXBUILDER_H
#define GNNC_RUNTIME_ENGINE_INDEXBUILDER_H

#include "runtime/engine/Sizes.h"

#include <optional>

namespace gnnc {

/// What the caller of a program knows of its data, in an Indexer's memory.
class DataArguments {
public:
  virtual ~DataArguments() = default;

  /// Asked of a set of combinations only if it has that already.
  virtual Count rows(SetId Set) = 0;
  virtual bool hasCombinations(SetId Set) { return false; }
  /// On a part, for a set that has a halo: the rows that come before it. Only
  /// the host's Indexer has any.
  virtual std::optional<int64_t> ownedRows(SetId Set) { return std::nullopt; }
  /// It must have an input that no step builds, and may have others. One that
  /// it has to work out goes to `To`, unless that is null.
  virtual std::optional<const void *> find(const plan::Buffer &Input,
                                           void *To) = 0;
  /// The most rows that a map can send to one.
  virtual int64_t longestGroup(MapId Map) { return INT64_MAX; }
};

/// Runs the index steps of programs, each at most once, and only where the
/// arguments lack what is needed.
class IndexBuilder {
public:
  /// All must outlive this.
  IndexBuilder(const plan::Plan &Plan, Indexer &Ops, DataArguments &Given)
      : Plan(Plan), Ops(Ops), Given(Given), Built(Plan.Contents),
        Combined(Plan.Sets.size()), OwnedCombinations(Plan.Sets.size()) {}

  /// For new arguments.
  void clear();

  Count rows(const plan::Program &Program, SetId Set);
  /// The same, without a halo.
  Count ownedRows(const plan::Program &Program, SetId Set);
  /// Gives an input, which may be at `To` if that is not null.
  const void *build(const plan::Program &Program, BufferId Input,
                    void *To = nullptr);
  /// Exact on the host, and elsewhere a bound.
  ListSize listSize(const plan::Program &Program, BufferId List);

  /// Builds `Inputs`, and notes their addresses and the sizes of their lists.
  void buildAll(const plan::Program &Program, std::span<const BufferId> Inputs,
                PerBuffer<Address> &Addresses, Sizes &Found);

private:
  void run(const plan::Program &Program, const plan::IndexStep &Step, void *To);
  RowColumn keysToGroup(const plan::Program &Program, const plan::Map &Map,
                        RowColumn Keys);
  ListSize boundOf(const plan::Program &Program, const plan::Buffer &List);

  const plan::Plan &Plan;
  Indexer &Ops;
  DataArguments &Given;
  /// By content.
  std::vector<std::optional<const void *>> Built;
  PerSet<std::optional<Count>> Combined;
  PerSet<std::optional<int64_t>> OwnedCombinations;
  std::vector<BufferId> Lists;
};

} // namespace gnnc

#endif
