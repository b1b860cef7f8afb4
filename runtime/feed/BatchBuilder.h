#ifndef GNNC_RUNTIME_FEED_BATCHBUILDER_H
#define GNNC_RUNTIME_FEED_BATCHBUILDER_H

#include "runtime/feed/BatchSource.h"
#include "runtime/feed/FixedInputs.h"

namespace gnnc {

/// What differs from batch to batch in a program's inputs.
struct BatchInputs {
  /// All must outlive this.
  BatchInputs(const plan::Program &Program, const BatchSource &Source,
              FixedInputs &Whole);

  bool varies(const plan::Buffer &Input) const {
    return Source.varies(domainOf(Plan, Input));
  }

  const plan::Plan &Plan;
  const plan::Program &Program;
  const BatchSource &Source;
  /// Those of the program that vary. The buffers are without row counts.
  std::vector<SetId> Sets;
  std::vector<BufferId> Buffers;
  /// By content: what does not vary, but is read on the way to those.
  std::map<int, Array<char>> Constants;
};

/// Builds one batch after another with one Indexer: on the host, or as
/// commands.
class BatchBuilder final : DataArguments {
public:
  /// Both must outlive this.
  BatchBuilder(const BatchInputs &Wanted, Indexer &Ops);

  /// Both are called within Indexer::prepare. The first finds the batch's rows.
  void select(const BatchColumns &Batch);
  void buildInputs();

  Structure &structure() { return *Graph; }

  /// Exact on the host, and otherwise bounds.
  Sizes Found;
  PerBuffer<Address> Addresses;

private:
  Count rows(SetId Set) override { return Graph->rows(Set); }
  std::optional<const void *> find(const plan::Buffer &Input,
                                   void *To) override;
  int64_t longestGroup(MapId Map) override {
    return std::min(Graph->longestGroup(Map), Wanted.Source.longestGroup(Map));
  }

  const BatchInputs &Wanted;
  std::unique_ptr<Structure> Graph;
  IndexBuilder Indexes;
};

} // namespace gnnc

#endif
