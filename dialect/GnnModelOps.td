// The ops that the frontend emits.

#ifndef GNNC_DIALECT_GNNMODELOPS_TD
#define GNNC_DIALECT_GNNMODELOPS_TD

include "dialect/GnnTraits.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Gnn_Op<string mnemonic, list<Trait> traits = []>
    : Op<Gnn_Dialect, mnemonic, traits # [Declared]>;

// An op with a value. GnnTraits.td explains the four answers that it must give.
class Gnn_PureOp<string mnemonic, Gnn_Rows rows, Gnn_Columns columns,
                 Gnn_Cost cost, list<Gnn_Stage> stages, list<Trait> traits>
    : Gnn_Op<mnemonic, !listconcat(
          traits, [Pure, rows, columns, cost], stages,
          !listsplat(Differentiable,
                     !if(!eq(rows, Leaf), 0,
                         !size(!filter(s, stages, !eq(s, InProgram))))))>;

class Gnn_ValueOp<string mnemonic, string format, Gnn_Rows rows,
                  Gnn_Columns columns, Gnn_Cost cost, list<Gnn_Stage> stages,
                  list<Trait> traits = []>
    : Gnn_PureOp<mnemonic, rows, columns, cost, stages, traits> {
  let results = (outs Gnn_RowsType:$result);
  let assemblyFormat =
      format # " attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

class Gnn_LeafOp<string mnemonic, string format, Gnn_Cost cost,
                 list<Gnn_Stage> stages, list<Trait> traits = []>
    : Gnn_PureOp<mnemonic, Leaf, KeepsColumns, cost, stages, traits> {
  let results = (outs Gnn_RowsType:$result);
  let assemblyFormat = format # " attr-dict `:` qualified(type($result))";
}

defvar Anywhere = [InModel, InProgram, InKernel];
defvar IsArgument = DeclareOpInterfaceMethods<Argument>;
defvar IsContraction = DeclareOpInterfaceMethods<Contraction>;

def Gnn_ModelOp : Gnn_Op<"model", [IsolatedFromAbove, NoTerminator,
                                   SingleBlock]> {
  let summary = "A model with every layer inlined";
  let description = [{
    - `labels` names, as `set.field`, the fields that may be empty.
    - `training_labels` gives, for each label that a loss reads from other rows
      than its own, the field that stands in for it in training.
    - `counted_rows` gives, for each node or graph set of which only some rows
      count in a step's statistics, the field that is 1 on those.
    - `seeds` is the set of a batch, on the copy of a model that takes samples.
      That has `no_evaluation` if a metric is on another set.

    ```mlir
    gnn.model labels ["item.y"] { ... }
    ```
  }];
  let arguments = (ins StrArrayAttr:$labels,
                       OptionalAttr<DictionaryAttr>:$training_labels,
                       OptionalAttr<DictionaryAttr>:$counted_rows,
                       OptionalAttr<Gnn_SetAttr>:$seeds, UnitAttr:$no_evaluation);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "`labels` $labels attr-dict-with-keyword $region";
}

def Gnn_ConstantOp
    : Gnn_LeafOp<"constant", "custom<Numbers>($value)",
                  View, Anywhere, [NoCode, FixedByData]> {
  let summary = "Shared numbers";
  let description = [{
    Holds one number for all elements, or one for each in row-major order.

    ```mlir
    %0 = gnn.constant [0.5] : !gnn.rows<4xf32>
    ```
  }];
  let arguments = (ins DenseF64ArrayAttr:$value);
  let hasVerifier = 1;
}

def Gnn_FieldOp
    : Gnn_LeafOp<"field", "$name",
                  Memory, [InModel, InProgram], [IsArgument, FixedByData]> {
  let summary = "A float column of the data";
  let description = [{
    A `label` may be empty, and is then NaN. The runtime works a field that is
    `from_times` out, always in f32. On scored links, such a field `reads_src` or
    `reads_dst` if it changes with the node at that end.

    ```mlir
    %x = gnn.field "x" : !gnn.rows<#item, 11xf32>
    ```
  }];
  let arguments = (ins StrAttr:$name, UnitAttr:$label, UnitAttr:$from_times,
                       UnitAttr:$reads_src, UnitAttr:$reads_dst);
  let hasVerifier = 1;
}

def Gnn_ParamOp
    : Gnn_LeafOp<"param", "$name",
                  Memory, [InModel, InProgram], [IsArgument, AlwaysFinite]> {
  let summary = "A learned value, shared or with a row for each node";
  let description = [{
    ```mlir
    %w = gnn.param "GCN_0.W" : !gnn.rows<11x16xf32>
    ```
  }];
  let arguments = (ins StrAttr:$name);
}

def Gnn_StatisticOp
    : Gnn_LeafOp<"statistic", "$name",
                  Memory, [InModel, InProgram], [IsArgument]> {
  let summary = "A shared value that is saved with the weights but not learned";
  let description = [{
    ```mlir
    %m = gnn.statistic "batch_norm_0.mean" : !gnn.rows<16xf32>
    ```
  }];
  let arguments = (ins StrAttr:$name);
}

def Gnn_CountOp
    : Gnn_LeafOp<"count", "(`unsampled` $unsampled^)? custom<Named>($map)",
                  Memory, [InModel, InProgram, InFunction],
                  [Mapped, AlwaysFinite, FixedByData]> {
  let summary = "The number of rows that a map sends to each row";
  let description = [{
    With `unsampled` it is the language's `degree`.

    ```mlir
    %n = gnn.count #link_dst : !gnn.rows<#item, 1xf32>
    ```
  }];
  let arguments = (ins Gnn_MapAttr:$map, UnitAttr:$unsampled);
  let hasVerifier = 1;
}

def Gnn_IndexOp
    : Gnn_LeafOp<"index", "custom<Named>($map)",
                  View, Anywhere, [Mapped, AlwaysFinite, FixedByData]> {
  let summary = "A map's result as a number, or -1 where it has none";
  let description = [{
    ```mlir
    %y = gnn.index #item_y : !gnn.rows<#item, 1xf32>
    ```
  }];
  let arguments = (ins Gnn_MapAttr:$map);
  let hasVerifier = 1;
}

def Gnn_UniformOp
    : Gnn_LeafOp<"uniform", "`stream` $stream",
                  View, Anywhere, [AlwaysFinite, Drawn]> {
  let summary = "Random numbers, strictly between 0 and 1";
  let description = [{
    Each is a hash of the step, the stream, the row's global id and the element.

    ```mlir
    %u = gnn.uniform stream 0 : !gnn.rows<#item, 8xf32>
    ```
  }];
  let arguments = (ins I64Attr:$stream);
}

def Gnn_PhaseOp
    : Gnn_LeafOp<"phase", "$kind", Memory, [InModel], [AlwaysFinite]> {
  let summary = "The language's `training` or `epoch`";
  let description = [{
    ```mlir
    %t = gnn.phase training : !gnn.rows<1xf32>
    ```
  }];
  let arguments = (ins Gnn_Phase:$kind);
}

def Gnn_BuildOp : Gnn_Op<"build", Anywhere> {
  let summary = "Makes the edges of a built set";
  let description = [{
    It comes before every op on that set, or with a map that starts there, and
    goes when the last of those does. No gradient reaches its operands.

    | Set | Operands | `reach` |
    |---|---|---|
    | `radius` | The points, and perhaps the cells | The radius |
    | `knn` | The points | The number of neighbours |
    | `keep` | The condition | |
    | `shuffle` | Random numbers, which give the order | |
    | Any other | None | |

    ```mlir
    gnn.build #near(%pos : !gnn.rows<#atom, 3xf32>) {reach = 5.0}
    ```
  }];
  let arguments = (ins Gnn_SetAttr:$set, Variadic<Gnn_RowsType>:$inputs,
                       OptionalAttr<F64Attr>:$reach);
  let assemblyFormat = [{
    custom<Named>($set) (`(` $inputs^ `:` qualified(type($inputs)) `)`)? attr-dict
  }];
  let hasVerifier = 1;
}

def Gnn_ImagesOp
    : Gnn_LeafOp<"images", "", Memory, [InModel, InProgram, InFunction],
                  [AlwaysFinite, FixedByData]> {
  let summary = "How many lattice vectors move each edge's source to its image";
  let description = [{
    ```mlir
    %s = gnn.images : !gnn.rows<#near, 3xf32>
    ```
  }];
  let hasVerifier = 1;
}

def Gnn_RankOp
    : Gnn_ValueOp<"rank", "$input `by` custom<Named>($map)",
                  Normalises, KeepsColumns, Computed, Anywhere,
                  [Mapped, AlwaysFinite]> {
  let summary = "How many rows of its group are greater, or equal and earlier";
  let description = [{
    NaN is the greatest. It passes no gradient on.

    ```mlir
    %r = gnn.rank %s by #link_dst
        : (!gnn.rows<#link, 1xf32>) -> !gnn.rows<#link, 1xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$input, Gnn_MapAttr:$map);
}

def Gnn_VariableOp
    : Gnn_ValueOp<"variable", "$input `number` $number",
                  StaysOnSet, KeepsColumns, Computed, [InModel, InProgram]> {
  let summary = "The same value, as one that no pass merges with an equal one";
  let description = [{
    ```mlir
    %x = gnn.variable %pos number 0
        : (!gnn.rows<#atom, 3xf32>) -> !gnn.rows<#atom, 3xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$input, I64Attr:$number);
}

def Gnn_GradientOp
    : Gnn_ValueOp<"gradient", "$of `in` $variable",
                  Normalises, MixesColumns, Computed, [InModel, InProgram]> {
  let summary = "The derivative of the sum of all of a value's numbers";
  let description = [{
    The pass `expand-gradients` replaces it by ordinary ops.

    ```mlir
    %g = gnn.gradient %e in %x : (!gnn.rows<#mol, 1xf32>,
        !gnn.rows<#atom, 3xf32>) -> !gnn.rows<#atom, 3xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$of, Gnn_RowsType:$variable);
}

def Gnn_GatherOp
    : Gnn_ValueOp<"gather", "$input `by` custom<Named>($map)",
                  ReadsThroughMap, KeepsColumns, View, Anywhere,
                  [Mapped, CopiesElements, ReadsPiecemeal]> {
  let summary = "Each row takes the row that a map sends it to";
  let description = [{
    ```mlir
    %m = gnn.gather %h by #link_src
        : (!gnn.rows<#item, 8xf32>) -> !gnn.rows<#link, 8xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$input, Gnn_MapAttr:$map);
}

def Gnn_ReduceOp
    : Gnn_ValueOp<"reduce", "custom<Record>($kind) $input `by` custom<Named>($map)",
                  CombinesGroups, KeepsColumns, Computed, Anywhere,
                  [Mapped, Reduction]> {
  let summary = "Each row combines the rows that a map sends to it";
  let description = [{
    An empty group gives 0, and a NaN passes through. Of tied rows, the first
    takes the gradient of a `max` or `min`; edges are ordered by destination and
    then by global id.

    ```mlir
    %s = gnn.reduce sum %m by #link_dst
        : (!gnn.rows<#link, 8xf32>) -> !gnn.rows<#item, 8xf32>
    ```
  }];
  let arguments = (ins Gnn_Reducer:$kind, Gnn_RowsType:$input,
                       Gnn_MapAttr:$map);
}

def Gnn_SoftmaxOp
    : Gnn_ValueOp<"softmax", "$input `by` custom<Named>($map)",
                  Normalises, KeepsColumns, Computed, [InModel, InProgram], [Mapped]> {
  let summary = "The softmax of each element within each group of a map";
  let description = [{
    A score of minus infinity has weight 0, also when all are.

    ```mlir
    %a = gnn.softmax %s by #link_dst
        : (!gnn.rows<#link, 4x1xf32>) -> !gnn.rows<#link, 4x1xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$input, Gnn_MapAttr:$map);
}

def Gnn_TotalOp
    : Gnn_ValueOp<"total", "$input",
                  SumsRows, KeepsColumns, Computed, Anywhere, [Reduction]> {
  let summary = "The sum of all rows";
  let description = [{
    The ranks add up a total that is `across_ranks`, as part of a loss or of a
    statistic, before anything reads it. They do so for a statistic only if they
    hold different rows of its set. Its gradient may be a total on another set,
    and then `divided_as` names the statistic's. Totals of `shares` and of the
    `largest` have one row, and combine the ranks' own values of it.

    ```mlir
    %t = gnn.total %h : (!gnn.rows<#item, 8xf32>) -> !gnn.rows<8xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$input, OptionalAttr<Gnn_RankSum>:$across_ranks,
                       OptionalAttr<Gnn_SetAttr>:$divided_as);
  let extraClassDeclaration = "Reducer getKind() { return Reducer::Sum; }";
}

def Gnn_RegroupOp
    : Gnn_ValueOp<"regroup", "$input",
                  StaysOnSet, MixesColumns, Memory, [InModel, InProgram, InFunction],
                  [CopiesElements, SharesMemory]> {
  let summary = "Views a shared value as rows of a range, or the reverse";
  let description = [{
    The elements keep their order. `P[c]` is a gather from such a view. It also
    views edges `as_nodes`, and back.

    ```mlir
    %r = gnn.regroup %p : (!gnn.rows<5x8xf32>) -> !gnn.rows<#kinds, 8xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$input);
}

def Gnn_ApplyOp
    : Gnn_ValueOp<"apply", "custom<Record>($fn) $inputs",
                  RowWise, KeepsColumns, Computed, Anywhere> {
  let summary = "An elementwise function";
  let description = [{
    Shapes broadcast from the right, and shared operands mix with any one set.
    The functions are the language's, and others that passes use.
    `runtime/abi/Functions.def` defines them all.

    `maximum`, `minimum` and `relu` pass a NaN on. Tied operands of `maximum`
    and `minimum` take half the gradient each. At 0, `relu` and `abs` have slope
    0 and `leaky_relu` has its negative side's.

    ```mlir
    %y = gnn.apply add %h, %b
        : (!gnn.rows<#item, 8xf32>, !gnn.rows<8xf32>) -> !gnn.rows<#item, 8xf32>
    ```
  }];
  let arguments = (ins Gnn_Fn:$fn, Variadic<Gnn_RowsType>:$inputs);
}

def Gnn_ContractOp
    : Gnn_ValueOp<"contract", "$lhs $lhs_axes `,` $rhs $rhs_axes `to` $axes",
                  RowWise, MixesColumns, Computed, Anywhere,
                  [IsContraction, ReadsPiecemeal]> {
  let summary = "A sum of products within each row, as in einsum";
  let description = [{
    Each axis carries a label, and labels that the result lacks are summed over.
    A label appears at most once in each list, and in at least two of the three.
    A result with no labels has shape `[1]`.

    ```mlir
    %y = gnn.contract %h [0], %w [0, 1] to [1]
        : (!gnn.rows<#item, 8xf32>, !gnn.rows<8x4xf32>) -> !gnn.rows<#item, 4xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$lhs, DenseI64ArrayAttr:$lhs_axes,
                       Gnn_RowsType:$rhs, DenseI64ArrayAttr:$rhs_axes,
                       DenseI64ArrayAttr:$axes);
}

def Gnn_FoldOp
    : Gnn_ValueOp<"fold", "custom<Record>($kind) $input `axis` $axis",
                  RowWise, MixesColumns, Computed, Anywhere, [Reduction]> {
  let summary = "Combines along one axis, which keeps size 1";
  let description = [{
    Tied elements of a `max` or `min` share the gradient equally.

    ```mlir
    %s = gnn.fold sum %z axis 1
        : (!gnn.rows<#item, 4x8xf32>) -> !gnn.rows<#item, 4x1xf32>
    ```
  }];
  let arguments = (ins Gnn_Reducer:$kind, Gnn_RowsType:$input, I64Attr:$axis);
}

def Gnn_ReshapeOp
    : Gnn_ValueOp<"reshape", "$input",
                  RowWise, KeepsColumns, View, Anywhere # [InFunction],
                  [CopiesElements, SharesMemory, NoCode, ReadsPiecemeal]> {
  let summary = "The same elements in another shape";
  let description = [{
    ```mlir
    %z = gnn.reshape %h : (!gnn.rows<#item, 32xf32>) -> !gnn.rows<#item, 4x8xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$input);
}

def Gnn_TransposeOp
    : Gnn_ValueOp<"transpose", "$input $order",
                  RowWise, MixesColumns, Computed, Anywhere,
                  [CopiesElements, ReadsPiecemeal]> {
  let summary = "Reorders axes: result axis i is input axis `order[i]`";
  let description = [{
    ```mlir
    %t = gnn.transpose %w [1, 0] : (!gnn.rows<8x4xf32>) -> !gnn.rows<4x8xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$input, DenseI64ArrayAttr:$order);
}

def Gnn_BroadcastOp
    : Gnn_ValueOp<"broadcast", "$input",
                  RowWise, KeepsColumns, View, Anywhere, [CopiesElements]> {
  let summary = "Repeats a value along axes, or a shared value for each row";
  let description = [{
    ```mlir
    %b = gnn.broadcast %c : (!gnn.rows<1xf32>) -> !gnn.rows<#link, 8xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$input);
}

def Gnn_ConcatOp
    : Gnn_ValueOp<"concat", "$inputs `axis` $axis",
                  RowWise, MixesColumns, View, Anywhere, [CopiesElements]> {
  let summary = "Joins values along one axis";
  let description = [{
    The other axes agree. Shared operands mix with any one set.

    ```mlir
    %c = gnn.concat %a, %b axis 0
        : (!gnn.rows<#item, 3xf32>, !gnn.rows<5xf32>) -> !gnn.rows<#item, 8xf32>
    ```
  }];
  let arguments = (ins Variadic<Gnn_RowsType>:$inputs, I64Attr:$axis);
}

def Gnn_SliceOp
    : Gnn_ValueOp<"slice", "$input `axis` $axis `from` $start",
                  RowWise, MixesColumns, View, Anywhere,
                  [CopiesElements, ReadsPiecemeal]> {
  let summary = "A range of one axis";
  let description = [{
    ```mlir
    %s = gnn.slice %h axis 0 from 2
        : (!gnn.rows<#item, 8xf32>) -> !gnn.rows<#item, 3xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$input, I64Attr:$axis, I64Attr:$start);
}

def Gnn_DropoutOp
    : Gnn_ValueOp<"dropout", "$input `rate` $rate `stream` $stream",
                  StaysOnSet, KeepsColumns, Computed, [InModel]> {
  let summary = "In training, zeroes elements at random and rescales the rest";
  let description = [{
    Each use has its own `stream`. `gnncRandomBits` defines the draw.

    ```mlir
    %d = gnn.dropout %h rate 0.5 stream 0
        : (!gnn.rows<#item, 8xf32>) -> !gnn.rows<#item, 8xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$input, F64Attr:$rate, I64Attr:$stream);
}

def Gnn_BatchNormOp
    : Gnn_ValueOp<"batch_norm", "$name $input",
                  Normalises, KeepsColumns, Computed, [InModel]> {
  let summary = "Normalises each element over the rows of the step";
  let description = [{
    The statistics `NAME.mean` and `NAME.var` serve evaluation and a step of
    fewer than two rows. They move a tenth of the way to each step's mean and
    unbiased variance, once for each op with that name.

    ```mlir
    %n = gnn.batch_norm "batch_norm_0" %h
        : (!gnn.rows<#item, 8xf32>) -> !gnn.rows<#item, 8xf32>
    ```
  }];
  let arguments = (ins StrAttr:$name, Gnn_RowsType:$input);
}

def Gnn_OutputOp : Gnn_Op<"output", [InModel]> {
  let summary = "A result of prediction";
  let description = [{
    `reversed` says that the user sees the edges turned round, and `categories`
    that the value is a category.

    ```mlir
    gnn.output "logits" %y : !gnn.rows<#item, 5xf32>
    ```
  }];
  let arguments = (ins StrAttr:$name, Gnn_RowsType:$value, UnitAttr:$reversed,
                       DefaultValuedAttr<I64Attr, "0">:$categories);
  let assemblyFormat = "$name $value attr-dict `:` qualified(type($value))";
}

def Gnn_LossOp : Gnn_Op<"loss", [InModel]> {
  let summary = "A term of the loss";
  let description = [{
    `sum(weight * value) / sum(weight)` over the elements of the split's rows
    that depend on no empty label, or 0 if that has no weight. The weight
    broadcasts to the value.

    ```mlir
    gnn.loss %v, %w : !gnn.rows<#item, 1xf32>, !gnn.rows<1xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$value, Gnn_RowsType:$weight);
  let assemblyFormat = [{
    $value `,` $weight attr-dict `:` qualified(type($value)) `,`
    qualified(type($weight))
  }];
  let hasVerifier = 1;
}

def Gnn_RequireOp : Gnn_Op<"require", [InModel]> {
  let summary = "Stops any command that finds a condition to be 0";
  let description = [{
    The error has the message and the row, and `shown` there if it is given.

    ```mlir
    gnn.require "it is negative" %ok, %v
        : !gnn.rows<#item, 1xf32>, !gnn.rows<#item, 1xf32>
    ```
  }];
  let arguments = (ins StrAttr:$message, Gnn_RowsType:$condition,
                       Optional<Gnn_RowsType>:$shown);
  let assemblyFormat = [{
    $message $condition (`,` $shown^)? attr-dict `:`
    qualified(type($condition)) (`,` qualified(type($shown))^)?
  }];
  let hasVerifier = 1;
}

def Gnn_MetricOp : Gnn_Op<"metric", [InModel]> {
  let summary = "A measure that the runtime computes over each split";
  let description = [{
    Both operands are on one set. `categories` says that the target is one.
    One that `ranks` links has their score as both operands. For the functions of
    `runtime/abi/Means.h`, they are a value and its weight, as for `gnn.loss`.

    ```mlir
    gnn.metric "acc" = "accuracy" %y, %t {categories = 5}
        : !gnn.rows<#item, 5xf32>, !gnn.rows<#item, 1xf32>
    ```
  }];
  let arguments = (ins StrAttr:$name, StrAttr:$function,
                       Gnn_RowsType:$prediction, Gnn_RowsType:$target,
                       DefaultValuedAttr<I64Attr, "0">:$categories,
                       UnitAttr:$ranks, DefaultValuedAttr<I64Attr, "0">:$top,
                       OptionalAttr<StrAttr>:$by,
                       DefaultValuedAttr<I64Attr, "0">:$candidates);
  let assemblyFormat = [{
    $name `=` $function $prediction `,` $target attr-dict `:`
    qualified(type($prediction)) `,` qualified(type($target))
  }];
  let hasVerifier = 1;
}

#endif
