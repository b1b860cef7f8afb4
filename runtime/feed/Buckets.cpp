#include "runtime/feed/Buckets.h"

#include "runtime/device/CommandIndexer.h"

namespace gnnc {

/// Room for a larger batch than those measured.
static int64_t withHeadroom(int64_t Rows) { return Rows + (Rows / 8) + 1; }

Buckets::Buckets(const BatchInputs &Wanted, FixedInputs &Whole, Device &Target)
    : Bounds(
          Whole.sizesOf(Wanted.Program,
                        [&](SetId Set) { return Wanted.Source.varies(Set); })),
      Capacity(Bounds), Wanted(Wanted), Usual(Bounds), Sought(Bounds) {
  const BatchSource &Source = Wanted.Source;
  KnownAhead = Source.boundBatch(nullptr, Wanted.Sets, Bounds.Rows);
  if (!KnownAhead) {
    // Columns for a device have room for the most rows, so they give the
    // bounds.
    DeviceTables Unused;
    CommandIndexer Ops(Target, Unused);
    BatchBuilder Largest(Wanted, Ops);
    Ops.measure(
        [&] { Largest.select({0, {nullptr, {Source.Order->mostOwn()}}}); });
    for (SetId Set : Wanted.Sets)
      Bounds.Rows[Set] = Source.divides(Set) ? Largest.Found.Rows[Set]
                                             : Whole.rows(Wanted.Program, Set);
  }
  boundLists(Bounds);
  measureFirstEpoch();
  for (SetId Set : Wanted.Sets) {
    int64_t &Rows = Capacity.Rows[Set];
    if (Source.boundsAreTight())
      Rows = Bounds.Rows[Set];
    else if (Source.Order->shuffles())
      Rows = std::min(Bounds.Rows[Set], withHeadroom(Rows));
  }
  boundLists(Capacity);
  FirstCapacity = Capacity.Rows;
}

void Buckets::measureFirstEpoch() {
  const BatchSource &Source = Wanted.Source;
  int64_t Batches = Source.Order->arrange(0);
  size_t Before = heapBytes();
  HostIndexer Ops;
  BatchBuilder Builder(Wanted, Ops);
  BatchRequest Request;
  for (; Request.Number <
         (Source.boundsAreTight() ? std::min<int64_t>(Batches, 1) : Batches);
       ++Request.Number) {
    bool IsFirst = Request.Number == 0;
    Source.Order->request(Request.Number, Request);
    if (IsFirst || !KnownAhead)
      Ops.prepare([&] {
        Builder.select(Request.columns());
        if (IsFirst)
          Builder.buildInputs();
      });
    Source.boundBatch(&Request, Wanted.Sets, Builder.Found.Rows);
    for (SetId Set : Wanted.Sets)
      Capacity.Rows[Set] =
          std::max(Capacity.Rows[Set], Builder.Found.Rows[Set]);
    if (!IsFirst)
      continue;
    Usual.Rows = Capacity.Rows;
    for (BufferId Id : Wanted.Buffers)
      if (int List = Wanted.Program.Buffers[Id].List; List != plan::None)
        Usual.Lists[List] = Builder.Found.Lists[List];
  }
  BuilderBytes = std::max(heapBytes(), Before) - Before;
}

void Buckets::boundLists(Sizes &Within) const {
  for (BufferId Id : Wanted.Buffers) {
    const plan::Buffer &Input = Wanted.Program.Buffers[Id];
    if (Input.List != plan::None)
      Within.Lists[Input.List] =
          boundList(Wanted.Plan.Lists[Input.List],
                    Within.Rows[Wanted.Plan.Maps[Input.Map].To],
                    Within.Rows[Wanted.Plan.Maps[Input.Map].From],
                    Wanted.Source.longestGroup(Input.Map));
  }
}

bool Buckets::areBoundsCheap() const {
  // About what a large GPU does in a tenth of a millisecond.
  constexpr double Negligible = 1e9, MostPadding = 3;
  auto CostAt = [&](const Sizes &Rows) {
    return costOf(Wanted.Plan, Wanted.Program, Rows);
  };
  return CostAt(Bounds) <= std::max(Negligible, MostPadding * CostAt(Usual));
}

void Buckets::useBounds() {
  UsesBounds = true;
  Capacity = Bounds;
  FirstCapacity = Capacity.Rows;
}

int64_t Buckets::capacityFor(SetId Set, int64_t Needed) const {
  int64_t Rows = FirstCapacity[Set];
  while (Rows < Needed)
    Rows = withHeadroom(Rows);
  return Rows;
}

bool Buckets::grow(const PerSet<int64_t> &Rows) {
  if (std::ranges::all_of(Wanted.Sets, [&](SetId Set) {
        return Rows[Set] <= Capacity.Rows[Set];
      }))
    return false;
  for (SetId Set : Wanted.Sets)
    Capacity.Rows[Set] =
        std::max(Capacity.Rows[Set], capacityFor(Set, Rows[Set]));
  boundLists(Capacity);
  return true;
}

/// Shrinks the bounded lists to the grids that suit the usual batch, so that
/// few tasks are idle. Rounds that it lacks are launched only if `Batch` needs
/// any.
void Buckets::fitGrids(const Sizes &Batch, bool IsExact) {
  // Enough for a batch with some hubs, and no slower to launch than one task.
  constexpr int64_t RareItems = 256;
  bool NeedsRare = false;
  for (int List : Wanted.Program.Lists)
    for (int Round = 1; Round < GNNC_ROUNDS; ++Round)
      NeedsRare |= Batch.Lists[List].Items[Round] > 0 &&
                   Usual.Lists[List].Items[Round] == 0;
  for (int List : Wanted.Program.Lists) {
    auto Grids = Usual.Lists[List].Items;
    SetId Set = Wanted.Plan.Maps[Wanted.Plan.Lists[List].Map].To;
    Grids[0] =
        std::max<int64_t>(Grids[0] - Usual.Rows[Set], 0) + Sought.Rows[Set];
    for (int Round = 0; Round < GNNC_ROUNDS; ++Round) {
      bool IsRare = Grids[Round] == 0 && NeedsRare &&
                    (IsExact || Batch.Lists[List].Items[Round] > 0);
      int64_t &Items = Sought.Lists[List].Items[Round];
      Items = std::min(Items, IsRare ? RareItems : Grids[Round]);
    }
  }
}

std::pair<int, const Sizes &> Buckets::find(const Sizes &Batch, bool IsExact) {
  Sought = Capacity;
  for (int64_t Eighths : {4, 9, 12, 24, 0}) {
    bool Holds = true;
    for (SetId Set : Wanted.Sets) {
      Sought.Rows[Set] = Eighths == 0 || UsesBounds
                             ? capacityFor(Set, Batch.Rows[Set])
                             : std::min(FirstCapacity[Set],
                                        (Usual.Rows[Set] * Eighths / 8) + 64);
      Holds = Holds && Batch.Rows[Set] <= Sought.Rows[Set];
    }
    if (Holds)
      break;
  }
  boundLists(Sought);
  fitGrids(Batch, IsExact);
  auto Found = std::ranges::find_if(All, [&](const Sizes &Bucket) {
    return Bucket.Rows == Sought.Rows && Bucket.Lists == Sought.Lists;
  });
  auto Number = static_cast<int>(Found - All.begin());
  return {Number, Found == All.end() ? All.emplace_back(Sought) : *Found};
}

} // namespace gnnc
