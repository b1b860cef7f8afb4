#include "importer/positions/NodeMatrix.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gnnc::importer {

EndPairs reversedPairs(EndPairs Edges) {
  for (auto &[From, To] : Edges)
    std::swap(From, To);
  std::ranges::sort(Edges);
  return Edges;
}

EndPairs undirectedPairs(const EndPairs &Edges) {
  EndPairs Both;
  std::ranges::set_union(Edges, reversedPairs(Edges), std::back_inserter(Both));
  return Both;
}

NodeMatrix::NodeMatrix(const EndPairs &Edges, int64_t Nodes)
    : Offsets(Nodes + 1) {
  Entries.reserve(Edges.size());
  for (size_t I = 0; I < Edges.size(); ++I) {
    if (I == 0 || Edges[I] != Edges[I - 1]) {
      Entries.push_back({Edges[I].second, 0});
      ++Offsets[Edges[I].first + 1];
    }
    ++Entries.back().Value;
  }
  std::partial_sum(Offsets.begin(), Offsets.end(), Offsets.begin());
}

std::vector<double> NodeMatrix::rowSums() const {
  std::vector<double> Sums(rows());
  for (int32_t Row = 0; Row < rows(); ++Row)
    for (const Entry &Each : row(Row))
      Sums[Row] += Each.Value;
  return Sums;
}

std::vector<double> NodeMatrix::normalize() {
  std::vector<double> Degrees = rowSums();
  scale([&](int32_t Row, int32_t Column) {
    return 1 / std::sqrt(Degrees[Row] * Degrees[Column]);
  });
  return Degrees;
}

} // namespace gnnc::importer
