#ifndef GNNC_IMPORTER_PARTITION_CUTREPORT_H
#define GNNC_IMPORTER_PARTITION_CUTREPORT_H

#include "runtime/data/Dataset.h"

#include <string>
#include <vector>

namespace gnnc::importer {

/// The sizes of the parts, as they are made.
class CutReport {
public:
  /// `Whole` must outlive it.
  explicit CutReport(const data::Dataset &Whole)
      : Whole(Whole), Sizes(Whole.Tables.size()) {}

  /// Takes the parts in order.
  void add(const data::Dataset &Part);

  /// The parts that own no row.
  int emptyParts() const { return Empty; }

  /// Each set's rows in each part, and then the cut, the halos and the balance.
  std::string text(const std::string &Method) const;

private:
  /// Of one table, for each part. `Others` are held but not owned.
  struct Counts {
    std::vector<int64_t> Owned, Training, Others;
  };

  std::string describeSet(size_t Table) const;
  /// The sums over the edge tables, or over the rest.
  std::vector<int64_t> sumOver(bool Edges,
                               std::vector<int64_t> Counts::*Which) const;

  const data::Dataset &Whole;
  std::vector<Counts> Sizes;
  data::PartOfCut Last;
  int Empty = 0;
};

} // namespace gnnc::importer

#endif
