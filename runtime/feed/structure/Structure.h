#ifndef GNNC_RUNTIME_FEED_STRUCTURE_STRUCTURE_H
#define GNNC_RUNTIME_FEED_STRUCTURE_STRUCTURE_H

#include "runtime/abi/TimeValue.h"
#include "runtime/device/index/HostIndexer.h"
#include "runtime/engine/IndexBuilder.h"
#include "runtime/feed/structure/EdgeSets.h"
#include "runtime/feed/structure/Nonzeros.h"

namespace gnnc {

/// The random streams of a batch.
struct BatchDraws {
  Random Neighbours, Negatives;
};

/// What the host decides of a batch, where an Indexer can read it.
struct BatchColumns {
  int64_t Number = 0;
  /// This rank's seeds, edges or graphs, and the scored edges of all ranks if
  /// they must be hidden.
  RowColumn Own, Hidden;
  const BatchDraws *Draws = nullptr;
  /// On the host: the most rows that a set can have.
  const PerSet<int64_t> *Capacity = nullptr;
};

/// The links that one step scores.
struct LinkColumns : LinkLists {
  LinkColumns() = default;
  /// With any content.
  LinkColumns(Indexer &Ops, const data::Table &From, Count Size);

  /// Has the links' fields and splits.
  const data::Table *From = nullptr;
  Count Size;
  /// Further nodes of that table whose values a sample must give, as the first
  /// link sees them.
  RowColumn Candidates;
  int CandidateTable = -1;
};

/// A program's arguments, from a dataset. By itself it has the selected rows of
/// every set, in the order that kernels rely on; each kind of batch overrides
/// which rows those are. All else follows from their positions in the lists of
/// EdgeSets, and is worked out on first use.
class Structure : public DataArguments {
public:
  /// With no `Ops`, it has an Indexer of its own on the host.
  explicit Structure(std::shared_ptr<EdgeSets> Edges, Indexer *Ops = nullptr);
  Structure(const plan::Plan &Plan, const data::Dataset &Data,
            Indexer *Ops = nullptr)
      : Structure(std::make_shared<EdgeSets>(Plan, Data), Ops) {}
  Structure(const Structure &) = delete;
  Structure &operator=(const Structure &) = delete;

  /// Moves on to a batch.
  virtual void start(const BatchColumns &Batch) {}
  /// It may change before anything is asked for, and in `start`.
  Selection &selection() const { return Edges->selection(); }
  /// Their ends are rows of the selection. This forgets all that was worked
  /// out.
  void selectLinks(const LinkColumns &Scored);
  /// Where Slot maps send the sampled nodes of a table, if not to their own
  /// rows.
  void setSlots(int Table, const int32_t *Rows) { Slots[Table] = Rows; }
  /// The time of the seed that rows outside a sample serve.
  void setSeedTime(int64_t Time) { SeedTime = Time; }

  const plan::Plan &plan() const { return Plan; }
  const data::Dataset &dataset() const { return selection().dataset(); }
  Indexer &indexer() const { return Ops; }
  /// What destroying it would free, at least.
  size_t leastHeldBytes() const { return OwnOps.heldBytes(); }

  Count rows(SetId Set) override;
  std::optional<int64_t> ownedRows(SetId Set) override;
  std::optional<const void *> find(const plan::Buffer &Input,
                                   void *To) override;

  RowColumn globalIds(SetId Set);
  /// The table that has a set's fields, and each row's row in it, or -1.
  const data::Table &tableOf(SetId Set) const;
  RowColumn tableRows(SetId Set);
  /// Values of data::Split. A row that has no table is a training row.
  RowColumn splits(SetId Set);
  /// On the host: the ends of an edge set, in the order of their global ids.
  RowSpan listedEnds(SetId Set, bool AtSource);
  /// Those ids. See EdgeSets::globalIds.
  RowSpan listedIds(SetId Set);
  /// On the host: each stored edge's position in that order.
  RowSpan storedOrder(SetId Set) { return spanOf(positions(Set)); }
  /// On the host: a copy of a map that no index step builds.
  RowList imagesOf(const plan::Map &Map);
  /// On the host: where each selected graph's rows start, and then the end.
  std::vector<int64_t> graphStarts(SetId Set);
  /// The dataset's own memory if it is exactly this input, else nothing.
  const Lazy<Array<float>> *findInPlace(const plan::Buffer &Input);

protected:
  /// Each row's position among the selected nodes, or in the list of its whole
  /// edge set.
  RowColumn positions(SetId Set);
  virtual RowColumn findPositions(SetId Set);
  /// The row at one end of each edge.
  virtual RowColumn ends(SetId Set, bool AtSource);
  /// The ends of the listed edges of a whole set.
  RowColumn endsOfList(SetId Set, bool AtSource);
  /// What random draws know each row by.
  virtual RowColumn randomKeys(SetId Set) { return globalIds(Set); }
  /// The time of the seed that each row serves.
  virtual TimeColumn seedTimes(SetId Set) {
    return Ops.filled(rows(Set), SeedTime);
  }
  /// Where the groups of a map start, if that is at hand.
  virtual const int64_t *knownOffsets(const plan::Map &Map);

  const plan::Plan &Plan;
  const std::shared_ptr<EdgeSets> Edges;
  HostIndexer OwnOps;
  Indexer &Ops;
  LinkColumns Links;

private:
  struct Known {
    std::optional<RowColumn> Positions, GlobalIds, TableRows;
  };

  bool areLinks(SetId Set) const;
  RowColumn values(const plan::Map &Map);
  RowColumn follow(const plan::Map &Map, RowColumn Positions);
  RowColumn categories(const plan::Map &Map, RowColumn TableRows);
  RowColumn inDataset(int Table, RowColumn Selected);
  const Nonzeros &nonzeros(SetId Set);
  void writeField(const plan::Buffer &Input, void *To);
  TimeColumn timesOf(SetId Set, const plan::TimeOperand &Operand);

  std::vector<const int32_t *> Slots;
  PerSet<Known> Sets;
  std::map<SetId, Nonzeros> Sparse;
  int64_t SeedTime = data::NoTime;
};

} // namespace gnnc

#endif
