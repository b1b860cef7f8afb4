// Counts and then lists the edges of a finder of SearchMath.h.

#ifndef GNNC_RUNTIME_ENGINE_FINDEDGES_H
#define GNNC_RUNTIME_ENGINE_FINDEDGES_H

#include "runtime/engine/BuiltEdges.h"

namespace gnnc {

inline SearchOutcome *newOutcome(Indexer &Ops) {
  SearchOutcome *Outcome = Ops.make<SearchOutcome>({1}).Data;
  Ops.forEach({1}, ClearOutcome{Outcome});
  return Outcome;
}

inline EdgeColumns newEdgeColumns(Indexer &Ops, const int64_t *Offsets,
                                  Count Size, bool WithImages = false) {
  return {Offsets, Ops.make<int64_t>(Size).Data, Ops.make<int32_t>(Size).Data,
          Ops.make<int32_t>(Size).Data,
          WithImages ? Ops.make<float>({3 * (Size.Most + 1)}).Data : nullptr};
}

/// The edges of every `Stride`th row.
template <typename Finder>
Count sampleEdges(Indexer &Ops, Count Rows, const Finder &Edges,
                  int64_t Stride) {
  Column<int64_t> Counts = Ops.make<int64_t>({(Rows.Most / Stride) + 1});
  Ops.search(Counts.Size,
             CountEdges<Finder>{Edges, Rows, Stride, {}, Counts.Data});
  return Ops.scan(Counts, INT64_MAX);
}

/// No row has over `MostForARow` edges.
template <typename Finder>
BuiltEdges findEdges(Indexer &Ops, Count Rows, const Finder &Edges,
                     double MostForARow, const EdgeRoom &Room,
                     SearchOutcome *Outcome, bool WithImages = false) {
  constexpr int64_t SampledRows = 256;
  EdgeSample Sample{nullptr, (Rows.Most / SampledRows) + 1, Room.Most};
  if (Sample.Stride > 1 && static_cast<double>(Rows.Most) * MostForARow >
                               static_cast<double>(Room.Most)) {
    Count Some = sampleEdges(Ops, Rows, Edges, Sample.Stride);
    Sample.Edges = Some.InUse ? Some.InUse : Ops.store(Some).InUse;
  }
  Column<int64_t> Offsets = Ops.make<int64_t>(Rows);
  Ops.search(Rows, CountEdges<Finder>{Edges, Rows, 0, Sample, Offsets.Data});
  Count Found = Ops.scan(Offsets, INT64_MAX);
  int64_t *InUse = Ops.make<int64_t>({}).Data;
  Count Size = Ops.isHost() ? Found : Count{Room.OnDevice, InUse};
  Ops.forEach(Rows.plusOne(),
              FitEdges{Found, Sample, Size.Most, Offsets.Data, InUse, Outcome});
  if (Ops.isHost())
    Room.Admit(*Outcome);
  EdgeColumns To = newEdgeColumns(Ops, Offsets.Data, Size, WithImages);
  Ops.search(Rows, ListEdges<Finder>{Edges, To});
  return {Size,    To.Offsets, To.Sources, To.Destinations,
          nullptr, To.Images,  Outcome};
}

} // namespace gnnc

#endif
