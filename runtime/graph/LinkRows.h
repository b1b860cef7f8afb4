#ifndef GNNC_RUNTIME_GRAPH_LINKROWS_H
#define GNNC_RUNTIME_GRAPH_LINKROWS_H

#include "runtime/graph/Rows.h"

namespace gnnc {

/// The links that one step scores.
struct LinkRows {
  void clear() {
    for (RowList *List :
         {&Sources, &Destinations, &Originals, &Positives, &Ids, &Candidates})
      List->clear();
  }

  void add(int32_t Source, int32_t Destination, int32_t Original,
           size_t Positive, int64_t Id) {
    Sources.push_back(Source);
    Destinations.push_back(Destination);
    Originals.push_back(Original);
    Positives.push_back(static_cast<int32_t>(Positive));
    Ids.push_back(static_cast<int32_t>(Id));
  }

  size_t size() const { return Ids.size(); }

  /// Has the links' fields and splits.
  const data::Table *From = nullptr;
  RowList Sources, Destinations;
  /// Each link's row of `From`, and the place here of its uncorrupted form.
  RowList Originals, Positives;
  /// Global ids: they key dropout, and place outputs.
  RowList Ids;
  /// Further nodes of that table whose values a sample must give, as the first
  /// link sees them.
  RowList Candidates;
  int CandidateTable = -1;
};

} // namespace gnnc

#endif
