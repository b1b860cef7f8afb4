#include "runtime/feed/halo/Halos.h"

#include <bit>

namespace gnnc {

static size_t rowBytesOf(const plan::Buffer &Buffer) {
  return Buffer.Width * elementBytes(Buffer);
}

static BufferId workListOf(const plan::Program &Program,
                           const plan::Step &Step) {
  return *std::ranges::find(
      Step.Buffers, plan::BufferKind::WorkList,
      [&](BufferId Id) { return Program.Buffers[Id].Kind; });
}

Halos::Halos(Structure &Graph, IndexBuilder &Indexes, Device &Target)
    : Plan(Graph.plan()), Hosts(*Graph.dataset().Peers), Indexes(Indexes),
      Target(Target), Finder(std::in_place, Graph, Indexes) {}

void Halos::add(const plan::Program &Program) {
  addExchange(Program, Program.FetchedOnce);
  addExchange(Program, Program.FetchedLast);
  for (const plan::Step &Step : Program.Steps) {
    addExchange(Program, Step.Fetches);
    if (!Step.Overlaps)
      continue;
    BufferId List = workListOf(Program, Step);
    auto [Entry, New] = Lists.try_emplace(Program.Buffers[List].List);
    if (!New)
      continue;
    Entry->second = split(Program, List);
    for (Uploaded &Each : Entry->second.Entries)
      AllUploads.push_back(&Each);
  }
}

void Halos::addExchange(const plan::Program &Program,
                        std::span<const BufferId> Buffers) {
  size_t Bytes = 0;
  for (BufferId Id : Buffers) {
    const plan::Buffer &Buffer = Program.Buffers[Id];
    auto [Entry, New] =
        Patterns.try_emplace({rowSetOf(Plan, Buffer), Buffer.HeldBy});
    if (New)
      Entry->second = findPattern(Program, Buffer);
    for (Direction *Each : {&Entry->second.Going, &Entry->second.Coming}) {
      Bytes += paddedSize(Each->Starts.back() * rowBytesOf(Buffer));
      if (New)
        AllUploads.push_back(&Each->Rows);
    }
    if (SetId Set = Buffer.NumbersRowsOf; Set && !Numbers.contains(Set)) {
      const Twins &Others = Finder.value().of(Program, Set);
      Renumbering &Added =
          Numbers[Set] = {Uploaded(Others.Ranks), Uploaded(Others.Rows)};
      AllUploads.insert(AllUploads.end(), {&Added.Ranks, &Added.Rows});
    }
  }
  StagedBytes = std::max(StagedBytes, Bytes);
}

Halos::Pattern Halos::findPattern(const plan::Program &Program,
                                  const plan::Buffer &Of) {
  SetId Set = rowSetOf(Plan, Of);
  const Twins &Others = Finder.value().of(Program, Set);
  std::vector<Owner> Holders = Finder.value().owners(Program, Set, Of.HeldBy),
                     Asked;
  RowList Own, Theirs;
  for (int32_t Row = 0; Row < std::ssize(Holders); ++Row) {
    if (Holders[Row] == Hosts.Rank || Holders[Row] != Others.Ranks[Row])
      continue;
    Own.push_back(Row);
    Theirs.push_back(Others.Rows[Row]);
    Asked.push_back(Holders[Row]);
  }
  Route ToHolders(Hosts, Asked);
  RowList Going = ToHolders.send<int32_t>(Theirs), Coming;
  gatherRows(Own, ToHolders.Order, Coming);
  return {{Uploaded(Going), ToHolders.Coming},
          {Uploaded(Coming), ToHolders.Going}};
}

// Each share keeps the list's order, and its numbers of pieces.
Halos::SplitList Halos::split(const plan::Program &Program, BufferId List) {
  MapId Walk = Program.Buffers[List].Map;
  const Twins &OfEdges = Finder.value().of(Program, Plan.Maps[Walk].From);
  std::vector<bool> HasCutEdge(Indexes.rows(Program, Plan.Maps[Walk].To).Most);
  for (size_t Edge = 0; int32_t Row : Finder.value().images(Program, Walk))
    if (OfEdges.Ranks[Edge++] != Hosts.Rank && Row >= 0)
      HasCutEdge[Row] = true;

  const auto *Next =
      static_cast<const GnncWorkItem *>(Indexes.build(Program, List)) + 1;
  const ListSize Whole = Indexes.listSize(Program, List);
  std::array<std::vector<GnncWorkItem>, 2> Entries;
  Entries.fill({GnncWorkItem()});
  SplitList Found;
  for (int Round = 0; Round < GNNC_ROUNDS; ++Round) {
    for (const GnncWorkItem &Item : std::span(Next, Whole.Items[Round])) {
      Entries[HasCutEdge[Item.Row]].push_back(Item);
      ++Found.Sizes[HasCutEdge[Item.Row]].Items[Round];
    }
    Next += Whole.Items[Round];
  }
  for (size_t Share = 0; Share < Entries.size(); ++Share) {
    GnncWorkHeader Header{};
    std::ranges::copy(Found.Sizes[Share].Items, Header.Items);
    Entries[Share][0] = std::bit_cast<GnncWorkItem>(Header);
    Found.Entries[Share] = Uploaded(Entries[Share]);
  }
  return Found;
}

size_t Halos::bytes() const {
  size_t Bytes = paddedSize(StagedBytes);
  for (const Uploaded *Each : AllUploads)
    Bytes += paddedSize(Each->Bytes);
  return Bytes;
}

void Halos::load() {
  if (!Finder)
    return;
  Finder.reset();
  for (Uploaded *Each : AllUploads)
    Each->OnDevice = DeviceBuffer::holding(
        Target, std::exchange(Each->OnHost, {}), "the halo's rows");
  Staged = DeviceBuffer(Target, StagedBytes, "the halo's rows");
}

const Halos::Pattern &Halos::patternOf(const plan::Buffer &Buffer) const {
  return Patterns.at({rowSetOf(Plan, Buffer), Buffer.HeldBy});
}

size_t Halos::sentBytes(const plan::Program &Program,
                        std::span<const BufferId> Buffers) const {
  size_t Bytes = 0;
  for (BufferId Id : Buffers)
    Bytes += patternOf(Program.Buffers[Id]).Going.Starts.back() *
             rowBytesOf(Program.Buffers[Id]);
  return Bytes;
}

Halos::HeldRow Halos::holderOf(const plan::Buffer &Buffer, int Reader,
                               int64_t Row) const {
  auto Found = Patterns.find({rowSetOf(Plan, Buffer), Buffer.HeldBy});
  if (Found == Patterns.end())
    return {Reader, Row};
  RowList Scratch;
  auto RowsOf = [&](const Direction &Way, int Rank) {
    return viewOnHost(Target, Way.Rows.OnDevice.address(), Way.Starts.back(),
                      Scratch)
        .subspan(Way.Starts[Rank], Way.Starts[Rank + 1] - Way.Starts[Rank]);
  };
  // At first its `Row` is a place among those that its rank sends.
  HeldRow Holder{Reader, Row};
  for (int Rank = 0; Hosts.Rank == Reader && Rank < Hosts.Size; ++Rank) {
    RowSpan Came = RowsOf(Found->second.Coming, Rank);
    if (auto At = std::ranges::find(Came, Row); At != Came.end())
      Holder = {Rank, At - Came.begin()};
  }
  Holder = Hosts.gatherOne(Holder)[Reader];
  if (Holder.Rank == Hosts.Rank && Holder.Rank != Reader)
    Holder.Row = RowsOf(Found->second.Going, Reader)[Holder.Row];
  return Hosts.gatherOne(Holder)[Holder.Rank];
}

void Halos::pack(const plan::Buffer &Buffer, Address From, Address To) {
  const auto &[Rows, Starts] = patternOf(Buffer).Going;
  size_t RowBytes = rowBytesOf(Buffer);
  RowCopies Copies{.To = To,
                   .From = From,
                   .FromRows = Rows.as<int32_t>(),
                   .Rows = Starts.back(),
                   .Halves = static_cast<int64_t>(RowBytes / 2)};
  if (!Buffer.NumbersRowsOf)
    return Target.copyRows(Copies);
  const Renumbering &Others = Numbers.at(Buffer.NumbersRowsOf);
  Copies.NumbersThere = Others.Rows.as<int32_t>();
  Copies.OtherRanks = Others.Ranks.as<Owner>();
  for (; Copies.Peer < Hosts.Size; ++Copies.Peer) {
    Copies.Rows = Starts[Copies.Peer + 1] - Starts[Copies.Peer];
    Target.copyRows(Copies);
    Copies.To += Copies.Rows * RowBytes;
    Copies.FromRows += Copies.Rows;
  }
}

void Halos::fetch(const plan::Program &Program,
                  std::span<const BufferId> Buffers, const Engine &Bound,
                  Ranks &Peers, const std::function<void()> &Meanwhile) {
  std::vector<Parcel> Going, Coming;
  std::vector<RowCopies> Arrivals;
  Address Free = Staged.address();
  auto Stage = [&](const Direction &Way, size_t RowBytes,
                   std::vector<Parcel> &Parcels) {
    for (int Rank = 0; Rank < Hosts.Size; ++Rank)
      if (int64_t Rows = Way.Starts[Rank + 1] - Way.Starts[Rank]; Rows > 0)
        Parcels.push_back(
            {Rank, Free + (Way.Starts[Rank] * RowBytes), Rows * RowBytes});
    return std::exchange(Free, Free + paddedSize(Way.Starts.back() * RowBytes));
  };
  for (BufferId Id : Buffers) {
    const plan::Buffer &Buffer = Program.Buffers[Id];
    const Pattern &Rows = patternOf(Buffer);
    size_t RowBytes = rowBytesOf(Buffer);
    pack(Buffer, Bound.addressOf(Id), Stage(Rows.Going, RowBytes, Going));
    Arrivals.push_back({.To = Bound.addressOf(Id),
                        .From = Stage(Rows.Coming, RowBytes, Coming),
                        .ToRows = Rows.Coming.Rows.as<int32_t>(),
                        .Rows = Rows.Coming.Starts.back(),
                        .Halves = static_cast<int64_t>(RowBytes / 2)});
  }
  Peers.beginTransfers(Going, Coming);
  if (Meanwhile)
    Meanwhile();
  Peers.endTransfers();
  for (const RowCopies &Each : Arrivals)
    Target.copyRows(Each);
}

std::array<ItemShare, 2> Halos::itemsOf(const plan::Program &Program,
                                        const plan::Step &Step) const {
  const auto &[Entries, Sizes] =
      Lists.at(Program.Buffers[workListOf(Program, Step)].List);
  return {{{Entries[0].OnDevice.address(), Sizes[0]},
           {Entries[1].OnDevice.address(), Sizes[1]}}};
}

} // namespace gnnc
