// A program's maps, from the arrays of a caller that has its edges in any
// order.

#ifndef GNNC_RUNTIME_LAYER_GIVENGRAPH_H
#define GNNC_RUNTIME_LAYER_GIVENGRAPH_H

#include "runtime/engine/IndexBuilder.h"
#include "runtime/layer/gnnc_layer.h"
#include "runtime/support/Error.h"

#include <map>

namespace gnnc {

/// An integer of the caller's that is no row or category.
class IndexError : public Error {
public:
  using Error::Error;
};

GivenIntegers integersOf(const GnncLayerIntegers &Given);

/// Rows have the order and the global ids that a dataset's would have.
class GivenGraph final : public DataArguments {
public:
  /// All must outlive this.
  GivenGraph(const plan::Plan &Plan, Indexer &Ops,
             std::span<const GnncLayerPart> Parts)
      : Plan(Plan), Ops(Ops), Parts(Parts) {}

  Count rows(SetId Set) override;
  std::optional<const void *> find(const plan::Buffer &Input,
                                   void *To) override;

  /// Once the work is queued: throws an IndexError for the first array that has
  /// a number out of range. What was built from it is harmless, but wrong.
  void check(Device &Target) const;

private:
  /// An edge set in the order of its global ids.
  struct Listed {
    RowColumn Sources, Destinations, Origins;
  };
  struct Narrowed {
    std::string Name, Meaning;
    NarrowRows Work;
  };

  const GnncLayerPart &part(const std::string &Name) const;
  SetId tableOf(SetId Set) const;
  /// `To` is the set whose rows the array holds.
  RowColumn narrow(SetId Table, const std::string &Array, std::string To,
                   int64_t Bound);
  int64_t endRows(SetId Set, bool AtSource) const;
  const Listed &listed(SetId Set);
  Listed derive(SetId Set);
  /// Each row's global id.
  RowColumn order(SetId Set);
  RowColumn values(const plan::Map &Map);

  const plan::Plan &Plan;
  Indexer &Ops;
  std::span<const GnncLayerPart> Parts;
  std::map<SetId, Listed> Lists;
  std::map<SetId, RowColumn> Orders;
  std::vector<Narrowed> Checks;
};

} // namespace gnnc

#endif
