#include "runtime/feed/StagedFeatures.h"

#include "runtime/data/OwnerRoute.h"
#include "runtime/data/Totals.h"

namespace gnnc {

/// The set whose slots a map ends in, or None.
static SetId slotSetOf(const plan::Plan &Plan, MapId Map) {
  while (Map != plan::None && Plan.Maps[Map].Kind == plan::MapKind::Compose)
    Map = Plan.Maps[Map].Second;
  return Map != plan::None && Plan.Maps[Map].Kind == plan::MapKind::Slot
             ? Plan.Maps[Map].From
             : SetId();
}

StagedFeatures::StagedFeatures(const plan::Plan &Plan,
                               const plan::Program &Program,
                               const data::Dataset &Data, Device &Target)
    : Plan(Plan), Data(Data), Target(Target) {
  for (BufferId Id : Program.Inputs) {
    SetId Set = slotSetOf(Plan, Program.Buffers[Id].Map);
    if (Set == plan::None)
      continue;
    auto Known =
        std::ranges::find(Tables, rootTable(Plan, Set), &StagedTable::Table);
    if (Known == Tables.end())
      Tables.push_back({rootTable(Plan, Set), Set});
    else if (Plan.Sets[Set].Hop > Plan.Sets[Known->Set].Hop)
      Known->Set = Set;
  }
  for (const plan::Buffer &Buffer : Program.Buffers) {
    if (Buffer.Kind != plan::BufferKind::Field || holds(Buffer))
      continue;
    auto Owner = std::ranges::find(Tables, Plan.Sets[Buffer.Set].Table,
                                   &StagedTable::Table);
    if (Owner != Tables.end())
      Fields.push_back({&Buffer, static_cast<size_t>(Owner - Tables.begin()),
                        Buffer.Width * elementBytes(Buffer)});
  }
}

bool StagedFeatures::holds(const plan::Buffer &Input) const {
  return std::ranges::any_of(Fields, [&](const StagedField &Field) {
    return Field.Input->Content == Input.Content;
  });
}

Address StagedFeatures::addressOf(const plan::Buffer &Input) const {
  return std::ranges::find(
             Fields, Input.Content,
             [](const StagedField &Field) { return Field.Input->Content; })
      ->Memory.address();
}

int64_t StagedFeatures::cachedRows(const StagedTable &Of, double Share) const {
  const data::Table &Nodes = Data.Tables[Of.Table];
  int64_t Rows = data::wholeRows(Nodes);
  return std::min(static_cast<int64_t>(static_cast<double>(Rows) * Share),
                  Rows - (Data.Part ? data::ownedRows(Nodes) : 0));
}

bool StagedFeatures::isRemote(const StagedTable &Of, int32_t Node) const {
  return Data.Part &&
         (*Data.Tables[Of.Table].InPart->Owners)[Node] != Data.Part->Number;
}

void StagedFeatures::convert(const StagedField &Field, RowSpan Rows,
                             Array<char> &Out) const {
  const plan::Buffer &Input = *Field.Input;
  Out.resize(std::max(Out.size(), Rows.size() * Field.RowBytes));
  HostIndexer().takeNumbers(
      Data.Tables[Tables[Field.Owner].Table].field(Input.Name).Floats->data(),
      Input.Width, columnOf(Rows), Input.Type, Out.data());
}

void StagedFeatures::collect(size_t Table, RowSpan Own, RowSpan Remote,
                             Batch &Out) const {
  std::optional<data::OwnerRoute> There;
  if (Peers)
    There.emplace(*Peers, Data.Tables[Tables[Table].Table], Remote);
  Out.Values.resize(Fields.size());
  for (size_t I = 0; I < Fields.size(); ++I) {
    const StagedField &Field = Fields[I];
    if (Field.Owner != Table)
      continue;
    Array<char> &Values = Out.Values[I];
    Values.resize(
        std::max(Values.size(), (Own.size() + Remote.size()) * Field.RowBytes));
    convert(Field, Own, Values);
    if (!There)
      continue;
    convert(Field, There->Asked, Out.Answers);
    There->answerBytes(Out.Answers.data(), Field.RowBytes,
                       Values.data() + (Own.size() * Field.RowBytes));
  }
}

size_t StagedFeatures::batchBytes(const PerSet<int64_t> &Capacity) const {
  size_t Bytes = 0;
  for (const StagedField &Field : Fields)
    Bytes += std::max<int64_t>(Capacity[Tables[Field.Owner].Set], 1) *
             Field.RowBytes;
  return Bytes;
}

void StagedFeatures::report(const PerSet<int64_t> &Capacity,
                            const Placement &Placed,
                            MemoryReport &Report) const {
  for (const StagedField &Field : Fields) {
    const StagedTable &Owner = Tables[Field.Owner];
    int64_t Rows = std::max<int64_t>(Capacity[Owner.Set], 1);
    int64_t Held = Rows + cachedRows(Owner, Placed.CachedShare);
    Report.Inputs +=
        paddedSize(Held * Field.RowBytes) +
        (Placed.CopiesAhead ? paddedSize(Rows * Field.RowBytes) : 0);
    Report.Items.push_back(
        {"field " + Field.Input->Name + " on " + Plan.Sets[Owner.Set].Name,
         "",
         {Held, Field.Input->Width},
         Held * Field.RowBytes});
  }
  for (const StagedTable &Each : Tables)
    if (int64_t Cached = cachedRows(Each, Placed.CachedShare); Cached > 0)
      Report.Host += (2 * data::wholeRows(Data.Tables[Each.Table]) + Cached) *
                     sizeof(int32_t);
  // The answers for other ranks, and the messages that go and come.
  Report.Host += Data.Part ? 3 * batchBytes(Capacity) : 0;
}

void StagedFeatures::countUses(const BatchSource &Source, int64_t Wanted) {
  // A rank sees only its share of an epoch, and a fetch costs more than a copy.
  const uint64_t Epochs = Peers && Source.Order->shuffles() ? 8 : 1;
  HostIndexer Ops;
  std::unique_ptr<Structure> Drawn = Source.newStructure(Ops);
  for (uint64_t Epoch = 0; Epoch < Epochs; ++Epoch) {
    BatchRequest Request;
    for (int64_t Batches = Source.Order->arrange(Epoch);
         Request.Number < Batches; ++Request.Number) {
      if (!data::onAnyRank(*Data.Peers, Wanted > 0))
        return;
      Source.Order->request(Request.Number, Request);
      Ops.prepare([&] { Drawn->start(Request.columns()); });
      for (StagedTable &Each : Tables) {
        if (Each.SlotOf.empty())
          continue;
        for (int32_t Node : spanOf(Drawn->globalIds(Each.Set)))
          ++Each.SlotOf[Node];
        Wanted -= Drawn->rows(Each.Set).Most;
      }
    }
  }
}

void StagedFeatures::chooseCachedRows(const BatchSource &Source, double Share) {
  // With this many uses for each cached row, the counts are not mostly noise.
  constexpr int64_t UsesForARow = 32;
  Peers = Source.channel();
  int64_t Wanted = 0;
  for (StagedTable &Each : Tables) {
    Wanted += UsesForARow * cachedRows(Each, Share);
    if (cachedRows(Each, Share) > 0)
      Each.SlotOf.resize(data::wholeRows(Data.Tables[Each.Table]));
  }
  countUses(Source, Wanted);
  for (StagedTable &Each : Tables) {
    RowList Nodes;
    fillIdentity(Nodes, Each.SlotOf.size());
    if (Peers)
      std::erase_if(Nodes, [&](int32_t Node) { return !isRemote(Each, Node); });
    auto Last = Nodes.begin() + cachedRows(Each, Share);
    std::ranges::nth_element(Nodes, Last, {}, [&](int32_t Node) {
      return std::pair(-Each.SlotOf[Node], Node);
    });
    Each.Cached.assign(Nodes.begin(), Last);
    std::ranges::sort(Each.Cached);
    invertRows(Each.Cached, Each.SlotOf.size(), Each.SlotOf);
  }
}

void StagedFeatures::fillCache(size_t Table) {
  const StagedTable &Of = Tables[Table];
  Batch Piece;
  for (RowSpan Rest = Of.Cached; data::onAnyRank(*Data.Peers, !Rest.empty());) {
    size_t Done = Of.Cached.size() - Rest.size();
    RowSpan Rows = Rest.first(std::min<size_t>(Rest.size(), Of.Capacity));
    Rest = Rest.subspan(Rows.size());
    collect(Table, Peers ? RowSpan() : Rows, Peers ? Rows : RowSpan(), Piece);
    for (size_t I = 0; I < Fields.size(); ++I)
      if (const StagedField &Field = Fields[I]; Field.Owner == Table)
        Target.upload(Field.Memory.address() + (Done * Field.RowBytes),
                      Piece.Values[I].data(), Rows.size() * Field.RowBytes);
  }
}

void StagedFeatures::allocate(const PerSet<int64_t> &Capacity,
                              bool CopiesAhead) {
  const char *Purpose = "a batch's features";
  // One rank's batch may outgrow its room, and then no other answers.
  bool KeepsCache = Peers && !Tables.empty() && Tables.front().Capacity > 0;
  for (StagedTable &Each : Tables)
    Each.Capacity = std::max<int64_t>(Capacity[Each.Set], 1);
  for (StagedField &Field : Fields) {
    const StagedTable &Owner = Tables[Field.Owner];
    size_t CachedBytes = Owner.Cached.size() * Field.RowBytes,
           BatchBytes = Owner.Capacity * Field.RowBytes;
    Array<char> Kept(KeepsCache ? CachedBytes : 0);
    if (!Kept.empty())
      Target.download(Kept.data(), Field.Memory.address(), CachedBytes);
    Field.Memory = {};
    Field.Landing = {};
    Field.Memory =
        DeviceBuffer::zeroed(Target, CachedBytes + BatchBytes, Purpose);
    if (CopiesAhead)
      Field.Landing = DeviceBuffer(Target, BatchBytes, Purpose);
    if (!Kept.empty())
      Target.upload(Field.Memory.address(), Kept.data(), CachedBytes);
  }
  for (size_t Table = 0; !KeepsCache && Table < Tables.size(); ++Table)
    fillCache(Table);
}

// A table's slots are the cached rows, then the dataset's, then other ranks'.
void StagedFeatures::gather(Structure &Graph, Batch &Out) const {
  Out.Slots.resize(Tables.size());
  Out.Missing.resize(Tables.size());
  Indexer &Ops = Graph.indexer();
  for (size_t I = 0; I < Tables.size(); ++I) {
    const StagedTable &Each = Tables[I];
    RowColumn Nodes = Graph.globalIds(Each.Set);
    RowList &Slots = Out.Slots[I];
    Slots.clear();
    Column<int32_t> Own = Ops.make<int32_t>(Nodes.Size),
                    Remote = Ops.make<int32_t>(Peers ? Nodes.Size : Count());
    Own.Size = Remote.Size = {};
    auto Next = static_cast<int32_t>(Each.Cached.size());
    for (int32_t Node : spanOf(Nodes)) {
      int32_t Slot = Each.SlotOf.empty() ? -1 : Each.SlotOf[Node];
      if (Slot < 0 && isRemote(Each, Node)) {
        Remote[Remote.Size.Most++] = Node;
      } else if (Slot < 0) {
        Slot = Next++;
        Own[Own.Size.Most++] = data::localRow(Data.Tables[Each.Table], Node);
      }
      Slots.push_back(Slot);
    }
    // Under a time bound, several rows of a sample can be one node.
    NodeRows Distinct;
    if (Peers) {
      const int32_t *Row =
          Ops.number(Distinct, Remote, nullptr, INT32_MAX).Data;
      for (int32_t &Slot : Slots)
        Slot = Slot < 0 ? Next + *Row++ : Slot;
    }
    Graph.setSlots(Each.Table, Slots.data());
    Out.Missing[I] = Own.size() + Distinct.Nodes.size();
    collect(I, spanOf(Own), spanOf(Distinct.Nodes), Out);
  }
}

void StagedFeatures::send(const Batch &Gathered) {
  for (size_t I = 0; I < Fields.size(); ++I) {
    const StagedField &Field = Fields[I];
    size_t Bytes = Gathered.Missing[Field.Owner] * Field.RowBytes;
    Address To = Field.Memory.address() +
                 (Tables[Field.Owner].Cached.size() * Field.RowBytes);
    Address Landing = Field.Landing.address();
    const char *From = Gathered.Values[I].data();
    if (Landing == 0) {
      Target.upload(To, From, Bytes);
      continue;
    }
    Target.aside([&] { Target.upload(Landing, From, Bytes); });
    Target.join();
    Target.copy(To, Landing, (Bytes + 3) / 4 * 4);
  }
  // The next batch may land once these copies are done, before the step is.
  if (!Fields.empty() && Fields.front().Landing.address() != 0)
    Target.fork();
}

} // namespace gnnc
