// Sets, maps and the rows type.

#include "dialect/Syntax.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace gnnc::gnn;

#define GET_ATTRDEF_CLASSES
#include "dialect/GnnAttrs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialect/GnnTypes.cpp.inc"

void GnnDialect::registerAttributesAndTypes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialect/GnnAttrs.cpp.inc"
      >();
  addTypes<
#define GET_TYPEDEF_LIST
#include "dialect/GnnTypes.cpp.inc"
      >();
}

namespace {

/// The text of a set or a map: `<kind "name", size, parts...>`.
struct Term {
  StringRef Kind;
  std::string Name;
  int64_t Size = 0;
  SmallVector<Attribute> Parts;

  ParseResult parse(AsmParser &Parser) {
    auto ParseItem = [&]() -> ParseResult {
      if (succeeded(Parser.parseOptionalString(&Name)))
        return success();
      if (auto Number = Parser.parseOptionalInteger(Size); Number.has_value())
        return *Number;
      return Parser.parseAttribute(Parts.emplace_back());
    };
    return failure(Parser.parseLess() || Parser.parseKeyword(&Kind) ||
                   Parser.parseCommaSeparatedList(ParseItem) ||
                   Parser.parseGreater());
  }

  void print(AsmPrinter &Printer) const {
    Printer << '<' << Kind << ' ';
    if (Size)
      Printer << Size;
    if (!Name.empty())
      Printer.printString(Name);
    if ((Size || !Name.empty()) && !Parts.empty())
      Printer << ", ";
    llvm::interleaveComma(Parts, Printer);
    Printer << '>';
  }
};

} // namespace

template <typename T> static bool areAll(ArrayRef<Attribute> Parts, size_t N) {
  return Parts.size() == N && llvm::all_of(Parts, llvm::IsaPred<T>);
}

static SetAttr setAt(ArrayRef<Attribute> Parts, size_t I) {
  return cast<SetAttr>(Parts[I]);
}

static MapAttr mapAt(ArrayRef<Attribute> Parts, size_t I) {
  return cast<MapAttr>(Parts[I]);
}

//===----------------------------------------------------------------------===//
// SetAttr
//===----------------------------------------------------------------------===//

SetAttr SetAttr::graphs(MLIRContext *Context, StringRef Name) {
  return get(Context, SetKind::Graphs, Name, 0, {});
}

SetAttr SetAttr::nodes(MLIRContext *Context, StringRef Name) {
  return get(Context, SetKind::Nodes, Name, 0, {});
}

SetAttr SetAttr::edges(StringRef Name, SetAttr Source, SetAttr Destination) {
  return get(Source.getContext(), SetKind::Edges, Name, 0,
             {Source, Destination});
}

SetAttr SetAttr::range(MLIRContext *Context, int64_t Size) {
  return get(Context, SetKind::Range, "", Size, {});
}

SetAttr SetAttr::derived(SetKind Kind, SetAttr Base) {
  return get(Base.getContext(), Kind, "", 0, {Base});
}

SetAttr SetAttr::members(SetAttr Nodes, SetAttr Graphs) {
  return get(Nodes.getContext(), SetKind::Members, "", 0, {Nodes, Graphs});
}

SetAttr SetAttr::combinations(MapAttr First, MapAttr Second) {
  return get(First.getContext(), SetKind::Combinations, "", 0, {First, Second});
}

SetAttr SetAttr::links(SetAttr Edges) { return derived(SetKind::Links, Edges); }

SetAttr SetAttr::nonzeros(StringRef Field, SetAttr Nodes, int64_t Width) {
  return get(Nodes.getContext(), SetKind::Nonzeros, Field, 0,
             {range(Nodes.getContext(), Width), Nodes});
}

SetAttr SetAttr::built(SetKind Kind, Attribute From, int64_t Number) {
  return get(From.getContext(), Kind, "", Number, {From});
}

SetAttr SetAttr::asNodes(SetAttr Rows) {
  return Rows.isEdges() ? derived(SetKind::AsNodes, Rows) : Rows;
}

static bool isDerived(SetKind Kind) {
  return Kind == SetKind::Undirected || Kind == SetKind::WithoutLoops ||
         Kind == SetKind::SelfLoops || Kind == SetKind::Kept;
}

SetAttr SetAttr::getViewed() const {
  return getKind() == SetKind::AsNodes ? setAt(getParts(), 0) : *this;
}

MapAttr SetAttr::getGroups() const {
  return isEdges() ? dyn_cast<MapAttr>(getParts()[0]) : MapAttr();
}

bool SetAttr::isBuilt() const {
  return getKind() == SetKind::Kept || getKind() == SetKind::Turns ||
         getGroups() || (getBase() && getBase().isBuilt());
}

SetAttr SetAttr::getBuilt() const {
  if (getKind() == SetKind::Combinations)
    return mapAt(getParts(), 0).getFrom().getBuilt();
  return getViewed().isBuilt() ? getViewed() : SetAttr();
}

SetAttr SetAttr::getOwnerSet() const {
  return getBuilt() ? getBuilt().getOwner().getTo().getOwnerSet() : getViewed();
}

MapAttr SetAttr::getOwner() const {
  SetAttr Root = *this;
  while (Root.getBase())
    Root = Root.getBase();
  // An added loop has no origin.
  bool Inherits = !Root.isBuilt() && getKind() != SetKind::SelfLoops;
  return MapAttr::of(Inherits ? MapKind::Origin : MapKind::Destination, *this);
}

SetAttr SetAttr::sampled(SetAttr Whole, int64_t Hop, bool Reversed) {
  return get(Whole.getContext(),
             Reversed ? SetKind::SampledReverse : SetKind::Sampled, "", Hop,
             {Whole});
}

SetAttr SetAttr::seedEdges(SetAttr Whole) {
  return get(Whole.getContext(), SetKind::SeedEdges, "", 0, {Whole});
}

SetAttr SetAttr::getWhole() const {
  bool IsSample = getKind() == SetKind::Sampled ||
                  getKind() == SetKind::SampledReverse ||
                  getKind() == SetKind::SeedEdges;
  return IsSample ? setAt(getParts(), 0) : SetAttr();
}

bool SetAttr::isEdges() const {
  switch (getKind()) {
  case SetKind::Graphs:
  case SetKind::Nodes:
  case SetKind::Range:
  case SetKind::Combinations:
  case SetKind::AsNodes:
  case SetKind::Listed:
    return false;
  case SetKind::Complete:
  case SetKind::Radius:
  case SetKind::Nearest:
  case SetKind::Kept:
  case SetKind::Turns:
  case SetKind::Shuffled:
  case SetKind::Edges:
  case SetKind::Undirected:
  case SetKind::WithoutLoops:
  case SetKind::SelfLoops:
  case SetKind::Members:
  case SetKind::Links:
  case SetKind::Nonzeros:
  case SetKind::SampledReverse:
  case SetKind::SeedEdges:
    return true;
  case SetKind::Sampled:
    return getWhole().isEdges();
  }
  fail("an unknown kind of set");
}

SetAttr SetAttr::getBase() const {
  return isDerived(getKind()) ? setAt(getParts(), 0) : SetAttr();
}

SetAttr SetAttr::getScored() const {
  return getKind() == SetKind::Links ? setAt(getParts(), 0) : SetAttr();
}

StringRef SetAttr::getTableName() const {
  return getWhole() || getBase() || getScored()
             ? setAt(getParts(), 0).getTableName()
             : getName();
}

static SetAttr endOf(SetAttr Edges, bool Destination) {
  if (SetAttr Whole = Edges.getWhole()) {
    bool Reversed = Edges.getKind() == SetKind::SampledReverse;
    bool Further = !Destination && Edges.getKind() != SetKind::SeedEdges;
    return SetAttr::sampled(endOf(Whole, Destination != Reversed),
                            Edges.getHop() + Further);
  }
  if (MapAttr Groups = Edges.getGroups())
    return SetAttr::asNodes(Groups.getFrom());
  if (Edges.getKind() == SetKind::Turns)
    return SetAttr::asNodes(setAt(Edges.getParts(), 0));
  return Edges.getBase() || Edges.getScored()
             ? endOf(setAt(Edges.getParts(), 0), Destination)
             : setAt(Edges.getParts(), Destination);
}

SetAttr SetAttr::getSourceSet() const { return endOf(*this, false); }

SetAttr SetAttr::getDestinationSet() const { return endOf(*this, true); }

std::string SetAttr::str() const {
  if (getKind() == SetKind::Nonzeros)
    return "nonzeros(" + getDestinationSet().str() + "." + getName().str() +
           ")";
  if (!getName().empty())
    return getName().str();
  if (getKind() == SetKind::AsNodes || getKind() == SetKind::Listed)
    return setAt(getParts(), 0).str();
  std::string Inside;
  if (getKind() == SetKind::Range)
    Inside = std::to_string(getSize());
  else if (getKind() == SetKind::Combinations)
    Inside = mapAt(getParts(), 0).str() + ", " + mapAt(getParts(), 1).str();
  else
    Inside = (getGroups() ? getGroups().getFrom() : setAt(getParts(), 0)).str();
  if (isBuilt() && getSize() > 1)
    Inside += ", #" + std::to_string(getSize());
  if (getWhole() && getKind() != SetKind::SeedEdges)
    Inside += ", " + std::to_string(getHop());
  StringRef Function = getScored() ? "pairs" : stringifySetKind(getKind());
  return Function.str() + "(" + Inside + ")";
}

static bool isWellFormed(SetKind Kind, StringRef Name, int64_t Size,
                         ArrayRef<Attribute> Parts) {
  switch (Kind) {
  case SetKind::Graphs:
  case SetKind::Nodes:
    return !Name.empty() && Parts.empty();
  case SetKind::Edges:
  case SetKind::Nonzeros:
    return !Name.empty() && areAll<SetAttr>(Parts, 2);
  case SetKind::Range:
    return Size > 0 && Parts.empty();
  case SetKind::Members:
    return areAll<SetAttr>(Parts, 2);
  case SetKind::Sampled:
    return Size >= 0 && areAll<SetAttr>(Parts, 1);
  case SetKind::Links:
  case SetKind::SampledReverse:
  case SetKind::SeedEdges:
  case SetKind::Kept:
  case SetKind::Turns:
  case SetKind::AsNodes:
  case SetKind::Listed:
    return Size >= 0 && areAll<SetAttr>(Parts, 1) && setAt(Parts, 0).isEdges();
  case SetKind::Complete:
  case SetKind::Radius:
  case SetKind::Nearest:
  case SetKind::Shuffled:
    return areAll<MapAttr>(Parts, 1);
  case SetKind::Combinations:
    return areAll<MapAttr>(Parts, 2) &&
           mapAt(Parts, 0).getFrom() == mapAt(Parts, 1).getFrom();
  case SetKind::Undirected:
  case SetKind::WithoutLoops:
  case SetKind::SelfLoops:
    return areAll<SetAttr>(Parts, 1) && setAt(Parts, 0).isEdges() &&
           setAt(Parts, 0).getSourceSet() ==
               setAt(Parts, 0).getDestinationSet();
  }
  fail("an unknown kind of set");
}

LogicalResult SetAttr::verify(function_ref<InFlightDiagnostic()> EmitError,
                              SetKind Kind, StringRef Name, int64_t Size,
                              ArrayRef<Attribute> Parts) {
  if (isWellFormed(Kind, Name, Size, Parts))
    return success();
  return EmitError() << "wrong parts for a '" << stringifySetKind(Kind)
                     << "' set";
}

Attribute SetAttr::parse(AsmParser &Parser, Type) {
  Term Text;
  if (Text.parse(Parser))
    return {};
  std::optional<SetKind> Kind = symbolizeSetKind(Text.Kind);
  if (!Kind) {
    Parser.emitError(Parser.getNameLoc(), "unknown kind of set");
    return {};
  }
  return Parser.getChecked<SetAttr>(Parser.getContext(), *Kind,
                                    StringRef(Text.Name), Text.Size,
                                    ArrayRef(Text.Parts));
}

void SetAttr::print(AsmPrinter &Printer) const {
  Term{stringifySetKind(getKind()), getName().str(), getSize(),
       SmallVector<Attribute>(getParts())}
      .print(Printer);
}

//===----------------------------------------------------------------------===//
// MapAttr
//===----------------------------------------------------------------------===//

MapAttr MapAttr::of(MapKind Kind, SetAttr Set) {
  return get(Set.getContext(), Kind, "", {Set});
}

MapAttr MapAttr::field(StringRef Name, SetAttr Set, int64_t Categories) {
  return get(Set.getContext(), MapKind::Field, Name,
             {Set, SetAttr::range(Set.getContext(), Categories)});
}

MapAttr MapAttr::compose(MapAttr First, MapAttr Second) {
  // Nesting to the right gives each chain of maps one spelling.
  if (First.getKind() == MapKind::Compose)
    return compose(mapAt(First.getParts(), 0),
                   compose(mapAt(First.getParts(), 1), Second));
  return get(First.getContext(), MapKind::Compose, "", {First, Second});
}

MapAttr MapAttr::prefix(SetAttr From, SetAttr To) {
  return get(From.getContext(), MapKind::Prefix, "", {From, To});
}

MapAttr MapAttr::graph(SetAttr Nodes, SetAttr Graphs) {
  return get(Nodes.getContext(), MapKind::Graph, "", {Nodes, Graphs});
}

SetAttr MapAttr::getFrom() const {
  if (getKind() == MapKind::Compose)
    return mapAt(getParts(), 0).getFrom();
  SetAttr Set = setAt(getParts(), 0);
  return getKind() == MapKind::CombinationOf
             ? mapAt(Set.getParts(), 0).getFrom()
             : Set;
}

SetAttr MapAttr::getTo() const {
  auto Set = dyn_cast<SetAttr>(getParts()[0]);
  switch (getKind()) {
  case MapKind::Compose:
    return mapAt(getParts(), 1).getTo();
  case MapKind::Source:
    return Set.getSourceSet();
  case MapKind::Destination:
    return Set.getDestinationSet();
  case MapKind::Origin:
    return Set.getBase();
  case MapKind::Whole:
  case MapKind::Slot:
    return Set.getWhole();
  case MapKind::Field:
  case MapKind::Prefix:
  case MapKind::Graph:
    return setAt(getParts(), 1);
  case MapKind::All:
    return SetAttr::range(getContext(), 1);
  case MapKind::Listing:
    return SetAttr::derived(SetKind::Listed, Set);
  case MapKind::CombinationFirst:
    return mapAt(Set.getParts(), 0).getTo();
  case MapKind::CombinationSecond:
    return mapAt(Set.getParts(), 1).getTo();
  case MapKind::Identity:
  case MapKind::GlobalId:
  case MapKind::CombinationOf:
  case MapKind::Positive:
    return Set;
  }
  fail("an unknown kind of map");
}

bool MapAttr::isPartial() const {
  if (getKind() == MapKind::Compose)
    return mapAt(getParts(), 0).isPartial() || mapAt(getParts(), 1).isPartial();
  if (getKind() == MapKind::CombinationOf)
    return mapAt(getTo().getParts(), 0).isPartial() ||
           mapAt(getTo().getParts(), 1).isPartial();
  return getKind() == MapKind::Field ||
         (getKind() == MapKind::Origin &&
          getFrom().getKind() == SetKind::SelfLoops);
}

bool MapAttr::isSorted() const {
  return getKind() == MapKind::Destination ||
         getKind() == MapKind::CombinationSecond ||
         getKind() == MapKind::Prefix || getKind() == MapKind::All;
}

bool MapAttr::isEndOfPairs() const {
  return (getKind() == MapKind::Source || getKind() == MapKind::Destination) &&
         getFrom().getKind() == SetKind::Complete;
}

std::string MapAttr::str() const {
  if (getKind() == MapKind::Compose)
    return mapAt(getParts(), 0).str() + "." + mapAt(getParts(), 1).str();
  StringRef Last = getName().empty() ? stringifyMapKind(getKind()) : getName();
  return setAt(getParts(), 0).str() + "." + Last.str();
}

static bool isWellFormed(MapKind Kind, StringRef Name,
                         ArrayRef<Attribute> Parts) {
  SetAttr Set = areAll<SetAttr>(Parts, 1) ? setAt(Parts, 0) : SetAttr();
  switch (Kind) {
  case MapKind::Compose:
    return areAll<MapAttr>(Parts, 2) &&
           mapAt(Parts, 0).getTo() == mapAt(Parts, 1).getFrom();
  case MapKind::Field:
    return !Name.empty() && areAll<SetAttr>(Parts, 2) &&
           setAt(Parts, 1).getKind() == SetKind::Range;
  case MapKind::Prefix:
    return areAll<SetAttr>(Parts, 2) && setAt(Parts, 0).getWhole() &&
           setAt(Parts, 0).getWhole() == setAt(Parts, 1).getWhole() &&
           setAt(Parts, 0).getHop() < setAt(Parts, 1).getHop();
  case MapKind::Source:
  case MapKind::Destination:
  case MapKind::Listing:
    return Set && Set.isEdges();
  case MapKind::Graph:
    return areAll<SetAttr>(Parts, 2) &&
           setAt(Parts, 1).getKind() == SetKind::Graphs;
  case MapKind::Origin:
    return Set && isDerived(Set.getKind());
  case MapKind::Whole:
  case MapKind::Slot:
    return Set && Set.getWhole();
  case MapKind::Positive:
    return Set && (Set.getWhole() ? Set.getWhole() : Set).getScored();
  case MapKind::Identity:
  case MapKind::GlobalId:
  case MapKind::All:
    return static_cast<bool>(Set);
  case MapKind::CombinationOf:
  case MapKind::CombinationFirst:
  case MapKind::CombinationSecond:
    return Set && Set.getKind() == SetKind::Combinations;
  }
  fail("an unknown kind of map");
}

LogicalResult MapAttr::verify(function_ref<InFlightDiagnostic()> EmitError,
                              MapKind Kind, StringRef Name,
                              ArrayRef<Attribute> Parts) {
  if (isWellFormed(Kind, Name, Parts))
    return success();
  return EmitError() << "wrong parts for a '" << stringifyMapKind(Kind)
                     << "' map";
}

Attribute MapAttr::parse(AsmParser &Parser, Type) {
  Term Text;
  if (Text.parse(Parser))
    return {};
  std::optional<MapKind> Kind = symbolizeMapKind(Text.Kind);
  if (!Kind) {
    Parser.emitError(Parser.getNameLoc(), "unknown kind of map");
    return {};
  }
  return Parser.getChecked<MapAttr>(Parser.getContext(), *Kind,
                                    StringRef(Text.Name), ArrayRef(Text.Parts));
}

void MapAttr::print(AsmPrinter &Printer) const {
  Term{stringifyMapKind(getKind()), getName().str(), 0,
       SmallVector<Attribute>(getParts())}
      .print(Printer);
}

//===----------------------------------------------------------------------===//
// RowsType
//===----------------------------------------------------------------------===//

int64_t RowsType::getWidth() const { return elementCount(getShape()); }

LogicalResult RowsType::verify(function_ref<InFlightDiagnostic()> EmitError,
                               SetAttr, ArrayRef<int64_t> Dims, Type Element) {
  if (Dims.empty() || llvm::any_of(Dims, [](int64_t N) { return N < 1; }))
    return EmitError() << "a shape needs at least one axis, and no empty one";
  if (!Element.isF32() && !Element.isF16() && !Element.isBF16() &&
      !Element.isInteger(32))
    return EmitError() << "elements are f32, f16, bf16 or i32";
  return success();
}

Type RowsType::parse(AsmParser &Parser) {
  SetAttr Set;
  SmallVector<int64_t> Dims;
  Type Element;
  if (Parser.parseLess() || Parser.parseDimensionList(Dims, false))
    return {};
  if (Dims.empty() && (Parser.parseAttribute(Set) || Parser.parseComma() ||
                       Parser.parseDimensionList(Dims, false)))
    return {};
  if (Parser.parseType(Element) || Parser.parseGreater())
    return {};
  return Parser.getChecked<RowsType>(Parser.getContext(), Set, ArrayRef(Dims),
                                     Element);
}

void RowsType::print(AsmPrinter &Printer) const {
  Printer << '<';
  if (getSet())
    Printer << Attribute(getSet()) << ", ";
  for (int64_t Size : getShape())
    Printer << Size << 'x';
  Printer << getElementType() << '>';
}
