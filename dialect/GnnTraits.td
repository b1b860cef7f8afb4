// What an op says about itself, so that no pass has to know it by name.
// Traits.h has the same names in C++.

#ifndef GNNC_DIALECT_GNNTRAITS_TD
#define GNNC_DIALECT_GNNTRAITS_TD

include "dialect/GnnBase.td"

class Gnn_Trait<string name> : NativeOpTrait<name> {
  let cppNamespace = "::gnnc::gnn::trait";
}

//===----------------------------------------------------------------------===//
// The four questions that every op with a value must answer
//===----------------------------------------------------------------------===//

// 1. Which rows does a row of its result depend on?
class Gnn_Rows<string name> : Gnn_Trait<name>;
// None: it has no operands.
def Leaf : Gnn_Rows<"Leaf">;
// The same row, and in the same way on any set, so it may move to another.
def RowWise : Gnn_Rows<"RowWise">;
// The same row, but it must stay on its set.
def StaysOnSet : Gnn_Rows<"StaysOnSet">;
// The row that its map leads to.
def ReadsThroughMap : Gnn_Rows<"ReadsThroughMap">;
// The rows that its map sends there, which a walk combines in registers.
def CombinesGroups : Gnn_Rows<"CombinesGroups">;
// All rows, or whole groups. The sum is in memory only when its kernel ends.
def SumsRows : Gnn_Rows<"SumsRows">;
// The same row, and statistics of other rows.
def Normalises : Gnn_Rows<"Normalises">;

// 2. Does an element depend only on the operands' elements at its own position,
//    broadcasting aside?
class Gnn_Columns<string name> : Gnn_Trait<name>;
def KeepsColumns : Gnn_Columns<"KeepsColumns">;
def MixesColumns : Gnn_Columns<"MixesColumns">;

// 3. What does it take to have its result?
class Gnn_Cost<string name> : Gnn_Trait<name>;
// It names memory that exists outside any kernel.
def Memory : Gnn_Cost<"Memory">;
// It only says where elements are, or makes them from nothing. Every kernel
// that needs it does that again.
def View : Gnn_Cost<"View">;
def Computed : Gnn_Cost<"Computed">;

// 4. Which ops may hold it? Code that handles all the ops of one of these does
//    not compile until it has a case for each.
class Gnn_Stage<string name> : Gnn_Trait<name>;
def InModel : Gnn_Stage<"InModel">;
def InProgram : Gnn_Stage<"InProgram">;
def InFunction : Gnn_Stage<"InFunction">;
def InKernel : Gnn_Stage<"InKernel">;

//===----------------------------------------------------------------------===//
// Traits that the ops' classes give
//===----------------------------------------------------------------------===//

// Verifies an op's stage, and that it has no undeclared attribute.
def Declared : Gnn_Trait<"Declared">;
// passes/gradient/Derivatives.cpp must have its rule. So it is for every op of
// a program that has operands and a value.
def Differentiable : Gnn_Trait<"Differentiable">;

//===----------------------------------------------------------------------===//
// Promises that allow a shortcut
//===----------------------------------------------------------------------===//

// Each element of its result is one of its operands'.
def CopiesElements : Gnn_Trait<"CopiesElements">;
// Its result is its operand's memory.
def SharesMemory : Gnn_Trait<"SharesMemory">;
// It is no instruction of a kernel.
def NoCode : Gnn_Trait<"NoCode">;
// It reads a wide operand a little at a time.
def ReadsPiecemeal : Gnn_Trait<"ReadsPiecemeal">;
// It is never an infinity or NaN, given finite parameters.
def AlwaysFinite : Gnn_Trait<"AlwaysFinite">;
// A leaf that is the same in every step on the same data.
def FixedByData : Gnn_Trait<"FixedByData">;
// It has no code for kernels that take single elements.
def NeedsRegisters : Gnn_Trait<"NeedsRegisters">;

//===----------------------------------------------------------------------===//
// Interfaces
//===----------------------------------------------------------------------===//

class Gnn_Interface<string name> : OpInterface<name> {
  let cppNamespace = "::gnnc::gnn";
}

def Mapped : Gnn_Interface<"MappedOpInterface"> {
  let description = "An op that follows a map. Some may do without one.";
  let methods = [
    InterfaceMethod<"", "::gnnc::gnn::MapAttr", "getMapAttr">,
    InterfaceMethod<"", "void", "setMapAttr", (ins "::gnnc::gnn::MapAttr":$map)>,
  ];
}

def Reduction : Gnn_Interface<"ReductionOpInterface"> {
  let description = "An op that combines its first operand's elements.";
  let methods = [
    InterfaceMethod<"How its first result does.", "::gnnc::gnn::Reducer", "getKind">,
  ];
}

def Contraction : Gnn_Interface<"ContractionOpInterface"> {
  let description = "A sum of products of two operands.";
  let methods = [
    InterfaceMethod<"Their number for each row.", "int64_t", "getMultiplications">,
  ];
}

def Tiled : Gnn_Interface<"TiledOpInterface"> {
  let description = "A contraction that is done for a tile of rows at a time.";
  let methods = [
    InterfaceMethod<"", "bool", "getDense">,
    InterfaceMethod<"", "void", "setDense", (ins "bool":$dense)>,
    InterfaceMethod<"", "::mlir::TypeAttr", "getMultiplyInAttr">,
    InterfaceMethod<"", "void", "setMultiplyInAttr", (ins "::mlir::TypeAttr":$type)>,
  ];
}

def Drawn : Gnn_Interface<"DrawnOpInterface"> {
  let description = "A leaf that `gnncRandomBits` decides.";
  let methods = [InterfaceMethod<"", "uint64_t", "getStream">];
}

def Argument : Gnn_Interface<"ArgumentOpInterface"> {
  let description = "A value that a program's caller supplies.";
  let methods = [
    InterfaceMethod<"", "::gnnc::gnn::ArgumentAttr", "getArgument">,
  ];
}

#endif
