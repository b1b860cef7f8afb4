#include "runtime/train/StepGraph.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gnnc {

/// The named values that a step makes, if any, for a reader who has the source.
static std::string nameOfStep(const plan::Program &Program,
                              const plan::Step &Step) {
  constexpr size_t MostNamed = 2;
  std::vector<std::string> Made;
  for (BufferId Number : std::span(Step.Buffers).subspan(Step.Inputs)) {
    const plan::Buffer &Buffer = Program.Buffers[Number];
    std::string Name = Buffer.Kind == plan::BufferKind::Gradient
                           ? "gradient of " + Buffer.Name
                           : Buffer.Name;
    if (Buffer.Extent == plan::None && !Name.empty() &&
        Made.size() < MostNamed && std::ranges::count(Made, Name) == 0)
      Made.push_back(Name);
  }
  return Made.empty()
             ? Step.Kernel
             : fmt::format("{}: {}", Step.Kernel, fmt::join(Made, ", "));
}

static std::string nameOfSum(const plan::Program &Program,
                             const plan::Step &Step) {
  const plan::Buffer &First = Program.Buffers[Step.Buffers.front()];
  if (First.Kind != plan::BufferKind::Gradient)
    return "all-reduce a total" +
           (First.Place.empty() ? "" : " of " + First.Place);
  return "all-reduce " + First.Name +
         (Step.Buffers.size() == 1
              ? ""
              : " to " + Program.Buffers[Step.Buffers.back()].Name);
}

StepGraph::StepGraph(const Runner &Main, size_t LoadBytes, size_t UpdateBytes)
    : Writers(Main.program().Buffers.size()) {
  const plan::Program &Program = Main.program();
  add({"load", "load the data and weights", "load", "host", LoadBytes}, {}, {});
  Nodes.back().Once = true;
  if (Main.feeder())
    addFeeding(Main);
  for (size_t Step = 0; Step < Program.Steps.size(); ++Step)
    addStep(Main, Step);
  for (const Completion &Each : Main.Completions)
    add({.Id = Each.Id,
         .Name = Each.Name,
         .Kind = Each.Communicates ? "all-reduce" : "kernel",
         .Resource = Each.Communicates ? "network" : "device",
         .Bytes = Each.Bytes},
        {&Each.Reads, 1}, {});
  if (UpdateBytes > 0) {
    // It reads what the step leaves, and overwrites the weights that all read.
    std::vector<size_t> All(Nodes.size());
    std::iota(All.begin(), All.end(), 0);
    constexpr double OperationsForAByte = 0.5;
    add({.Id = "update",
         .Name = "update the weights",
         .Kind = "update",
         .Resource = "device",
         .Bytes = UpdateBytes,
         .Operations = OperationsForAByte * static_cast<double>(UpdateBytes),
         .After = All},
        {}, {});
  }
  dropImpliedEdges();
}

size_t StepGraph::add(StepNode Node, std::span<const BufferId> Reads,
                      std::span<const BufferId> Writes) {
  for (BufferId Buffer : Reads)
    Node.After.push_back(Writers[Buffer]);
  for (BufferId Buffer : Writes)
    Writers[Buffer] = Nodes.size();
  Nodes.push_back(std::move(Node));
  return Nodes.size() - 1;
}

void StepGraph::addFeeding(const Runner &Main) {
  const Feeder &Batches = *Main.feeder();
  auto AddStage = [&](const std::string &Stage, const char *Object,
                      const char *Resource) {
    add({.Id = Stage,
         .Name = Stage + Object,
         .Kind = Stage,
         .Resource = Resource,
         .Bytes =
             Stage != "gather" ? Batches.sentBytes() : Batches.batchBytes(),
         .After = {Nodes.size() - 1}},
        {}, {});
  };
  bool OnDevice = Batches.buildsOnDevice();
  if (!Batches.collates())
    AddStage("sample", OnDevice ? " a batch's seeds" : " a batch", "host");
  if (Batches.source().fetchesRemotely())
    AddStage("fetch", " its remote neighbours and features", "network");
  if (OnDevice)
    AddStage("copy", " the batch's request", "bus");
  AddStage("gather", " its inputs", OnDevice ? "device" : "host");
  if (!OnDevice)
    AddStage("copy", " its inputs", "bus");
  const plan::Program &Program = Main.program();
  for (BufferId Id : Program.Inputs)
    Writers[Id] = Nodes.size() - 1;
  for (const Completion &Each : Main.Fetches)
    add({Each.Id, Each.Name, "fetch", "network", Each.Bytes},
        {&Program.Buffers[Each.Reads].WholeRows, 1}, {&Each.Reads, 1});
  for (BufferId Id : Program.Buffers.ids())
    if (const plan::Buffer &Rows = Program.Buffers[Id];
        Rows.Kind == plan::BufferKind::Parameter && Rows.WholeRows &&
        Main.Fetches.empty())
      add({.Id = "rows_of_" + Rows.Name,
           .Name = "gather rows of " + Rows.Name,
           .Kind = "kernel",
           .Resource = "device",
           .Bytes = 2 * bufferBytes(Main.plan(), Rows, Main.capacity())},
          {&Rows.WholeRows, 1}, {&Id, 1});
}

void StepGraph::addExchange(const Runner &Main, size_t Number) {
  const plan::Step &Step = Main.program().Steps[Number];
  std::vector<std::string> Names;
  for (BufferId Id : Step.Fetches) {
    const plan::Buffer &Buffer = Main.program().Buffers[Id];
    Names.push_back(Buffer.Name.empty() ? "a value" : Buffer.Name);
  }
  add({.Id = Main.exchangeId(Number),
       .Name = fmt::format("exchange the halo of {}", fmt::join(Names, ", ")),
       .Kind = "exchange",
       .Resource = "network",
       .Bytes = Main.sentBytes(Number),
       .Places = Step.Places,
       .Once = Step.Once},
      Step.Fetches, Step.Fetches);
}

void StepGraph::addStep(const Runner &Main, size_t Number) {
  const plan::Program &Program = Main.program();
  const plan::Step &Step = Program.Steps[Number];
  bool Sums = Step.Kind == plan::StepKind::AllReduce;
  if (Sums && !Main.engine().communicates(Number))
    return;
  std::vector<size_t> After;
  if (Main.exchanges(Number)) {
    After.push_back(Nodes.size());
    addExchange(Main, Number);
  }
  auto [Operations, Bytes] =
      costOf(Main.plan(), Program, Step, Main.capacity());
  std::span<const BufferId> Buffers = Step.Buffers;
  bool SumsTotal =
      Sums && Program.Buffers[Buffers[0]].Kind != plan::BufferKind::Gradient;
  add({.Id = Step.Id,
       .Name = Sums ? nameOfSum(Program, Step) : nameOfStep(Program, Step),
       .Kind = Sums ? "all-reduce" : "kernel",
       .Resource = Sums ? "network" : "device",
       .Bytes = Bytes,
       .Operations = Operations,
       .Places = Step.Places,
       .Once = Step.Once && !Main.repeatsOnceSteps(),
       .After = After,
       .Step = &Step},
      Buffers.first(Step.Inputs),
      SumsTotal ? Buffers : Buffers.subspan(Step.Inputs));
}

void StepGraph::dropImpliedEdges() {
  std::vector<std::vector<bool>> Ancestors;
  for (StepNode &Node : Nodes) {
    std::vector<bool> Reached(Ancestors.size());
    std::ranges::sort(Node.After, std::greater());
    std::erase_if(Node.After, [&](size_t Before) {
      if (Reached[Before])
        return true;
      Reached[Before] = true;
      for (size_t I = 0; I < Before; ++I)
        Reached[I] = Reached[I] || Ancestors[Before][I];
      return false;
    });
    std::ranges::reverse(Node.After);
    Ancestors.push_back(std::move(Reached));
  }
}

void StepGraph::markCriticalPath() {
  std::vector<double> Finish;
  auto FinishOf = [&](size_t Node) { return Finish[Node]; };
  for (const StepNode &Node : Nodes)
    Finish.push_back(
        (Node.Once ? 0 : Node.Seconds.value_or(0)) +
        (Node.After.empty()
             ? 0
             : Finish[std::ranges::max(Node.After, {}, FinishOf)]));
  StepNode *Node = &Nodes[std::ranges::max_element(Finish) - Finish.begin()];
  for (; !Node->Once;
       Node = &Nodes[std::ranges::max(Node->After, {}, FinishOf)]) {
    Node->Critical = true;
    if (Node->After.empty())
      break;
  }
}

} // namespace gnnc
