// Computes a kernel's values, on demand, for one row of one set.

#ifndef GNNC_CODEGEN_KERNEL_SCOPE_H
#define GNNC_CODEGEN_KERNEL_SCOPE_H

#include "codegen/kernel/Frame.h"
#include "codegen/kernel/Registers.h"

namespace gnnc::codegen {

class Bundle;

/// Scopes nest as the loops do: the kernel, a row, an edge of that row's group.
/// Each value is computed in the outermost scope that it can be, so what an
/// edge takes from its own row is read once, before the loop. An edge here is
/// whatever a walk groups: a graph's edge, or a node of a category.
class Scope {
public:
  /// For shared values.
  explicit Scope(Frame &F);
  /// For one row of a set.
  Scope(Scope &Parent, Val Row);
  /// For the edge at `Position` of a walk by `Walk`, within the scope of its
  /// row.
  Scope(Scope &Parent, gnn::MapAttr Walk, Val Position);

  /// Makes it the edge or the pack numbered `Number` of a bundle.
  void joinBundle(Bundle &Edges, int32_t Number, bool IsPack);
  /// Takes its indexes from a lane of `Loaded`, a scope with an edge in each
  /// lane. Its own loads go before `Mark`, unless that is null.
  void shareIndexes(Scope &Loaded, Val Lane, mlir::Operation *Mark);

  /// For the row of an item, where the target prefetches: how many edges of the
  /// walk come after the item's.
  void setEdgesAfter(Val Count) { EdgesAfter = Count; }

  /// For the row of an item of a walk over `complete`: the position at which
  /// its graph starts, and its own place in that graph.
  void setPeers(Val First, Val Own) {
    FirstPeer = First;
    OwnPlace = Own;
  }

  /// From now on its code goes to the current block.
  void continueHere();

  /// A register of these elements of `V`.
  Val get(mlir::Value V, const Elements &Wanted);
  /// The same, of `V` broadcast to `Dims`.
  Val getBroadcast(mlir::Value V, gnn::ShapeRef Dims, const Elements &Wanted);

  /// All of `V`, in the target's layout.
  Registers whole(mlir::Value V);

  /// Supplies a value that a loop has made.
  void define(mlir::Value V, Registers Row);
  void define(mlir::Value V, Pointer Row);

  /// This row of a tile or of an argument of the kernel, which may be reshaped.
  /// Of a shared one it may be a slice of the first axis.
  Pointer addressOf(mlir::Value V);
  /// The scope of the row that `Map` leads to.
  Scope &through(gnn::MapAttr Map);
  /// For an edge that its walk visits out of order: asks for the row of
  /// `Rows` that a later one will store to.
  void prefetchStore(const Pointer &Rows, int64_t Width);
  /// The i64 number of this row in its set.
  Val row();

private:
  Val compute(mlir::Value V, const Elements &Wanted);
  Val concat(gnn::ConcatOp Op, const Elements &Wanted);
  Val constant(gnn::ConstantOp Op, const Elements &Wanted);
  Val rowKey(gnn::DrawnOpInterface Op, gnn::SetAttr Set);
  Val draw(gnn::DrawnOpInterface Op, const Elements &Wanted);
  Registers apply(gnn::ApplyOp Op);
  Registers fold(gnn::FoldOp Op);
  Registers contract(gnn::ContractOp Op);
  /// The i32 result of `Map` for this row.
  Val indexOf(gnn::MapAttr Map);
  /// The same for the edge `Ahead` steps on, or a nearer one as the walk ends.
  Val indexAhead(gnn::MapAttr Map, int64_t Ahead);
  /// These two are for an edge of `complete`, which has no indexes.
  Val indexOfPair(gnn::MapAttr Map);
  Val numberOfPair();
  int64_t lookahead() const;
  void prefetch(mlir::Value V);

  Frame &F;
  Target &T;
  Code &C;
  Scope *Parent = nullptr;
  mlir::Block *Block;
  Val Row, EdgesAfter, FirstPeer, OwnPlace;
  /// For an edge.
  gnn::MapAttr Walk;
  Val Position;
  /// For the row that a map of the parent leads to.
  gnn::MapAttr Via;
  /// For a member of a bundle. The rows that it leads to have the last three.
  Bundle *Group = nullptr;
  int32_t Number = 0;
  bool IsPack = false;
  Scope *Indexes = nullptr;
  Val IndexLane;
  mlir::Operation *LoadsBefore = nullptr;

  std::map<std::pair<void *, Elements>, Val> Values;
  llvm::DenseMap<mlir::Value, std::unique_ptr<Registers>> Rows;
  llvm::DenseMap<mlir::Value, Pointer> Addresses;
  llvm::DenseMap<mlir::Operation *, Val> RowKeys;
  llvm::DenseMap<gnn::MapAttr, std::unique_ptr<Scope>> Children;
  llvm::DenseMap<gnn::MapAttr, Val> Indices;
  LoadCache Loads;
  /// For a row: what the loops over its edges have asked for ahead.
  llvm::DenseSet<std::pair<mlir::Value, gnn::MapAttr>> Fetched;
};

} // namespace gnnc::codegen

#endif
