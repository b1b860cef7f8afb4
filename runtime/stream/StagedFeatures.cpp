#include "runtime/stream/StagedFeatures.h"

#include "runtime/exec/Shape.h"
#include "runtime/graph/Inputs.h"
#include "runtime/graph/SetInfo.h"

namespace gnnc {

/// The set whose slots a map ends in, or None.
static int slotSetOf(const plan::Plan &Plan, int Map) {
  while (Map != plan::None && Plan.Maps[Map].Kind == plan::MapKind::Compose)
    Map = Plan.Maps[Map].Second;
  return Map != plan::None && Plan.Maps[Map].Kind == plan::MapKind::Slot
             ? Plan.Maps[Map].From
             : plan::None;
}

StagedFeatures::StagedFeatures(const plan::Plan &Plan,
                               const plan::Program &Program,
                               const data::Dataset &Data, Device &Target)
    : Plan(Plan), Data(Data), Target(Target) {
  for (const plan::Buffer &Buffer : Program.Buffers) {
    int Set = slotSetOf(Plan, Buffer.Map);
    if (Set == plan::None)
      continue;
    auto Known = std::ranges::find(Stocks, rootTable(Plan, Set), &Stock::Table);
    if (Known == Stocks.end())
      Stocks.push_back({rootTable(Plan, Set), Set});
    else if (Plan.Sets[Set].Hop > Plan.Sets[Known->Set].Hop)
      Known->Set = Set;
  }
  for (const plan::Buffer &Buffer : Program.Buffers) {
    if (Buffer.Kind != plan::BufferKind::Field || holds(Buffer))
      continue;
    auto Owner =
        std::ranges::find(Stocks, Plan.Sets[Buffer.Set].Table, &Stock::Table);
    if (Owner != Stocks.end())
      Fields.push_back({&Buffer, static_cast<size_t>(Owner - Stocks.begin()),
                        Buffer.Width * elementBytes(Buffer)});
  }
}

bool StagedFeatures::holds(const plan::Buffer &Input) const {
  return std::ranges::any_of(Fields, [&](const StagedField &Field) {
    return inputKey(*Field.Input) == inputKey(Input);
  });
}

Address StagedFeatures::addressOf(const plan::Buffer &Input) const {
  return std::ranges::find(
             Fields, inputKey(Input),
             [](const StagedField &Field) { return inputKey(*Field.Input); })
      ->Memory.address();
}

int64_t StagedFeatures::cachedRows(const Stock &Of, double Share) const {
  return static_cast<int64_t>(static_cast<double>(Data.Tables[Of.Table].Rows) *
                              Share);
}

const data::Field &StagedFeatures::fieldOf(const StagedField &Field) const {
  return Data.Tables[Stocks[Field.Owner].Table].field(Field.Input->Name);
}

size_t StagedFeatures::batchBytes(std::span<const int64_t> Capacity) const {
  size_t Bytes = 0;
  for (const StagedField &Field : Fields)
    Bytes += std::max<int64_t>(Capacity[Stocks[Field.Owner].Set], 1) *
             Field.RowBytes;
  return Bytes;
}

void StagedFeatures::report(std::span<const int64_t> Capacity,
                            const Placement &Placed,
                            MemoryReport &Report) const {
  for (const StagedField &Field : Fields) {
    const Stock &Owner = Stocks[Field.Owner];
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
  for (const Stock &Each : Stocks)
    if (int64_t Cached = cachedRows(Each, Placed.CachedShare); Cached > 0)
      Report.Host +=
          (2 * Data.Tables[Each.Table].Rows + Cached) * sizeof(int32_t);
}

void StagedFeatures::chooseCachedRows(BatchBuilder &Builder, int64_t Batches,
                                      double Share) {
  // With this many uses for each cached row, the counts are not mostly noise.
  constexpr int64_t UsesForARow = 32;
  int64_t Wanted = 0;
  for (Stock &Each : Stocks) {
    Wanted += UsesForARow * cachedRows(Each, Share);
    if (cachedRows(Each, Share) > 0)
      Each.SlotOf.resize(Data.Tables[Each.Table].Rows);
  }
  for (int64_t Batch = 0; Batch < Batches && Wanted > 0; ++Batch) {
    Structure &Graph = Builder.build(Batch);
    for (Stock &Each : Stocks) {
      if (Each.SlotOf.empty())
        continue;
      for (int32_t Node : Graph.globalIds(Each.Set))
        ++Each.SlotOf[Node];
      Wanted -= Graph.rows(Each.Set);
    }
  }
  for (Stock &Each : Stocks) {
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

void StagedFeatures::allocate(std::span<const int64_t> Capacity,
                              bool CopiesAhead) {
  const char *Purpose = "a batch's features";
  for (Stock &Each : Stocks)
    Each.Capacity = std::max<int64_t>(Capacity[Each.Set], 1);
  for (StagedField &Field : Fields) {
    const Stock &Owner = Stocks[Field.Owner];
    size_t BatchBytes = Owner.Capacity * Field.RowBytes;
    Field.Memory = {};
    Field.Landing = {};
    Field.Memory = DeviceBuffer::zeroed(
        Target, (Owner.Cached.size() * Field.RowBytes) + BatchBytes, Purpose);
    if (CopiesAhead)
      Field.Landing = DeviceBuffer(Target, BatchBytes, Purpose);
    Array<char> Piece(BatchBytes);
    for (size_t Done = 0; Done < Owner.Cached.size(); Done += Owner.Capacity) {
      RowSpan Rows = RowSpan(Owner.Cached).subspan(Done);
      Rows = Rows.first(std::min<size_t>(Rows.size(), Owner.Capacity));
      writeFieldRows(fieldOf(Field), Rows, Field.Input->Type, Piece.data());
      Target.upload(Field.Memory.address() + (Done * Field.RowBytes),
                    Piece.data(), Rows.size() * Field.RowBytes);
    }
  }
}

void StagedFeatures::reserve(Batch &Out) const {
  Out.Slots.resize(Stocks.size());
  Out.Missing.resize(Stocks.size());
  for (size_t I = 0; I < Stocks.size(); ++I) {
    Out.Slots[I].reserve(Stocks[I].Capacity);
    Out.Missing[I].reserve(Stocks[I].Capacity);
  }
  Out.Values.clear();
  for (const StagedField &Field : Fields)
    Out.Values.emplace_back(Stocks[Field.Owner].Capacity * Field.RowBytes);
}

void StagedFeatures::gather(Structure &Graph, Batch &Out) const {
  for (size_t I = 0; I < Stocks.size(); ++I) {
    const Stock &Each = Stocks[I];
    Out.Slots[I].clear();
    Out.Missing[I].clear();
    for (int32_t Node : Graph.globalIds(Each.Set)) {
      int32_t Slot = Each.SlotOf.empty() ? -1 : Each.SlotOf[Node];
      if (Slot < 0) {
        Slot = static_cast<int32_t>(Each.Cached.size() + Out.Missing[I].size());
        Out.Missing[I].push_back(Node);
      }
      Out.Slots[I].push_back(Slot);
    }
    Graph.setSlots(Each.Table, Out.Slots[I]);
  }
  for (size_t I = 0; I < Fields.size(); ++I)
    writeFieldRows(fieldOf(Fields[I]), Out.Missing[Fields[I].Owner],
                   Fields[I].Input->Type, Out.Values[I].data());
}

void StagedFeatures::send(const Batch &Gathered) {
  for (size_t I = 0; I < Fields.size(); ++I) {
    const StagedField &Field = Fields[I];
    size_t Bytes = Gathered.Missing[Field.Owner].size() * Field.RowBytes;
    Address To = Field.Memory.address() +
                 (Stocks[Field.Owner].Cached.size() * Field.RowBytes);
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
