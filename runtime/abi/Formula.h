// What a step computes, number by number. Kernels fuse many lines of a model,
// and this lets the runtime find the one at which a number went wrong.

#ifndef GNNC_RUNTIME_ABI_FORMULA_H
#define GNNC_RUNTIME_ABI_FORMULA_H

#include "runtime/abi/Plan.h"

namespace gnnc::plan {

/// A linear function of the coordinates of a number in a row-major shape.
struct Access {
  std::vector<int64_t> Dims, Strides;
  int64_t Offset = 0;

  int64_t operator()(int64_t Number) const;
};

/// Reads the element `ForElement(element) + ForTerm(term)` of an earlier node.
struct Operand {
  int Node = None;
  Access ForElement, ForTerm;
};

enum class NodeKind : uint8_t {
  Input,    ///< The program's buffer `Source`.
  Constant, ///< `Numbers`: one for all elements, or one for each.
  Index,    ///< The result of the map `Source`, as a number.
  Gather,   ///< Its operand, at the row that the map `Source` leads to.
  /// Its operands, joined along an axis. `Terms` is the product of those
  /// before.
  Concat,
  /// Dropout's factor for the stream `Source` at the rate `Numbers[0]`. Its
  /// operands are the row's id and, if that is not its own, the element. With
  /// no rate it is a uniform number.
  Mask,
  /// `Function` of its operands at the same row, or a copy of the only one.
  /// With a `Reducer`, that is done for each of `Terms`, and the results
  /// combined.
  Apply,
  /// As `Apply`, and also over the rows that the map `Source` sends to this
  /// one.
  Reduce,
  /// As `Apply`, and also over all the rows of its first operand.
  Total,
};

/// A value with `Width` numbers for each row of `Set`, or shared ones.
struct Node {
  NodeKind Kind = NodeKind::Apply;
  SetId Set = None;
  int64_t Width = 1;
  /// Empty for a node that only moves numbers.
  std::string Place;
  bool IsGradient = false;
  int Source = None;
  /// Names of Functions.h, or empty.
  std::string Function, Reducer;
  int64_t Terms = 1;
  std::vector<Operand> Operands;
  std::vector<double> Numbers;
};

struct Formula {
  std::vector<Node> Nodes;
  /// A buffer of the program, and the node that the step computes for it.
  std::vector<std::pair<BufferId, int>> Results;
};

/// A plan holds it as text, which only a failing run takes the time to read.
std::string encodeFormula(const Formula &Of);
Formula decodeFormula(std::string_view Text);

} // namespace gnnc::plan

#endif
