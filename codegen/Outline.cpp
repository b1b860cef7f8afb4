// Checkpoints hold these hashes, so the text that is hashed is a file format.
// It is spelled out here, and owes nothing to how the IR prints or to the order
// of any enum. No spelling may change. A new op, function, reducer, set or map
// takes a new one, and a new attribute must add nothing where it is not used.
//
//   op     = "gnn." name "{" attributes "}" (" " operand)* [type]
//   type   = "!gnn.rows<" [set ", "] (size "x")+ "f32>"
//   set    = "#gnn.set<" kind " " items ">"
//   map    = "#gnn.map<" kind " " items ">"
//
// An operand is the position in the outline of the op that makes it. Attributes
// and items have ", " between them. An attribute is `name = value`, or only the
// name of a flag that is set.

#include "codegen/Outline.h"

#include "dialect/Visit.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/xxhash.h"

#include <bit>

using namespace gnnc;
using namespace gnnc::gnn;

namespace {
namespace spelling {

using llvm::StringRef;
using std::string;
/// Empty ones are left out.
using Items = llvm::SmallVector<string>;

string join(Items All) {
  llvm::erase(All, "");
  return llvm::join(All, ", ");
}

string of(StringRef Text) {
  string Quoted = "\"";
  llvm::raw_string_ostream Out(Quoted);
  llvm::printEscapedString(Text, Out);
  return Quoted + '"';
}

/// Six digits if those are exact, or else all of them, or else the bits.
string ofNumber(double Number) {
  llvm::APFloat Exact(Number);
  if (Exact.isFinite()) {
    llvm::SmallString<32> Short, Long;
    Exact.toString(Short, /*FormatPrecision=*/6, /*FormatMaxPadding=*/0,
                   /*TruncateZero=*/false);
    if (llvm::APFloat(Exact.getSemantics(), Short).bitwiseIsEqual(Exact))
      return string(Short);
    Exact.toString(Long);
    if (Long.str().contains('.'))
      return string(Long);
  }
  return "0x" + llvm::utohexstr(std::bit_cast<uint64_t>(Number));
}

string of(uint64_t Integer) {
  return std::to_string(static_cast<int64_t>(Integer)) + " : i64";
}

string of(const llvm::APFloat &Number) {
  return ofNumber(Number.convertToDouble()) + " : f64";
}

string of(llvm::ArrayRef<double> Numbers) {
  return "array<f64: " +
         llvm::join(llvm::map_to_vector(Numbers, ofNumber), ", ") + ">";
}

string of(ShapeRef Axes) {
  return string(Axes.empty() ? "array<i64" : "array<i64: ") +
         llvm::join(llvm::map_to_vector(Axes, llvm::itostr), ", ") + ">";
}

/// A number for those that version 0.2 had, and a name for any other.
string numberOrName(StringRef Name, llvm::ArrayRef<StringRef> Numbered) {
  const StringRef *Found = llvm::find(Numbered, Name);
  return Found == Numbered.end()
             ? of(Name)
             : std::to_string(Found - Numbered.begin()) + " : i32";
}

string of(Fn Function) {
  static constexpr StringRef Numbered[] = {"neg",
                                           "abs",
                                           "exp",
                                           "log",
                                           "sqrt",
                                           "rsqrt",
                                           "sin",
                                           "cos",
                                           "tanh",
                                           "sigmoid",
                                           "relu",
                                           "elu",
                                           "gelu",
                                           "silu",
                                           "softplus",
                                           "log1p",
                                           "stop_gradient",
                                           "finite",
                                           "add",
                                           "sub",
                                           "mul",
                                           "div",
                                           "pow",
                                           "maximum",
                                           "minimum",
                                           "leaky_relu",
                                           "exp_diff",
                                           "chain",
                                           "lt",
                                           "le",
                                           "gt",
                                           "ge",
                                           "eq",
                                           "ne",
                                           "where"};
  return numberOrName(recordOf(Function).Name, Numbered);
}

string of(Reducer Kind) {
  return numberOrName(recordOf(Kind).Name, {"sum", "max", "min"});
}

StringRef wordFor(SetKind Kind) {
  switch (Kind) {
  case SetKind::Graphs:
    return "graphs";
  case SetKind::Nodes:
    return "nodes";
  case SetKind::Edges:
    return "edges";
  case SetKind::Range:
    return "range";
  case SetKind::Undirected:
    return "undirected";
  case SetKind::WithoutLoops:
    return "without_loops";
  case SetKind::SelfLoops:
    return "self_loops";
  case SetKind::Members:
    return "members";
  case SetKind::Combinations:
    return "pairs";
  case SetKind::Links:
    return "links";
  case SetKind::Complete:
    return "complete";
  case SetKind::Radius:
    return "radius";
  case SetKind::Nearest:
    return "knn";
  case SetKind::Kept:
    return "keep";
  case SetKind::Turns:
    return "turns";
  case SetKind::Shuffled:
    return "shuffle";
  case SetKind::AsNodes:
    return "as_nodes";
  case SetKind::Listed:
    return "listed";
  case SetKind::Nonzeros:
  case SetKind::Sampled:
  case SetKind::SampledReverse:
  case SetKind::SeedEdges:
    break;
  }
  fail("a model has a set that only passes make");
}

StringRef wordFor(MapKind Kind) {
  switch (Kind) {
  case MapKind::Identity:
    return "identity";
  case MapKind::Source:
    return "src";
  case MapKind::Destination:
    return "dst";
  case MapKind::Origin:
    return "origin";
  case MapKind::Field:
    return "field";
  case MapKind::Compose:
    return "compose";
  case MapKind::CombinationOf:
    return "pair_of";
  case MapKind::CombinationFirst:
    return "first";
  case MapKind::CombinationSecond:
    return "second";
  case MapKind::GlobalId:
    return "global_id";
  case MapKind::Positive:
    return "positive";
  case MapKind::Graph:
    return "graph";
  case MapKind::All:
    return "all";
  case MapKind::Listing:
    return "listing";
  case MapKind::Whole:
  case MapKind::Prefix:
  case MapKind::Slot:
    break;
  }
  fail("a model has a map that only passes make");
}

/// Of a set or a map.
string of(mlir::Attribute Term) {
  auto Spell = [](StringRef Start, auto Own, int64_t Size) {
    Items All{Size ? std::to_string(Size) : "",
              Own.getName().empty() ? "" : of(Own.getName())};
    for (mlir::Attribute Part : Own.getParts())
      All.push_back(of(Part));
    return (Start + wordFor(Own.getKind()) + " " + join(All) + ">").str();
  };
  if (auto Set = llvm::dyn_cast<SetAttr>(Term))
    return Spell("#gnn.set<", Set, Set.getSize());
  return Spell("#gnn.map<", llvm::cast<MapAttr>(Term), 0);
}

string ofType(Value V) {
  string Text = "!gnn.rows<" + (setOf(V) ? of(setOf(V)) + ", " : "");
  for (int64_t Size : shapeOf(V))
    Text += std::to_string(Size) + "x";
  return Text + "f32>";
}

string named(StringRef Name, const auto &Content) {
  return Name.str() + " = " + of(Content);
}

string flag(StringRef Name, bool IsSet) { return IsSet ? Name.str() : ""; }

string op(StringRef Name, Items Attributes = {}) {
  return "gnn." + Name.str() + "{" + join(std::move(Attributes)) + "}";
}

/// Its name and its attributes.
string ofOp(Operation *Any) {
  return visitOp<trait::InModel, string>(
      Any,
      [](ConstantOp Op) {
        return op("constant", {named("value", Op.getValue())});
      },
      [](FieldOp Op) {
        return op("field", {flag("from_times", Op.getFromTimes()),
                            named("name", Op.getName()),
                            flag("reads_dst", Op.getReadsDst()),
                            flag("reads_src", Op.getReadsSrc())});
      },
      [](ParamOp Op) { return op("param", {named("name", Op.getName())}); },
      [](StatisticOp Op) {
        return op("statistic", {named("name", Op.getName())});
      },
      [](CountOp Op) {
        return op("count", {named("map", Op.getMap()),
                            flag("unsampled", Op.getUnsampled())});
      },
      [](IndexOp Op) { return op("index", {named("map", Op.getMap())}); },
      [](GatherOp Op) { return op("gather", {named("map", Op.getMap())}); },
      [](ReduceOp Op) {
        return op("reduce",
                  {named("kind", Op.getKind()), named("map", Op.getMap())});
      },
      [](SoftmaxOp Op) { return op("softmax", {named("map", Op.getMap())}); },
      [](TotalOp Op) {
        return op("total",
                  {flag("shares", Op.getAcrossRanks() == RankSum::Shares),
                   flag("largest", Op.getAcrossRanks() == RankSum::Largest)});
      },
      [](UniformOp Op) {
        return op("uniform", {named("stream", Op.getStream())});
      },
      [](PhaseOp Op) {
        return op(Op.getKind() == Phase::Epoch ? "epoch" : "training");
      },
      [](BuildOp Op) {
        return op("build", {Op.getReachAttr()
                                ? named("reach", Op.getReachAttr().getValue())
                                : "",
                            named("set", Op.getSet())});
      },
      [](ImagesOp) { return op("images"); },
      [](RankOp Op) { return op("rank", {named("map", Op.getMap())}); },
      [](VariableOp) { return op("variable"); },
      [](GradientOp) { return op("gradient"); },
      [](RegroupOp) { return op("regroup"); },
      [](ApplyOp Op) { return op("apply", {named("fn", Op.getFn())}); },
      [](ContractOp Op) {
        return op("contract", {named("axes", Op.getAxes()),
                               named("lhs_axes", Op.getLhsAxes()),
                               named("rhs_axes", Op.getRhsAxes())});
      },
      [](FoldOp Op) {
        return op("fold",
                  {named("axis", Op.getAxis()), named("kind", Op.getKind())});
      },
      [](ReshapeOp) { return op("reshape"); },
      [](TransposeOp Op) {
        return op("transpose", {named("order", Op.getOrder())});
      },
      [](BroadcastOp) { return op("broadcast"); },
      [](ConcatOp Op) { return op("concat", {named("axis", Op.getAxis())}); },
      [](SliceOp Op) {
        return op("slice",
                  {named("axis", Op.getAxis()), named("start", Op.getStart())});
      },
      [](DropoutOp Op) {
        return op("dropout", {named("rate", Op.getRate()),
                              named("stream", Op.getStream())});
      },
      [](BatchNormOp Op) {
        return op("batch_norm", {named("name", Op.getName())});
      },
      [](OutputOp Op) {
        return op("output", {named("categories", Op.getCategories()),
                             named("name", Op.getName()),
                             flag("reversed", Op.getReversed())});
      },
      [](LossOp) { return op("loss"); },
      [](MetricOp Op) {
        return op("metric",
                  {Op.getByAttr() ? named("by", Op.getByAttr().getValue()) : "",
                   named("candidates", Op.getCandidates()),
                   named("categories", Op.getCategories()),
                   named("function", Op.getFunction()),
                   named("name", Op.getName()), flag("ranks", Op.getRanks()),
                   named("top", Op.getTop())});
      },
      [](RequireOp) -> string { fail("a requirement is in an outline"); });
}

} // namespace spelling
} // namespace

/// For messages. It is not compared.
static std::string summarize(Operation &Op) {
  std::string Text = Op.getName().stripDialect().str();
  if (auto Apply = llvm::dyn_cast<ApplyOp>(Op))
    Text = recordOf(Apply.getFn()).Name;
  if (auto Reduce = llvm::dyn_cast<ReduceOp>(Op))
    Text = recordOf(Reduce.getKind()).Name;
  llvm::raw_string_ostream Out(Text);
  if (auto Name = Op.getAttrOfType<mlir::StringAttr>("name"))
    Out << ' ' << Name.getValue();
  if (auto Constant = llvm::dyn_cast<ConstantOp>(Op))
    Out << llvm::format(" %g", Constant.getValue().front());
  if (auto Rate = Op.getAttrOfType<mlir::FloatAttr>("rate"))
    Out << llvm::format(" %g", Rate.getValueAsDouble());
  if (Op.getNumResults() > 0) {
    Out << " [";
    llvm::interleaveComma(shapeOf(Op.getResult(0)), Out);
    Out << ']';
  }
  return Text;
}

/// The requirements, and what only they use. They change no number, so a run
/// can resume with others.
static llvm::DenseSet<Operation *> checksOf(ModelOp Model) {
  llvm::DenseSet<Operation *> Checks;
  auto IsCheck = [&](Operation *Op) { return Checks.contains(Op); };
  for (Operation &Op : llvm::reverse(*Model.getBody()))
    if (llvm::isa<RequireOp>(Op) ||
        (!Op.use_empty() && llvm::all_of(Op.getUsers(), IsCheck)))
      Checks.insert(&Op);
  return Checks;
}

std::vector<plan::Operation> codegen::outlineOf(mlir::ModuleOp Module) {
  std::vector<plan::Operation> Outline;
  llvm::DenseMap<Value, size_t> Numbers;
  for (ModelOp Model : Module.getOps<ModelOp>()) {
    llvm::DenseSet<Operation *> Checks = checksOf(Model);
    for (Operation &Op : *Model.getBody()) {
      if (Checks.contains(&Op))
        continue;
      std::string Text = spelling::ofOp(&Op);
      for (Value Operand : Op.getOperands())
        Text += " " + std::to_string(Numbers.lookup(Operand));
      for (Value Result : Op.getResults()) {
        Text += spelling::ofType(Result);
        Numbers[Result] = Outline.size();
      }
      Outline.push_back(
          {summarize(Op), placeOf(Op.getLoc()), llvm::xxh3_64bits(Text)});
    }
  }
  return Outline;
}
