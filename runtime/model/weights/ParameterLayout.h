#ifndef GNNC_RUNTIME_MODEL_WEIGHTS_PARAMETERLAYOUT_H
#define GNNC_RUNTIME_MODEL_WEIGHTS_PARAMETERLAYOUT_H

#include "runtime/data/Dataset.h"

namespace gnnc {

/// Where one parameter lies in a flat buffer, in floats.
struct ParameterSlot {
  const plan::Parameter *Declared = nullptr;
  /// With the table's owned rows first, if it has one. Room for those of the
  /// halo follows `Count`, and holds anything.
  std::vector<int64_t> Shape;
  size_t Offset = 0, Count = 0;
  const data::Table *Table = nullptr;

  /// Whether each rank has only its own rows.
  bool isDivided() const { return Table && Table->InPart; }
  /// With the rows of all ranks.
  std::vector<int64_t> wholeShape() const;

  template <typename T> std::span<T> in(std::span<T> Flat) const {
    return Flat.subspan(Offset, Count);
  }
};

/// All parameters end to end, each aligned and padded as a buffer is: first the
/// learned ones that all rows share, then those with a row for each node, and
/// then the statistics. On parts, only the first have the same offsets on all
/// ranks.
struct ParameterLayout {
  /// `Data` must outlive this.
  ParameterLayout(const plan::Model &Model, const data::Dataset &Data);

  /// Throws an Error if there is none.
  const ParameterSlot &find(std::string_view Name) const;

  std::vector<ParameterSlot> Slots;
  /// Where each of the three parts ends.
  size_t SharedFloats = 0, LearnedFloats = 0, TotalFloats = 0;
};

} // namespace gnnc

#endif
