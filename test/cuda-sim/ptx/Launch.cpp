#include "test/cuda-sim/ptx/Launch.h"

#include "test/cuda-sim/core/Fault.h"
#include "test/cuda-sim/ptx/Scheduler.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace gnnc::sim {

static Dimensions coordinates(uint64_t Number, const Dimensions &Size) {
  if (Number < Size[0])
    return {static_cast<uint32_t>(Number), 0, 0};
  return {static_cast<uint32_t>(Number % Size[0]),
          static_cast<uint32_t>(Number / Size[0] % Size[1]),
          static_cast<uint32_t>(Number / Size[0] / Size[1])};
}

static std::vector<uint32_t> runningOrder(Machine &Card, uint64_t Count) {
  std::vector<uint32_t> Order(Count);
  std::iota(Order.begin(), Order.end(), 0);
  if (Card.Config.Seed)
    std::ranges::shuffle(Order, Card.Random);
  return Order;
}

static Warp makeWarp(Grid &Launch) {
  Warp W(Launch);
  W.Registers.resize(Launch.Code.RegisterBytes / sizeof(Warp::Line));
  poison(std::as_writable_bytes(std::span(W.Registers)));
  W.Local.resize(Launch.Code.LocalBytes * WarpSize);
  for (const Kernel::Literal &Literal : Launch.Code.Literals) {
    if (Literal.Wide)
      W.lanes<uint64_t>(Literal.Where).fill(Literal.Value);
    else
      W.lanes<uint32_t>(Literal.Where).fill(Literal.Value);
  }
  return W;
}

static void fillSpecial(Warp &W, const Kernel::SpecialRegister &Wanted) {
  const Grid &Launch = W.Launch;
  auto &Values = W.lanes<uint32_t>(Wanted.Where);
  switch (Wanted.Which) {
  case Special::Thread:
    for (uint32_t Lane = 0; Lane < WarpSize; ++Lane)
      Values[Lane] =
          coordinates(W.Index * WarpSize + Lane, Launch.BlockSize)[Wanted.Axis];
    return;
  case Special::BlockSize:
    return Values.fill(Launch.BlockSize[Wanted.Axis]);
  case Special::Block:
    return Values.fill(Launch.Block[Wanted.Axis]);
  case Special::GridSize:
    return Values.fill(Launch.GridSize[Wanted.Axis]);
  case Special::Lane:
    return std::iota(Values.begin(), Values.end(), 0);
  }
}

static void startWarp(Warp &W, uint32_t Index) {
  uint64_t Threads = volume(W.Launch.BlockSize) - uint64_t{Index} * WarpSize;
  W.Index = Index;
  W.Alive = Threads >= WarpSize ? AllLanes : LaneBit[Threads] - 1;
  W.Pc.fill(0);
  W.Path.assign(W.Launch.Code.BasicBlockLines.size(), {});
  poison(W.Local);
  for (const Kernel::SpecialRegister &Wanted : W.Launch.Code.Specials)
    fillSpecial(W, Wanted);
}

static void passBarrier(std::span<Warp> Warps) {
  std::optional<uint32_t> Place;
  for (Warp &W : Warps) {
    if (!std::exchange(W.AtBarrier, false))
      continue;
    uint32_t Own = W.Pc[std::countr_zero(W.Alive)];
    if (Place.value_or(Own) != Own)
      throw Fault(CUDA_ERROR_LAUNCH_FAILED,
                  "kernel " + W.Launch.Code.Name +
                      ": the warps of a block wait at different barriers");
    Place = Own;
  }
}

static uint64_t warpsInBlock(const Grid &Launch) {
  return (volume(Launch.BlockSize) + WarpSize - 1) / WarpSize;
}

/// Runs a warp to its next barrier or its end.
static void advance(Warp &W, uint64_t Block) {
  runWarp(W);
  if (std::optional<Profile> &Profiled = W.Launch.Profiled;
      Profiled && !W.Alive)
    Profiled->addWarp(Block * warpsInBlock(W.Launch) + W.Index, W.Path);
}

/// Only a warp that waits at a barrier keeps its registers, so that most
/// kernels run on one register file, which stays in the cache.
static void runBlock(Grid &Launch, uint64_t Block, std::vector<Warp> &Pool) {
  Launch.Block = coordinates(Block, Launch.GridSize);
  Launch.BlockStart = Launch.Card.Clock;
  poison(Launch.Shared);
  size_t Held = 0;
  for (uint32_t Index : runningOrder(Launch.Card, warpsInBlock(Launch))) {
    if (Held == Pool.size())
      Pool.push_back(makeWarp(Launch));
    startWarp(Pool[Held], Index);
    advance(Pool[Held], Block);
    Held += Pool[Held].AtBarrier ? 1 : 0;
  }
  std::span Warps(Pool.data(), Held);
  while (std::ranges::any_of(Warps, &Warp::AtBarrier)) {
    passBarrier(Warps);
    for (uint32_t Index : runningOrder(Launch.Card, Held))
      advance(Warps[Index], Block);
  }
}

void runKernel(Machine &Card, const Kernel &Code, Dimensions GridSize,
               Dimensions BlockSize, const std::vector<std::byte> &Parameters) {
  Grid Launch{.Card = Card,
              .Code = Code,
              .Counted = Card.Counted.Kernels[Code.Name],
              .GridSize = GridSize,
              .BlockSize = BlockSize,
              .Parameters = Parameters,
              .Shared = std::vector<std::byte>(Code.SharedBytes),
              .LaunchStart = Card.Clock};
  ++Launch.Counted.Launches;
  ++Card.Launches;
  std::vector<Warp> Pool;
  uint64_t Blocks = volume(GridSize);
  if (Card.Traced)
    Launch.Profiled.emplace(
        Code.Code.front().Line,
        std::ranges::max(Code.Code, {}, &Instruction::Line).Line,
        Blocks * warpsInBlock(Launch));
  // For a trace's caches, each SM in turn runs an equal share of the blocks.
  uint64_t Dealt = 0;
  for (uint32_t Block : runningOrder(Card, Blocks)) {
    if (Card.Traced && Dealt % Blocks < Card.Config.TraceSms)
      Card.Traced->Levels.moveToNextSm();
    Dealt += Card.Config.TraceSms;
    runBlock(Launch, Block, Pool);
  }
  if (!Card.Traced || !Launch.Profiled)
    return;
  FinishedLaunch Done{Code.Name,
                      Blocks,
                      volume(Launch.BlockSize),
                      {},
                      Code.BasicBlockLines,
                      *Launch.Profiled};
  for (const Kernel::Parameter &Each : Code.Parameters)
    Done.Parameters.emplace_back(
        std::span(Launch.Parameters).subspan(Each.Offset, Each.Size));
  Card.Traced->addLaunch(Done);
}

} // namespace gnnc::sim
