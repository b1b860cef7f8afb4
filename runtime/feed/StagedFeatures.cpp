#include "runtime/feed/StagedFeatures.h"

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
  return static_cast<int64_t>(static_cast<double>(Data.Tables[Of.Table].Rows) *
                              Share);
}

void StagedFeatures::convert(const StagedField &Field, RowSpan Rows,
                             Array<char> &Out) const {
  const plan::Buffer &Input = *Field.Input;
  Out.resize(std::max(Out.size(), Rows.size() * Field.RowBytes));
  HostIndexer().takeNumbers(
      Data.Tables[Tables[Field.Owner].Table].field(Input.Name).Floats->data(),
      Input.Width, columnOf(Rows), Input.Type, Out.data());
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
      Report.Host +=
          (2 * Data.Tables[Each.Table].Rows + Cached) * sizeof(int32_t);
}

void StagedFeatures::chooseCachedRows(const BatchSource &Source, double Share) {
  // With this many uses for each cached row, the counts are not mostly noise.
  constexpr int64_t UsesForARow = 32;
  int64_t Wanted = 0;
  for (StagedTable &Each : Tables) {
    Wanted += UsesForARow * cachedRows(Each, Share);
    if (cachedRows(Each, Share) > 0)
      Each.SlotOf.resize(Data.Tables[Each.Table].Rows);
  }
  HostIndexer Ops;
  std::unique_ptr<Structure> Drawn = Source.newStructure(Ops);
  BatchRequest Request;
  for (int64_t Batches = Source.Order->arrange(0);
       Request.Number < Batches && Wanted > 0; ++Request.Number) {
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
  for (StagedTable &Each : Tables) {
    RowList Nodes;
    fillIdentity(Nodes, Each.SlotOf.size());
    auto Last = Nodes.begin() + cachedRows(Each, Share);
    std::ranges::nth_element(Nodes, Last, {}, [&](int32_t Node) {
      return std::pair(-Each.SlotOf[Node], Node);
    });
    Each.Cached.assign(Nodes.begin(), Last);
    std::ranges::sort(Each.Cached);
    invertRows(Each.Cached, Nodes.size(), Each.SlotOf);
  }
}

void StagedFeatures::allocate(const PerSet<int64_t> &Capacity,
                              bool CopiesAhead) {
  const char *Purpose = "a batch's features";
  for (StagedTable &Each : Tables)
    Each.Capacity = std::max<int64_t>(Capacity[Each.Set], 1);
  for (StagedField &Field : Fields) {
    const StagedTable &Owner = Tables[Field.Owner];
    size_t BatchBytes = Owner.Capacity * Field.RowBytes;
    Field.Memory = {};
    Field.Landing = {};
    Field.Memory = DeviceBuffer::zeroed(
        Target, (Owner.Cached.size() * Field.RowBytes) + BatchBytes, Purpose);
    if (CopiesAhead)
      Field.Landing = DeviceBuffer(Target, BatchBytes, Purpose);
    Array<char> Piece;
    for (size_t Done = 0; Done < Owner.Cached.size(); Done += Owner.Capacity) {
      RowSpan Rows = RowSpan(Owner.Cached).subspan(Done);
      Rows = Rows.first(std::min<size_t>(Rows.size(), Owner.Capacity));
      convert(Field, Rows, Piece);
      Target.upload(Field.Memory.address() + (Done * Field.RowBytes),
                    Piece.data(), Rows.size() * Field.RowBytes);
    }
  }
}

void StagedFeatures::gather(Structure &Graph, Batch &Out) const {
  Out.Slots.resize(Tables.size());
  Out.Missing.resize(Tables.size());
  Out.Values.resize(Fields.size());
  for (size_t I = 0; I < Tables.size(); ++I) {
    const StagedTable &Each = Tables[I];
    Out.Slots[I].clear();
    Out.Missing[I].clear();
    for (int32_t Node : spanOf(Graph.globalIds(Each.Set))) {
      int32_t Slot = Each.SlotOf.empty() ? -1 : Each.SlotOf[Node];
      if (Slot < 0) {
        Slot = static_cast<int32_t>(Each.Cached.size() + Out.Missing[I].size());
        Out.Missing[I].push_back(Node);
      }
      Out.Slots[I].push_back(Slot);
    }
    Graph.setSlots(Each.Table, Out.Slots[I].data());
  }
  for (size_t I = 0; I < Fields.size(); ++I)
    convert(Fields[I], Out.Missing[Fields[I].Owner], Out.Values[I]);
}

void StagedFeatures::send(const Batch &Gathered) {
  for (size_t I = 0; I < Fields.size(); ++I) {
    const StagedField &Field = Fields[I];
    size_t Bytes = Gathered.Missing[Field.Owner].size() * Field.RowBytes;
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
