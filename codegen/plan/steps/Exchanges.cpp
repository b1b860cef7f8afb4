// Each step comes with every buffer that it reads in the halo. A halo is
// fetched before its first reader alone, and once if it never changes. Where a
// step widens rows, its inputs travel and it computes the halo's rows itself.

#include "codegen/plan/steps/Steps.h"
#include "runtime/abi/SetInfo.h"
#include "runtime/abi/gnnc_abi.h"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

namespace gnnc::codegen {
namespace {

class ExchangePlacer {
public:
  ExchangePlacer(const plan::Plan &Plan, plan::Program &Program)
      : Plan(Plan), Program(Program) {}

  void run() {
    narrow();
    std::set<BufferId> Fresh;
    for (size_t Number = 0; Number < Program.Steps.size(); ++Number) {
      plan::Step &Step = Program.Steps[Number];
      for (BufferId Id : std::exchange(Step.Fetches, {}))
        if (!isEverywhere(Id) && Fresh.insert(Id).second)
          (!Step.Once && isConstant(Id) ? Program.FetchedOnce : Step.Fetches)
              .push_back(Id);
      if (Step.CoversHalo)
        Fresh.insert(written(Step).begin(), written(Step).end());
      if (!Step.Fetches.empty() && walksIntoNodes(Step))
        overlap(Number);
    }
    auto BringToOwners = [&](BufferId Id) {
      if (Program.Buffers[Id].HeldBy && Fresh.insert(Id).second)
        Program.FetchedLast.push_back(Id);
    };
    for (const plan::Result &Each : Program.Results)
      BringToOwners(Each.Buffer);
    for (const plan::Requirement &Each : Program.Requirements)
      BringToOwners(Each.Witness);
    for (BufferId Id : Program.Buffers.ids())
      Program.Buffers[Id].HasHalo |=
          Fresh.contains(Id) || Program.Buffers[Id].HeldBy;
  }

private:
  static std::span<const BufferId> written(const plan::Step &Step) {
    return std::span(Step.Buffers).subspan(Step.Inputs);
  }

  bool isNodeSet(SetId Set) const {
    return Set && Plan.Sets[Set].Kind == plan::SetKind::Table &&
           !isEdgeSet(Plan, Set);
  }

  /// Whether a part has it for its halo too.
  bool isEverywhere(BufferId Id) const {
    const plan::Buffer &Buffer = Program.Buffers[Id];
    if (Buffer.Kind == plan::BufferKind::Field)
      return isEdgeSet(Plan, Buffer.Set);
    return isInput(Buffer) && Buffer.Kind != plan::BufferKind::Count &&
           Buffer.Kind != plan::BufferKind::Degree;
  }

  bool isConstant(BufferId Id) const {
    return isInput(Program.Buffers[Id]) ||
           Program.Buffers[Id].Kind == plan::BufferKind::Invariant;
  }

  /// The runtime changes single arguments of such a launch.
  static bool hasDirectBuffers(const plan::Step &Step) {
    return Step.Buffers.size() <= GNNC_MOST_DIRECT_BUFFERS;
  }

  /// The buffers in which a launch leaves partial sums.
  std::vector<BufferId> partialSumsOf(size_t Number) const {
    const plan::Step &Step = Program.Steps[Number];
    std::vector<BufferId> Found;
    for (BufferId Id : std::span(Step.Buffers).subspan(Step.Inputs))
      if (Program.Buffers[Id].IsPartialSum)
        Found.push_back(Id);
    return Found;
  }

  /// Whether all that it writes is rows of nodes, each from the same row.
  bool goesNodeByNode(size_t Number) const {
    const plan::Step &Step = Program.Steps[Number];
    if ((Step.Kind != plan::StepKind::Launch &&
         Step.Kind != plan::StepKind::Product) ||
        !hasDirectBuffers(Step) || !partialSumsOf(Number).empty())
      return false;
    return std::ranges::all_of(Step.Buffers, [&](BufferId Id) {
      const plan::Buffer &Each = Program.Buffers[Id];
      return Each.List == plan::None &&
             Each.Kind != plan::BufferKind::Offsets &&
             (!isSharded(Plan, Each.Set) || isNodeSet(Each.Set));
    });
  }

  size_t rowBytes(std::span<const BufferId> Buffers) const {
    size_t Bytes = 0;
    for (BufferId Id : Buffers)
      Bytes += Program.Buffers[Id].Width * elementBytes(Program.Buffers[Id]);
    return Bytes;
  }

  void narrow() {
    std::set<BufferId> Wanted;
    for (const plan::Step &Step : Program.Steps)
      Wanted.insert(Step.Fetches.begin(), Step.Fetches.end());
    for (size_t Number = Program.Steps.size(); Number-- > 0;) {
      plan::Step &Step = Program.Steps[Number];
      std::vector<BufferId> Read, Added, Spared;
      for (BufferId Id : std::span(Step.Buffers).first(Step.Inputs)) {
        if (!isSharded(Plan, Program.Buffers[Id].Set) || isEverywhere(Id))
          continue;
        Read.push_back(Id);
        if (!Wanted.contains(Id))
          Added.push_back(Id);
      }
      std::ranges::copy_if(written(Step), std::back_inserter(Spared),
                           [&](BufferId Id) { return Wanted.contains(Id); });
      if (rowBytes(Added) >= rowBytes(Spared) || !goesNodeByNode(Number))
        continue;
      Step.CoversHalo = true;
      Step.Fetches = Read;
      Wanted.insert(Read.begin(), Read.end());
    }
  }

  bool walksIntoNodes(const plan::Step &Step) const {
    return hasDirectBuffers(Step) &&
           std::ranges::any_of(Step.Buffers, [&](BufferId Id) {
             const plan::Buffer &Each = Program.Buffers[Id];
             if (Each.Kind != plan::BufferKind::WorkList)
               return false;
             const plan::Map &Walk = Plan.Maps[Each.Map];
             return isNodeSet(Walk.To) && isEdgeSet(Plan, Walk.From);
           });
  }

  void overlap(size_t Number) {
    Program.Steps[Number].Overlaps = true;
    for (BufferId Id : partialSumsOf(Number))
      Program.Buffers[Id].HasHalo = true;
  }

  const plan::Plan &Plan;
  plan::Program &Program;
};

} // namespace

void placeExchanges(plan::Plan &Plan) {
  for (plan::Programs *All : {&Plan.OnCpu, &Plan.OnCuda}) {
    auto Whole = *All | std::views::filter([](const plan::Program &Program) {
      return takesWholeSets(Program.Mode);
    });
    for (plan::Program &Program : Whole)
      ExchangePlacer(Plan, Program).run();
    // Programs share these, so all give them the same room.
    std::vector<plan::Buffer *> Shared;
    std::set<int> Roomy;
    for (plan::Program &Program : Whole)
      for (plan::Buffer &Buffer : Program.Buffers)
        if (isInput(Buffer) || Buffer.Kind == plan::BufferKind::Invariant)
          Shared.push_back(&Buffer);
    for (const plan::Buffer *Buffer : Shared)
      if (Buffer->HasHalo)
        Roomy.insert(Buffer->Content);
    for (plan::Buffer *Buffer : Shared)
      Buffer->HasHalo = Roomy.contains(Buffer->Content);
  }
}

} // namespace gnnc::codegen
