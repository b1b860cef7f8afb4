#include "codegen/Interface.h"

#include "dialect/OpKinds.h"
#include "dialect/Orders.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace gnnc;
using namespace gnnc::gnn;
namespace json = llvm::json;

namespace {

class Interface {
public:
  explicit Interface(const plan::Plan &Known) : Known(Known) {}

  void visit(Operation *Op) {
    auto Walk = [&](auto Holder) {
      Holder.walk([&](SetAttr Set) { add(Set); },
                  [&](MapAttr Map) { add(Map); });
    };
    Walk(Op->getAttrDictionary());
    llvm::for_each(Op->getResultTypes(), Walk);
    Draws |= llvm::isa<DrawnOpInterface>(Op);
    if (llvm::isa<ArgumentOpInterface>(Op))
      Inputs[keyOf(Op)] = describe(Op->getResult(0));
    auto Result = llvm::dyn_cast<ResultOp>(Op);
    if (Result && Result.getKind() == ResultKind::Output)
      addOutput("output " + Result.getName(), Result.getValue(),
                *plan::findNamed(Known.Outputs, Result.getName()));
    if (Result && Result.getKind() == ResultKind::NextStatistic)
      addOutput("next " + Result.getName(), Result.getValue(), {});
  }

  json::Object take() {
    return json::Object{{"inputs", std::move(Inputs)},
                        {"indexes", std::move(Indexes)},
                        {"tables", std::move(Tables)},
                        {"outputs", std::move(Outputs)},
                        {"draws", Draws}};
  }

private:
  static json::Object describe(Value V) {
    return json::Object{{"set", setOf(V) ? setOf(V).str() : ""},
                        {"shape", json::Array(shapeOf(V))}};
  }

  void addOutput(const llvm::Twine &Key, Value V,
                 const plan::Output &Declared) {
    json::Object Added = describe(V);
    Added["key"] = Key.str();
    Added["built"] = setOf(V) && setOf(V).getBuilt();
    Added["categories"] = Declared.Categories;
    Added["reversed"] = Declared.Reversed;
    Outputs.push_back(std::move(Added));
  }

  void addIndex(SetAttr From, llvm::StringRef Name) {
    Indexes[From.str() + "." + Name.str()] =
        json::Array{From.str(), Name.str()};
  }

  void add(SetAttr Set) {
    const SetKind Kind = Set.getKind();
    const bool HasEnds = Kind == SetKind::Edges || Kind == SetKind::Links;
    if (HasEnds || Kind == SetKind::Nodes || Kind == SetKind::Graphs)
      Tables[Set.str()] = HasEnds ? json::Array{Set.getSourceSet().str(),
                                                Set.getDestinationSet().str()}
                                  : json::Array();
    if (Kind == SetKind::Members)
      addIndex(Set.getSourceSet(), "(graph)");
  }

  void add(MapAttr Map) {
    SetAttr Table = Map.getFrom().getViewed();
    while (Table.getBase())
      Table = Table.getBase();
    if (Map.getKind() == MapKind::Field)
      addIndex(Table, Map.getName());
    if (Map.getKind() == MapKind::Graph)
      addIndex(Table, "(graph)");
    if (Map.getKind() == MapKind::Positive)
      addIndex(Table, "(positive)");
  }

  const plan::Plan &Known;
  json::Object Inputs, Indexes, Tables;
  json::Array Outputs;
  bool Draws = false;
};

} // namespace

std::string codegen::describeInterface(mlir::ModuleOp Module,
                                       const plan::Plan &Known,
                                       llvm::ArrayRef<std::string> Files) {
  Interface Found(Known);
  for (ProgramOp Program : Module.getOps<ProgramOp>())
    for (Operation &Op : *Program.getBody())
      Found.visit(&Op);
  json::Object All = Found.take();
  json::Value Plan = llvm::cantFail(json::parse(plan::toJson(Known)));
  All["declared"] = std::move(*Plan.getAsObject()->get("Declared"));
  All["files"] = json::Array(Files);
  return llvm::formatv("{0:2}\n", json::Value(std::move(All)));
}
