#include "runtime/layer/Layer.h"

#include "runtime/support/InputFile.h"

#include <nlohmann/json.hpp>

namespace gnnc {

using nlohmann::json;
using plan::SetKind;

Layer::Layer(IndexWorkshop &On, const std::string &Path)
    : On(On), Bytes(readWholeFile(Path)), Model(Bytes),
      Code(On.Target.load(Model)),
      Forward(Model.plan(), program(plan::Role::Forward), On.Target, *Code),
      Backward(Model.plan(), program(plan::Role::Backward), On.Target, *Code) {}

const plan::Program &Layer::program(plan::Role Role) const {
  const plan::Plan &Plan = Model.plan();
  return findProgram(On.Target.isHost() ? Plan.OnCpu : Plan.OnCuda, Role);
}

static json mostRows(const plan::Plan &Plan, SetId Set) {
  if (!Set)
    return 1;
  const plan::Set &Described = Plan.Sets[Set];
  auto Of = [&](SetId Other) { return mostRows(Plan, Other); };
  switch (Described.Kind) {
  case SetKind::Table:
  case SetKind::Listed:
  case SetKind::Links:
    return Described.Name;
  case SetKind::Range:
    return Described.Size;
  case SetKind::WithoutLoops:
  case SetKind::Members:
    return Of(Described.Base);
  case SetKind::Undirected:
    return json::array({"*", 2, Of(Described.Base)});
  case SetKind::SelfLoops:
    return json::array({"+", Of(Described.Base),
                        Plan.Declared.Tables[endTable(Plan, Set, false)].Name});
  case SetKind::Combinations:
    return json::array({"min", Of(combinedSetOf(Plan, Set)),
                        json::array({"*", Of(Plan.Maps[Described.First].To),
                                     Of(Plan.Maps[Described.Second].To)})});
  case SetKind::Built:
  case SetKind::Nonzeros:
  case SetKind::Sampled:
    break;
  }
  throw std::logic_error("a layer saves a value on " + Described.Name);
}

static json describeSlots(const Direction &Of) {
  static const std::map<plan::ElementType, const char *> Types{
      {plan::ElementType::F32, "float32"},
      {plan::ElementType::F16, "float16"},
      {plan::ElementType::BF16, "bfloat16"},
      {plan::ElementType::I32, "int32"}};
  json All = json::array();
  for (const Slot &Each : Of.Slots)
    All.push_back(
        {{"key", Each.Key},
         {"type",
          Types.at(Each.EndsOf ? plan::ElementType::I32
                               : Of.Names.Program.Buffers[Each.Buffer].Type)},
         {"written", Each.IsWritten}});
  return All;
}

std::string Layer::describe() const {
  json Saved = json::array();
  for (const plan::Buffer &Each : Forward.Names.Program.Buffers)
    if (Each.Kind == plan::BufferKind::Saved)
      Saved.push_back(json::array(
          {Each.Width * elementBytes(Each), mostRows(Model.plan(), Each.Set)}));
  return json{{"forward", describeSlots(Forward)},
              {"backward", describeSlots(Backward)},
              {"saved", Saved}}
      .dump();
}

Layer::Binding Layer::bind(GraphIndex &Graph,
                           std::span<const GnncLayerPart> Parts,
                           GnncLayerAllocate Allocate) {
  Graph.extend(std::array{&Forward.Names, &Backward.Names}, On, Parts,
               Allocate);
  const Sizes Now = Graph.sizesOf(Forward.Names);
  SavedOffsets Saved;
  size_t End = 0;
  for (const plan::Buffer &Each : Forward.Names.Program.Buffers)
    if (Each.Kind == plan::BufferKind::Saved) {
      Saved[Each.Name] = End;
      End += paddedSize(bufferBytes(Model.plan(), Each, Now));
    }
  return {Forward.layOut(Graph, Saved), Backward.layOut(Graph, Saved), End};
}

} // namespace gnnc
