// Sparse square matrices with a row for each node.

#ifndef GNNC_IMPORTER_POSITIONS_NODEMATRIX_H
#define GNNC_IMPORTER_POSITIONS_NODEMATRIX_H

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace gnnc::importer {

/// The two ends of each edge, in rising order.
using EndPairs = std::vector<std::pair<int32_t, int32_t>>;

EndPairs reversedPairs(EndPairs Edges);

/// Two nodes are joined each way as often as in the more frequent direction.
EndPairs undirectedPairs(const EndPairs &Edges);

struct NodeMatrix {
  struct Entry {
    int32_t Column;
    double Value;
  };

  /// One with no rows.
  NodeMatrix() = default;
  /// Counts the edges from each node to each other.
  NodeMatrix(const EndPairs &Edges, int64_t Nodes);

  int32_t rows() const { return static_cast<int32_t>(Offsets.size() - 1); }
  std::span<const Entry> row(int32_t Row) const {
    return {Entries.data() + Offsets[Row], Entries.data() + Offsets[Row + 1]};
  }
  std::vector<double> rowSums() const;

  /// Multiplies each entry by `Factor(Row, Column)`.
  void scale(const auto &Factor) {
    for (int32_t Row = 0; Row < rows(); ++Row)
      for (size_t I = Offsets[Row]; I < Offsets[Row + 1]; ++I)
        Entries[I].Value *= Factor(Row, Entries[I].Column);
  }
  /// Makes D^-1/2 A D^-1/2 of a symmetric A, and gives the diagonal of D.
  std::vector<double> normalize();

  std::vector<size_t> Offsets{0};
  std::vector<Entry> Entries;
};

} // namespace gnnc::importer

#endif
