#include "runtime/device/CommandIndexer.h"

#include "runtime/device/index/HostIndexer.h"
#include "runtime/support/Integers.h"

#include <bit>

namespace gnnc {

/// A block scans or sorts this many rows in about the time that a launch takes.
static constexpr int64_t RowsOfOneBlock = 4096;

/// Up to two blocks' rows go to one, which can then do other commands too.
static int64_t blocksFor(Count Rows, int64_t RowsInBlock, int64_t Most) {
  return Rows.Most <= 2 * RowsInBlock
             ? 1
             : std::min(divideUp(Rows.Most, RowsInBlock), Most);
}

// Before there is memory, an address only has to differ from null.
void *CommandIndexer::allocate(size_t Bytes) {
  return pointerTo<void>(
      std::max<Address>(Columns.address(), GNNC_BUFFER_ALIGNMENT) +
      std::exchange(ColumnBytes, ColumnBytes + paddedSize(Bytes)));
}

const void *CommandIndexer::share(const void *Values, size_t Bytes) {
  auto Found = Shared.find(Tables.emplace_back(Values, Bytes));
  return Found == Shared.end() ? Values
                               : pointerTo<void>(Found->second.address());
}

void CommandIndexer::record(const IndexCommand &Added, int64_t Blocks) {
  constexpr int64_t MostBlocks = 4096;
  if (Blocks == 0)
    Blocks = blocksFor(Added.Rows, CommandThreads, MostBlocks);
  auto Number = static_cast<int32_t>(Commands.size());
  Commands.push_back(Added);
  if (Blocks == 1 && !Runs.empty() && Runs.back().size() == 1 &&
      Runs.back()[0].End == Number && !Added.IsSearch &&
      !Commands[Number - 1].IsSearch)
    ++Runs.back()[0].End;
  else
    Runs.push_back({{Number, Number + 1, static_cast<int32_t>(Blocks)}});
}

// The first launches of all the calls become one, then the second, and so on.
void CommandIndexer::sideBySide(size_t Calls,
                                const std::function<void(size_t)> &Build) {
  if (Calls == 1)
    return Build(0);
  auto All = std::exchange(Runs, {});
  size_t First = All.size();
  for (size_t I = 0; I < Calls; ++I, Runs.clear()) {
    Build(I);
    All.resize(std::max(All.size(), First + Runs.size()));
    for (size_t Launch = 0; Launch < Runs.size(); ++Launch)
      std::ranges::copy(Runs[Launch], std::back_inserter(All[First + Launch]));
  }
  Runs = std::move(All);
}

void CommandIndexer::measure(const std::function<void()> &Build) {
  ColumnBytes = 0;
  Tables.clear();
  Commands.clear();
  Runs.clear();
  Build();
}

size_t CommandIndexer::bytes() const {
  return paddedSize(ColumnBytes) +
         paddedSize(Commands.size() *
                    (sizeof(IndexCommand) + sizeof(CommandRun)));
}

void CommandIndexer::prepare(const std::function<void()> &Build) {
  const char *Purpose = "building batches";
  measure(Build);
  bool Moved = ColumnBytes > Columns.size();
  if (Moved) {
    Columns = {};
    Columns = DeviceBuffer::zeroed(Target, ColumnBytes, Purpose);
  }
  for (auto [Values, Bytes] : Tables)
    if (auto [Entry, New] = Shared.try_emplace({Values, Bytes}); New) {
      Entry->second = DeviceBuffer::holding(
          Target, std::span(static_cast<const char *>(Values), Bytes),
          "the graph");
      Moved = true;
    }
  if (Moved)
    measure(Build);

  std::string Listed;
  auto Append = [&](const auto &List) {
    Listed.append(reinterpret_cast<const char *>(List.data()),
                  std::span(List).size_bytes());
  };
  Append(Commands);
  std::ranges::for_each(Runs, Append);
  if (Listed.size() > Listing.size())
    Listing = DeviceBuffer(Target, Listed.size(), Purpose);
  if (Listed != Sent)
    Target.upload(Listing.address(), Listed.data(), Listed.size());
  Sent = std::move(Listed);
  // An empty launch has the kernel ready before any recording.
  Target.runCommands({});
  if (std::ranges::any_of(Commands, &IndexCommand::IsSearch))
    Target.runCommands({.IsSearch = true});
}

void CommandIndexer::queue() {
  auto *First = pointerTo<IndexCommand>(Listing.address());
  auto *Next = reinterpret_cast<CommandRun *>(First + Commands.size());
  for (const std::vector<CommandRun> &Launch : Runs) {
    Target.runCommands(
        {First, Next, static_cast<int32_t>(Launch.size()),
         std::ranges::max(Launch, {}, &CommandRun::Blocks).Blocks,
         Commands[Launch[0].Begin].IsSearch});
    Next += Launch.size();
  }
}

Count CommandIndexer::scan(Column<int64_t> Sizes, int64_t Most) {
  // Several blocks need two launches, and a third for the commands that follow.
  int64_t Blocks =
      Sizes.Size.Most <= 3 * RowsOfOneBlock
          ? 1
          : blocksFor(Sizes.Size, RowsOfOneBlock / 2, CommandThreads);
  int64_t *Parts = make<int64_t>({Blocks}).Data;
  if (Blocks > 1)
    add(Sizes.Size, SumParts{Sizes.Data, Parts}, Blocks);
  add(Sizes.Size, ScanParts{Sizes.Data, Parts, Parts + Blocks}, Blocks);
  return {std::min<int64_t>(Most, INT32_MAX), Parts + Blocks};
}

void CommandIndexer::group(RowColumn Keys, bool Sorted,
                           Column<int64_t> Offsets) {
  if (Sorted)
    return add(Offsets.Size.plusOne(),
               FindStarts{Keys, {nullptr, Offsets.Size}, Offsets.Data});
  add(Offsets.Size, Fill<int64_t>{0, Offsets.Data});
  add(Keys.Size, CountKeys{Keys.Data, Offsets.Data});
  scan(Offsets, Keys.Size.Most);
}

RowColumn CommandIndexer::sort(RowColumn Keys, OffsetColumn Groups) {
  constexpr int64_t MostBlocks = 256, Warps = CommandThreads / 32;
  auto Last = static_cast<int32_t>(Groups.Size.Most);
  int Bits = std::bit_width(static_cast<uint32_t>(Last | 1));
  auto Width =
      static_cast<int32_t>(divideUp(Bits, divideUp(Bits, SortDigit::MostBits)));
  int64_t Blocks = blocksFor(Keys.Size, RowsOfOneBlock / 2, MostBlocks);
  Column<int64_t> Counts = make<int64_t>({(Blocks * Warps) << Width});
  RowColumn Order;
  for (int32_t Shift = 0; Shift < Bits; Shift += Width) {
    SortDigit Digit{Keys.Data, Order.Data,  Last,   Shift,
                    Width,     Counts.Data, nullptr};
    add(Keys.Size, Digit, Blocks);
    scan(Counts, Keys.Size.Most);
    Digit.To = make<int32_t>(Keys.Size).Data;
    add(Keys.Size, Digit, Blocks);
    Order = {Digit.To, Keys.Size};
  }
  return Order;
}

RowColumn CommandIndexer::number(NodeRows &Rows, RowColumn Nodes,
                                 const int64_t *Bounds, int64_t Most) {
  Count Entries{Rows.Nodes.Size.Most + Nodes.Size.Most};
  Count Total{std::min(Most, Entries.Most), nullptr};
  auto Slots =
      static_cast<int64_t>(std::bit_ceil<uint64_t>((2 * Total.Most) + 2));
  NumberNodes Work{NumberNodes::Insert,
                   Rows.Nodes,
                   Nodes,
                   Rows.Bounds.Data,
                   Bounds,
                   filled({Slots}, -1).Data,
                   Slots - 1,
                   make<int32_t>(Nodes.Size).Data,
                   make<int64_t>(Nodes.Size).Data,
                   make<int32_t>(Total).Data,
                   Bounds ? make<int64_t>(Total).Data : nullptr,
                   make<int64_t>({}).Data};
  add(Entries, Work);
  Work.Step = NumberNodes::Flag;
  add(Entries, Work);
  scan({Work.Flags, Nodes.Size}, Nodes.Size.Most);
  Work.Step = NumberNodes::Assign;
  add(Entries.plusOne(), Work);
  Total.InUse = Work.Total;
  Rows = {{Work.Nodes, Total}, {Work.Bounds, Total}, {}};
  return {Work.Rows, Nodes.Size};
}

void CommandIndexer::takeNumbers(const float *Values, int64_t Width,
                                 RowColumn Rows, plan::ElementType Type,
                                 void *To) {
  auto Add = [&]<typename T>(T *Out) {
    add(Rows.Size.times(Width), TakeNumber<T>{Values, Rows.Data, Width, Out});
  };
  if (Type == plan::ElementType::F32)
    Add(static_cast<float *>(To));
  else if (Type == plan::ElementType::BF16)
    Add(static_cast<BF16Bits *>(To));
  else
    Add(static_cast<F16Bits *>(To));
}

std::unique_ptr<Indexer> indexerOn(Device &Target, DeviceTables &Shared) {
  if (Target.isHost())
    return std::make_unique<HostIndexer>(
        std::bind_front(&Device::spreadOnHost, &Target));
  return std::make_unique<CommandIndexer>(Target, Shared);
}

} // namespace gnnc
