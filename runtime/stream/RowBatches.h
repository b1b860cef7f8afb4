#ifndef GNNC_RUNTIME_STREAM_ROWBATCHES_H
#define GNNC_RUNTIME_STREAM_ROWBATCHES_H

#include "runtime/device/Ranks.h"
#include "runtime/graph/Rows.h"
#include "runtime/support/Random.h"

#include <optional>

namespace gnnc {

/// Cuts rows of a table into the batches of an epoch, and each batch into the
/// ranks' shares.
class RowBatches {
public:
  /// A `Size` of 0 makes one batch. Unless `Shuffles`, every epoch is the
  /// first.
  RowBatches(RowList Rows, int64_t Size, uint64_t Seed, bool Shuffles,
             RankPlace Place);

  /// Gives the number of batches. The order depends on the seed and `Epoch`.
  int64_t arrange(uint64_t Epoch);

  /// Over all ranks, and this rank's.
  RowSpan whole(int64_t Batch) const;
  RowSpan share(int64_t Batch) const { return Place.shareOf(whole(Batch)); }
  int64_t largestShare() const { return Place.largestShareOf(Size); }

  bool shuffles() const { return Shuffles; }
  /// A stream for each epoch.
  Random random() const { return Random(Seed).of(Arranged.value_or(0)); }

private:
  RowList Rows, Shuffled;
  int64_t Size;
  uint64_t Seed;
  bool Shuffles;
  RankPlace Place;
  std::optional<uint64_t> Arranged;
};

/// The rows of a table that a pass covers.
enum class Coverage : uint8_t { Everything, Training, HeldOut };

bool covers(Coverage Wanted, data::Split Row);
RowList rowsCovering(const data::Table &Table, Coverage Wanted);

} // namespace gnnc

#endif
