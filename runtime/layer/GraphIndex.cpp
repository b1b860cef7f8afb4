#include "runtime/layer/GraphIndex.h"

#include "runtime/support/Hash.h"
#include "runtime/support/Integers.h"

#include <fmt/format.h>

#include <atomic>

namespace gnnc {

using plan::BufferKind;

static uint64_t hashOnHost(Device &Target, const GnncLayerIntegers &Array) {
  constexpr int64_t PieceBytes = 2048;
  const std::string_view Bytes(pointerTo<const char>(Array.Values),
                               Array.Size * Array.Bytes);
  std::atomic<uint64_t> Sum = 0;
  auto Some = [&](int64_t Begin, int64_t End) {
    Sum += hashBytes(
        Bytes.substr(Begin * PieceBytes, (End - Begin) * PieceBytes), Begin);
  };
  Target.spreadOnHost(divideUp(std::ssize(Bytes), PieceBytes), std::ref(Some));
  return Sum;
}

uint64_t IndexWorkshop::hash(const GnncLayerIntegers &Array) {
  if (Target.isHost())
    return hashOnHost(Target, Array);
  // Enough threads to keep a GPU's memory busy.
  constexpr int64_t MostParts = 16384, LeastInPart = 16;
  const int64_t Parts = std::min(MostParts, 1 + (Array.Size / LeastInPart));
  uint64_t *All = nullptr;
  Ops->prepare([&] {
    All = Ops->make<uint64_t>({Parts}).Data;
    Ops->forEach({Parts}, HashParts{integersOf(Array), Parts, All});
  });
  Ops->queue();
  std::vector<char> Copy;
  const std::span<const char> Hashes =
      viewOnHost(Target, toAddress(All), Parts * sizeof(uint64_t), Copy);
  return hashBytes({Hashes.data(), Hashes.size()});
}

static std::string nameOf(const plan::Plan &Plan, MapId Id);

static std::string nameOf(const plan::Plan &Plan, SetId Id) {
  if (!Id)
    return "";
  const plan::Set &Set = Plan.Sets[Id];
  return fmt::format("{}:{}({},{})", static_cast<int>(Set.Kind), Set.Name,
                     nameOf(Plan, Set.First), nameOf(Plan, Set.Second));
}

static std::string nameOf(const plan::Plan &Plan, MapId Id) {
  if (!Id)
    return "";
  const plan::Map &Map = Plan.Maps[Id];
  return fmt::format("{}:{}({},{},{},{})", static_cast<int>(Map.Kind),
                     Map.Field, nameOf(Plan, Map.From), nameOf(Plan, Map.To),
                     nameOf(Plan, Map.First), nameOf(Plan, Map.Second));
}

IndexNames::IndexNames(const plan::Plan &Plan, const plan::Program &Program)
    : Plan(Plan), Program(Program) {
  for (SetId Set : Plan.Sets.ids())
    Sets.push_back(nameOf(Plan, Set));
  for (const plan::Buffer &Each : Program.Buffers) {
    const plan::WorkList List =
        Each.List == plan::None ? plan::WorkList() : Plan.Lists[Each.List];
    Buffers.push_back(
        fmt::format("{} {} {} {} {} {} {}", static_cast<int>(Each.Kind),
                    nameOf(Plan, domainOf(Plan, Each)), nameOf(Plan, Each.Map),
                    nameOf(Plan, Each.Order), List.ShortestItem,
                    List.LongestItem, List.LongestFirst));
  }
  std::ranges::copy_if(Program.Inputs, std::back_inserter(Wanted),
                       [&](BufferId Id) {
                         return Program.Buffers[Id].Kind != BufferKind::Field;
                       });
}

/// The given graph, but for what the index already has.
class GraphIndex::Known final : public DataArguments {
public:
  Known(const GraphIndex &Index, GivenGraph &Given)
      : Index(Index), Given(Given) {}

  Count rows(SetId Set) override {
    auto Found = Index.Rows.find(Names->Sets[Set]);
    return Found == Index.Rows.end() ? Given.rows(Set) : Count{Found->second};
  }
  bool hasCombinations(SetId Set) override {
    return Index.Rows.contains(Names->Sets[Set]);
  }
  std::optional<const void *> find(const plan::Buffer &Input,
                                   void *To) override {
    auto Found = Index.Entries.find(
        Names->Buffers[BufferId(&Input - Names->Program.Buffers.data())]);
    return Found == Index.Entries.end()
               ? Given.find(Input, To)
               : pointerTo<const void>(Found->second.At);
  }

  const IndexNames *Names = nullptr;

private:
  const GraphIndex &Index;
  GivenGraph &Given;
};

bool GraphIndex::has(const IndexNames &Names) const {
  return std::ranges::all_of(Names.Wanted,
                             [&](BufferId Id) {
                               return Entries.contains(Names.Buffers[Id]);
                             }) &&
         std::ranges::all_of(Names.Program.Sets, [&](SetId Set) {
           return Rows.contains(Names.Sets[Set]);
         });
}

void GraphIndex::extend(std::span<const IndexNames *const> Programs,
                        IndexWorkshop &On, std::span<const GnncLayerPart> Parts,
                        GnncLayerAllocate Allocate) {
  if (std::ranges::all_of(Programs,
                          [&](const IndexNames *Each) { return has(*Each); }))
    return;
  const plan::Plan &Plan = Programs.front()->Plan;
  struct Piece {
    const plan::Buffer *Buffer;
    Address Built;
    size_t Bytes = 0;
  };
  std::map<std::string, Piece> New;
  std::optional<GivenGraph> Given;
  Sizes Found(Plan);
  On.Ops->prepare([&] {
    Known Arguments(*this, Given.emplace(Plan, *On.Ops, Parts));
    IndexBuilder Builder(Plan, *On.Ops, Arguments);
    for (const IndexNames *Names : Programs) {
      Arguments.Names = Names;
      for (SetId Set : Names->Program.Sets) {
        const Count Size = Builder.rows(Names->Program, Set);
        Found.Rows[Set] = Size.Most;
        Found.RowsInUse[Set] = toAddress(Size.InUse);
      }
      std::vector<BufferId> Lacking = Names->Wanted;
      std::erase_if(Lacking, [&](BufferId Id) {
        return Entries.contains(Names->Buffers[Id]);
      });
      PerBuffer<Address> Built(Names->Buffers.size());
      Builder.buildAll(Names->Program, Lacking, Built, Found);
      for (BufferId Id : Lacking)
        New[Names->Buffers[Id]] = {&Names->Program.Buffers[Id], Built[Id]};
    }
  });
  On.Ops->queue();
  Given.value().check(On.Target);

  for (SetId Set : Plan.Sets.ids())
    if (Found.RowsInUse[Set] != 0)
      On.Target.download(&Found.Rows[Set], Found.RowsInUse[Set],
                         sizeof(int64_t));
  size_t Total = 0;
  for (auto &[Buffer, Built, Bytes] : std::views::values(New)) {
    if (Buffer->Kind == BufferKind::WorkList)
      readListSize(Plan, *Buffer, On.Target, Built, Found);
    Bytes = bufferBytes(Plan, *Buffer, Found);
    Total += paddedSize(Bytes);
  }
  Address Next = Allocate(-1, static_cast<int64_t>(paddedSize(Total)));
  if (Next == 0)
    throw Error("cannot allocate " + formatBytes(Total) +
                " for a graph's index");
  for (const auto &[Name, Each] : New) {
    On.Target.copy(Next, Each.Built, Each.Bytes);
    Entries[Name] = {Next, Each.Buffer->List == plan::None
                               ? ListSize()
                               : Found.Lists[Each.Buffer->List]};
    Next += paddedSize(Each.Bytes);
  }
  for (const IndexNames *Names : Programs)
    for (SetId Set : Names->Program.Sets)
      Rows[Names->Sets[Set]] = Found.Rows[Set];

  // Small batches come often, and a large graph once.
  constexpr size_t MostKeptBytes = size_t{4} << 20;
  if (Total > MostKeptBytes)
    On.Ops = indexerOn(On.Target, On.NoTables);
}

Sizes GraphIndex::sizesOf(const IndexNames &Names) const {
  Sizes Found(Names.Plan);
  for (SetId Set : Names.Program.Sets)
    Found.Rows[Set] = Rows.at(Names.Sets[Set]);
  for (BufferId Id : Names.Wanted)
    if (const int List = Names.Program.Buffers[Id].List; List != plan::None)
      Found.Lists[List] = Entries.at(Names.Buffers[Id]).List;
  return Found;
}

PerBuffer<Address> GraphIndex::addressesOf(const IndexNames &Names) const {
  PerBuffer<Address> Found(Names.Buffers.size());
  for (BufferId Id : Names.Wanted)
    Found[Id] = Entries.at(Names.Buffers[Id]).At;
  return Found;
}

} // namespace gnnc
