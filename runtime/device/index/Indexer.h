// The operations that all structure is built from. Code that is written with
// them runs on the host at once, or is recorded as commands for a GPU.

#ifndef GNNC_RUNTIME_DEVICE_INDEX_INDEXER_H
#define GNNC_RUNTIME_DEVICE_INDEX_INDEXER_H

#include "runtime/abi/Plan.h"
#include "runtime/device/math/Commands.h"

#include <functional>
#include <span>

namespace gnnc {

template <typename T> std::span<T> spanOf(Column<T> OnHost) {
  return {OnHost.Data, static_cast<size_t>(OnHost.Size.Most)};
}

template <typename Range> auto columnOf(const Range &OnHost) {
  return Column{std::data(OnHost), {std::ssize(OnHost)}};
}

/// Distinct nodes in order of arrival. Under a time bound, a row is a node
/// together with its bound.
struct NodeRows {
  RowColumn Nodes;
  TimeColumn Bounds;
  /// The host's hash table.
  Column<int64_t> Slots;
};

/// Does the positions from `Begin` to `End`.
void searchOnHost(const CompareAll &Work, int64_t Begin, int64_t End);
template <typename Function>
void searchOnHost(const Function &Row, int64_t Begin, int64_t End) {
  for (int64_t I = Begin; I < End; ++I)
    Row(I);
}

/// Unless `isHost`, a column can only be passed on, and what is done must not
/// depend on its values.
class Indexer {
public:
  virtual ~Indexer() = default;

  bool isHost() const { return IsHost; }

  /// Calls `Build`, perhaps twice. The columns that it makes last until the
  /// next call, and their values are there once `queue` has been called too.
  virtual void prepare(const std::function<void()> &Build) = 0;
  virtual void queue() {}

  /// With any content, and room for one value more.
  template <typename T> Column<T> make(Count Size) {
    return {static_cast<T *>(allocate((Size.Most + 1) * sizeof(T))), Size};
  }
  /// Values on the host that never change or move. Null if there are none.
  template <typename Range> auto table(const Range &Values) {
    auto Held = columnOf(Values);
    Held.Data = Held.Size.Most == 0
                    ? nullptr
                    : static_cast<decltype(Held.Data)>(
                          share(Held.Data, spanOf(Held).size_bytes()));
    return Held;
  }

  /// Calls a row function of CommandKinds for each number below `Rows`.
  template <typename Function> void forEach(Count Rows, Function Row) {
    if (!IsHost)
      return add(Rows, Row);
    for (int64_t I = 0; I < Rows.Most; ++I)
      Row(I);
  }
  /// The same for one of SearchKinds, on all the threads that it has.
  template <typename Function> void search(Count Rows, Function Row) {
    if (!IsHost)
      return record(commandOf<SearchKinds>(Rows, Row),
                    searchBlocks(Rows, std::is_same_v<Function, CompareAll>));
    auto Some = [&](int64_t Begin, int64_t End) {
      searchOnHost(Row, Begin, End);
    };
    spread(Rows.Most, std::ref(Some));
  }
  /// The calls may run at the same time, so none uses what another makes.
  virtual void sideBySide(size_t Calls,
                          const std::function<void(size_t)> &Build);

  /// Says that, of the columns that were made since `mark` gave `Mark`, only
  /// those at `Kept` are used again.
  virtual void keepOnly(size_t Mark, std::span<const void *const> Kept) {}
  virtual size_t mark() const { return 0; }

  /// Turns sizes into offsets, and gives their total, which is at most `Most`.
  virtual Count scan(Column<int64_t> Sizes, int64_t Most) = 0;
  /// Writes the offsets of the groups of `Keys`. Those of -1 are in none.
  virtual void group(RowColumn Keys, bool Sorted, Column<int64_t> Offsets) = 0;
  /// The rows of `Keys` in stable order, with -1 last. The keys are below
  /// `Groups.Size`, and their offsets save time if they are given.
  virtual RowColumn sort(RowColumn Keys, OffsetColumn Groups) = 0;
  /// Adds the nodes that `Rows` lacks, up to `Most` in all, and gives the row
  /// of each. `Bounds` is null with no time bound.
  virtual RowColumn number(NodeRows &Rows, RowColumn Nodes,
                           const int64_t *Bounds, int64_t Most) = 0;
  /// Writes `Width` floats of each of `Rows` as `Type`, with zeros for row -1.
  virtual void takeNumbers(const float *Values, int64_t Width, RowColumn Rows,
                           plan::ElementType Type, void *To) = 0;

  template <typename T> Column<T> filled(Count Size, T Value) {
    Column<T> All = make<T>(Size);
    forEach(Size, Fill<T>{Value, All.Data});
    return All;
  }
  /// `Values[Rows[I]]`, or `Missing` where the row is -1.
  template <typename T>
  Column<T> take(const T *Values, RowColumn Rows,
                 std::type_identity_t<T> Missing = -1) {
    Column<T> Taken = make<T>(Rows.Size);
    forEach(Rows.Size, Take<T>{Values, Rows.Data, Missing, Taken.Data});
    return Taken;
  }
  /// `Rows` in stable order of their own `Keys`, which are below `Groups`.
  RowColumn sortBy(RowColumn Rows, const int32_t *Keys, Count Groups);
  /// The same for keys of up to 63 bits.
  RowColumn sortBy(RowColumn Rows, const int64_t *Words, int Bits);
  RowColumn enumerate(Count Size);
  /// A position in `Rows` of each row below `Size`, or -1.
  RowColumn invert(RowColumn Rows, Count Size);
  /// The rows whose flag is 1. The flags are lost.
  RowColumn select(Column<int64_t> Flags);
  /// The same count, in memory even if it is a constant.
  Count store(Count Value);

protected:
  explicit Indexer(bool IsHost) : IsHost(IsHost) {}

  template <typename Kinds, typename T>
  static IndexCommand commandOf(Count Rows, const T &Arguments) {
    static_assert(sizeof(T) <= sizeof(IndexCommand::Arguments));
    IndexCommand Made{
        kindOf<T>(Kinds()), std::is_same_v<Kinds, SearchKinds>, Rows, {}};
    new (Made.Arguments) T(Arguments);
    return Made;
  }
  template <typename T>
  void add(Count Rows, const T &Arguments, int64_t Blocks = 0) {
    record(commandOf<CommandKinds>(Rows, Arguments), Blocks);
  }
  /// A row takes a thread, or a warp.
  static int64_t searchBlocks(Count Rows, bool TakesWarp);
  /// On the host: calls `Some` on ranges that cover the rows.
  virtual void spread(int64_t Rows,
                      const std::function<void(int64_t, int64_t)> &Some) {
    Some(0, Rows);
  }

  virtual void *allocate(size_t Bytes) = 0;
  virtual const void *share(const void *Values, size_t Bytes) { return Values; }
  /// With no `Blocks`, it takes as many as suit the rows.
  virtual void record(const IndexCommand &Added, int64_t Blocks) {}

private:
  bool IsHost;
};

} // namespace gnnc

#endif
