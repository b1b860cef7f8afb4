#ifndef GNNC_RUNTIME_DEVICE_COMMANDINDEXER_H
#define GNNC_RUNTIME_DEVICE_COMMANDINDEXER_H

#include "runtime/device/DeviceBuffer.h"
#include "runtime/device/index/Indexer.h"

#include <map>

namespace gnnc {

/// The device's copies of tables, by their host addresses and sizes.
using DeviceTables = std::map<std::pair<const void *, size_t>, DeviceBuffer>;

/// Records operations as commands for a GPU, which the host never waits for.
/// Every column has room for its most rows.
class CommandIndexer : public Indexer {
public:
  /// Both must outlive this.
  CommandIndexer(Device &Target, DeviceTables &Shared)
      : Indexer(/*IsHost=*/false), Target(Target), Shared(Shared) {}

  /// Calls `Build` only to learn its bounds and what it takes, on any device.
  void measure(const std::function<void()> &Build);
  /// After that or `prepare`: its own bytes, and the tables that it reads.
  size_t bytes() const;
  const std::vector<DeviceTables::key_type> &tables() const { return Tables; }

  void prepare(const std::function<void()> &Build) override;
  /// Can be recorded.
  void queue() override;

  void sideBySide(size_t Calls,
                  const std::function<void(size_t)> &Build) override;
  Count scan(Column<int64_t> Sizes, int64_t Most) override;
  void group(RowColumn Keys, bool Sorted, Column<int64_t> Offsets) override;
  RowColumn sort(RowColumn Keys, OffsetColumn Groups) override;
  RowColumn number(NodeRows &Rows, RowColumn Nodes, const int64_t *Bounds,
                   int64_t Most) override;
  void takeNumbers(const float *Values, int64_t Width, RowColumn Rows,
                   plan::ElementType Type, void *To) override;

private:
  void *allocate(size_t Bytes) override;
  const void *share(const void *Values, size_t Bytes) override;
  void record(const IndexCommand &Added, int64_t Blocks) override;

  Device &Target;
  DeviceTables &Shared;
  std::vector<DeviceTables::key_type> Tables;
  DeviceBuffer Columns, Listing;
  size_t ColumnBytes = 0;
  std::vector<IndexCommand> Commands;
  /// For each launch.
  std::vector<std::vector<CommandRun>> Runs;
  /// What `Listing` holds: the commands, and then the runs.
  std::string Sent;
};

/// For work that the device's own kernels wait for: the host's on the CPU.
std::unique_ptr<Indexer> indexerOn(Device &Target, DeviceTables &Shared);

} // namespace gnnc

#endif
