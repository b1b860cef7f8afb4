#ifndef GNNC_RUNTIME_FEED_ROWBATCHES_H
#define GNNC_RUNTIME_FEED_ROWBATCHES_H

#include "runtime/device/Ranks.h"
#include "runtime/feed/BatchSource.h"

#include <optional>

namespace gnnc {

/// Cuts rows of a table into the batches of an epoch, and each batch into the
/// ranks' shares.
class RowBatches final : public BatchOrder {
public:
  /// Is given each row in turn, and whether a batch starts with it anyway. Says
  /// whether one must.
  using Budget = std::function<bool(int32_t Row, bool Starts)>;

  /// A `Size` of 0 is no limit. Unless `Shuffles`, every epoch is the first.
  RowBatches(RowList Rows, int64_t Size, uint64_t Seed, bool Shuffles,
             RankInJob Self, Budget Cuts = {});

  int64_t arrange(uint64_t Epoch) override;
  void request(int64_t Batch, BatchRequest &Out) const override;
  bool shuffles() const override { return Shuffles; }
  int64_t mostOwn() const override;
  RowBatches *divider() override { return this; }
  /// Replaces equal shares. No request may ask a device for more than `Most`.
  void divide(BatchShare Own, double Most);

  /// If given, a batch is put in the order of these before it is divided, so
  /// that a rank takes mostly the rows of its own part.
  std::function<int(int32_t Row)> PartOf;

  /// Over all ranks.
  RowSpan whole(int64_t Batch) const;
  int64_t size() const { return Size; }

  /// In the order of some epoch.
  RowSpan rows() const { return Rows; }

private:
  /// A stream for each epoch.
  Random random() const { return Random(Seed).of(Arranged.value_or(0)); }

  RowList Rows, Starts;
  int64_t Size;
  uint64_t Seed;
  bool Shuffles;
  RankInJob Self;
  std::optional<BatchShare> Usual;
  double MostShare = 1;
  Budget Cuts;
  std::optional<uint64_t> Arranged;
};

/// The rows of a table that a pass covers.
enum class Coverage : uint8_t { Everything, Training, HeldOut };

bool covers(Coverage Wanted, data::Split Row);
RowList rowsCovering(const data::Table &Table, Coverage Wanted);

} // namespace gnnc

#endif
