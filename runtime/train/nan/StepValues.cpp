#include "runtime/train/nan/StepValues.h"

#include "runtime/abi/gnnc_abi.h"
#include "runtime/support/Half.h"

#include <cmath>
#include <numeric>

namespace gnnc {

using plan::BufferKind;
using plan::NodeKind;

template <typename T, typename Widen>
static std::vector<double> readAs(Device &Target, Address Start, int64_t First,
                                  int64_t Count, Widen Convert) {
  std::vector<T> Scratch;
  std::vector<double> Numbers(Count);
  std::ranges::transform(
      viewOnHost(Target, Start + (First * sizeof(T)), Count, Scratch),
      Numbers.begin(), Convert);
  return Numbers;
}

std::vector<double> readNumbers(const Runner &Program, BufferId Buffer,
                                int64_t First, int64_t Count) {
  Device &Target = Program.device();
  Address Start = Program.addressOf(Buffer);
  switch (Program.program().Buffers[Buffer].Type) {
  case plan::ElementType::F16:
    return readAs<uint16_t>(Target, Start, First, Count, fromF16);
  case plan::ElementType::BF16:
    return readAs<uint16_t>(Target, Start, First, Count, fromBF16);
  case plan::ElementType::I32:
    return readAs<int32_t>(Target, Start, First, Count, std::identity());
  default:
    return readAs<float>(Target, Start, First, Count, std::identity());
  }
}

StepValues::StepValues(const Runner &Program, const plan::Step &Step)
    : Program(Program), Step(Step), Formula(plan::decodeFormula(Step.Formula)) {
  for (const plan::Node &Node : Formula.Nodes)
    Caches.push_back({.Apply = plan::findFunction(Node.Function),
                      .Combine = plan::findFunction(Node.Reducer)});
}

BufferId StepValues::findBuffer(
    const std::function<bool(const plan::Buffer &)> &Wanted) const {
  for (BufferId Number : Step.Buffers)
    if (Wanted(Program.program().Buffers[Number]))
      return Number;
  return plan::None;
}

MapId StepValues::walkOver(SetId Set) const {
  BufferId List = findBuffer([&](const plan::Buffer &Each) {
    return (Each.Kind == BufferKind::WorkList ||
            Each.Kind == BufferKind::Offsets) &&
           Program.plan().Maps[Each.Map].From == Set;
  });
  return List && Program.halos() ? Program.program().Buffers[List].Map
                                 : MapId();
}

template <typename T> std::vector<T> StepValues::read(BufferId Buffer) const {
  std::vector<T> All(bufferBytes(Program.plan(),
                                 Program.program().Buffers[Buffer],
                                 Program.sizes()) /
                     sizeof(T));
  Program.device().download(All.data(), Program.addressOf(Buffer),
                            All.size() * sizeof(T));
  return All;
}

// A kernel that never asks for its edges' own rows has no list of them. Their
// places in the walk then serve as well.
const StepValues::Groups &StepValues::groupsOf(MapId Map) {
  auto [Entry, IsNew] = Walks.try_emplace(Map);
  Groups &Found = Entry->second;
  if (!IsNew)
    return Found;
  const plan::Plan &Plan = Program.plan();
  const Sizes &Now = Program.sizes();
  const SetId From = Plan.Maps[Map].From;
  Found.Rows.resize(Now.Rows[From] +
                    (Now.HaloRows.empty() ? 0 : Now.HaloRows[From]));
  std::iota(Found.Rows.begin(), Found.Rows.end(), 0);
  if (BufferId Order = findBuffer([&](const plan::Buffer &Each) {
        return Each.Kind == BufferKind::Index && Each.Order == Map &&
               Plan.Maps[Each.Map].Kind == plan::MapKind::Identity;
      });
      Order != plan::None)
    Found.Rows = read<int32_t>(Order);

  Found.Ranges.resize(Now.Rows[Plan.Maps[Map].To]);
  BufferId Cuts = findBuffer([&](const plan::Buffer &Each) {
    return Each.Map == Map && (Each.Kind == BufferKind::Offsets ||
                               Each.Kind == BufferKind::WorkList);
  });
  if (Cuts == plan::None)
    return Found;
  if (Program.program().Buffers[Cuts].Kind == BufferKind::Offsets) {
    std::vector<int64_t> Offsets = read<int64_t>(Cuts);
    for (size_t Group = 0; Group < Found.Ranges.size(); ++Group)
      Found.Ranges[Group] = {Offsets[Group], Offsets[Group + 1]};
    return Found;
  }
  std::vector<GnncWorkItem> List = read<GnncWorkItem>(Cuts);
  size_t Items = std::bit_cast<GnncWorkHeader>(List.front()).Items[0];
  for (const GnncWorkItem &Item : std::span(List).subspan(1, Items)) {
    auto &[Begin, End] = Found.Ranges[Item.Row];
    Begin = Begin == End ? Item.Begin : std::min<int64_t>(Begin, Item.Begin);
    End = std::max<int64_t>(End, Item.End);
  }
  return Found;
}

int64_t StepValues::follow(MapId Map, int64_t Row) {
  const plan::Map &Described = Program.plan().Maps[Map];
  if (Described.Kind == plan::MapKind::Identity ||
      Described.Kind == plan::MapKind::Prefix)
    return Row;
  auto [Entry, IsNew] = Maps.try_emplace(Map);
  std::vector<int32_t> &Targets = Entry->second;
  if (!IsNew)
    return Targets[Row];

  BufferId Index = findBuffer([&](const plan::Buffer &Each) {
    return Each.Kind == BufferKind::Index && Each.Map == Map;
  });
  // With no index, it is the map that the kernel walks.
  MapId Order =
      Index == plan::None ? Map : Program.program().Buffers[Index].Order;
  std::vector<int32_t> Listed;
  if (Index != plan::None)
    Listed = read<int32_t>(Index);
  if (Order == plan::None)
    return (Targets = std::move(Listed))[Row];
  const Groups &Walk = groupsOf(Order);
  Targets.assign(Walk.Rows.size(), -1);
  for (int32_t Group = 0; Group < std::ssize(Walk.Ranges); ++Group)
    for (auto [At, End] = Walk.Ranges[Group]; At < End; ++At)
      Targets[Walk.Rows[At]] = Listed.empty() ? Group : Listed[At];
  return Targets[Row];
}

/// Where a gather or a concat takes a number from.
Site StepValues::origin(Site Where) {
  const plan::Node &Node = Formula.Nodes[Where.Node];
  if (Node.Kind == NodeKind::Gather)
    return {Node.Operands[0].Node,
            std::max<int64_t>(follow(MapId(Node.Source), Where.Row), 0),
            Where.Element};
  int64_t Run = Node.Width / Node.Terms, Inner = Where.Element % Run;
  for (const plan::Operand &Part : Node.Operands) {
    int64_t Own = Formula.Nodes[Part.Node].Width / Node.Terms;
    if (Inner < Own)
      return {Part.Node, Where.Row, (Where.Element / Run * Own) + Inner};
    Inner -= Own;
  }
  return {};
}

void StepValues::forContributions(
    Site Where, const std::function<bool(const Contribution &)> &Visit) {
  const plan::Node &Node = Formula.Nodes[Where.Node];
  if (Node.Kind == NodeKind::Gather || Node.Kind == NodeKind::Concat) {
    Site From = origin(Where);
    double Value = at(From);
    Visit({Value, {From}, {Value}, 1});
    return;
  }
  if (Node.Kind < NodeKind::Apply)
    return;

  auto VisitRow = [&](int64_t Row) {
    for (int64_t Term = 0; Term < Node.Terms; ++Term) {
      Contribution Next;
      for (const plan::Operand &In : Node.Operands) {
        Next.Sites[Next.Count] = {
            In.Node, Row, In.ForElement(Where.Element) + In.ForTerm(Term)};
        Next.Operands[Next.Count] = at(Next.Sites[Next.Count]);
        ++Next.Count;
      }
      plan::Function Apply = Caches[Where.Node].Apply;
      Next.Value =
          Apply ? static_cast<float>(Apply(Next.Operands)) : Next.Operands[0];
      if (!Visit(Next))
        return false;
    }
    return true;
  };
  auto VisitGroup = [&](const Groups &Walk, int64_t Group) {
    auto [At, End] = Walk.Ranges[Group];
    while (At < End && VisitRow(Walk.Rows[At]))
      ++At;
    return At == End;
  };
  if (Node.Kind == NodeKind::Reduce) {
    VisitGroup(groupsOf(MapId(Node.Source)), Where.Row);
  } else if (Node.Kind == NodeKind::Total) {
    SetId Set = Formula.Nodes[Node.Operands[0].Node].Set;
    MapId Walk = walkOver(Set);
    Set = Walk ? Program.plan().Maps[Walk].To : Set;
    int64_t Row = 0, Rows = Set == plan::None ? 1 : Program.sizes().Rows[Set];
    while (Row < Rows &&
           (Walk ? VisitGroup(groupsOf(Walk), Row) : VisitRow(Row)))
      ++Row;
  } else {
    VisitRow(Where.Row);
  }
}

double StepValues::draw(Site Where) {
  const plan::Node &Node = Formula.Nodes[Where.Node];
  if (RandomKey.empty()) {
    BufferId Key = findBuffer([](const plan::Buffer &Each) {
      return Each.Kind == BufferKind::RandomKey;
    });
    RandomKey = read<uint32_t>(Key);
  }
  auto OperandOr = [&](size_t Number, int64_t Otherwise) {
    return static_cast<uint32_t>(
        Number < Node.Operands.size()
            ? static_cast<int64_t>(at({Node.Operands[Number].Node, Where.Row}))
            : Otherwise);
  };
  uint32_t Bits = gnncRandomBits(RandomKey.data(), Node.Source, OperandOr(0, 0),
                                 OperandOr(1, Where.Element));
  if (Node.Numbers.empty())
    return ((Bits >> GNNC_UNIFORM_SHIFT) + 0.5) * GNNC_UNIFORM_STEP;
  double Rate = Node.Numbers[0];
  return Bits >= std::floor(Rate * 0x1p32) ? 1 / (1 - Rate) : 0;
}

double StepValues::compute(Site Where) {
  const plan::Node &Node = Formula.Nodes[Where.Node];
  if (Node.Kind == NodeKind::Constant)
    return static_cast<float>(
        Node.Numbers[Where.Element % Node.Numbers.size()]);
  if (Node.Kind == NodeKind::Index)
    return static_cast<double>(follow(MapId(Node.Source), Where.Row));
  if (Node.Kind == NodeKind::Mask)
    return draw(Where);
  std::optional<double> Result;
  forContributions(Where, [&](const Contribution &Next) {
    Result = Result ? static_cast<float>(
                          Caches[Where.Node].Combine({*Result, Next.Value}))
                    : Next.Value;
    return true;
  });
  return Result.value_or(0);
}

double StepValues::at(Site Where) {
  const plan::Node &Node = Formula.Nodes[Where.Node];
  Where.Row = Node.Set == plan::None ? 0 : Where.Row;
  Cache &Known = Caches[Where.Node];
  Known.Rows.resize(Node.Width, -1);
  Known.Values.resize(Node.Width);
  if (Known.Rows[Where.Element] == Where.Row)
    return Known.Values[Where.Element];
  if (Node.Kind == NodeKind::Input) {
    Known.Values = readNumbers(Program, BufferId(Node.Source),
                               Where.Row * Node.Width, Node.Width);
    std::ranges::fill(Known.Rows, Where.Row);
  } else {
    Known.Values[Where.Element] = compute(Where);
    Known.Rows[Where.Element] = Where.Row;
  }
  return Known.Values[Where.Element];
}

} // namespace gnnc
