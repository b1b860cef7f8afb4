#ifndef GNNC_RUNTIME_DEVICE_INDEX_HOSTINDEXER_H
#define GNNC_RUNTIME_DEVICE_INDEX_HOSTINDEXER_H

#include "runtime/device/index/Indexer.h"
#include "runtime/support/Array.h"

namespace gnnc {

/// Does each operation at once, on the calling thread. Its counts are exact.
/// Each `prepare` uses the memory of the one before, so batches soon allocate
/// nothing.
class HostIndexer final : public Indexer {
public:
  /// Shares a number of rows among threads.
  using Spreader = std::function<void(
      int64_t, const std::function<void(int64_t, int64_t)> &)>;

  /// Searches use `Threads`, if it is given.
  explicit HostIndexer(Spreader Threads = nullptr)
      : Indexer(/*IsHost=*/true), Threads(std::move(Threads)) {}

  void prepare(const std::function<void()> &Build) override {
    Used = 0;
    Recycles = true;
    Build();
  }
  /// The bytes of all its columns.
  size_t heldBytes() const;

  void keepOnly(size_t Mark, std::span<const void *const> Kept) override;
  size_t mark() const override { return Used; }
  Count scan(Column<int64_t> Sizes, int64_t Most) override;
  void group(RowColumn Keys, bool Sorted, Column<int64_t> Offsets) override;
  RowColumn sort(RowColumn Keys, OffsetColumn Groups) override;
  RowColumn number(NodeRows &Rows, RowColumn Nodes, const int64_t *Bounds,
                   int64_t Most) override;
  void takeNumbers(const float *Values, int64_t Width, RowColumn Rows,
                   plan::ElementType Type, void *To) override;

private:
  void *allocate(size_t Bytes) override;
  void spread(int64_t Rows,
              const std::function<void(int64_t, int64_t)> &Some) override;

  Spreader Threads;
  std::vector<Array<char>> Blocks;
  size_t Used = 0;
  bool Recycles = false;
  std::vector<int64_t> Cursors;
};

} // namespace gnnc

#endif
