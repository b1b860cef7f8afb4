// Where a Feeder's batches come from.

#ifndef GNNC_RUNTIME_FEED_BATCHSOURCE_H
#define GNNC_RUNTIME_FEED_BATCHSOURCE_H

#include "runtime/feed/TaskPlaces.h"
#include "runtime/feed/structure/Structure.h"

namespace gnnc {

class Channel;
class Device;
class RowBatches;

/// All that the host decides of a batch: see BatchColumns.
struct BatchRequest {
  int64_t Number = 0;
  /// If the caller gives one, it replaces this rank's usual share.
  std::optional<BatchShare> Share;
  RowList Own, Hidden;
  BatchDraws Draws;

  BatchColumns columns() const {
    return {Number, columnOf(Own), columnOf(Hidden), &Draws};
  }
};

/// Cuts an epoch into batches. Only the main thread asks it.
class BatchOrder {
public:
  virtual ~BatchOrder() = default;

  /// Gives the number of batches, which depend on the seed and `Epoch` alone.
  virtual int64_t arrange(uint64_t Epoch) = 0;
  virtual void request(int64_t Batch, BatchRequest &Out) const = 0;
  /// Whether one epoch's batches differ from another's.
  virtual bool shuffles() const { return false; }
  /// The most rows of a request.
  virtual int64_t mostOwn() const = 0;
  virtual int64_t mostHidden() const { return 0; }
  /// What divides each batch among the ranks, or null.
  virtual RowBatches *divider() { return nullptr; }
};

class BatchSource {
public:
  explicit BatchSource(std::shared_ptr<BatchOrder> Order)
      : Order(std::move(Order)) {}
  virtual ~BatchSource() = default;

  const std::shared_ptr<BatchOrder> Order;

  /// It makes one batch after another. Several can work on different threads.
  virtual std::unique_ptr<Structure> newStructure(Indexer &Ops) const = 0;
  /// Whether those work with a CommandIndexer, and repay it. A single pass does
  /// not repay putting the graph on the device.
  virtual bool suits(const Device &Target, const plan::Program &Program) const {
    return Program.Role == plan::Role::Train ||
           Program.Role == plan::Role::Evaluate;
  }

  /// On parts: what its structures ask other ranks through. All ranks then
  /// build the same batches in the same order, one at a time, on the host.
  virtual Channel *channel() const { return nullptr; }
  bool fetchesRemotely() const { return channel() != nullptr; }
  /// All that has come from other ranks so far.
  virtual int64_t remoteBytes() const { return 0; }
  /// The exchanges that brought it, and their time.
  virtual int64_t remoteRounds() const { return 0; }
  virtual double remoteSeconds() const { return 0; }

  /// Whether a set's rows differ from batch to batch.
  virtual bool varies(SetId Set) const = 0;
  /// Whether a batch holds only part of a set's rows, and so do the ranks.
  virtual bool divides(SetId Set) const { return varies(Set); }
  /// Whether anything varies but the scored links.
  virtual bool changesGraph() const { return true; }

  /// Whether batches come near enough to the largest to be sized by it.
  virtual bool boundsAreTight() const { return true; }
  /// If it can without building anything, bounds the rows of `Sets` in a batch,
  /// or in every batch if `Request` is null.
  virtual bool boundBatch(const BatchRequest *Request,
                          std::span<const SetId> Sets,
                          PerSet<int64_t> &Rows) const {
    return false;
  }
  /// The most rows that a map can send to one.
  virtual int64_t longestGroup(MapId Map) const { return INT64_MAX; }
};

} // namespace gnnc

#endif
