#ifndef GNNC_RUNTIME_DATA_OWNERROUTE_H
#define GNNC_RUNTIME_DATA_OWNERROUTE_H

#include "runtime/data/Shards.h"

namespace gnnc::data {

/// The part that owns each of some rows of a whole node or graph table.
inline std::vector<Owner> ownersOfRows(const Table &Nodes,
                                       std::span<const int32_t> Global) {
  const std::span<const Owner> All = Nodes.InPart->Owners->span();
  std::vector<Owner> Owners(Global.size());
  std::ranges::transform(Global, Owners.begin(),
                         [&](int32_t Row) { return All[Row]; });
  return Owners;
}

/// Leads from any rows of a whole node or graph table to their owners.
class OwnerRoute : public Route {
public:
  /// All ranks call it at once, each with its part of the table.
  OwnerRoute(Channel &Peers, const Table &Nodes,
             std::span<const int32_t> Global)
      : Route(Peers, ownersOfRows(Nodes, Global)), Asked(send(Global)) {
    for (int32_t &Row : Asked)
      Row = localRow(Nodes, Row);
  }

  /// From the halo.
  OwnerRoute(const Dataset &Data, const Table &Nodes)
      : OwnerRoute(*Data.Peers, Nodes,
                   Nodes.InPart->Global->span().subspan(ownedRows(Nodes))) {}

  /// The part's rows that the ranks have named, as `Coming` divides them.
  std::vector<int32_t> Asked;
};

} // namespace gnnc::data

#endif
