// One number for each category of a graph's nodes, whose sum over the nodes
// comes as near as it can to a field of the graph.

#ifndef GNNC_RUNTIME_DATA_REFERENCES_H
#define GNNC_RUNTIME_DATA_REFERENCES_H

#include "runtime/data/Vocabulary.h"

namespace gnnc::data {

/// The references of a field of a graph table. Its category must be numbered.
class References {
public:
  /// `Bound` is the category's. `Known` has a row for each of its first values,
  /// with NaN where there is no reference yet. `Data` must outlive this.
  References(const Dataset &Data, const Table &Graphs,
             const plan::Field &Declared, int64_t Bound,
             std::vector<double> Known);

  /// Fits those that are NaN and that a `Measured` graph with a value needs, by
  /// least squares. Of equally good fits it takes the one of least norm. All
  /// ranks call it at once.
  void fit(const RowFilter &Measured);

  /// A row for each category.
  const std::vector<double> &values() const { return Values; }

  /// Whether the category of a node has a reference in every column.
  bool covers(int32_t Node) const;

  /// A row for each graph. A node that has no reference adds nothing.
  Array<double> sums() const;

private:
  std::span<const EdgeId> nodesOf(int64_t Graph) const;
  /// NaN if there is none.
  double valueOf(int32_t Category, int64_t Column) const;
  double sumOf(int64_t Graph, int64_t Column) const;
  void fitColumn(int64_t Column, const RowFilter &Measured);

  const Dataset &Data;
  const Table &Graphs;
  const Field &Target;
  std::span<const int32_t> Categories;
  int64_t Bound;
  /// The nodes of each graph.
  Adjacency Members;
  std::vector<double> Values;
};

} // namespace gnnc::data

#endif
