// The positional encodings that `gnnc import` adds to node tables.

#ifndef GNNC_IMPORTER_POSITIONS_POSITIONS_H
#define GNNC_IMPORTER_POSITIONS_POSITIONS_H

#include "runtime/data/Dataset.h"
#include "runtime/support/ProgressLine.h"

namespace gnnc::importer {

struct PositionFlags {
  /// Each is `[FIELD=][EDGES:]K`.
  std::vector<std::string> RandomWalks, Laplacians;
  bool UndirectedWalks = false;
};

class Positions {
public:
  /// Throws a UsageError if a flag is malformed.
  explicit Positions(const PositionFlags &Flags);

  /// `Model` without the fields that are to be made. Throws an Error if it
  /// declares one in another shape.
  plan::Model leaveOutOf(plan::Model Model) const;

  /// Adds the fields to `Data`, and to the `Schema` that it was read by.
  /// `Model` may be null. The work may take `Memory` bytes.
  void addTo(data::Dataset &Data, plan::Model &Schema, const plan::Model *Model,
             uint64_t Memory, ProgressLine &Meter) const;

  struct Request {
    /// The flag and its value.
    std::string Spelled;
    bool IsWalk = false, Undirected = false;
    /// `Edges` is empty if only one table can be meant.
    std::string Field, Edges;
    int Width = 0;
  };

private:
  std::vector<Request> Requests;
};

} // namespace gnnc::importer

#endif
