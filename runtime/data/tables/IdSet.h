#ifndef GNNC_RUNTIME_DATA_TABLES_IDSET_H
#define GNNC_RUNTIME_DATA_TABLES_IDSET_H

#include "runtime/data/Dataset.h"

#include <array>

namespace gnnc::data {

/// What a reference to an id that its set lacks becomes.
inline constexpr NodeId UnknownNode{-1};

/// The ids of a node or graph set while data loads: turns references into rows.
///
/// Under a memory budget it indexes one window of the ids at a time. References
/// that the first window cannot settle wait, in order, for the later ones.
class IdSet {
public:
  /// An open set has no table of its own, and takes each new id that is named.
  explicit IdSet(bool Open) : Open(Open) {}
  IdSet(const IdSet &) = delete;
  IdSet &operator=(const IdSet &) = delete;

  /// Gives the set's next row its id.
  void define(std::string_view Id);
  /// Gives the set `Count` rows whose ids are their numbers.
  void defineRowNumbers(size_t Count) { Ids = Names::rowNumbers(Count); }

  struct Repeat {
    int32_t First, Second;
  };
  /// Two rows that were given the same id.
  std::optional<Repeat> findRepeat();

  /// Appends the row of `Id` to `Rows`, which is right only after `settle`. At
  /// most two arrays can be waiting.
  void refer(std::string_view Id, Array<NodeId> &Rows);
  void refer(int64_t Id, Array<NodeId> &Rows);
  void settle();

  /// Whether any reference since the last `settle` is known to have failed.
  bool sawUnknown() const { return SawUnknown; }

  const Names &ids() const { return Ids; }
  Names take();

private:
  /// References, each with its row times two plus its place in `Waiting`.
  struct Queue {
    Names Texts;
    Array<uint32_t> Targets;
  };

  bool isNumbered() const { return !Open && Ids.areRowNumbers(); }
  std::optional<Repeat> openWindow(size_t First);
  size_t costOf(size_t Row) const;
  void enqueue(std::string_view Id, uint32_t Target);
  void resolvePending();
  std::optional<int32_t> resolveMiss(std::string_view Id);
  void rewind();

  bool Open;
  Names Ids;
  std::optional<NameIndex> Index;
  size_t WindowStart = 0, WindowEnd = 0, WindowCost = 0;
  Queue Pending, Deferred;
  std::array<Array<NodeId> *, 2> Waiting{};
  bool SawUnknown = false;
};

} // namespace gnnc::data

#endif
